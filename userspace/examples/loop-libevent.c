// SPDX-License-Identifier: MIT
/* A wheel inside a libevent loop. */
#include <event2/event.h>

#include "countdown.h"

static struct event *readable;

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	struct countdown *countdown = context;

	check(twheel_dispatch(countdown->wheel, countdown_step, countdown), "twheel_dispatch");
	if (!countdown->left)
		event_del(readable);
}

int main(void)
{
	struct countdown countdown = countdown_start("libevent");
	struct event_base *base = event_base_new();

	readable = event_new(base, twheel_fd(countdown.wheel), EV_READ | EV_PERSIST, on_readable,
			     &countdown);
	if (!base || !readable || event_add(readable, NULL) || event_base_dispatch(base) < 0)
		errx(1, "libevent could not watch the wheel");
	event_free(readable);
	event_base_free(base);
	twheel_close(countdown.wheel);
	return 0;
}
