// SPDX-License-Identifier: MIT
/* What procfs and tracefs show. */
#include <inttypes.h>

#include "rig.h"

#define TRACING "/sys/kernel/tracing/"

static const char *summary_of(struct twheel *wheel)
{
	return read_file(format("/proc/self/fdinfo/%d", twheel_fd(wheel)));
}

static void fdinfo_has_a_summary(void **state)
{
	struct twheel *wheel = open_busy_wheel("busy");

	assert_contains(summary_of(wheel), format("\ntwheel-id:\t%u\n"
						  "twheel-name:\tbusy\n"
						  "twheel-clock:\tmonotonic\n"
						  "twheel-tick-ns:\t1000000\n"
						  "twheel-armed:\t6\n"
						  "twheel-due:\t1\n"
						  "twheel-unclaimed:\t1\n"
						  "twheel-fired:\t3\n"
						  "twheel-memory-bytes:\t%llu\n",
						  id_of(wheel), stats_of(wheel).memory_bytes));
}

static void a_name_stays_on_its_line_of_fdinfo(void **state)
{
	assert_contains(summary_of(open_wheel(AWKWARD_NAME)),
			"\ntwheel-name:\t" AWKWARD_ESCAPED "\n");
}

static void start_tracing(const char *event)
{
	write_file(TRACING "trace", "");
	write_file(format(TRACING "events/twheel/%s/enable", event), "1");
}

static const char *stop_tracing(void)
{
	write_file(TRACING "events/twheel/enable", "0");
	return read_file(TRACING "trace");
}

static void filing_is_traced_and_a_move_later_is_not(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	uint64_t deadline_ns = (twheel_now(wheel) + HOUR) / USEC * USEC;
	struct twheel_request never = { .id = 6, .time_ns = TWHEEL_NEVER };
	struct twheel_result result;
	const char *trace;

	start_tracing("twheel_file");
	assert_int_equal(twheel_insert_priority(wheel, 5, deadline_ns, TWHEEL_PRIORITY_LOW), 0);
	assert_int_equal(twheel_ioctl_insert(wheel, &never, &result), 0);
	assert_int_equal(twheel_insert_priority(wheel, 5, deadline_ns + SEC, TWHEEL_PRIORITY_LOW),
			 1);
	assert_false(is_readable(twheel_fd(wheel), 0));
	trace = stop_tracing();
	assert_contains(trace,
			format("twheel_file: wheel=%u index=5 deadline_ns=%" PRIu64 " priority=2\n",
			       id_of(wheel), deadline_ns));
	assert_contains(trace, "index=6 deadline_ns=18446744073709551615 priority=0\n");
	assert_null(strstr(trace, format("deadline_ns=%llu", deadline_ns + SEC)));
}

static void cascading_is_traced(void **state)
{
	struct twheel *wheel = open_wheel_with(&(struct twheel_options){ .tick_ns = 10 * USEC });
	const char *trace;

	start_tracing("twheel_cascade");
	/* Only a timer that is still far off when it is filed starts above level 0. */
	for (int tries = 0; tries < 100 && !stats_of(wheel).counters.cascaded; tries++) {
		assert_int_equal(twheel_insert_after(wheel, 0, 100 * MSEC), 0);
		read_records(wheel, 1, true);
	}
	trace = stop_tracing();
	assert_matches(trace, format("twheel_cascade: wheel=%u priority=0 level=[12] timers=1$",
				     id_of(wheel)));
}

static void delivery_is_traced_with_its_lateness(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	uint64_t deadline_ns = (twheel_now(wheel) - SEC / 10) / USEC * USEC;
	const char *start = format("twheel_deliver: wheel=%u index=3 tag=7 deadline_ns=%" PRIu64
				   " late_ns=",
				   id_of(wheel), deadline_ns);
	const char *trace;
	char *rest;

	start_tracing("twheel_deliver");
	assert_int_equal(twheel_insert(wheel, TWHEEL_ID(3, 7), deadline_ns), 0);
	sleep_ns(SEC / 10);
	read_records(wheel, 1, true);
	trace = stop_tracing();
	assert_contains(trace, start);
	assert_in_range(strtoull(strstr(trace, start) + strlen(start), &rest, 10), SEC / 10,
			twheel_now(wheel) - deadline_ns - SEC / 10);
	assert_string_equal(rest, " count=1\n");
}

int run_files_tests(void)
{
	const struct CMUnitTest files[] = {
		WATCH_TEST(fdinfo_has_a_summary),
		WATCH_TEST(a_name_stays_on_its_line_of_fdinfo),
		WATCH_TEST(filing_is_traced_and_a_move_later_is_not),
		WATCH_TEST(cascading_is_traced),
		WATCH_TEST(delivery_is_traced_with_its_lateness),
	};

	return cmocka_run_group_tests(files, NULL, NULL);
}
