/* SPDX-License-Identifier: MIT */
/*
 * nginx's timer calls, on timer objects. This takes the place of its own header.
 *
 * nginx zeroes and frees events without notice, but never while timer_set is on.
 * So an object lives just that long, except in the two events of a connection, whose
 * end is known. There it is only stopped, which halves the cost of a request.
 *
 * The script "apply" gives each event these fields, in place of its node in the tree:
 *   timer.object  its timer on the wheel
 *   timer.key     the deadline on nginx's clock, as in stock. QUIC and modules read it
 *   timer.label   where it was last added, which saves a call while that stays the same
 *   timer_live    its object is initialised
 *   timer_kept    it is a connection's, and ngx_free_connection() will release it
 */
#ifndef NGX_EVENT_TIMER_H
#define NGX_EVENT_TIMER_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>
#include <twheel.h>

#define NGX_TIMER_INFINITE ((ngx_msec_t)-1)
#define NGX_TWHEEL_MSEC	   1000000

#define NGX_TWHEEL_CANCELABLE "cancelable: "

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

/* For twheelctl, a timer's label is the call that last added it. */
#define ngx_event_add_timer(event, delay) \
	ngx_twheel_add(event, delay,      \
		       NGX_TWHEEL_CANCELABLE #delay " at " __FILE__ ":" ngx_value(__LINE__))

/* @label starts with a mark, which is skipped for a timer that a graceful quit waits for. */
static inline void ngx_twheel_add(ngx_event_t *event, ngx_msec_t delay, const char *label)
{
	if (!event->timer_live) {
		int error = twheel_timer_init(ngx_twheel, &event->timer.object, ngx_twheel_expired);

		if (error)
			ngx_twheel_fail(error);
		event->timer_live = 1;
		event->timer.label = NULL;
	}
	if (event->timer.label != label) {
		event->timer.label = label;
		if (!event->cancelable)
			label += sizeof(NGX_TWHEEL_CANCELABLE) - 1;
		/* With no memory for its label, a timer still works. */
		twheel_timer_label(&event->timer.object, label);
	}
	event->timer_set = 1;
	event->timer.key = ngx_current_msec + delay;
	twheel_timer_start(&event->timer.object, ngx_twheel_time(event->timer.key));
	ngx_log_debug3(NGX_LOG_DEBUG_EVENT, event->log, 0, "event timer add: %d: %M:%M",
		       ngx_event_ident(event->data), delay, event->timer.key);
}

/* After this the event may be zeroed or freed. */
static inline void ngx_twheel_release(ngx_event_t *event)
{
	if (event->timer_live)
		twheel_timer_destroy(&event->timer.object);
	event->timer_set = 0;
	event->timer_live = 0;
	event->timer_kept = 0;
}

static inline void ngx_event_del_timer(ngx_event_t *event)
{
	ngx_log_debug2(NGX_LOG_DEBUG_EVENT, event->log, 0, "event timer del: %d: %M",
		       ngx_event_ident(event->data), event->timer.key);
	if (!event->timer_kept) {
		ngx_twheel_release(event);
		return;
	}
	event->timer_set = 0;
	twheel_timer_stop(&event->timer.object);
}

#endif /* NGX_EVENT_TIMER_H */
