// SPDX-License-Identifier: MIT
/* The table as a whole: growth, sweeps, walking and counting. */
#include "fixture.h"

static uint32_t capacity(void)
{
	struct twheel_info info;

	assert_int_equal(twheel_get_info(wheel, &info), 0);
	return info.capacity;
}

/* One of each: unclaimed at 0, due at 1, waiting at 700 and periodic at 3000. */
static void arm_one_of_each(void)
{
	insert(TWHEEL_ID(0, 4), 0);
	next_unclaimed();
	insert(1, 0);
	insert_after(700, HOUR);
	ARM(.id = TWHEEL_ID(3000, 255), .time_ns = now() + HOUR, .period_ns = SEC);
}

static void timers_survive_the_growth_of_the_table(void **state)
{
	uint64_t deadline = tick_after(5 * MSEC);

	for (uint64_t id = 1; id <= 1 << 18; id *= 2)
		assert_int_equal(ARM(.id = id, .time_ns = deadline, .period_ns = id % 3 / 2 * HOUR),
				 0);
	for (uint64_t id = 1; id <= 1 << 18; id *= 2)
		assert_int_equal(next_record().id, id);
	assert_nothing_due();
}

static void inserts_below_a_reservation_take_no_memory(void **state)
{
	uint64_t memory;

	assert_int_equal(capacity(), 0);
	assert_int_equal(twheel_reserve(wheel, 100000), 0);
	assert_in_range(capacity(), 100000, 125000);
	memory = stats().memory_bytes;
	assert_in_range(memory, 20 * 100000, 24 * 100000);
	assert_int_equal(insert_after(99999, HOUR), 0);
	assert_int_equal(twheel_reserve(wheel, 10), 0);
	assert_int_equal(stats().memory_bytes, memory);
}

static void cancelling_all_ends_timers_and_unclaimed_records(void **state)
{
	assert_int_equal(twheel_cancel_all(wheel), 0);
	arm_one_of_each();
	insert_after(2, HOUR);
	cancel(2);
	assert_int_equal(twheel_cancel_all(wheel), 4);
	assert_nothing_due();
	assert_int_equal(stats().armed + stats().unclaimed, 0);
	assert_int_equal(insert_after(700, MSEC), 0);
	assert_int_equal(next_record().id, 700);
}

static void only_unclaimed_records_are_delivered_again(void **state)
{
	struct twheel_expiry first, again;

	insert_many(0, 3, 0, TWHEEL_PRIORITY_NORMAL);
	next_record();
	first = next_unclaimed();
	next_unclaimed();
	cancel(2);
	ARM(.id = 3, .time_ns = now(), .period_ns = HOUR);
	next_unclaimed();

	assert_int_equal(twheel_redeliver(wheel), 1);
	assert_int_equal(claim(&first), 0);
	again = next_record();
	assert_memory_equal(&again, &first, sizeof(first));
	assert_nothing_due();
	assert_int_equal(twheel_redeliver(wheel), 0);
}

static void a_walk_meets_each_timer_in_order_of_index(void **state)
{
	static const uint64_t ids[] = { TWHEEL_ID(0, 4), 1, 700, TWHEEL_ID(3000, 255) };
	uint64_t cursor = 0, brief_cursor = 0, id;
	struct twheel_result timer;

	assert_int_equal(twheel_next(wheel, &cursor, &id, &timer), 0);
	arm_one_of_each();
	for (size_t i = 0; i < COUNT_OF(ids); i++) {
		struct twheel_result expected = query(ids[i]);

		assert_int_equal(twheel_next(wheel, &cursor, &id, &timer), 1);
		assert_int_equal(id, ids[i]);
		assert_memory_equal(&timer, &expected, sizeof(timer));
		assert_int_equal(twheel_next(wheel, &brief_cursor, &id, NULL), 1);
		assert_int_equal(id, ids[i]);
	}
	assert_int_equal(twheel_next(wheel, &cursor, &id, &timer), 0);
}

