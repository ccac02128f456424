/* SPDX-License-Identifier: MIT */
/* A loop's timers. Times are libuv's milliseconds, and a timer's deadline is its @timeout. */
#ifndef PORT_LIBUV_SCHEDULE_H
#define PORT_LIBUV_SCHEDULE_H

#include <uv.h>

struct node;

/* A timer has an index from the first of these to the second, which needs it inactive. */
void schedule_enrol(uv_timer_t *timer);
void schedule_release(uv_timer_t *timer);

/* The callback is also the label that twheelctl shows. */
void schedule_set_callback(uv_timer_t *timer, uv_timer_cb callback);
/* Make it active, with this deadline and the last place among its equals. */
void schedule_set(uv_timer_t *timer, uint64_t deadline);
/* Make it inactive, and take it out of its pass if it is in one. */
void schedule_clear(uv_timer_t *timer);

/* Make the timers that are due by the loop's clock inactive, and put them in @pass, in order. */
void schedule_take_due(uv_loop_t *loop, struct node *pass);
/* Exactly how long until one is due, up to INT_MAX, or -1 if none is active. */
int schedule_exact_timeout(const uv_loop_t *loop);

#endif /* PORT_LIBUV_SCHEDULE_H */
