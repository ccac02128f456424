// SPDX-License-Identifier: MIT
/* What a step does to timers, on every engine. */
#include "fixture.h"

#define IN_2040 (TODAY + 14 * YEAR)
#define IN_2101 (TODAY + 75 * YEAR)
/* The kernel's clock cannot be set beyond 2232. */
#define IN_2230 (TODAY + 204 * YEAR)

static void a_step_forward_fires_what_it_passed_at_once_and_in_order(void **state)
{
	ARM(.id = 4, .time_ns = TODAY + YEAR + 50 * MSEC);
	ARM(.id = 3, .time_ns = TODAY + 100 * DAY);
	ARM(.id = 1, .time_ns = TODAY + SEC);
	ARM(.id = 2, .time_ns = TODAY + HOUR);
	ARM(.id = 0, .time_ns = TODAY + YEAR, .priority = TWHEEL_PRIORITY_HIGH);
	set_clock(TODAY + YEAR);
	for (uint64_t id = 0; id < 4; id++)
		expect_at(id, TODAY + YEAR);
	expect_at(4, TODAY + YEAR + 50 * MSEC);
}

static void a_step_back_puts_timers_off_and_repeats_none(void **state)
{
	ARM(.id = 1, .time_ns = TODAY + 10 * MSEC);
	ARM(.id = 2, .time_ns = TODAY + 20 * MSEC);
	expect_at(1, TODAY + 10 * MSEC);
	set_clock(TODAY - 5 * SEC);
	expect_at(2, TODAY + 20 * MSEC);
	expect_nothing_for(SEC);
}

static void a_timer_inserted_after_a_step_back_waits_for_its_deadline(void **state)
{
	const uint64_t steps[] = { 30 * MSEC, SEC, HOUR, 20 * YEAR };

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		const uint64_t then_ns = TODAY - steps[i];
		const struct twheel_request by_ioctl = { .id = 2, .time_ns = then_ns + 10 * MSEC };

		set_clock(TODAY);
		ARM(.id = 9, .time_ns = TODAY + HOUR);
		expect_nothing_for(TICK);
		set_clock(then_ns);
		if (i % 2)
			assert_int_equal(twheel_ioctl_insert(wheel, &by_ioctl, NULL), 0);
		assert_int_equal(twheel_insert(wheel, 3, then_ns + 20 * MSEC), 0);
		assert_int_equal(twheel_insert(wheel, 1, then_ns - SEC), 0);
		expect_at(1, then_ns);
		if (i % 2)
			expect_at(2, then_ns + 10 * MSEC);
		expect_at(3, then_ns + 20 * MSEC);
	}
}

static void a_due_timer_that_was_not_read_waits_again(void **state)
{
	struct twheel_result timer;

	ARM(.id = 1, .time_ns = TODAY + 10 * MSEC);
	ARM(.id = 2, .time_ns = TODAY + 20 * MSEC);
	let_pass(30 * MSEC);
	assert_true(is_readable(twheel_fd(wheel), 0));
	set_clock(TODAY - SEC);
	assert_int_equal(twheel_ioctl_query(wheel, 1, &timer), 0);
	assert_false(timer.flags & TWHEEL_RESULT_DUE);
	expect_at(1, TODAY + 10 * MSEC);
	expect_at(2, TODAY + 20 * MSEC);
}

/* The step is shorter than the sleep, so no reading of the clock shows it. */
static void an_alarm_that_rang_before_a_step_back_is_set_again(void **state)
{
	ARM(.id = 1, .time_ns = TODAY + 10 * MSEC);
	let_pass(11 * MSEC);
	set_clock(TODAY + 5 * MSEC);
	expect_at(1, TODAY + 10 * MSEC);
}

static void inserts_after_a_step_back_keep_their_order_while_a_record_waits(void **state)
{
	ARM(.id = 0, .time_ns = 0);
	set_clock(TODAY - HOUR);
	ARM(.id = 2, .time_ns = TODAY - HOUR + 20 * MSEC);
	ARM(.id = 1, .time_ns = TODAY - HOUR + 10 * MSEC);
	let_pass(30 * MSEC);
	for (uint64_t id = 0; id < 3; id++)
		expect_at(id, TODAY - HOUR + 30 * MSEC);
}

/* The wheel next reads the clock when that is past its last reading again. */
static void a_step_back_is_noticed_after_the_clock_has_made_up_for_it(void **state)
{
	ARM(.id = 0, .time_ns = 0);
	set_clock(TODAY - SEC);
	ARM(.id = 2, .time_ns = TODAY - 200 * MSEC);
	ARM(.id = 1, .time_ns = TODAY - 800 * MSEC);
	let_pass(2 * SEC);
	for (uint64_t id = 0; id < 3; id++)
		expect_at(id, TODAY + SEC);
}

