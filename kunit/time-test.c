// SPDX-License-Identifier: GPL-2.0-only
/* The arithmetic of deadlines, slack and periods. */
#include "fixture.h"

#define EPOCH_NS TICK_NS(7000)

static const struct tw_scale scale = {
	.epoch_ns = EPOCH_NS,
	.unit_ns = NSEC_PER_USEC,
	.per_unit = TW_PER_MICROSECOND,
	.tick_units = TICK_US(1),
	.tick_ns = TICK_NS(1),
	.span_ns = (TWHEEL_WORD_TIME_NEVER - 1) * NSEC_PER_USEC,
};

static void start_period(struct kunit *test, u64 first_ns, u64 period_ns, u64 slack_ns,
			 enum twheel_missed missed)
{
	const struct twheel_request request = {
		.time_ns = first_ns,
		.period_ns = period_ns,
		.slack_ns = slack_ns,
		.missed = missed,
	};

	submit(test, &request);
}

static void expect_record(struct kunit *test, u64 tick, u64 deadline_ns, u64 count)
{
	struct twheel_expiry record;

	*clock_of(test) = TICK_NS(tick);
	KUNIT_ASSERT_TRUE_MSG(test, read_one(test, &record), "nothing on tick %llu", tick);
	KUNIT_EXPECT_EQ(test, record.deadline_ns, deadline_ns);
	KUNIT_EXPECT_EQ(test, record.count, count);
}

/* The next record is of one period, and comes on exactly this tick. */
static void expect_next_record(struct kunit *test, u64 tick, u64 deadline_ns)
{
	*clock_of(test) = TICK_NS(tick) - 1;
	expect_nothing_due(test);
	expect_record(test, tick, deadline_ns, 1);
}

static void deadlines_round_up_and_the_clock_rounds_down(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, tw_time_from_ns(&scale, EPOCH_NS + 1), 1);
	KUNIT_EXPECT_EQ(test, tw_time_from_ns(&scale, EPOCH_NS + 1000), 1);
	KUNIT_EXPECT_EQ(test, tw_time_from_ns(&scale, EPOCH_NS + 1001), 2);
	KUNIT_EXPECT_EQ(test, tw_time_to_ns(&scale, 2), EPOCH_NS + 2000);
	KUNIT_EXPECT_EQ(test, tw_tick_of_time(&scale, TICK_US(3)), 3);
	KUNIT_EXPECT_EQ(test, tw_tick_of_time(&scale, TICK_US(3) + 1), 4);
	KUNIT_EXPECT_EQ(test, tw_tick_of_clock(&scale, EPOCH_NS + TICK_NS(3) - 1), 2);
	KUNIT_EXPECT_EQ(test, tw_tick_of_clock(&scale, EPOCH_NS + TICK_NS(3)), 3);
}

static void a_deadline_before_the_epoch_is_time_zero(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, tw_time_from_ns(&scale, 0), 0);
	KUNIT_EXPECT_EQ(test, tw_time_from_ns(&scale, EPOCH_NS), 0);
	KUNIT_EXPECT_EQ(test, tw_time_with_slack(&scale, 0, U64_MAX), 0);
}

static void a_deadline_beyond_the_span_is_never(struct kunit *test)
{
	const u64 never = TWHEEL_WORD_TIME_NEVER;

	KUNIT_EXPECT_EQ(test, tw_time_from_ns(&scale, EPOCH_NS + scale.span_ns), never - 1);
	KUNIT_EXPECT_EQ(test, tw_time_from_ns(&scale, EPOCH_NS + scale.span_ns + 1), never);
	KUNIT_EXPECT_EQ(test, tw_time_with_slack(&scale, U64_MAX, U64_MAX), never);
	KUNIT_EXPECT_EQ(test, tw_time_to_ns(&scale, never), TWHEEL_NEVER);
	KUNIT_EXPECT_LT(test, tw_tick_of_clock(&scale, U64_MAX), tw_tick_of_time(&scale, never));
}

static void a_delay_that_overflows_is_never(struct kunit *test)
{
	struct twheel_request request = { .time_ns = U64_MAX - 1, .flags = TWHEEL_RELATIVE };

	*clock_of(test) = TICK_NS(1);
	submit(test, &request);
	KUNIT_EXPECT_EQ(test, submit(test, &request).deadline_ns, TWHEEL_NEVER);
	*clock_of(test) = U64_MAX;
	expect_nothing_due(test);
}

static void slack_picks_the_roundest_tick_in_its_window(struct kunit *test)
{
	for (u64 first = 1; first < 140; first++) {
		/* Off the tick at both ends, by less than a tick. */
		u64 deadline_ns = EPOCH_NS + TICK_NS(first) - 1500;
		u64 roundest = first;

		for (u64 last = first + 1; last < first + 140; last++) {
			u64 slack_ns = TICK_NS(last - first + 1);

			if (__ffs64(last) > __ffs64(roundest))
				roundest = last;
			KUNIT_ASSERT_EQ_MSG(test, tw_time_with_slack(&scale, deadline_ns, slack_ns),
					    TICK_US(roundest), "ticks %llu to %llu", first, last);
		}
	}
}

