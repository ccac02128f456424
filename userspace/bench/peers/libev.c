// SPDX-License-Identifier: MIT
/* libev's timers, in the first three of the ways in "Be smart about timeouts" in ev(3). */
#include <ev.h>

#include "../loop.h"

#define SECONDS_A_NS (1.0 / SEC)

struct connection {
	ev_timer timer;
	ev_tstamp last_activity;
};

static struct ev_loop *loop;
static ev_io pacer;
static uint64_t turn_ns;
static ev_tstamp timeout;

static ev_tstamp to_seconds(int64_t ns)
{
	/* A microsecond more, to be clear of rounding. */
	return (ev_tstamp)(ns + (int64_t)USEC) * SECONDS_A_NS;
}

static void on_pacer(struct ev_loop *unused, ev_io *watcher, int events)
{
	loop_turn();
}

static void open_loop(const struct peer_setup *setup)
{
	loop = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV);
	if (!loop)
		errx(EXIT_FAILURE, "cannot make a libev loop");
	ev_io_init(&pacer, on_pacer, loop_pacer, EV_READ);
	ev_io_start(loop, &pacer);
	timeout = to_seconds(setup->timeout_ns);
}

static void libev_begin(uint64_t now_ns)
{
	turn_ns = now_ns;
	ev_now_update(loop);
}

static void libev_wait(void)
{
	ev_run(loop, EVRUN_ONCE);
}

/* Stop, set and start: the only way for deadlines that differ. */

static ev_timer *timers;

static void on_timer(struct ev_loop *unused, ev_timer *timer, int events)
{
	if (ev_is_active(timer))
		ev_timer_stop(loop, timer);
	loop_fired(timer - timers);
}

static void plain_open(const struct peer_setup *setup)
{
	open_loop(setup);
	timers = allocate(setup->timers, sizeof(*timers));
	for (uint32_t index = 0; index < setup->timers; index++)
		ev_timer_init(&timers[index], on_timer, 0, timeout);
}

static int plain_insert(uint32_t index, uint64_t deadline_ns)
{
	ev_timer_set(&timers[index], to_seconds((int64_t)(deadline_ns - turn_ns)), 0);
	ev_timer_start(loop, &timers[index]);
	return 0;
}

static int plain_cancel(uint32_t index)
{
	ev_timer_stop(loop, &timers[index]);
	return 0;
}

static int plain_move(uint32_t index, uint64_t deadline_ns)
{
	plain_cancel(index);
	return plain_insert(index, deadline_ns);
}

static const struct peer plain = {
	.name = "libev",
	.summary = "ev_timer_stop, ev_timer_set and ev_timer_start",
	.open = plain_open,
	.insert = plain_insert,
	.move = plain_move,
	.cancel = plain_cancel,
	.wait = libev_wait,
	.begin = libev_begin,
};

PEER(plain);

static int again_set(uint32_t index, uint64_t deadline_ns)
{
	ev_timer_again(loop, &timers[index]);
	return 0;
}

static const struct peer again = {
	.name = "libev-again",
	.summary = "ev_timer_again, with one timeout for all",
	.one_timeout = true,
	.open = plain_open,
	.insert = again_set,
	.move = again_set,
	.cancel = plain_cancel,
	.wait = libev_wait,
	.begin = libev_begin,
};

PEER(again);

/* A move only notes the time. The timer fires anyway, and then starts itself again. */

static struct connection *connections;
static ev_tstamp turn_time;

static void on_lazy_timer(struct ev_loop *unused, ev_timer *timer, int events)
{
	struct connection *connection = (struct connection *)timer;
	ev_tstamp left = connection->last_activity - ev_now(loop) + timeout;

	if (left < 0) {
		loop_fired(connection - connections);
		return;
	}
	ev_timer_set(timer, left, 0);
	ev_timer_start(loop, timer);
}

static void lazy_open(const struct peer_setup *setup)
{
	open_loop(setup);
	connections = allocate(setup->timers, sizeof(*connections));
	for (uint32_t index = 0; index < setup->timers; index++)
		ev_timer_init(&connections[index].timer, on_lazy_timer, 0, 0);
}

static void lazy_begin(uint64_t now_ns)
{
	ev_now_update(loop);
	turn_time = ev_now(loop);
}

static int lazy_move(uint32_t index, uint64_t deadline_ns)
{
	connections[index].last_activity = turn_time;
	return 0;
}

static int lazy_insert(uint32_t index, uint64_t deadline_ns)
{
	ev_timer_set(&connections[index].timer, timeout, 0);
	ev_timer_start(loop, &connections[index].timer);
	return lazy_move(index, deadline_ns);
}

static int lazy_cancel(uint32_t index)
{
	ev_timer_stop(loop, &connections[index].timer);
	return 0;
}

static const struct peer lazy = {
	.name = "libev-lazy",
	.summary = "libev with its manual's lazy re-arm, and one timeout for all",
	.one_timeout = true,
	.open = lazy_open,
	.insert = lazy_insert,
	.move = lazy_move,
	.cancel = lazy_cancel,
	.wait = libev_wait,
	.begin = lazy_begin,
};

PEER(lazy);
