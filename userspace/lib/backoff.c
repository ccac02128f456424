// SPDX-License-Identifier: MIT
/* Delays that double up to a cap, spread so that clients do not retry in step. */
#include <twheel.h>
#include <unistd.h>

#include "engine/clock.h"

#define PERCENT	    100
#define GOLDEN_STEP 0x9e3779b97f4a7c15ULL

/* splitmix64, whose output is unrelated even for states that are neighbours. */
static u64 mix(u64 bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

/* The process id parts the children of a fork, and the clock parts copies of a whole machine. */
static u64 fresh_random(void)
{
	static __aligned_u64 calls;

	return mix(mix((u64)getpid()) ^ __atomic_add_fetch(&calls, GOLDEN_STEP, __ATOMIC_RELAXED) ^
		   tw_clock_ns(CLOCK_REALTIME));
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
