// SPDX-License-Identifier: MIT
/* Records that were read before a step, and what a busy loop is told, on every engine. */
#include "fixture.h"

static int heard;

static void hear(void *context, const struct twheel_expiry *expiry)
{
	assert_in_range(expiry->deadline_ns, 0, now());
	heard++;
}

static void a_record_that_was_held_back_is_never_early(void **state)
{
	const uint64_t deadline_ns = TODAY + 10 * MSEC;

	heard = 0;
	ARM(.id = 1, .time_ns = deadline_ns);
	ARM(.id = 2, .time_ns = deadline_ns, .period_ns = DAY);
	let_pass(20 * MSEC);
	assert_int_equal(twheel_dispatch_until(wheel, TODAY, hear, NULL), 0);

	set_clock(TODAY - HOUR);
	assert_int_equal(twheel_wait(wheel, now() + 10 * MSEC, hear, NULL), 0);
	assert_int_equal(twheel_dispatch_until(wheel, TODAY + SEC, hear, NULL), 0);
	assert_false(twheel_due(wheel));
	expect_nothing_for(10 * MSEC);

	set_clock(TODAY);
	while (heard < 2)
		assert_true(twheel_wait(wheel, TODAY + SEC, hear, NULL) > 0);
	assert_in_range(now(), deadline_ns, deadline_ns + 2 * TICK);
}

static void step_back(void *context, const struct twheel_expiry *expiry)
{
	hear(context, expiry);
	set_clock(TODAY - SEC);
}

static void nor_is_the_rest_of_a_batch(void **state)
{
	ARM(.id = 1, .time_ns = TODAY + MSEC);
	ARM(.id = 2, .time_ns = TODAY + MSEC);
	let_pass(5 * MSEC);
	assert_int_equal(twheel_dispatch(wheel, step_back, NULL), 1);
	expect_at(2, TODAY + MSEC);
}

/* The process engine's descriptor also wakes it to look for a new TAI offset, and for a step. */
static void a_loop_that_asks_on_each_turn_does_not_spin(void **state)
{
	int wakeups = 0;

	ARM(.id = 1, .time_ns = TODAY + HOUR);
	for (int turn = 0; turn < 30; turn++) {
		let_pass(100 * MSEC);
		if (turn % 10 == 9)
			set_clock(now() - MSEC);
		if (!is_readable(twheel_fd(wheel), 0))
			continue;
		assert_true(twheel_due(wheel));
		assert_int_equal(twheel_dispatch(wheel, hear, NULL), 0);
		assert_false(is_readable(twheel_fd(wheel), 0));
		wakeups++;
	}
	assert_int_equal(!!wakeups,
			 engine == TWHEEL_ENGINE_PROCESS && (wheel_flags & TWHEEL_SETUP_TAI));
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_record_that_was_held_back_is_never_early),
	cmocka_unit_test(nor_is_the_rest_of_a_batch),
	cmocka_unit_test(a_loop_that_asks_on_each_turn_does_not_spin),
};

const struct group pending_group = { "pending", tests, COUNT_OF(tests) };
