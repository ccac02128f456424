/* SPDX-License-Identifier: MIT */
/* The system's clocks and timerfds, in nanoseconds. */
#ifndef TW_CLOCK_H
#define TW_CLOCK_H

#include <time.h>

#include "core/portable.h"

/* Sleep for less than a second. It is no cancellation point, and outlasts signals. */
void tw_pause(long ns);
/* Return: a descriptor that does not block and is close-on-exec, or a negative errno. */
int tw_timerfd_create(clockid_t clock);
/*
 * Make it readable by @ns on @clock, or disarm it with TWHEEL_NEVER. On CLOCK_TAI it may
 * turn readable sooner, and has then to be set again. @mark, unless 0, is stored in the
 * timerfd, as an interval too long to matter.
 */
int tw_timerfd_set(int fd, clockid_t clock, u64 ns, u64 mark);
/* Whether @fd is a timerfd that was set with @mark. */
bool tw_timerfd_has_mark(int fd, u64 mark);

static inline u64 tw_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec;
}

/* A 32-bit time_t ends sooner than a deadline can, so waits may end early. */
static inline struct timespec tw_timespec(u64 ns)
{
	const u64 most = sizeof(time_t) < sizeof(u64) ? INT32_MAX : INT64_MAX;

	return (struct timespec){
		.tv_sec = (time_t)min(ns / NSEC_PER_SEC, most),
		.tv_nsec = (long)(ns % NSEC_PER_SEC),
	};
}

#endif /* TW_CLOCK_H */
