/* SPDX-License-Identifier: MIT */
/*
 * nginx's timer calls, on timer objects. This takes the place of its own header.
 *
 * nginx zeroes and frees events without notice, but never while timer_set is on.
 * So an object lives just that long, except in the two events of a connection, whose
 * end is known. There it is only stopped, which halves the cost of a request.
 *
 * The script "apply" gives each event two more bits:
 *   timer_live  its object is initialised
 *   timer_kept  it is a connection's, and ngx_free_connection() will release it
 */
#ifndef NGX_EVENT_TIMER_H
#define NGX_EVENT_TIMER_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>
#include <twheel.h>

#define NGX_TIMER_INFINITE ((ngx_msec_t)-1)
#define NGX_TWHEEL_MSEC	   1000000

_Static_assert(sizeof(ngx_msec_t) == 8, "a 32-bit count of milliseconds would wrap");

extern struct twheel *ngx_twheel;
/* The wheel's clock less nginx's. They differ in a time namespace. */
extern int64_t ngx_twheel_offset_ns;

/* Opens this process's wheel, unless it has one. */
ngx_int_t ngx_event_timer_init(ngx_log_t *log);
ngx_msec_t ngx_event_find_timer(void);
void ngx_event_expire_timers(void);
ngx_int_t ngx_event_no_timers_left(void);

twheel_callback ngx_twheel_expired;
void ngx_twheel_fail(int error) __attribute__((noreturn, cold));

/* A time on nginx's clock, as one on the wheel's. The configuration allows millennia. */
static inline uint64_t ngx_twheel_time(ngx_msec_t msec)
{
	int64_t ns;

	if (__builtin_mul_overflow((int64_t)msec, NGX_TWHEEL_MSEC, &ns))
		ns = INT64_MAX;
	return (uint64_t)ns + (uint64_t)ngx_twheel_offset_ns;
}

static inline void ngx_event_add_timer(ngx_event_t *event, ngx_msec_t delay)
{
	if (!event->timer_live) {
		int error = twheel_timer_init(ngx_twheel, &event->timer, ngx_twheel_expired);

		if (error)
			ngx_twheel_fail(error);
		event->timer_live = 1;
	}
	event->timer_set = 1;
	twheel_timer_start(&event->timer, ngx_twheel_time(ngx_current_msec + delay));
}

/* After this the event may be zeroed or freed. */
static inline void ngx_twheel_release(ngx_event_t *event)
{
	if (event->timer_live)
		twheel_timer_destroy(&event->timer);
	event->timer_set = 0;
	event->timer_live = 0;
	event->timer_kept = 0;
}

static inline void ngx_event_del_timer(ngx_event_t *event)
{
	if (!event->timer_kept) {
		ngx_twheel_release(event);
		return;
	}
	event->timer_set = 0;
	twheel_timer_stop(&event->timer);
}

#endif /* NGX_EVENT_TIMER_H */
