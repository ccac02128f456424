// SPDX-License-Identifier: MIT
/* How late timers are. Only a counted guest or a manual clock can promise these. */
#include "fixture.h"

/* From a tick to the reader's hands: an interrupt, a wake-up and two system calls. */
#define DELIVERY (50 * USEC)

static void assert_on_time(uint64_t id, uint64_t deadline)
{
	uint64_t tick = (deadline + TICK - 1) / TICK * TICK;

	assert_int_equal(next_record().id, id);
	assert_in_range(now(), tick, tick + DELIVERY);
}

static void timers_at_each_level_fire_on_their_ticks(void **state)
{
	static const uint64_t ticks[] = { 2, 63, 64, 65, 4095, 4096, 4097, 20000 };
	uint64_t start = now() + 10 * TICK;

	for (size_t i = 0; i < COUNT_OF(ticks); i++)
		insert(i, start + ticks[i] * TICK);
	for (size_t i = 0; i < COUNT_OF(ticks); i++)
		assert_on_time(i, start + ticks[i] * TICK);
}

static void timers_started_anywhere_in_a_tick_are_less_than_a_tick_late(void **state)
{
	uint64_t seed = 1;

	insert(0, TWHEEL_NEVER);
	for (int i = 0; i < 1000; i++) {
		uint64_t deadline;

		wait_until(now() + random_below(&seed, TICK));
		deadline = now() + TICK;
		insert(0, deadline);
		assert_on_time(0, deadline);
	}
}

static void a_timer_moved_earlier_or_later_fires_on_its_new_tick(void **state)
{
	uint64_t deadline;

	insert_after(1, HOUR);
	insert_after(2, 3 * MSEC);
	deadline = now() + 5 * MSEC;
	insert(1, deadline);
	insert(2, deadline + 5 * SEC);
	assert_on_time(1, deadline);
	assert_on_time(2, deadline + 5 * SEC);
}

static void a_timer_that_is_kept_alive_never_wakes_its_reader(void **state)
{
	uint64_t deadline = 0;

	for (int i = 0; i < 100; i++) {
		deadline = now() + 100 * MSEC;
		insert(1, deadline);
		wait_until(now() + 30 * MSEC);
	}
	assert_int_equal(stats().counters.wakeups, 0);
	assert_on_time(1, deadline);
}

static void a_period_fires_on_the_tick_after_each_deadline(void **state)
{
	uint64_t first = now() + 10 * TICK, period = 5 * TICK / 2;

	ARM(.id = 1, .time_ns = first, .period_ns = period);
	for (uint64_t i = 0; i < 1000; i++)
		assert_on_time(1, first + i * period);
}

static void a_loop_of_past_deadlines_keeps_no_other_timer_waiting(void **state)
{
	uint64_t deadline = tick_after(5 * MSEC);

	insert(1, deadline);
	do {
		assert_true(now() < deadline + DELIVERY);
		if (engine == TWHEEL_ENGINE_MANUAL)
			wait_until(now() + 10 * USEC);
		insert(2, now() - 2 * TICK);
	} while (next_record().id == 2);
	assert_in_range(now(), deadline, deadline + DELIVERY);
	/* One for its tick, and one more if it was cascaded. */
	assert_in_range(stats().counters.interrupts, 0, 2);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(timers_at_each_level_fire_on_their_ticks),
	cmocka_unit_test(timers_started_anywhere_in_a_tick_are_less_than_a_tick_late),
	cmocka_unit_test(a_timer_moved_earlier_or_later_fires_on_its_new_tick),
	cmocka_unit_test(a_timer_that_is_kept_alive_never_wakes_its_reader),
	cmocka_unit_test(a_period_fires_on_the_tick_after_each_deadline),
	cmocka_unit_test(a_loop_of_past_deadlines_keeps_no_other_timer_waiting),
};

const struct group lateness_group = { "lateness", tests, COUNT_OF(tests), .both_doors = true };
