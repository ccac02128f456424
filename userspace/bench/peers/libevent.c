// SPDX-License-Identifier: MIT
/* libevent's timers: in its heap, or in the queue that it offers for a common timeout. */
#include <event2/event.h>
#include <event2/event_struct.h>

#include "../loop.h"

static struct event_base *base;
static struct event pacer;
static struct event *timers;
static const struct timeval *common_timeout;
static uint64_t turn_ns;

/* A microsecond more, because libevent rounds its clock down. */
static struct timeval to_timeval(uint64_t delay_ns)
{
	uint64_t delay_us = divide_up(delay_ns, USEC) + 1;

	return (struct timeval){ .tv_sec = delay_us / 1000000, .tv_usec = delay_us % 1000000 };
}

static void on_pacer(evutil_socket_t fd, short what, void *unused)
{
	loop_turn();
}

static void on_timer(evutil_socket_t fd, short what, void *index)
{
	loop_fired((uintptr_t)index);
}

static void heap_open(const struct peer_setup *setup)
{
	struct event_config *config = event_config_new();

	/* libev has functions of the same names, and would be measured instead. */
	if (strncmp(event_get_version(), LIBEVENT_VERSION, strlen("2.")) != 0)
		errx(EXIT_FAILURE, "libevent's functions come from another library");
	/* On its default, coarse clock, timers fire up to a kernel tick early. */
	if (config && !event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER))
		base = event_base_new_with_config(config);
	if (!base)
		errx(EXIT_FAILURE, "cannot make an event base");
	event_config_free(config);
	must(event_assign(&pacer, base, loop_pacer, EV_READ | EV_PERSIST, on_pacer, NULL),
	     "event_assign");
	must(event_add(&pacer, NULL), "event_add");
	timers = allocate(setup->timers, sizeof(*timers));
	for (uintptr_t index = 0; index < setup->timers; index++)
		must(evtimer_assign(&timers[index], base, on_timer, (void *)index), "event_assign");
}

static void libevent_begin(uint64_t now_ns)
{
	turn_ns = now_ns;
	event_base_update_cache_time(base);
}

static int heap_set(uint32_t index, uint64_t deadline_ns)
{
	struct timeval delay = to_timeval(deadline_ns > turn_ns ? deadline_ns - turn_ns : 0);

	return evtimer_add(&timers[index], &delay) ? -ENOMEM : 0;
}

static int libevent_cancel(uint32_t index)
{
	return evtimer_del(&timers[index]) ? -EINVAL : 0;
}

static void libevent_wait(void)
{
	must(event_base_loop(base, EVLOOP_ONCE), "event_base_loop");
}

static const struct peer heap = {
	.name = "libevent",
	.summary = "evtimer_add and evtimer_del, on the heap",
	.open = heap_open,
	.insert = heap_set,
	.move = heap_set,
	.cancel = libevent_cancel,
	.wait = libevent_wait,
	.begin = libevent_begin,
};

PEER(heap);

static void common_open(const struct peer_setup *setup)
{
	struct timeval timeout = to_timeval(setup->timeout_ns);

	heap_open(setup);
	common_timeout = event_base_init_common_timeout(base, &timeout);
	if (!common_timeout)
		errx(EXIT_FAILURE, "cannot make a common timeout");
}

static int common_set(uint32_t index, uint64_t deadline_ns)
{
	return evtimer_add(&timers[index], common_timeout) ? -ENOMEM : 0;
}

static const struct peer common = {
	.name = "libevent-common",
	.summary = "the same, with event_base_init_common_timeout",
	.one_timeout = true,
	.open = common_open,
	.insert = common_set,
	.move = common_set,
	.cancel = libevent_cancel,
	.wait = libevent_wait,
	.begin = libevent_begin,
};

PEER(common);
