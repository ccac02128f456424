// SPDX-License-Identifier: MIT
/*
 * Usage: clock-step RUNS
 *
 * Run a job at each full minute of the calendar. A wheel follows a step of the clock
 * in silence, so after a step back the job would wait for a minute that is now far
 * off. A timerfd beside the wheel tells of each step, and the job is planned again.
 */
#include <poll.h>
#include <sys/timerfd.h>
#include <time.h>

#include "example.h"

#define MINUTE (60 * SEC)

static void say(const char *what, uint64_t time_ns)
{
	time_t seconds = time_ns / SEC;
	char date[32];

	strftime(date, sizeof(date), "%F %T", gmtime(&seconds));
	printf("%s %s\n", what, date);
	fflush(stdout);
}

static void plan_job(struct twheel *wheel)
{
	const struct twheel_request job = { .time_ns = (twheel_now(wheel) / MINUTE + 1) * MINUTE,
					    .period_ns = MINUTE };

	check(twheel_arm(wheel, &job, NULL), "twheel_arm");
	say("planned for", job.time_ns);
}

static void run_job(void *wheel, const struct twheel_expiry *expiry)
{
	say("ran at", twheel_now(wheel));
}

/* It is never armed: the flag alone has each step make it readable. */
static int watch_for_steps(void)
{
	int fd = must(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK), "timerfd_create");

	must(timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
			     &(struct itimerspec){ 0 }, NULL),
	     "timerfd_settime");
	return fd;
}

int main(int argc, char **argv)
{
	int runs = (int)parse_number(argc == 2 ? argv[1] : "", 1000000, "the number of runs");
	struct twheel *wheel =
		open_wheel_with(&(struct twheel_options){ .flags = TWHEEL_SETUP_REALTIME });
	int steps = watch_for_steps();

	plan_job(wheel);
	while (runs > 0) {
		struct pollfd waiters[] = { { .fd = steps, .events = POLLIN },
					    { .fd = twheel_fd(wheel), .events = POLLIN } };
		uint64_t unused;

		must(poll(waiters, 2, -1), "poll");
		/* First, so that the job does not run for minutes that a step forward skipped. */
		if (read(steps, &unused, sizeof(unused)) < 0 && errno == ECANCELED) {
			say("the clock was set to", twheel_now(wheel));
			plan_job(wheel);
		}
		runs -= check(twheel_dispatch(wheel, run_job, wheel), "twheel_dispatch");
	}
	twheel_close(wheel);
	return 0;
}
