// SPDX-License-Identifier: MIT
/* Delays that double up to a cap, spread so that clients do not retry in step. */
#include <unistd.h>

#include "handle.h"

#define PERCENT	    100
#define GOLDEN_STEP 0x9e3779b97f4a7c15ULL

/* For callers that set no seed. A struct would carry its state through fork(). 0 until used. */
static __aligned_u64 process_state;

/* splitmix64, whose output is unrelated even for states that are neighbours. */
static u64 mix(u64 bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

static void forget_state(void)
{
	process_state = 0;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_state);
}

/* The clock parts copies that no handler saw being made, as of a machine's snapshot. */
static u64 fresh_random(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct timespec now;

	if (!READ_ONCE(process_state)) {
		pthread_once(&once, watch_forks);
		WRITE_ONCE(process_state, mix((u64)getpid()));
	}
	clock_gettime(CLOCK_REALTIME, &now);
	return mix(__atomic_add_fetch(&process_state, GOLDEN_STEP, __ATOMIC_RELAXED) ^
		   ((u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec));
}

static u64 seeded_random(uint64_t *seed)
{
	/* It steps over 0, which would mean that there is no seed. */
	do {
		*seed += GOLDEN_STEP;
	} while (!*seed);
	return mix(*seed);
}

uint64_t twheel_backoff_next(struct twheel_backoff *backoff)
{
	u64 cap_ns = backoff->cap_ns ? backoff->cap_ns : TWHEEL_NEVER;
	u32 jitter = min(backoff->jitter_percent, PERCENT);
	u32 doublings = min(backoff->attempts, 63);
	u64 delay_ns = backoff->first_ns;
	u64 spread_ns;

	delay_ns = delay_ns > cap_ns >> doublings ? cap_ns : delay_ns << doublings;
	backoff->attempts += backoff->attempts < UINT32_MAX;

	spread_ns = delay_ns / PERCENT * jitter + delay_ns % PERCENT * jitter / PERCENT;
	if (!spread_ns)
		return delay_ns;
	return delay_ns -
	       (backoff->seed ? seeded_random(&backoff->seed) : fresh_random()) % spread_ns;
}
