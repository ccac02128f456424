// SPDX-License-Identifier: MIT
/*
 * There is no timerfd on CLOCK_TAI, so one on CLOCK_REALTIME stands in. It is told
 * of a leap second. Nothing is told when the offset between the two is set.
 */
#include <pthread.h>
#include <sys/timerfd.h>

#include "clock.h"

/* The longest that a new offset goes unnoticed. */
#define TAI_CHECK_NS NSEC_PER_SEC
/* About 34 years. */
#define MARK_NS BIT_ULL(60)

void tw_pause(long ns)
{
	struct timespec left = { .tv_nsec = ns };
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (clock_nanosleep(CLOCK_MONOTONIC, 0, &left, &left) == EINTR)
		;
	pthread_setcancelstate(cancel_state, NULL);
}

int tw_timerfd_create(clockid_t clock)
{
	int fd = timerfd_create(clock == CLOCK_TAI ? CLOCK_REALTIME : clock,
				TFD_NONBLOCK | TFD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static struct timespec interval_for(u64 mark)
{
	return tw_timespec(mark ? MARK_NS + mark % (MARK_NS / 2) : 0);
}

static int set(int fd, int flags, u64 ns, u64 mark)
{
	struct itimerspec when = { .it_interval = interval_for(mark) };

	/* All zeroes would disarm it. */
	if (ns != TWHEEL_NEVER)
		when.it_value = tw_timespec(max(ns, 1));
	return timerfd_settime(fd, TFD_TIMER_ABSTIME | flags, &when, NULL) ? -errno : 0;
}

static u64 next_check(u64 tai_ns)
{
	/* In this order, a delay between the readings errs on the early side. */
	u64 real_now_ns = tw_clock_ns(CLOCK_REALTIME);
	u64 tai_now_ns = tw_clock_ns(CLOCK_TAI);

	return tai_ns > tai_now_ns ? real_now_ns + min(tai_ns - tai_now_ns, TAI_CHECK_NS) : 0;
}

int tw_timerfd_set(int fd, clockid_t clock, u64 ns, u64 mark)
{
	int ret;

	if (clock != CLOCK_TAI || ns == TWHEEL_NEVER)
		return set(fd, 0, ns, mark);
	/* That error tells of a step, which may have come after the readings. */
	do {
		ret = set(fd, TFD_TIMER_CANCEL_ON_SET, next_check(ns), mark);
	} while (ret == -ECANCELED);
	return ret;
}

bool tw_timerfd_has_mark(int fd, u64 mark)
{
	const struct timespec interval = interval_for(mark);
	struct itimerspec when;

	return !timerfd_gettime(fd, &when) && when.it_interval.tv_sec == interval.tv_sec &&
	       when.it_interval.tv_nsec == interval.tv_nsec;
}
