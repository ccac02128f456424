// SPDX-License-Identifier: MIT
/* libuv's timer handles, in place of its src/timer.c. */
#include <string.h>
#include <uv-common.h>

#include "queue.h"
#include "schedule.h"

static void arm(uv_timer_t *timer, uint64_t delay)
{
	uint64_t deadline;

	if (__builtin_add_overflow(timer->loop->time, delay, &deadline))
		deadline = UINT64_MAX;
	schedule_set(timer, deadline);
}

/* Apart, so that a restart has no registers to save. */
static __attribute__((noinline)) void arm_with_callback(uv_timer_t *timer, uv_timer_cb callback,
							uint64_t delay)
{
	schedule_set_callback(timer, callback);
	arm(timer, delay);
}

int uv_timer_init(uv_loop_t *loop, uv_timer_t *handle)
{
	/* The fields before these are common to all handles, and some are the program's. */
	size_t common = offsetof(uv_timer_t, timer_cb);

	memset((char *)handle + common, 0, sizeof(*handle) - common);
	uv__handle_init(loop, handle, UV_TIMER);
	schedule_enrol(handle);
	return 0;
}

void uv__timer_close(uv_timer_t *handle)
{
	schedule_clear(handle);
	schedule_release(handle);
}

int uv_timer_start(uv_timer_t *handle, uv_timer_cb cb, uint64_t timeout, uint64_t repeat)
{
	if (!cb || uv__is_closing(handle))
		return UV_EINVAL;
	handle->repeat = repeat;
	if (handle->timer_cb != cb)
		arm_with_callback(handle, cb, timeout);
	else
		arm(handle, timeout);
	return 0;
}

int uv_timer_again(uv_timer_t *handle)
{
	if (handle->timer_cb && handle->repeat && !uv__is_closing(handle))
		arm(handle, handle->repeat);
	return handle->timer_cb ? 0 : UV_EINVAL;
}

int uv_timer_stop(uv_timer_t *handle)
{
	schedule_clear(handle);
	return 0;
}

uint64_t uv_timer_get_repeat(const uv_timer_t *handle)
{
	return handle->repeat;
}

void uv_timer_set_repeat(uv_timer_t *handle, uint64_t repeat)
{
	handle->repeat = repeat;
}

uint64_t uv_timer_get_due_in(const uv_timer_t *handle)
{
	uint64_t now = handle->loop->time;

	return handle->timeout > now ? handle->timeout - now : 0;
}

int uv__next_timeout(const uv_loop_t *loop)
{
	return schedule_exact_timeout(loop);
}

/*
 * The pass is fixed before any callback, so a timer that one starts waits for the next,
 * even with a timeout of 0. One that it stops or starts again leaves this pass.
 */
void uv__run_timers(uv_loop_t *loop)
{
	uv_timer_t *timer;
	struct node pass;

	schedule_take_due(loop, &pass);
	while ((timer = queue_first(&pass))) {
		queue_remove(node_of(timer));
		if (timer->repeat)
			arm(timer, timer->repeat);
		timer->timer_cb(timer);
	}
}
