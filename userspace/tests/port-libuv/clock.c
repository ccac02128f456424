// SPDX-License-Identifier: MIT
/* These take the place of libc's functions. Only libuv reads the coarse clock. */
#include "clock.h"

#include <err.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MSEC 1000000

static uint64_t now_ms;

static struct timespec loop_time(void)
{
	return (struct timespec){ .tv_sec = now_ms / 1000, .tv_nsec = now_ms % 1000 * MSEC };
}

uint64_t loop_clock_start(void)
{
	struct timespec real;

	clock_gettime(CLOCK_MONOTONIC, &real);
	now_ms = real.tv_sec * 1000ULL + real.tv_nsec / MSEC;
	return now_ms;
}

void loop_clock_advance(uint64_t delay_ms)
{
	struct timespec until;

	now_ms += delay_ms;
	until = loop_time();
	if (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL))
		errx(EXIT_FAILURE, "the sleep was interrupted");
}

/* libuv takes the coarse clock if it has milliseconds. */
int clock_getres(clockid_t clock, struct timespec *resolution)
{
	if (clock != CLOCK_MONOTONIC_COARSE)
		return syscall(SYS_clock_getres, clock, resolution);
	*resolution = (struct timespec){ .tv_nsec = MSEC };
	return 0;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (clock != CLOCK_MONOTONIC_COARSE)
		return syscall(SYS_clock_gettime, clock, time);
	*time = loop_time();
	return 0;
}

/* The test has no events, so every sleep lasts its whole timeout. */
int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout, const sigset_t *mask)
{
	if (timeout < 0)
		errx(EXIT_FAILURE, "the loop would sleep for ever");
	loop_clock_advance(timeout);
	return 0;
}