static void a_query_with_another_tag_describes_the_index_but_finds_nothing(void **state)
{
	arm_one_of_each();
	assert_int_equal(query(0).flags, 0);
	assert_int_equal(query(0).tag, 4);
	assert_int_equal(query(3000).flags, 0);
	assert_int_equal(query(3000).period_ns, SEC);
	assert_int_equal(twheel_peek(wheel, 0, NULL), 0);
	assert_int_equal(twheel_peek(wheel, TWHEEL_ID(0, 4), NULL), 1);
}

static void the_statistics_count_what_the_wheel_holds(void **state)
{
	struct twheel_stats figures;

	arm_one_of_each();
	figures = stats();
	assert_int_equal(figures.armed, 3);
	assert_int_equal(figures.due, 1);
	assert_int_equal(figures.unclaimed, 1);
	assert_int_equal(figures.counters.fired, 1);
	assert_int_equal(figures.counters.wakeups, 2);
	assert_int_equal(figures.occupied_slots[0] + figures.occupied_slots[1], 0);
	assert_in_range(figures.occupied_slots[3] + figures.occupied_slots[4] +
				figures.occupied_slots[5],
			1, 2);
}

static void the_statistics_count_lateness_and_cascades(void **state)
{
	uint64_t deadline = tick_after(70 * TICK), late_us;
	struct twheel_counters counters;

	insert(1, deadline);
	while (now() + 65 * TICK > deadline) {
		deadline += 100 * TICK;
		insert(1, deadline);
	}
	wait_until(deadline + 20 * MSEC);
	next_record();
	counters = stats().counters;
	late_us = counters.lateness_sum_us;
	assert_in_range(late_us, 20000, (now() - deadline) / USEC);
	for (int bucket = 1; bucket < TWHEEL_LATENESS_BUCKETS - 1; bucket++)
		assert_int_equal(counters.lateness[bucket], late_us >> (bucket - 1) == 1);
	assert_true(counters.cascaded > 0);
}

/* A read files what was announced. After it, nothing here needs the engine. */
static void moving_later_and_cancelling_never_kick(void **state)
{
	/* A wheel's one thread links its timers itself, if the wheel is in the process. */
	bool announces = door == MAPPED && (engine == TWHEEL_ENGINE_DEVICE ||
					    !(wheel_flags & TWHEEL_SETUP_ONE_THREAD));
	uint64_t deadline = now() + HOUR, kicks;

	insert_many(0, 5000, deadline, TWHEEL_PRIORITY_NORMAL);
	kicks = stats().counters.kicks;
	assert_in_range(kicks, announces, door == MAPPED ? 5000 / TWHEEL_QUEUE_SIZE + 10 : 0);
	assert_nothing_due();
	for (uint64_t id = 0; id < 5000; id++) {
		assert_int_equal(twheel_insert(wheel, id, deadline + id * MSEC), 1);
		assert_int_equal(twheel_update(wheel, id, deadline + HOUR, TWHEEL_IF_ARMED, NULL),
				 1);
		assert_int_equal(twheel_cancel(wheel, id), 1);
	}
	assert_int_equal(stats().counters.kicks, kicks);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(timers_survive_the_growth_of_the_table),
	cmocka_unit_test(inserts_below_a_reservation_take_no_memory),
	cmocka_unit_test(cancelling_all_ends_timers_and_unclaimed_records),
	cmocka_unit_test(only_unclaimed_records_are_delivered_again),
	cmocka_unit_test(a_walk_meets_each_timer_in_order_of_index),
	cmocka_unit_test(a_query_with_another_tag_describes_the_index_but_finds_nothing),
	cmocka_unit_test(the_statistics_count_what_the_wheel_holds),
	cmocka_unit_test(the_statistics_count_lateness_and_cascades),
	cmocka_unit_test(moving_later_and_cancelling_never_kick),
};

const struct group table_group = { "table", tests, COUNT_OF(tests), .both_doors = true };
