// SPDX-License-Identifier: MIT
/* Delays that double up to a cap, spread so that clients do not retry in step. */
#include <unistd.h>

#include "handle.h"

#define PERCENT 100

/* It only has to differ between processes, objects and moments. */
static u64 fresh_seed(const struct twheel_backoff *backoff)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return ((u64)getpid() << 32 | (u64)now.tv_nsec) ^ (uintptr_t)backoff;
}

/* splitmix64, whose output is unrelated even for seeds that are neighbours. */
static u64 next_random(uint64_t *state)
{
	u64 bits = *state += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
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
	if (!backoff->seed)
		backoff->seed = fresh_seed(backoff);
	return delay_ns - next_random(&backoff->seed) % spread_ns;
}
