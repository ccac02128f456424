// SPDX-License-Identifier: MIT
/*
 * Usage: libuv-labels [fork]. Start four timers, print a line, and wait for the end
 * of the input: with an argument, in a child.
 */
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define HOUR_MS 3600000

static void on_request(uv_timer_t *timer)
{
	puts("request");
}

static void on_flush(uv_timer_t *timer)
{
	puts("flush");
}

int main(int argc, char **argv)
{
	uv_loop_t *loop = uv_default_loop();
	uv_timer_t timers[4];

	for (int i = 0; i < 4; i++)
		if (uv_timer_init(loop, &timers[i]) ||
		    uv_timer_start(&timers[i], on_request, HOUR_MS, 0))
			return 1;
	if (uv_timer_start(&timers[0], on_flush, HOUR_MS, 0))
		return 1;
	if (argc > 1 && fork())
		return wait(NULL) < 0;
	if (argc > 1 && uv_loop_fork(loop))
		return 1;
	puts("ready");
	fflush(stdout);
	getchar();
	return 0;
}
