// SPDX-License-Identifier: MIT
/*
 * The event loop's side of the timers. This takes the place of nginx's own file.
 *
 * The wheel's descriptor is not polled: the loop sleeps until twheel_due_at(), and
 * delivers by nginx's cached clock. A handler that ran ahead of that clock would
 * find that its time had not come, and add the same timer again without end.
 */
#include "ngx_twheel_module.h"

#include <stdbool.h>

struct twheel *ngx_twheel;
int64_t ngx_twheel_offset_ns;

/* nginx cannot be told that a timer was lost. The master replaces a worker that exits with 1. */
void ngx_twheel_fail(int error)
{
	ngx_log_error(NGX_LOG_ALERT, ngx_cycle->log, -error, "the timer wheel failed");
	exit(1);
}

ngx_int_t ngx_event_timer_init(ngx_log_t *log)
{
	struct twheel_info info;
	int error;

	if (ngx_twheel)
		return NGX_OK;
	ngx_twheel = ngx_twheel_open(ngx_cycle, log);
	if (!ngx_twheel)
		return NGX_ERROR;
	error = twheel_get_info(ngx_twheel, &info);
	if (error)
		ngx_twheel_fail(error);
	ngx_twheel_offset_ns = info.clock_offset_ns;
	return NGX_OK;
}

ngx_msec_t ngx_event_find_timer(void)
{
	uint64_t due_ns = twheel_due_at(ngx_twheel);
	uint64_t now_ns = ngx_twheel_time(ngx_current_msec);
	ngx_msec_t delay;

	if (due_ns == TWHEEL_NEVER)
		return NGX_TIMER_INFINITE;
	if (due_ns <= now_ns)
		return 0;
	/* Rounded up, or the loop would spin through the last millisecond. */
	delay = (due_ns - now_ns - 1) / NGX_TWHEEL_MSEC + 1;
	return ngx_min(delay, INT_MAX);
}

void ngx_twheel_expired(void *context, struct twheel_timer *timer,
			const struct twheel_expiry *expiry)
{
	ngx_event_t *event = twheel_container_of(timer, ngx_event_t, timer.object);

	ngx_event_del_timer(event);
	event->timedout = 1;
	event->handler(event);
}

void ngx_event_expire_timers(void)
{
	int delivered;

	do {
		/* A handler may have moved the clock on. */
		uint64_t now_ns = ngx_twheel_time(ngx_current_msec);

		if (twheel_due_at(ngx_twheel) > now_ns)
			return;
		delivered = twheel_dispatch_until(ngx_twheel, now_ns, NULL, NULL);
	} while (delivered > 0);
	if (delivered < 0)
		ngx_twheel_fail(delivered);
}

static bool is_awaited(const ngx_event_t *event)
{
	return event->timer_set && !event->cancelable;
}

/* The first timer from @cursor on that a graceful quit has to wait for. */
static struct twheel_timer *find_awaited(uint64_t cursor)
{
	struct twheel_timer *timer;

	do {
		timer = twheel_timer_next(ngx_twheel, &cursor);
	} while (timer && !is_awaited(twheel_container_of(timer, ngx_event_t, timer.object)));
	return timer;
}

ngx_int_t ngx_event_no_timers_left(void)
{
	/* Every turn of a quitting worker asks, so start where the last answer was. */
	static uint64_t last_index;
	struct twheel_timer *timer = find_awaited(last_index);

	if (!timer)
		timer = find_awaited(0);
	if (!timer)
		return NGX_OK;
	last_index = TWHEEL_ID_INDEX(twheel_timer_id(timer));
	return NGX_AGAIN;
}
