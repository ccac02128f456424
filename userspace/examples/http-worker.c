// SPDX-License-Identifier: MIT
#include <sys/timerfd.h>
#include <time.h>

#include "http-worker.h"

#define EVENTS 256

/* The one clock reading for this turn of the loop. */
static _Thread_local uint64_t now_ns;
static _Thread_local int epoll;
/* NULL when there is a timerfd for each timer. */
static _Thread_local struct twheel *wheel;
static _Thread_local struct source wheel_source;

static void on_wheel(struct source *source)
{
	check(twheel_dispatch(wheel, NULL, NULL), "twheel_dispatch");
}

void worker_init(bool use_timerfd)
{
	epoll = must(epoll_create1(0), "epoll_create1");
	if (use_timerfd)
		return;
	wheel = open_wheel("http-server");
	wheel_source = (struct source){ .fd = twheel_fd(wheel), .ready = on_wheel };
	worker_watch(&wheel_source, EPOLL_CTL_ADD, EPOLLIN);
}

void worker_watch(struct source *source, int operation, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = source };

	must(epoll_ctl(epoll, operation, source->fd, &event), "epoll_ctl");
}

void worker_turn(void)
{
	struct epoll_event events[EVENTS];
	int count = epoll_wait(epoll, events, EVENTS, -1);
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	now_ns = now.tv_sec * SEC + now.tv_nsec;
	for (int i = 0; i < count; i++) {
		struct source *source = events[i].data.ptr;

		/* An earlier event of this turn may have closed it. */
		if (source->fd >= 0)
			source->ready(source);
	}
}

static void on_object(void *context, struct twheel_timer *object,
		      const struct twheel_expiry *expiry)
{
	struct timer *timer = twheel_container_of(object, struct timer, object);

	timer->fire(timer->owner);
}

static void on_timerfd(struct source *source)
{
	struct timer *timer = twheel_container_of(source, struct timer, timerfd);
	uint64_t count;

	/* There is nothing to read if it has been moved since epoll reported it. */
	if (read(source->fd, &count, sizeof(count)) > 0)
		timer->fire(timer->owner);
}

/* Return: false if there was no room for it. It must be destroyed in either case. */
bool timer_init(struct timer *timer, enum twheel_priority priority, void (*fire)(void *owner),
		void *owner)
{
	*timer = (struct timer){ .timerfd.ready = on_timerfd, .fire = fire, .owner = owner };
	if (wheel)
		return !twheel_timer_init(wheel, &timer->object, on_object) &&
		       !twheel_timer_set_priority(&timer->object, priority);

	timer->timerfd.fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
	if (timer->timerfd.fd >= 0)
		worker_watch(&timer->timerfd, EPOLL_CTL_ADD, EPOLLIN);
	return timer->timerfd.fd >= 0;
}

static void set_timerfd(struct timer *timer, uint64_t deadline_ns)
{
	const struct itimerspec when = { .it_value = { deadline_ns / SEC, deadline_ns % SEC } };

	must(timerfd_settime(timer->timerfd.fd, TFD_TIMER_ABSTIME, &when, NULL), "timerfd_settime");
}

void timer_start(struct timer *timer, uint64_t delay_ns)
{
	if (wheel)
		twheel_timer_start(&timer->object, now_ns + delay_ns);
	else
		set_timerfd(timer, now_ns + delay_ns);
}

void timer_stop(struct timer *timer)
{
	if (wheel)
		twheel_timer_stop(&timer->object);
	else
		set_timerfd(timer, 0);
}

void timer_destroy(struct timer *timer)
{
	if (wheel)
		twheel_timer_destroy(&timer->object);
	else if (timer->timerfd.fd >= 0)
		close(timer->timerfd.fd);
	timer->timerfd.fd = -1;
}
