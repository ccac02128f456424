// SPDX-License-Identifier: MIT
/* A timerfd for each timer, all in one epoll set. */
#include <sys/timerfd.h>
#include <unistd.h>

#include "../loop.h"

#define MOST_DESCRIPTORS 2000000

static int *descriptors;

static void create(uint32_t index)
{
	descriptors[index] = must(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK),
				  "a timerfd for each timer");
	loop_watch(descriptors[index], index);
}

static int set_periodic(uint32_t index, uint64_t deadline_ns, uint64_t period_ns)
{
	const struct itimerspec when = { .it_value = to_timespec(deadline_ns),
					 .it_interval = to_timespec(period_ns) };

	return timerfd_settime(descriptors[index], TFD_TIMER_ABSTIME, &when, NULL) ? -errno : 0;
}

static int set(uint32_t index, uint64_t deadline_ns)
{
	return set_periodic(index, deadline_ns, 0);
}

/* Each timer has a descriptor only while it is armed, as each connection would. */

static void transient_open(const struct peer_setup *setup)
{
	descriptors = allocate(setup->timers, sizeof(*descriptors));
}

static int transient_insert(uint32_t index, uint64_t deadline_ns)
{
	create(index);
	return set(index, deadline_ns);
}

static int transient_cancel(uint32_t index)
{
	return close(descriptors[index]) ? -errno : 0;
}

static void transient_readable(uint32_t index)
{
	close(descriptors[index]);
	loop_fired(index);
}

static void transient_wait(void)
{
	loop_poll(LOOP_FOREVER, transient_readable);
}

static const struct peer transient = {
	.name = "timerfd",
	.summary = "a timerfd each, paying for timerfd_create, epoll_ctl and close",
	.most = MOST_DESCRIPTORS,
	.hrtimer_each = true,
	.open = transient_open,
	.insert = transient_insert,
	.move = set,
	.cancel = transient_cancel,
	.wait = transient_wait,
};

PEER(transient);

/* The descriptors are opened beforehand, and never closed. */

static void lasting_open(const struct peer_setup *setup)
{
	transient_open(setup);
	for (uint32_t index = 0; index < setup->timers; index++)
		create(index);
}

static int lasting_cancel(uint32_t index)
{
	return set(index, 0);
}

static void lasting_readable(uint32_t index)
{
	uint64_t count;

	must((int)read(descriptors[index], &count, sizeof(count)), "reading a timerfd");
	while (count--)
		loop_fired(index);
}

static void lasting_wait(void)
{
	loop_poll(LOOP_FOREVER, lasting_readable);
}

static const struct peer lasting = {
	.name = "timerfd-open",
	.summary = "a timerfd each, opened beforehand: timerfd_settime alone",
	.most = MOST_DESCRIPTORS,
	.hrtimer_each = true,
	.open = lasting_open,
	.insert = set,
	.move = set,
	.cancel = lasting_cancel,
	.wait = lasting_wait,
	.insert_periodic = set_periodic,
};

PEER(lasting);