static void slack_that_reaches_no_other_tick_changes_nothing(struct kunit *test)
{
	u64 deadline_ns = EPOCH_NS + TICK_NS(2) + 5000;

	KUNIT_EXPECT_EQ(test, tw_time_with_slack(&scale, deadline_ns, 1), TICK_US(2) + 5);
	KUNIT_EXPECT_EQ(test, tw_time_with_slack(&scale, deadline_ns, TICK_NS(2) - 5001),
			TICK_US(2) + 5);
	KUNIT_EXPECT_EQ(test, tw_time_with_slack(&scale, deadline_ns, TICK_NS(2) - 5000),
			TICK_US(4));
}

static void endless_slack_does_not_mean_never(struct kunit *test)
{
	u64 time = tw_time_with_slack(&scale, EPOCH_NS + TICK_NS(3), U64_MAX);

	KUNIT_EXPECT_GE(test, time, TICK_US(3));
	KUNIT_EXPECT_LT(test, time, TWHEEL_WORD_TIME_NEVER);
}

static void a_period_off_the_tick_does_not_drift(struct kunit *test)
{
	const u64 period_ns = TICK_NS(10) / 3;

	start_period(test, period_ns, period_ns, 0, TWHEEL_MISSED_COUNT);
	for (u64 deadline_ns = period_ns; deadline_ns < TICK_NS(1000); deadline_ns += period_ns)
		expect_next_record(test, DIV_ROUND_UP(deadline_ns, TICK_NS(1)), deadline_ns);
}

static void a_period_below_the_tick_is_counted(struct kunit *test)
{
	start_period(test, 1, 1, 0, TWHEEL_MISSED_COUNT);
	expect_record(test, 1, 1, TICK_NS(1));
	expect_nothing_due(test);
	expect_record(test, 2, TICK_NS(1) + 1, TICK_NS(1));
}

static void missed_periods_are_counted_in_phase(struct kunit *test)
{
	start_period(test, TICK_NS(10), TICK_NS(10), 0, TWHEEL_MISSED_COUNT);
	expect_record(test, 39, TICK_NS(10), 3);
	expect_record(test, 50, TICK_NS(40), 2);
	expect_next_record(test, 60, TICK_NS(60));
}

static void missed_periods_come_in_a_burst_in_phase(struct kunit *test)
{
	start_period(test, TICK_NS(10), TICK_NS(10), 0, TWHEEL_MISSED_BURST);
	for (u64 tick = 10; tick <= 30; tick += 10)
		expect_record(test, 35, TICK_NS(tick), 1);
	expect_next_record(test, 40, TICK_NS(40));
}

static void a_delayed_period_starts_at_the_read(struct kunit *test)
{
	start_period(test, TICK_NS(10), TICK_NS(10), 0, TWHEEL_MISSED_DELAY);
	expect_record(test, 35, TICK_NS(10), 1);
	expect_next_record(test, 45, TICK_NS(45));
}

static void slack_moves_each_period_but_not_the_phase(struct kunit *test)
{
	start_period(test, TICK_NS(13), TICK_NS(10), TICK_NS(4), TWHEEL_MISSED_COUNT);
	expect_next_record(test, 16, TICK_NS(13));
	expect_next_record(test, 24, TICK_NS(23));
	expect_next_record(test, 36, TICK_NS(33));
}

static void a_period_that_overflows_fires_once(struct kunit *test)
{
	struct twheel_request query = { .op = TWHEEL_OP_QUERY };

	start_period(test, TICK_NS(1), U64_MAX, 0, TWHEEL_MISSED_COUNT);
	expect_next_record(test, 1, TICK_NS(1));
	*clock_of(test) = U64_MAX;
	expect_nothing_due(test);
	KUNIT_EXPECT_EQ(test, submit(test, &query).deadline_ns, TWHEEL_NEVER);
}

static void a_record_that_was_not_copied_costs_no_period(struct kunit *test)
{
	struct tw_run run;

	start_period(test, TICK_NS(10), TICK_NS(10), 0, TWHEEL_MISSED_COUNT);
	KUNIT_ASSERT_TRUE(test, tw_delivery_collect(table_of(test), TICK_NS(10), 1, &run));
	KUNIT_EXPECT_EQ(test, tw_delivery_commit(table_of(test), &run, 0), 0);
	expect_record(test, 20, TICK_NS(10), 2);
}

static struct kunit_case time_cases[] = {
	KUNIT_CASE(deadlines_round_up_and_the_clock_rounds_down),
	KUNIT_CASE(a_deadline_before_the_epoch_is_time_zero),
	KUNIT_CASE(a_deadline_beyond_the_span_is_never),
	KUNIT_CASE(a_delay_that_overflows_is_never),
	KUNIT_CASE(slack_picks_the_roundest_tick_in_its_window),
	KUNIT_CASE(slack_that_reaches_no_other_tick_changes_nothing),
	KUNIT_CASE(endless_slack_does_not_mean_never),
	KUNIT_CASE(a_period_off_the_tick_does_not_drift),
	KUNIT_CASE(a_period_below_the_tick_is_counted),
	KUNIT_CASE(missed_periods_are_counted_in_phase),
	KUNIT_CASE(missed_periods_come_in_a_burst_in_phase),
	KUNIT_CASE(a_delayed_period_starts_at_the_read),
	KUNIT_CASE(slack_moves_each_period_but_not_the_phase),
	KUNIT_CASE(a_period_that_overflows_fires_once),
	KUNIT_CASE(a_record_that_was_not_copied_costs_no_period),
	{},
};

static struct kunit_suite time_suite = {
	.name = "twheel-time",
	.init = fixture_init,
	.test_cases = time_cases,
};

kunit_test_suite(time_suite);
