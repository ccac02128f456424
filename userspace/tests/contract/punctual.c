// SPDX-License-Identifier: MIT
/* What a reader that does its part may expect. These need a counted guest or a manual clock. */
#include "fixture.h"

/* From a tick to the reader's hands: an interrupt, a wake-up and two system calls. */
#define DELIVERY (50 * USEC)
/* The same after a sleep, which has the thread's timer slack, and a look at the statistics. */
#define LEEWAY (engine == TWHEEL_ENGINE_MANUAL ? 0 : 3 * DELIVERY)

static void a_delayed_period_keeps_its_phase_while_none_is_missed(void **state)
{
	/* With the last, the next deadline has passed by each read, but not its tick. */
	static const struct {
		uint64_t period, slack;
	} cases[] = { { 10 * MSEC, 0 }, { 5 * TICK / 2, 0 }, { 10 * MSEC, 4 * MSEC }, { TICK, 0 } };

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t first = tick_after(5 * TICK) + 1, last = first + 299 * cases[i].period;

		ARM(.id = 1, .time_ns = first, .period_ns = cases[i].period,
		    .slack_ns = cases[i].slack, .missed = TWHEEL_MISSED_DELAY);
		for (uint64_t deadline = first; deadline <= last; deadline += cases[i].period)
			assert_int_equal(next_record().deadline_ns, deadline);
		assert_in_range(now(), last, last + cases[i].slack + TICK + DELIVERY);
	}
}

static void only_a_missed_period_restarts_the_phase(void **state)
{
	uint64_t first = tick_after(5 * TICK), before;

	ARM(.id = 1, .time_ns = first, .period_ns = 10 * MSEC, .missed = TWHEEL_MISSED_DELAY);
	wait_until(first + 9 * MSEC);
	next_record();
	assert_int_equal(query(1).deadline_ns, first + 10 * MSEC);
	wait_until(first + 20 * MSEC);
	before = now();
	next_record();
	assert_in_range(query(1).deadline_ns, before + 10 * MSEC, now() + 10 * MSEC);
}

static void an_interval_that_delays_keeps_its_phase_too(void **state)
{
	struct twheel_interval interval = { .period_ns = 10 * MSEC, .missed = TWHEEL_MISSED_DELAY };
	uint64_t first = now() + 10 * MSEC;

	interval.next_ns = first;
	for (uint64_t i = 1; i <= 300; i++) {
		assert_int_equal(twheel_interval_wait(wheel, &interval), 1);
		assert_int_equal(interval.next_ns, first + i * 10 * MSEC);
		wait_until(now() + (i % 3 ? 0 : 12 * MSEC));
	}
}

/* Read @count records at once, and check what that adds to the sum and the histogram. */
static void assert_counted_late(int count, uint64_t sum_ns, uint64_t worst_ns)
{
	struct twheel_counters before = stats().counters, after;
	struct twheel_expiry records[8];
	uint64_t counted = 0;

	assert_int_equal(twheel_read(wheel, records, COUNT_OF(records)), count);
	after = stats().counters;
	assert_in_range((after.lateness_sum_us - before.lateness_sum_us) * USEC, sum_ns,
			sum_ns + count * LEEWAY);
	for (int bucket = 0; (1ULL << bucket) / 2 * USEC <= worst_ns + LEEWAY; bucket++)
		counted += after.lateness[bucket] - before.lateness[bucket];
	assert_int_equal(counted, count);
}

static void a_timer_armed_in_the_past_is_late_only_from_then(void **state)
{
	/* Beforehand, as growing the table takes time. */
	ARM(.id = 1, .time_ns = TWHEEL_NEVER, .period_ns = HOUR);
	for (uint64_t delay = 0; delay <= 20 * MSEC; delay += 20 * MSEC) {
		for (int kind = 0; kind < 3; kind++) {
			wait_until(tick_after(SEC) + TICK / 2);
			ARM(.id = 1, .time_ns = kind == 1 ? now() - SEC / 2 : 0,
			    .period_ns = kind == 2 ? HOUR : 0);
			wait_until(now() + delay);
			assert_counted_late(1, delay, delay);
		}
	}
}

static void rounding_and_slack_are_not_lateness(void **state)
{
	uint64_t round = (now() / (64 * TICK) + 2) * 64 * TICK;

	insert(1, round - TICK + USEC);
	ARM(.id = 2, .time_ns = round - 9 * TICK, .slack_ns = 10 * TICK);
	ARM(.id = 3, .time_ns = round - 9 * TICK, .slack_ns = 10 * TICK, .period_ns = HOUR);
	wait_until(round);
	assert_counted_late(3, 0, 0);
}

static void each_record_of_a_late_read_counts_from_its_own_tick(void **state)
{
	uint64_t first = tick_after(20 * TICK);

	insert_many(0, 2, first, TWHEEL_PRIORITY_NORMAL);
	insert_many(2, 3, first + 10 * TICK, TWHEEL_PRIORITY_NORMAL);
	insert_many(5, 1, first + 5 * TICK, TWHEEL_PRIORITY_LOW);
	wait_until(first + 30 * TICK);
	assert_counted_late(6, (2 * 30 + 3 * 20 + 25) * TICK, 30 * TICK);
}

static void a_burst_is_late_only_for_the_periods_that_its_reader_missed(void **state)
{
	uint64_t next = tick_after(SEC) + 10 * TICK;

	ARM(.id = 1, .time_ns = TWHEEL_NEVER, .period_ns = HOUR);
	wait_until(next - 5 * TICK);
	ARM(.id = 1, .time_ns = next - 30 * TICK, .period_ns = 10 * TICK,
	    .missed = TWHEEL_MISSED_BURST);
	assert_counted_late(3, 0, 0);
	wait_until(next + 25 * TICK);
	assert_counted_late(3, (25 + 15 + 5) * TICK, 25 * TICK);
}

static void a_redelivered_timer_is_late_only_from_then(void **state)
{
	insert_after(1, TICK);
	next_unclaimed();
	wait_until(now() + SEC);
	assert_int_equal(twheel_redeliver(wheel), 1);
	assert_counted_late(1, 0, 0);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_delayed_period_keeps_its_phase_while_none_is_missed),
	cmocka_unit_test(only_a_missed_period_restarts_the_phase),
	cmocka_unit_test(an_interval_that_delays_keeps_its_phase_too),
	cmocka_unit_test(a_timer_armed_in_the_past_is_late_only_from_then),
	cmocka_unit_test(rounding_and_slack_are_not_lateness),
	cmocka_unit_test(each_record_of_a_late_read_counts_from_its_own_tick),
	cmocka_unit_test(a_burst_is_late_only_for_the_periods_that_its_reader_missed),
	cmocka_unit_test(a_redelivered_timer_is_late_only_from_then),
};

const struct group punctual_group = { "punctual", tests, COUNT_OF(tests), .both_doors = true };
