/* SPDX-License-Identifier: MIT */
/* The HTTP server's event loop, with timers on one wheel or on a timerfd each. */
#ifndef HTTP_WORKER_H
#define HTTP_WORKER_H

#include "example.h"

struct source {
	int fd;
	void (*ready)(struct source *source);
};

struct timer {
	struct twheel_timer object;
	struct source timerfd;
	void (*fire)(void *owner);
	void *owner;
};

void worker_init(bool use_timerfd);
void worker_watch(struct source *source, int operation, uint32_t events);
void worker_turn(void);

bool timer_init(struct timer *timer, enum twheel_priority priority, void (*fire)(void *owner),
		void *owner);
void timer_start(struct timer *timer, uint64_t delay_ns);
void timer_stop(struct timer *timer);
void timer_destroy(struct timer *timer);

#endif /* HTTP_WORKER_H */
