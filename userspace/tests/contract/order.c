// SPDX-License-Identifier: MIT
/* The order in which due timers are read. */
#include "fixture.h"

static void expect_ids(uint64_t first, uint64_t count)
{
	for (uint64_t id = first; id < first + count; id++)
		assert_int_equal(next_record().id, id);
}

/* The id is the place in the order. The lower the class, the earlier its deadlines. */
static void fill_three_classes(uint64_t first_tick)
{
	insert_many(10, 2, first_tick + TICK, TWHEEL_PRIORITY_LOW);
	insert_many(8, 2, first_tick, TWHEEL_PRIORITY_LOW);
	insert_many(6, 2, first_tick + 3 * TICK, TWHEEL_PRIORITY_NORMAL);
	insert_many(4, 2, first_tick + 2 * TICK, TWHEEL_PRIORITY_NORMAL);
	insert_many(2, 2, first_tick + 5 * TICK, TWHEEL_PRIORITY_HIGH);
	insert_many(0, 2, first_tick + 4 * TICK, TWHEEL_PRIORITY_HIGH);
}

static void class_comes_first_and_then_the_tick(void **state)
{
	wait_until(fill_in_time(fill_three_classes) + 5 * TICK);
	expect_ids(0, 12);
}

/* The first batch is cascaded, as a crowd. The second enters at a lower level. */
static void fill_one_tick_from_two_distances(uint64_t first_tick)
{
	uint64_t deadline = first_tick + 130 * TICK;

	for (uint64_t id = 0; id < 400; id++)
		insert(id, deadline - id * USEC);
}

static void order_of_insertion_holds_within_a_tick_through_cascades(void **state)
{
	uint64_t deadline = fill_in_time(fill_one_tick_from_two_distances) + 130 * TICK;

	for (uint64_t id = 400; id < 500; id++) {
		wait_until(deadline - (500 - id) * TICK);
		insert(id, deadline);
	}
	expect_ids(0, 500);
}

static void both_doors_share_one_order_of_insertion(void **state)
{
	uint64_t deadline = tick_after(10 * MSEC);

	for (uint64_t id = 0; id < 100; id++) {
		if (id % 3)
			insert(id, deadline);
		else if (door == IOCTL)
			twheel_insert(wheel, id, deadline);
		else
			twheel_ioctl_insert(wheel,
					    &(struct twheel_request){ .id = id,
								      .time_ns = deadline },
					    NULL);
	}
	expect_ids(0, 100);
}

static void a_timer_cancelled_and_inserted_again_goes_to_the_back_if_order_is_kept(void **state)
{
	uint64_t deadline = tick_after(5 * MSEC);

	insert(2, deadline);
	insert_many(0, 2, deadline, TWHEEL_PRIORITY_NORMAL);
	cancel(2);
	insert(2, deadline);
	if (wheel_flags & TWHEEL_SETUP_ANY_ORDER)
		assert_int_equal(1 << next_record().id | 1 << next_record().id |
					 1 << next_record().id,
				 7);
	else
		expect_ids(0, 3);
}

static void timers_armed_in_the_past_queue_behind_those_already_due(void **state)
{
	uint64_t deadline = tick_after(2 * MSEC);

	insert(0, deadline);
	insert(1, deadline + 2 * TICK);
	wait_until(deadline);
	/* From this pass on a record waits, and the wheel no longer follows the clock. */
	assert_int_equal(twheel_ioctl_kick(wheel, 9), 0);
	wait_until(deadline + 3 * TICK);
	insert(2, deadline + TICK);
	insert(3, 0);
	expect_ids(0, 4);
}

static void a_class_that_64_records_have_passed_gets_the_next(void **state)
{
	const uint64_t round = TWHEEL_FAIR_SHARE + 1;
	struct twheel_expiry records[3 * (TWHEEL_FAIR_SHARE + 1)];

	insert_many(1000, 3, 0, TWHEEL_PRIORITY_LOW);
	insert_many(0, 300, 0, TWHEEL_PRIORITY_NORMAL);
	assert_int_equal(twheel_read(wheel, records, COUNT_OF(records)), COUNT_OF(records));
	for (size_t i = 0; i < COUNT_OF(records); i++)
		assert_int_equal(records[i].id, (i + 1) % round ? i - i / round : 1000 + i / round);
}

static void two_starved_classes_both_get_their_turn(void **state)
{
	insert_many(TWHEEL_FAIR_SHARE + 1, 1, 0, TWHEEL_PRIORITY_LOW);
	insert_many(TWHEEL_FAIR_SHARE, 1, 0, TWHEEL_PRIORITY_NORMAL);
	insert_many(0, TWHEEL_FAIR_SHARE, 0, TWHEEL_PRIORITY_HIGH);
	insert_many(TWHEEL_FAIR_SHARE + 2, 10, 0, TWHEEL_PRIORITY_HIGH);
	expect_ids(0, TWHEEL_FAIR_SHARE + 12);
}

static void a_change_of_priority_alone_takes_effect(void **state)
{
	uint64_t deadline = tick_after(2 * MSEC);

	insert(1, deadline);
	insert(0, deadline);
	assert_int_equal(ARM(.id = 0, .time_ns = deadline, .priority = TWHEEL_PRIORITY_HIGH), 1);
	expect_ids(0, 2);
	assert_nothing_due();
}

static void redelivered_timers_queue_behind_the_due_ones_in_order_of_index(void **state)
{
	insert(3, 0);
	insert(2, 0);
	next_unclaimed();
	next_unclaimed();
	insert(1, 0);
	assert_int_equal(twheel_redeliver(wheel), 2);
	expect_ids(1, 3);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(class_comes_first_and_then_the_tick),
	cmocka_unit_test(order_of_insertion_holds_within_a_tick_through_cascades),
	cmocka_unit_test(both_doors_share_one_order_of_insertion),
	cmocka_unit_test(a_timer_cancelled_and_inserted_again_goes_to_the_back_if_order_is_kept),
	cmocka_unit_test(timers_armed_in_the_past_queue_behind_those_already_due),
	cmocka_unit_test(a_class_that_64_records_have_passed_gets_the_next),
	cmocka_unit_test(two_starved_classes_both_get_their_turn),
	cmocka_unit_test(a_change_of_priority_alone_takes_effect),
	cmocka_unit_test(redelivered_timers_queue_behind_the_due_ones_in_order_of_index),
};

const struct group order_group = { "order", tests, COUNT_OF(tests), .both_doors = true };
