/* SPDX-License-Identifier: MIT */
/* What every part of the benchmark uses: time, memory, chance and failure. */
#ifndef BENCH_H
#define BENCH_H

#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define USEC 1000ULL
#define MSEC (1000 * USEC)
#define SEC  (1000 * MSEC)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SEC + now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec to_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / SEC, .tv_nsec = ns % SEC };
}

static inline void sleep_until(uint64_t ns)
{
	struct timespec until = to_timespec(ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit;
}

/* A run's exit status if the machine, the build or the user's rights do not allow it. */
#define EXIT_UNABLE 3

/* End the run for that reason. @remedy is NULL if @cause includes it. */
_Noreturn void unable(const char *cause, const char *remedy);
/* End the run, as unable() does if @error is a limit that has a remedy. */
_Noreturn __attribute__((__cold__)) void fail_call(const char *what, int error);

/* For calls that set errno. */
static inline int must(int result, const char *what)
{
	if (result < 0)
		fail_call(what, errno);
	return result;
}

/* For calls that return a negative errno value. */
static inline int check(int result, const char *what)
{
	if (result < 0)
		fail_call(what, -result);
	return result;
}

/* Zeroed, and touched so that no page fault lands in a measurement. */
static inline void *allocate(size_t count, size_t size)
{
	void *memory = reallocarray(NULL, count ?: 1, size);

	if (!memory)
		fail_call("allocating the timers", ENOMEM);
	explicit_bzero(memory, count * size);
	return memory;
}

/* A linear congruence, inline because its cost is noise in every baseline. */
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 32) * bound >> 32;
}

#endif /* BENCH_H */
