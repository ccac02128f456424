// SPDX-License-Identifier: MIT
/*
 * Usage: bench-sweeps TWHEELCTL
 *
 * Run each job that visits every index, for scripts/benchmark/holds to time its lock
 * holds: on full tables of one-shot timers, periodic ones and unclaimed records.
 */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <twheel.h>
#include <unistd.h>

#include "../bench.h"

#define TIMERS 10000
#define HOUR   (3600 * SEC)

static struct twheel *wheel;

static void fill(uint64_t delay_ns, uint64_t period_ns)
{
	for (uint32_t index = 0; index < TIMERS; index++) {
		const struct twheel_request request = { .id = index,
							.time_ns = delay_ns,
							.flags = TWHEEL_RELATIVE,
							.period_ns = period_ns };

		check(twheel_arm(wheel, &request, NULL), "twheel_arm");
	}
}

static void read_without_claiming(void)
{
	static struct twheel_expiry records[TIMERS];

	sleep_until(clock_now() + SEC);
	for (int left = TIMERS; left;)
		left -= check(twheel_read(wheel, records, left), "twheel_read");
}

static void dump(char *twheelctl)
{
	struct twheel_info info;
	char id[16];
	char *const arguments[] = { twheelctl, "timers", id, NULL };
	pid_t child;
	int status;

	check(twheel_get_info(wheel, &info), "twheel_get_info");
	snprintf(id, sizeof(id), "%u", info.wheel_id);
	check(-posix_spawn(&child, twheelctl, NULL, NULL, arguments, environ), twheelctl);
	must(waitpid(child, &status, 0), "waitpid");
	if (status)
		errx(EXIT_FAILURE, "%s failed", twheelctl);
}

static void sweep(char *twheelctl)
{
	struct twheel_stats stats;

	check(twheel_get_stats(wheel, &stats), "twheel_get_stats");
	dump(twheelctl);
	check(twheel_redeliver(wheel), "twheel_redeliver");
	if (check(twheel_cancel_all(wheel), "twheel_cancel_all") != TIMERS)
		errx(EXIT_FAILURE, "the table was not full");
}

int main(int argc, char **argv)
{
	int ret;

	if (argc != 2)
		errx(2, "usage: bench-sweeps TWHEELCTL");
	ret = twheel_open(&wheel, NULL);
	if (ret)
		errx(EXIT_FAILURE, "%s", twheel_open_error(ret));

	fill(HOUR, 0);
	sweep(argv[1]);
	fill(HOUR, HOUR);
	sweep(argv[1]);
	fill(MSEC, 0);
	read_without_claiming();
	sweep(argv[1]);
	twheel_close(wheel);
	return EXIT_SUCCESS;
}
