// SPDX-License-Identifier: MIT
/*
 * Usage: misbehaving counted|real [PATTERN]
 *
 * Everywhere the probe has to go on firing, and scripts/vm watches the kernel's
 * log. In the counted guest the probe also has to stay within two ticks.
 */
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "misbehaving.h"

#define ALLOWED_NS (2 * MSEC)

bool counted;

/* Times that the kernel gave up on an hrtimer interrupt which kept finding more to do. */
static unsigned int hrtimer_hangs(void)
{
	FILE *file = fopen("/proc/timer_list", "r");
	unsigned int hangs;
	char line[256];

	assert_non_null(file);
	do {
		assert_non_null(fgets(line, sizeof(line), file));
	} while (sscanf(line, " .nr_hangs : %u", &hangs) != 1);
	fclose(file);
	return hangs;
}

static uint64_t lateness_beside(void (*misbehave)(void))
{
	unsigned int hangs = hrtimer_hangs();
	uint64_t worst_ns;

	probe_take_worst_ns();
	misbehave();
	worst_ns = probe_take_worst_ns();
	print_message("# the probe's worst lateness: %llu us\n", worst_ns / USEC);
	if (counted)
		assert_int_equal(hrtimer_hangs(), hangs);
	return worst_ns;
}

static void beside_probe(void **state)
{
	assert_in_range(lateness_beside(*state), 0, counted ? ALLOWED_NS : PATIENCE_MS * MSEC);
}

/* Each costs the interrupt a wake-up, as a timerfd does. The ratio is for the reader. */
static void watched_beside_timerfds(void **state)
{
	uint64_t timerfds_ns = lateness_beside(watched_timerfds);
	uint64_t wheels_ns = lateness_beside(watched_wheels);

	print_message("# past its tick, wheels held it up %.1f times as long as timerfds\n",
		      (double)(wheels_ns - MSEC) / (timerfds_ns - MSEC));
	assert_in_range(wheels_ns, 0, ALLOWED_NS);
}

static void spin_for(uint64_t delay_ns)
{
	for (uint64_t start_ns = monotonic_ns(); monotonic_ns() - start_ns < delay_ns;)
		;
}

static void spinning(void)
{
	spin_for(50 * MSEC);
}

/* Outranking the probe on its CPU stands in for a kernel that does not let go. */
static void probe_notices_a_stall(void **state)
{
	struct sched_param priority = { .sched_priority = 2 };

	probe_take_worst_ns();
	assert_return_code(sched_setscheduler(0, SCHED_FIFO, &priority), errno);
	spin_for(2100 * USEC);
	priority.sched_priority = 0;
	assert_return_code(sched_setscheduler(0, SCHED_OTHER, &priority), errno);
	assert_true(probe_take_worst_ns() > ALLOWED_NS);
}

static void a_real_time_busy_loop_finds_its_deferred_wheels(void **state)
{
	real_time_busy_loop();
}

#define CASE(description, function)                                                       \
	{                                                                                 \
		.name = "others' timers survive " description, .test_func = beside_probe, \
		.initial_state = (function)                                               \
	}

int main(int argc, char **argv)
{
	const struct CMUnitTest counted_only[] = {
		CASE("a busy process that has no wheel", spinning),
		cmocka_unit_test(probe_notices_a_stall),
		cmocka_unit_test(a_real_time_busy_loop_finds_its_deferred_wheels),
		{ .name = "others' timers survive a thousand wheels in an epoll set",
		  .test_func = watched_beside_timerfds },
		CASE("a thousand busy wheels", busy_wheels),
	};
	const struct CMUnitTest cases[] = {
		CASE("random ioctls", random_ioctls),
		CASE("scribbling on the mapping", scribbling),
		CASE("hammering on stopped words", hammering_stopped_words),
		CASE("forged journals", forging_journals),
		CASE("unmapping under load", unmapping),
		CASE("closing under load", closing),
		CASE("a thousand unread wheels", unread_wheels),
		CASE("a thousand wheels of stale timers", stale_wheels),
		CASE("64 busy wheels in an epoll set", busy_watched_wheels),
		CASE("a million timers on one deadline", million_on_one_deadline),
		CASE("a million cancelled timers", million_cancelled),
		CASE("a million stopped timers", million_stopped),
	};
	int failed = 0;

	if (argc < 2 || (strcmp(argv[1], "counted") && strcmp(argv[1], "real")))
		errx(2, "usage: misbehaving counted|real [PATTERN]");
	counted = !strcmp(argv[1], "counted");
	cmocka_set_test_filter(argv[2]);
	/* Clearing a huge page for our buffers would hold the probe up for 2 ms. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);

	if (counted)
		failed = cmocka_run_group_tests(counted_only, probe_start, probe_stop);
	return failed + cmocka_run_group_tests(cases, probe_start, probe_stop);
}
