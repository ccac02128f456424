// SPDX-License-Identifier: MIT
/* libuv's timers: a heap of linked nodes, in milliseconds. */
#include <uv.h>

#include "../loop.h"

static uv_loop_t loop;
static uv_poll_t pacer;
static uv_timer_t *timers;
static uint64_t now_ms;

static void on_pacer(uv_poll_t *handle, int status, int events)
{
	loop_turn();
}

static void on_timer(uv_timer_t *timer)
{
	loop_fired(timer - timers);
	/* Or the loop would block before the workload has seen it. */
	uv_stop(&loop);
}

static void libuv_open(const struct peer_setup *setup)
{
	check(uv_loop_init(&loop), "uv_loop_init");
	check(uv_poll_init(&loop, &pacer, loop_pacer), "uv_poll_init");
	check(uv_poll_start(&pacer, UV_READABLE, on_pacer), "uv_poll_start");
	timers = allocate(setup->timers, sizeof(*timers));
	for (uint32_t index = 0; index < setup->timers; index++)
		check(uv_timer_init(&loop, &timers[index]), "uv_timer_init");
}

static void libuv_begin(uint64_t now_ns)
{
	now_ms = uv_now(&loop);
}

static int libuv_set(uint32_t index, uint64_t deadline_ns)
{
	uint64_t deadline_ms = divide_up(deadline_ns, MSEC);

	return uv_timer_start(&timers[index], on_timer,
			      deadline_ms > now_ms ? deadline_ms - now_ms : 0, 0);
}

static int libuv_cancel(uint32_t index)
{
	return uv_timer_stop(&timers[index]);
}

static void libuv_wait(void)
{
	uv_run(&loop, UV_RUN_ONCE);
}

static const struct peer libuv = {
	.name = "libuv",
	.summary = "uv_timer_start and uv_timer_stop",
	.open = libuv_open,
	.insert = libuv_set,
	.move = libuv_set,
	.cancel = libuv_cancel,
	.wait = libuv_wait,
	.begin = libuv_begin,
};

PEER(libuv);
