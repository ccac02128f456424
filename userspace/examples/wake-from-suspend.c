// SPDX-License-Identifier: MIT
/*
 * Usage: wake-from-suspend SECONDS...
 *
 * Set a timer for each delay, and have it fire even if the machine is suspended
 * meanwhile. The wheel's clock counts suspend, but cannot end it. One alarm timerfd
 * does that, set to the time of the wheel's next timer. It needs CAP_WAKE_ALARM.
 */
#include <poll.h>
#include <sys/timerfd.h>

#include "example.h"

static void on_timer(void *context, const struct twheel_expiry *expiry)
{
	printf("timer %llu fired\n", expiry->id);
}

/* Call this after each change to the timers. All zeroes would disarm it. */
static void set_alarm(int alarm, struct twheel *wheel)
{
	uint64_t due_ns = twheel_due_at(wheel) ?: 1;
	struct itimerspec when = { 0 };

	if (due_ns != TWHEEL_NEVER)
		when.it_value = (struct timespec){ .tv_sec = due_ns / SEC,
						   .tv_nsec = due_ns % SEC };
	must(timerfd_settime(alarm, TFD_TIMER_ABSTIME, &when, NULL), "timerfd_settime");
}

int main(int argc, char **argv)
{
	/* The hardware's alarm counts seconds. A finer tick would only add early wake-ups. */
	const struct twheel_options options = { .flags = TWHEEL_SETUP_BOOTTIME, .tick_ns = SEC };
	struct twheel *wheel = open_wheel_with(&options);
	int alarm = must(timerfd_create(CLOCK_BOOTTIME_ALARM, 0), "an alarm needs CAP_WAKE_ALARM");

	if (argc < 2)
		errx(2, "usage: wake-from-suspend SECONDS...");
	for (int id = 1; id < argc; id++)
		check(twheel_insert_after(wheel, id,
					  parse_number(argv[id], 1000000, "a delay") * SEC),
		      "twheel_insert_after");

	for (int left = argc - 1; left > 0;) {
		/* The alarm may ring early, with the wheel silent, and must then be set again. */
		struct pollfd waiters[] = { { .fd = alarm, .events = POLLIN },
					    { .fd = twheel_fd(wheel), .events = POLLIN } };

		set_alarm(alarm, wheel);
		puts("the machine may sleep");
		fflush(stdout);
		must(poll(waiters, 2, -1), "poll");
		left -= check(twheel_dispatch(wheel, on_timer, NULL), "twheel_dispatch");
	}
	twheel_close(wheel);
	return 0;
}
