// SPDX-License-Identifier: MIT
/* Inside the horizon, moves and cancels are followed by hints, which change no timer's fate. */
#include "fixture.h"

/* More than a tick's work, which is what raises the horizon. */
#define CROWD 5000
#define FIRST (CROWD + 1)
#define LAST  (CROWD + 2)

static uint64_t kicks(void)
{
	return stats().counters.kicks;
}

/* Return: its deadline. FIRST and LAST are inserted before and after it. */
static uint64_t insert_crowd(uint64_t delay_ns)
{
	uint64_t deadline = tick_after(delay_ns);

	insert(FIRST, deadline);
	insert_many(0, CROWD, deadline, TWHEEL_PRIORITY_NORMAL);
	insert(LAST, deadline);
	return deadline;
}

static void a_distant_crowd_is_changed_without_a_call(void **state)
{
	uint64_t deadline = insert_crowd(HOUR), before;

	assert_int_equal(twheel_ioctl_query(wheel, 0, NULL), 0);
	before = kicks();
	for (uint64_t id = 0; id < CROWD; id++)
		assert_int_equal(id % 2 ? twheel_cancel(wheel, id) :
					  twheel_insert(wheel, id, deadline + SEC),
				 1);
	assert_int_equal(kicks(), before);
}

static void those_who_change_a_near_crowd_pay_as_they_go(void **state)
{
	uint64_t deadline = insert_crowd(10 * SEC), before;

	wait_until(deadline - TICK);
	before = kicks();
	for (uint64_t id = 0; id < CROWD; id++)
		assert_int_equal(id % 2 ? twheel_cancel(wheel, id) :
					  twheel_insert(wheel, id, deadline + SEC),
				 1);
	assert_in_range(kicks() - before, CROWD / TWHEEL_QUEUE_SIZE - 1,
			CROWD / TWHEEL_QUEUE_SIZE + 1);

	assert_int_equal(next_record().id, FIRST);
	assert_int_equal(next_record().id, LAST);
	assert_nothing_due();
	for (uint64_t id = 0; id < CROWD; id += 2)
		assert_int_equal(next_record().deadline_ns, deadline + SEC);
	assert_int_equal(stats().armed, 0);
}

static void a_hint_does_not_give_a_new_insert_an_older_place(void **state)
{
	uint64_t deadline = insert_crowd(10 * SEC);

	wait_until(deadline - TICK);
	assert_int_equal(twheel_cancel(wheel, 0), 1);
	insert(CROWD, deadline + TICK);
	insert(0, deadline + TICK);
	for (uint64_t count = 0; count < CROWD + 1; count++)
		assert_int_equal(next_record().deadline_ns, deadline);
	if (wheel_flags & TWHEEL_SETUP_ANY_ORDER) {
		assert_int_equal(next_record().id + next_record().id, CROWD);
		return;
	}
	assert_int_equal(next_record().id, CROWD);
	assert_int_equal(next_record().id, 0);
}

/* As from a thread that was held up between its cancel and its hint. */
static void a_late_hint_of_a_cancel_leaves_a_new_insert_its_place(void **state)
{
	uint64_t deadline = tick_after(10 * SEC);

	insert(1, deadline);
	insert(2, deadline);
	assert_int_equal(twheel_ioctl_kick(wheel, TWHEEL_QUEUE_HINT | TWHEEL_QUEUE_IF_IDLE | 1), 0);
	assert_int_equal(next_record().id, 1);
	assert_int_equal(next_record().id, 2);
}

static void a_hint_leaves_a_due_timer_its_place(void **state)
{
	uint64_t deadline = tick_after(10 * TICK);

	insert(1, deadline - TICK / 2);
	insert(2, deadline);
	wait_until(deadline);
	await_readable();
	assert_int_equal(twheel_insert(wheel, 1, deadline), 1);
	assert_int_equal(next_record().id, 1);
	assert_int_equal(next_record().id, 2);
}

static void a_hint_for_no_timer_does_nothing_and_one_for_no_index_is_refused(void **state)
{
	struct twheel_info info;

	insert_after(1, HOUR);
	twheel_get_info(wheel, &info);
	assert_int_equal(twheel_ioctl_kick(wheel, TWHEEL_QUEUE_HINT), 0);
	assert_int_equal(twheel_ioctl_kick(wheel, TWHEEL_QUEUE_HINT | 1), 0);
	assert_int_equal(twheel_ioctl_kick(wheel, TWHEEL_QUEUE_HINT | info.capacity), -ERANGE);
	assert_int_equal(twheel_ioctl_kick(wheel, TWHEEL_QUEUE_HINT | 1ULL << 32), -ERANGE);
	assert_int_equal(twheel_ioctl_kick(wheel, TWHEEL_QUEUE_IF_IDLE | 1), -ERANGE);
	assert_int_equal(stats().armed, 1);
	assert_nothing_due();
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_distant_crowd_is_changed_without_a_call),
	cmocka_unit_test(those_who_change_a_near_crowd_pay_as_they_go),
	cmocka_unit_test(a_hint_does_not_give_a_new_insert_an_older_place),
	cmocka_unit_test(a_late_hint_of_a_cancel_leaves_a_new_insert_its_place),
	cmocka_unit_test(a_hint_leaves_a_due_timer_its_place),
	cmocka_unit_test(a_hint_for_no_timer_does_nothing_and_one_for_no_index_is_refused),
};

const struct group hints_group = { "hints", tests, COUNT_OF(tests), .both_doors = false };
