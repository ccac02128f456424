// SPDX-License-Identifier: MIT
/* The manual clock, and what it shows of the process engine. */
#include <inttypes.h>
#include <stdio.h>

#include "fixture.h"

static void the_clock_starts_at_0_and_moves_only_when_told(void **state)
{
	reopen((struct twheel_options){ 0 });
	insert_after(1, 1);
	sleep_ns(3 * TICK);
	assert_int_equal(now(), 0);
	assert_false(is_readable(twheel_fd(wheel), 0));
	wait_until(TICK - 1);
	assert_false(is_readable(twheel_fd(wheel), 0));
	wait_until(TICK);
	assert_true(is_readable(twheel_fd(wheel), 0));
	assert_int_equal(next_record().id, 1);
	assert_int_equal(now(), TICK);
}

static void a_timer_at_any_distance_fires_on_its_tick(void **state)
{
	const uint64_t tick = TWHEEL_TICK_MIN_NS;

	reopen((struct twheel_options){ .tick_ns = tick });
	for (uint64_t bit = 1; bit < 48; bit++)
		insert(bit, (tick << bit) + tick);
	for (uint64_t bit = 1; bit < 48; bit++) {
		wait_until((tick << bit) + tick - 1);
		assert_false(twheel_due(wheel));
		wait_until(now() + 1);
		assert_true(twheel_due(wheel));
		assert_int_equal(next_record().id, bit);
	}
}

static void the_clock_stops_at_the_end_of_time_and_never_does_not_come(void **state)
{
	insert(1, TWHEEL_NEVER);
	insert_after(2, 70 * 365 * 24 * HOUR);
	assert_int_equal(twheel_advance(wheel, UINT64_MAX), 0);
	assert_int_equal(now(), UINT64_MAX);
	assert_int_equal(next_record().id, 2);
	assert_nothing_due();
	assert_int_equal(cancel(1), 1);
}

static void timers_moved_or_cancelled_before_their_slot_wake_nobody(void **state)
{
	insert_many(0, 5000, now() + SEC, TWHEEL_PRIORITY_NORMAL);
	wait_until(now() + MSEC);
	for (uint64_t id = 0; id < 5000; id++)
		assert_int_equal(id % 2 ? cancel(id) : insert_after(id, HOUR), 1);
	wait_until(now() + 2 * SEC);
	assert_false(is_readable(twheel_fd(wheel), 0));
	assert_int_equal(stats().counters.wakeups, 0);
	assert_int_equal(stats().armed, 2500);
}

static void a_crowded_slot_leaves_little_to_do_on_the_tick_that_it_is_due(void **state)
{
	const uint64_t slot = 4096 * TICK, due = (now() / slot + 2) * slot;
	uint64_t cascaded;

	for (uint64_t id = 0; id < 50000; id++)
		insert(id, due + id * slot / 50000);
	for (uint64_t time = due - slot; time < due; time += TICK)
		wait_until(time);
	cascaded = stats().counters.cascaded;
	assert_true(cascaded >= 50000);
	wait_until(due);
	assert_true(twheel_due(wheel));
	assert_in_range(stats().counters.cascaded - cascaded, 0, 256);
}

static void a_crowded_slot_is_begun_late_and_then_lowered_without_a_pause(void **state)
{
	const uint64_t slot = 4096 * TICK, due = (now() / slot + 2) * slot;

	insert_many(0, 50000, due + slot / 2, TWHEEL_PRIORITY_NORMAL);
	wait_until(due - 700 * TICK);
	assert_int_equal(stats().counters.cascaded, 0);
	while (!stats().counters.cascaded)
		wait_until(now() + TICK);
	assert_true(now() <= due - 600 * TICK);
	assert_int_equal(stats().counters.cascaded, 50000);
	assert_false(is_readable(twheel_fd(wheel), 0));
}

static void a_read_finds_a_due_timer_behind_any_number_of_cancelled_ones(void **state)
{
	struct twheel_expiry record;

	insert_many(0, 50000, now() + SEC, TWHEEL_PRIORITY_NORMAL);
	wait_until(now() + 2 * SEC);
	for (uint64_t id = 0; id < 49999; id++)
		cancel(id);
	assert_int_equal(twheel_read(wheel, &record, 1), 1);
	assert_int_equal(record.id, 49999);
}

