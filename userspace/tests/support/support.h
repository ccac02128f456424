/* SPDX-License-Identifier: MIT */
/* What every test program needs: cmocka, units of time, and seeded randomness. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include <cmocka.h>
#include <twheel.h>

#define USEC 1000ULL
#define MSEC (1000 * USEC)
#define SEC  (1000 * MSEC)

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* The settings of the flags that give up a promise, and what a test's name says of each. */
#define BOTH_FLAGS (TWHEEL_SETUP_ANY_ORDER | TWHEEL_SETUP_ONE_THREAD)

static inline uint32_t next_flags(uint32_t flags)
{
	return (flags - BOTH_FLAGS) & BOTH_FLAGS;
}

static inline const char *flags_suffix(uint32_t flags)
{
	static const char *const suffixes[] = { "", ", any order", ", one thread", ", both flags" };

	return suffixes[flags / TWHEEL_SETUP_ANY_ORDER];
}

/* splitmix64: any seed will do. */
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
	return random_next(state) % bound;
}

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * SEC + (uint64_t)now.tv_nsec;
}

static inline void sleep_ns(uint64_t delay_ns)
{
	struct timespec left = { .tv_sec = delay_ns / SEC, .tv_nsec = delay_ns % SEC };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

static inline bool is_readable(int fd, int timeout_ms)
{
	struct pollfd waiter = { .fd = fd, .events = POLLIN };

	return poll(&waiter, 1, timeout_ms) == 1 && (waiter.revents & POLLIN);
}

#endif /* TESTS_SUPPORT_H */