static void the_order_of_insertion_survives_a_step_back(void **state)
{
	for (uint64_t id = 0; id < 6; id++) {
		set_clock(TODAY - (id % 2 ? id * 3 * YEAR : 0));
		ARM(.id = id, .time_ns = TODAY + 30 * MSEC);
		expect_nothing_for(TICK);
	}
	set_clock(TODAY);
	for (uint64_t id = 0; id < 6; id++)
		expect_at(id, TODAY + 30 * MSEC);
}

/* A step forward leaves a crowd to sort, in several passes. The next step falls between two. */
static void a_step_back_does_not_put_off_work_that_is_owed(void **state)
{
	for (uint64_t id = 0; id < 20000; id++)
		ARM(.id = id, .time_ns = TODAY + HOUR);
	set_clock(TODAY + YEAR);
	assert_int_equal(twheel_ioctl_kick(wheel, 19999), 0);
	set_clock(TODAY + DAY);
	let_pass(50 * MSEC);
	assert_true(twheel_due(wheel));
	expect_at(0, now());
}

static void a_wheel_from_1970_reaches_every_date_that_a_clock_can_show(void **state)
{
	const uint64_t dates[] = { IN_1970 + SEC, TODAY, IN_2040, IN_2101, IN_2230 };

	set_clock(IN_1970);
	reopen(TWHEEL_WALL_TICK_MIN_NS);
	set_clock(IN_1970);
	for (uint64_t id = 0; id < COUNT_OF(dates); id++)
		ARM(.id = id, .time_ns = dates[id]);
	for (uint64_t id = 0; id < COUNT_OF(dates); id++) {
		set_clock(dates[id] - 100 * MSEC);
		assert_int_equal(expect_at(id, dates[id]).deadline_ns, dates[id]);
	}
	set_clock(IN_1970);
	ARM(.id = 0, .time_ns = dates[0]);
	expect_at(0, dates[0]);
}

static void steps_to_and_fro_do_not_use_up_the_range(void **state)
{
	ARM(.id = 1, .time_ns = IN_2230 + SEC);
	for (int i = 0; i < 100; i++) {
		set_clock(i % 2 ? IN_2230 : IN_1970);
		expect_nothing_for(TICK);
	}
	expect_at(1, IN_2230 + SEC);
}

static void a_delay_is_a_deadline_from_then_on(void **state)
{
	const struct twheel_request by_ioctl = { .id = 2,
						 .time_ns = HOUR,
						 .flags = TWHEEL_RELATIVE };

	ARM(.id = 9, .time_ns = TWHEEL_NEVER);
	set_clock(TODAY - DAY);
	assert_int_equal(twheel_ioctl_insert(wheel, &by_ioctl, NULL), 0);
	assert_int_equal(twheel_insert_after(wheel, 1, 2 * HOUR), 0);
	set_clock(TODAY - DAY + HOUR - SEC);
	expect_at(2, TODAY - DAY + HOUR);
	set_clock(TODAY - DAY + 2 * HOUR - SEC);
	expect_at(1, TODAY - DAY + 2 * HOUR);
}

static void periods_that_a_step_skips_were_missed(void **state)
{
	const uint64_t landed_ns = TODAY + 3 * SEC + 500 * MSEC;
	struct twheel_result timer;

	ARM(.id = 1, .time_ns = TODAY + SEC, .period_ns = SEC);
	set_clock(landed_ns);
	assert_int_equal(expect_at(1, landed_ns).count, 3);
	assert_int_equal(expect_at(1, TODAY + 4 * SEC).count, 1);

	set_clock(TODAY);
	ARM(.id = 1, .time_ns = TODAY + SEC, .period_ns = SEC, .missed = TWHEEL_MISSED_BURST);
	set_clock(landed_ns);
	for (uint64_t period = 1; period <= 3; period++)
		assert_int_equal(expect_at(1, landed_ns).deadline_ns, TODAY + period * SEC);
	expect_at(1, TODAY + 4 * SEC);

	set_clock(TODAY);
	ARM(.id = 1, .time_ns = TODAY + SEC, .period_ns = SEC, .missed = TWHEEL_MISSED_DELAY);
	set_clock(landed_ns);
	assert_int_equal(expect_at(1, landed_ns).count, 1);
	assert_int_equal(twheel_peek(wheel, 1, &timer), 1);
	assert_in_range(timer.deadline_ns, landed_ns + SEC, now() + SEC);
}

static void no_period_comes_again_after_a_step_back(void **state)
{
	ARM(.id = 1, .time_ns = TODAY + SEC, .period_ns = SEC);
	expect_at(1, TODAY + SEC);
	expect_at(1, TODAY + 2 * SEC);
	set_clock(TODAY);
	assert_int_equal(expect_at(1, TODAY + 3 * SEC).count, 1);
}

