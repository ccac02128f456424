// SPDX-License-Identifier: MIT
/* A wheel inside a libuv loop. */
#include <uv.h>

#include "countdown.h"

static void on_readable(uv_poll_t *poll, int status, int events)
{
	struct countdown *countdown = poll->data;

	check(status, "uv_poll");
	check(twheel_dispatch(countdown->wheel, countdown_step, countdown), "twheel_dispatch");
	if (!countdown->left)
		uv_close((uv_handle_t *)poll, NULL);
}

int main(void)
{
	struct countdown countdown = countdown_start("libuv");
	uv_poll_t poll = { .data = &countdown };

	check(uv_poll_init(uv_default_loop(), &poll, twheel_fd(countdown.wheel)), "uv_poll_init");
	check(uv_poll_start(&poll, UV_READABLE, on_readable), "uv_poll_start");
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	twheel_close(countdown.wheel);
	return 0;
}
