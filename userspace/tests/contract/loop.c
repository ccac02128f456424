// SPDX-License-Identifier: MIT
/* Living in an event loop: dispatching, and the signals that the descriptor gives. */
#include <sys/epoll.h>

#include "fixture.h"

static void count_record(void *context, const struct twheel_expiry *expiry)
{
	++*(int *)context;
}

static void rearm_at_zero(void *context, const struct twheel_expiry *expiry)
{
	assert_int_equal(insert(expiry->id, 0), 0);
}

static void cancel_the_next(void *context, const struct twheel_expiry *expiry)
{
	assert_int_equal(expiry->id % 2, 0);
	assert_int_equal(cancel(expiry->id), 0);
	assert_int_equal(cancel(expiry->id + 1), 1);
}

static int watch(uint32_t events)
{
	struct epoll_event event = { .events = events, .data.fd = twheel_fd(wheel) };
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, event.data.fd, &event), 0);
	return epoll;
}

static int events_within(int epoll, int timeout_ms)
{
	struct epoll_event event;

	return epoll_wait(epoll, &event, 1, timeout_ms);
}

static void a_dispatch_never_blocks_and_handles_one_bounded_batch(void **state)
{
	int handled = 0, first;

	assert_int_equal(twheel_dispatch(wheel, count_record, &handled), 0);
	insert_many(0, 1000, 0, TWHEEL_PRIORITY_NORMAL);
	first = twheel_dispatch(wheel, count_record, &handled);
	assert_in_range(first, 1, 999);
	assert_int_equal(handled, first);
	while (handled < 1000)
		assert_true(twheel_dispatch(wheel, count_record, &handled) > 0);
	assert_int_equal(stats().unclaimed, 0);
}

static void a_handler_can_cancel_a_later_record_of_its_own_batch(void **state)
{
	insert_many(0, 10, 0, TWHEEL_PRIORITY_NORMAL);
	assert_int_equal(twheel_dispatch(wheel, cancel_the_next, NULL), 5);
	assert_nothing_due();
}

static void a_handler_that_rearms_at_zero_does_not_starve_a_pipe(void **state)
{
	int ends[2];
	char byte;

	assert_int_equal(pipe(ends), 0);
	insert(1, 0);
	for (int turn = 0; turn < 10; turn++) {
		assert_int_equal(write(ends[1], "x", 1), 1);
		await_readable();
		assert_int_equal(twheel_dispatch(wheel, rearm_at_zero, NULL), 1);
		assert_int_equal(read(ends[0], &byte, 1), 1);
	}
	close(ends[0]);
	close(ends[1]);
}

static void a_level_triggered_waiter_is_told_until_the_last_record_is_read(void **state)
{
	int epoll = watch(EPOLLIN);

	assert_int_equal(events_within(epoll, 0), 0);
	insert_many(0, 2, 0, TWHEEL_PRIORITY_NORMAL);
	for (int left = 2; left; left--) {
		assert_int_equal(events_within(epoll, PATIENCE_MS), 1);
		assert_int_equal(events_within(epoll, 0), 1);
		next_record();
	}
	assert_int_equal(events_within(epoll, 0), 0);
	close(epoll);
}

static void an_edge_triggered_waiter_is_told_again_after_each_short_read(void **state)
{
	int epoll = watch(EPOLLIN | EPOLLET);
	struct twheel_expiry record;

	insert_many(0, 5, 0, TWHEEL_PRIORITY_NORMAL);
	for (int left = 5; left; left--) {
		assert_int_equal(events_within(epoll, PATIENCE_MS), 1);
		assert_int_equal(events_within(epoll, 0), 0);
		assert_int_equal(twheel_read(wheel, &record, 1), 1);
	}
	assert_int_equal(events_within(epoll, 0), 0);
	close(epoll);
}

static void an_edge_triggered_waiter_outlives_a_cancelled_record(void **state)
{
	int epoll = watch(EPOLLIN | EPOLLET), handled = 0;

	insert(1, 0);
	assert_int_equal(events_within(epoll, PATIENCE_MS), 1);
	cancel(1);
	insert_after(2, 2 * MSEC);
	twheel_dispatch(wheel, count_record, &handled);
	wait_until(tick_after(2 * MSEC));
	while (!handled) {
		assert_int_equal(events_within(epoll, PATIENCE_MS), 1);
		twheel_dispatch(wheel, count_record, &handled);
	}
	close(epoll);
}

static void a_busy_loop_learns_of_due_timers_without_polling(void **state)
{
	uint64_t give_up = now() + PATIENCE_MS * MSEC;
	int handled = 0;

	assert_false(twheel_due(wheel));
	insert_after(1, 3 * MSEC);
	while (!handled) {
		assert_true(now() < give_up);
		wait_until(now() + TICK);
		if (twheel_due(wheel))
			twheel_dispatch(wheel, count_record, &handled);
	}
	assert_false(twheel_due(wheel));
}

static void past_deadlines_never_set_the_hrtimer(void **state)
{
	for (int i = 0; i < 1000; i++) {
		insert(1, now() - 2 * TICK);
		assert_int_equal(next_record().id, 1);
	}
	assert_int_equal(stats().counters.interrupts, 0);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_dispatch_never_blocks_and_handles_one_bounded_batch),
	cmocka_unit_test(a_handler_can_cancel_a_later_record_of_its_own_batch),
	cmocka_unit_test(a_handler_that_rearms_at_zero_does_not_starve_a_pipe),
	cmocka_unit_test(a_level_triggered_waiter_is_told_until_the_last_record_is_read),
	cmocka_unit_test(an_edge_triggered_waiter_is_told_again_after_each_short_read),
	cmocka_unit_test(an_edge_triggered_waiter_outlives_a_cancelled_record),
	cmocka_unit_test(a_busy_loop_learns_of_due_timers_without_polling),
	cmocka_unit_test(past_deadlines_never_set_the_hrtimer),
};

const struct group loop_group = { "loop", tests, COUNT_OF(tests), .both_doors = true };
