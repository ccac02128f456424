// SPDX-License-Identifier: MIT
/* Periodic timers. */
#include "fixture.h"

static void a_period_of_two_and_a_half_ticks_never_drifts(void **state)
{
	const uint64_t tick = 200 * USEC, period = 5 * tick / 2;
	uint64_t first, periods = 0;
	bool stalled = false;

	reopen((struct twheel_options){ .tick_ns = tick });
	first = now() + period + 1;
	ARM(.id = 1, .time_ns = first, .period_ns = period);
	while (periods < 1000 || !stalled) {
		bool stalling = periods >= 500 && !stalled;
		struct twheel_expiry record;
		uint64_t before;

		wait_until(now() + stalling * 50 * tick);
		before = now();
		record = next_record();
		assert_int_equal(record.deadline_ns, first + periods * period);
		assert_true(record.count >= (stalling ? 20 : 1));
		periods += record.count;
		assert_in_range(first + periods * period, before + 1, now() + period);
		stalled |= stalling;
	}
}

static void a_burst_gives_one_record_per_missed_period(void **state)
{
	uint64_t first = now() - 100 * MSEC;

	ARM(.id = 1, .time_ns = first, .period_ns = 3 * MSEC + 1, .missed = TWHEEL_MISSED_BURST);
	for (uint64_t period = 0; period < 40; period++) {
		struct twheel_expiry record = next_record();

		assert_int_equal(record.deadline_ns, first + period * (3 * MSEC + 1));
		assert_int_equal(record.count, 1);
	}
}

static void a_delay_starts_the_next_period_at_the_read(void **state)
{
	uint64_t before;

	ARM(.id = 1, .time_ns = now(), .period_ns = 3 * MSEC, .missed = TWHEEL_MISSED_DELAY);
	wait_until(now() + 20 * MSEC);
	before = now();
	assert_int_equal(next_record().count, 1);
	assert_in_range(query(1).deadline_ns, before + 3 * MSEC, now() + 3 * MSEC);
	assert_int_equal(next_record().count, 1);
}

static void a_new_period_governs_every_later_gap(void **state)
{
	uint64_t expected;

	ARM(.id = 1, .time_ns = now(), .period_ns = 10 * MSEC);
	next_record();
	expected = now() + 50 * MSEC;
	assert_int_equal(ARM(.id = 1, .time_ns = expected, .period_ns = 50 * MSEC), 1);
	for (int i = 0; i < 3; i++) {
		struct twheel_expiry record = next_record();

		assert_int_equal(record.deadline_ns, expected);
		expected += record.count * 50 * MSEC;
	}
}

static void the_longest_period_fires_exactly_once(void **state)
{
	for (uint8_t missed = 0; missed <= TWHEEL_MISSED_DELAY; missed++) {
		ARM(.id = 1, .flags = TWHEEL_RELATIVE, .period_ns = UINT64_MAX, .missed = missed);
		assert_int_equal(next_record().count, 1);
		wait_until(tick_after(TICK));
		assert_nothing_due();
		assert_int_equal(query(1).deadline_ns, TWHEEL_NEVER);
		assert_int_equal(cancel(1), 1);
	}
}

static void an_unread_period_of_1_ns_costs_one_interrupt_and_one_record(void **state)
{
	struct twheel_expiry records[2];
	uint64_t first = now(), before;

	ARM(.id = 1, .time_ns = first, .period_ns = 1);
	wait_until(first + SEC);
	assert_in_range(stats().counters.interrupts, 0, 1);
	before = now();
	assert_int_equal(twheel_read(wheel, records, 2), 1);
	assert_in_range(first + records[0].count - 1, before, now());
}

static void a_query_says_that_a_periodic_timer_is_due_and_unread(void **state)
{
	uint64_t first = now() + MSEC;
	struct twheel_result timer;

	ARM(.id = 1, .time_ns = first, .period_ns = HOUR);
	wait_until(first + 2 * TICK);
	timer = query(1);
	assert_int_equal(timer.flags, TWHEEL_RESULT_APPLIED | TWHEEL_RESULT_DUE);
	assert_int_equal(timer.state, TWHEEL_PERIODIC);
	assert_int_equal(timer.deadline_ns, first);
	assert_int_equal(timer.period_ns, HOUR);

	next_record();
	assert_int_equal(query(1).flags, TWHEEL_RESULT_APPLIED);
	assert_int_equal(query(1).deadline_ns, first + HOUR);
}

static void a_cancel_or_replacement_wins_against_a_periodic_record(void **state)
{
	struct twheel_expiry record;

	ARM(.id = 1, .period_ns = MSEC);
	record = next_unclaimed();
	assert_int_equal(ARM(.id = 1, .period_ns = MSEC), 1);
	assert_int_equal(claim(&record), 0);
	record = next_unclaimed();
	assert_int_equal(cancel(1), 1);
	assert_int_equal(claim(&record), 0);
	wait_until(tick_after(2 * MSEC));
	assert_nothing_due();
}

static void a_one_shot_insert_ends_a_period(void **state)
{
	ARM(.id = 1, .period_ns = MSEC);
	assert_int_equal(insert_after(1, MSEC), 1);
	assert_int_equal(next_record().count, 1);
	assert_int_equal(query(1).state, TWHEEL_IDLE);
}

static void slack_does_not_shift_the_phase(void **state)
{
	uint64_t expected = now() + 1;

	ARM(.id = 1, .time_ns = expected, .period_ns = 11 * MSEC, .slack_ns = 9 * MSEC);
	for (int i = 0; i < 5; i++) {
		struct twheel_expiry record = next_record();

		assert_int_equal(record.deadline_ns, expected);
		/* Such a window always holds a multiple of eight ticks. */
		assert_true(now() / (8 * TICK) * 8 * TICK >= expected);
		expected += record.count * 11 * MSEC;
	}
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_period_of_two_and_a_half_ticks_never_drifts),
	cmocka_unit_test(a_burst_gives_one_record_per_missed_period),
	cmocka_unit_test(a_delay_starts_the_next_period_at_the_read),
	cmocka_unit_test(a_new_period_governs_every_later_gap),
	cmocka_unit_test(the_longest_period_fires_exactly_once),
	cmocka_unit_test(an_unread_period_of_1_ns_costs_one_interrupt_and_one_record),
	cmocka_unit_test(a_query_says_that_a_periodic_timer_is_due_and_unread),
	cmocka_unit_test(a_cancel_or_replacement_wins_against_a_periodic_record),
	cmocka_unit_test(a_one_shot_insert_ends_a_period),
	cmocka_unit_test(slack_does_not_shift_the_phase),
};

const struct group periods_group = { "periods", tests, COUNT_OF(tests), .both_doors = true };
