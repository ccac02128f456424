// SPDX-License-Identifier: MIT
/*
 * A program for twheelctl to look into. It arms some objects, prints its wheel's id,
 * and waits for the end of its input.
 */
#include <stdio.h>
#include <twheel.h>

#define HOUR (3600 * 1000000000ULL)

static void on_stuck(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	puts("stuck");
}

static void on_flush(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	puts("flush");
}

int main(void)
{
	struct twheel_timer timers[4];
	struct twheel_info info;
	struct twheel *wheel;

	if (twheel_open(&wheel, NULL) || twheel_get_info(wheel, &info))
		return 1;
	for (int i = 0; i < 4; i++)
		if (twheel_timeout_begin(wheel, &timers[i], i ? on_stuck : on_flush,
					 (i + 2) * HOUR))
			return 1;
	if (twheel_timer_label(&timers[1], "first") ||
	    twheel_label_function(wheel, twheel_timer_id(&timers[2]), (void (*)(void))on_flush))
		return 1;
	printf("%u\n", info.wheel_id);
	fflush(stdout);
	getchar();
	twheel_close(wheel);
	return 0;
}