static void a_step_is_not_counted_as_lateness(void **state)
{
	struct twheel_stats stats;

	ARM(.id = 1, .time_ns = TODAY + SEC);
	ARM(.id = 2, .time_ns = TODAY + 2 * SEC);
	ARM(.id = 3, .time_ns = TODAY + 3 * SEC);
	set_clock(TODAY + 50 * YEAR);
	expect_at(1, TODAY + 50 * YEAR);
	set_clock(TODAY + YEAR);
	expect_at(2, TODAY + YEAR);
	let_pass(100 * MSEC);
	expect_at(3, now());
	assert_int_equal(twheel_get_stats(wheel, &stats), 0);
	assert_in_range(stats.counters.lateness_sum_us * USEC, 100 * MSEC, 100 * MSEC + 2 * TICK);
}

static void note_time(void *called_ns, struct twheel_timer *timer,
		      const struct twheel_expiry *expiry)
{
	*(uint64_t *)called_ns = now();
}

static void objects_and_waits_follow_the_clock_after_2038(void **state)
{
	struct twheel_timer timer;
	uint64_t called_ns = 0;

	assert_int_equal(twheel_timer_init(wheel, &timer, note_time), 0);
	assert_int_equal(twheel_timer_start(&timer, IN_2101 + SEC), 0);
	set_clock(IN_2101);
	assert_int_equal(twheel_sleep_until(wheel, IN_2101 + 100 * MSEC), 0);
	assert_in_range(now(), IN_2101 + 100 * MSEC, IN_2101 + 100 * MSEC + TICK);
	set_clock(IN_2101 - 2 * SEC);
	assert_int_equal(twheel_wait(wheel, IN_2101, NULL, &called_ns), 0);
	assert_in_range(now(), IN_2101, IN_2101 + TICK);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, &called_ns), 1);
	assert_in_range(called_ns, IN_2101 + SEC, IN_2101 + SEC + TICK);
	assert_int_equal(twheel_timer_destroy(&timer), 0);
}

static void step_back_and_arm_high(void *order, const struct twheel_expiry *expiry)
{
	*(uint64_t *)order = *(uint64_t *)order * 10 + expiry->id;
	if (expiry->id != 1)
		return;
	set_clock(TODAY - HOUR);
	ARM(.id = 9, .time_ns = TODAY - HOUR + TICK, .priority = TWHEEL_PRIORITY_HIGH);
	let_pass(3 * TICK);
}

static void a_high_timer_passes_a_batch_after_a_step_back(void **state)
{
	uint64_t order = 0;

	for (uint64_t id = 1; id <= 3; id++)
		ARM(.id = id, .time_ns = 0, .priority = TWHEEL_PRIORITY_LOW);
	ARM(.id = 9, .time_ns = TWHEEL_NEVER, .priority = TWHEEL_PRIORITY_HIGH);
	assert_int_equal(twheel_dispatch(wheel, step_back_and_arm_high, &order), 4);
	assert_int_equal(order, 1923);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_step_forward_fires_what_it_passed_at_once_and_in_order),
	cmocka_unit_test(a_step_back_puts_timers_off_and_repeats_none),
	cmocka_unit_test(a_timer_inserted_after_a_step_back_waits_for_its_deadline),
	cmocka_unit_test(a_due_timer_that_was_not_read_waits_again),
	cmocka_unit_test(an_alarm_that_rang_before_a_step_back_is_set_again),
	cmocka_unit_test(inserts_after_a_step_back_keep_their_order_while_a_record_waits),
	cmocka_unit_test(a_step_back_is_noticed_after_the_clock_has_made_up_for_it),
	cmocka_unit_test(the_order_of_insertion_survives_a_step_back),
	cmocka_unit_test(a_step_back_does_not_put_off_work_that_is_owed),
	cmocka_unit_test(a_wheel_from_1970_reaches_every_date_that_a_clock_can_show),
	cmocka_unit_test(steps_to_and_fro_do_not_use_up_the_range),
	cmocka_unit_test(a_delay_is_a_deadline_from_then_on),
	cmocka_unit_test(periods_that_a_step_skips_were_missed),
	cmocka_unit_test(no_period_comes_again_after_a_step_back),
	cmocka_unit_test(a_step_is_not_counted_as_lateness),
	cmocka_unit_test(objects_and_waits_follow_the_clock_after_2038),
	cmocka_unit_test(a_high_timer_passes_a_batch_after_a_step_back),
};

const struct group steps_group = { "steps", tests, COUNT_OF(tests) };