static void the_work_behind_an_unread_timer_does_not_wait_for_the_reader(void **state)
{
	const uint64_t first = tick_after(SEC);
	uint64_t cascaded;

	/* Each slot is too small to be precascaded. */
	for (uint64_t id = 0; id < 10000; id++)
		insert(id, first + id * TICK);
	for (uint64_t id = 1; id < 9999; id++)
		cancel(id);
	while (now() < first + 10002 * TICK)
		wait_until(now() + 64 * TICK);
	cascaded = stats().counters.cascaded;
	assert_int_equal(next_record().id, 0);
	assert_int_equal(next_record().id, 9999);
	assert_int_equal(stats().counters.cascaded, cascaded);
}

static void a_backlog_keeps_the_order_and_the_lateness_of_its_ticks(void **state)
{
	static const uint64_t order[] = { 2, 3, 0, 4, 1, 5 };
	const uint64_t first = tick_after(SEC);

	for (uint64_t id = 0; id < 6; id++)
		insert(id, first + 10 * id * TICK);
	/* One is moved before it joins the backlog, and one after. */
	insert(1, first + 45 * TICK);
	wait_until(first + 25 * TICK);
	insert(0, first + 35 * TICK);
	wait_until(first + 60 * TICK);
	for (size_t i = 0; i < COUNT_OF(order); i++)
		assert_int_equal(next_record().id, order[i]);
	assert_int_equal(stats().counters.lateness_sum_us,
			 (40 + 30 + 25 + 20 + 15 + 10) * TICK / USEC);
}

static uint64_t resident_bytes(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	uint64_t pages;

	assert_non_null(statm);
	assert_int_equal(fscanf(statm, "%*u %" SCNu64, &pages), 1);
	fclose(statm);
	return pages * getpagesize();
}

static void a_reservation_takes_its_pages_at_once_and_a_high_index_does_not(void **state)
{
	const uint64_t count = 4000000, before = resident_bytes();

	assert_int_equal(insert_after(count - 1, HOUR), 0);
	assert_true(resident_bytes() < before + 4 * count);
	assert_int_equal(twheel_reserve(wheel, 1001), 0);
	assert_true(resident_bytes() < before + 4 * count);
	assert_int_equal(twheel_reserve(wheel, count), 0);
	assert_true(resident_bytes() > before + 15 * count);
	assert_int_equal(cancel(count - 1), 1);
}

static void restart_in_a_second(void *calls, const struct twheel_expiry *expiry)
{
	++*(int *)calls;
	insert_after(expiry->id, SEC);
}

static void an_advance_jumps_over_restarts_and_a_loop_of_waits_does_not(void **state)
{
	int calls = 0;
	uint64_t end;

	wait_until(tick_after(0));
	insert_after(1, SEC);
	twheel_advance(wheel, 60 * SEC);
	while (twheel_dispatch(wheel, restart_in_a_second, &calls))
		;
	assert_int_equal(calls, 1);

	end = now() + 60 * SEC;
	while (twheel_wait(wheel, end, restart_in_a_second, &calls) > 0)
		;
	assert_int_equal(calls, 1 + 60);
	assert_int_equal(now(), end);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(the_clock_starts_at_0_and_moves_only_when_told),
	cmocka_unit_test(a_timer_at_any_distance_fires_on_its_tick),
	cmocka_unit_test(the_clock_stops_at_the_end_of_time_and_never_does_not_come),
	cmocka_unit_test(timers_moved_or_cancelled_before_their_slot_wake_nobody),
	cmocka_unit_test(a_crowded_slot_leaves_little_to_do_on_the_tick_that_it_is_due),
	cmocka_unit_test(a_crowded_slot_is_begun_late_and_then_lowered_without_a_pause),
	cmocka_unit_test(a_read_finds_a_due_timer_behind_any_number_of_cancelled_ones),
	cmocka_unit_test(the_work_behind_an_unread_timer_does_not_wait_for_the_reader),
	cmocka_unit_test(a_backlog_keeps_the_order_and_the_lateness_of_its_ticks),
	cmocka_unit_test(a_reservation_takes_its_pages_at_once_and_a_high_index_does_not),
	cmocka_unit_test(an_advance_jumps_over_restarts_and_a_loop_of_waits_does_not),
};

const struct group manual_group = { "manual", tests, COUNT_OF(tests), .both_doors = false };
