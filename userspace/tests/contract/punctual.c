// SPDX-License-Identifier: MIT
/* What a reader that does its part may expect. These need a counted guest or a manual clock. */
#include "fixture.h"

/* From a tick to the reader's hands: an interrupt, a wake-up and two system calls. */
#define DELIVERY (50 * USEC)

static void a_delayed_period_keeps_its_phase_while_none_is_missed(void **state)
{
	/* With the last, the next deadline has passed by each read, but not its tick. */
	static const struct {
		uint64_t period, slack;
	} cases[] = { { 10 * MSEC }, { 5 * TICK / 2 }, { 10 * MSEC, 4 * MSEC }, { TICK } };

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

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_delayed_period_keeps_its_phase_while_none_is_missed),
	cmocka_unit_test(only_a_missed_period_restarts_the_phase),
	cmocka_unit_test(an_interval_that_delays_keeps_its_phase_too),
};

const struct group punctual_group = { "punctual", tests, COUNT_OF(tests), .both_doors = true };
