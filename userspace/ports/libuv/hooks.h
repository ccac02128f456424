/* SPDX-License-Identifier: MIT */
/* What ./edit makes libuv's own files call. */
#ifndef PORT_LIBUV_HOOKS_H
#define PORT_LIBUV_HOOKS_H

#include <uv.h>

/* The last step of uv_loop_init(). If it fails, it closes the loop. */
int schedule_open(uv_loop_t *loop);
void schedule_close(uv_loop_t *loop);
/* Give a child of fork() a wheel of its own. */
int schedule_fork(uv_loop_t *loop);
/*
 * How long to sleep, in constant time. 0 only if a timer is due, and -1 only if
 * none is active. It may be too short: then ask again.
 */
int schedule_poll_timeout(uv_loop_t *loop);

#endif /* PORT_LIBUV_HOOKS_H */
