// SPDX-License-Identifier: MIT
/* What a loop needs that computes its own timeout, caches its clock, or ends in a handler. */
#include <fcntl.h>
#include <sys/epoll.h>

#include "fixture.h"

#define TIMERS 300

/* The deadline of each timer that is still to come, or TWHEEL_NEVER; and the loop's clock. */
static uint64_t deadlines[TIMERS];
static uint64_t cached_ns;

static void start(uint64_t id, uint64_t deadline_ns)
{
	assert_int_equal(twheel_insert(wheel, id, deadline_ns), deadlines[id] != TWHEEL_NEVER);
	deadlines[id] = deadline_ns;
}

static void check_off(void *context, const struct twheel_expiry *expiry)
{
	assert_int_equal(expiry->deadline_ns, deadlines[expiry->id]);
	assert_in_range(expiry->deadline_ns, 0, cached_ns);
	deadlines[expiry->id] = TWHEEL_NEVER;
}

static uint64_t earliest(void)
{
	uint64_t first = TWHEEL_NEVER;

	for (size_t id = 0; id < TIMERS; id++)
		first = deadlines[id] < first ? deadlines[id] : first;
	return first;
}

static void catch_up(uint64_t until_ns)
{
	int ret;

	cached_ns = until_ns;
	while ((ret = twheel_dispatch_until(wheel, until_ns, check_off, NULL)))
		assert_true(ret > 0);
}

static void a_loop_with_a_lagging_clock_gets_each_timer_when_that_reaches_it(void **state)
{
	uint64_t seed = 11, loop_ns = 0;

	memset(deadlines, 0xff, sizeof(deadlines));
	for (int turn = 0; turn < 300; turn++) {
		uint64_t last_tick = tick_after(0) - TICK, lagging;

		for (int change = 0; change < 20; change++) {
			uint64_t id = random_below(&seed, TIMERS);
			uint64_t ticks = random_below(&seed, 1 << random_below(&seed, 14));

			if (random_below(&seed, 4)) {
				start(id, last_tick + (ticks - 1) * TICK);
			} else {
				assert_int_equal(twheel_cancel(wheel, id),
						 deadlines[id] != TWHEEL_NEVER);
				deadlines[id] = TWHEEL_NEVER;
			}
		}
		assert_int_equal(twheel_earliest(wheel), earliest());
		wait_until(now() + random_below(&seed, 2 * TICK));
		lagging = tick_after(0) - (1 + random_below(&seed, 8)) * TICK;
		loop_ns = lagging > loop_ns ? lagging : loop_ns;
		catch_up(loop_ns);
		assert_true(earliest() > loop_ns);
	}
}

static void a_loop_that_sleeps_until_the_next_time_is_never_late(void **state)
{
	uint64_t seed = 12;

	memset(deadlines, 0xff, sizeof(deadlines));
	assert_int_equal(twheel_due_at(wheel), TWHEEL_NEVER);
	for (uint64_t id = 0; id < TIMERS; id++)
		start(id, tick_after(random_below(&seed, 300 * TICK)));
	for (int turns = 0; earliest() != TWHEEL_NEVER; turns++) {
		uint64_t due = twheel_due_at(wheel), id = random_below(&seed, TIMERS);

		assert_true(due <= earliest() || due <= now());
		/* Nor does it spin. */
		assert_in_range(turns, 0, 4 * TIMERS);
		wait_until(due);
		catch_up(now());
		if (turns < TIMERS / 3)
			start(id, tick_after(random_below(&seed, 100 * TICK)));
	}
}

static void held_timers_leave_the_descriptor_quiet_and_can_still_be_changed(void **state)
{
	uint64_t tick = tick_after(0);
	struct twheel_expiry record;

	memset(deadlines, 0xff, sizeof(deadlines));
	for (uint64_t id = 0; id < TIMERS; id++)
		start(id, tick + (TIMERS - id) * USEC);
	wait_until(tick + TICK);
	catch_up(tick);
	assert_false(is_readable(twheel_fd(wheel), 0));
	assert_true(twheel_due(wheel));
	assert_int_equal(twheel_due_at(wheel), tick + USEC);

	assert_int_equal(twheel_read(wheel, &record, 1), 1);
	assert_int_equal(record.id, TIMERS - 1);
	assert_int_equal(twheel_cancel(wheel, 0), 1);
	start(1, tick + HOUR);
	cached_ns = TWHEEL_NEVER;
	assert_int_equal(twheel_dispatch(wheel, check_off, NULL), 127);
	assert_int_equal(deadlines[TIMERS - 128], TWHEEL_NEVER);
	assert_int_equal(twheel_dispatch(wheel, check_off, NULL), 127);
	assert_int_equal(twheel_dispatch(wheel, check_off, NULL), TIMERS - 257);
	assert_false(twheel_due(wheel));
}

static void hold_back(uint64_t count)
{
	uint64_t tick = tick_after(0);

	insert_many(0, count, tick, TWHEEL_PRIORITY_NORMAL);
	wait_until(tick);
	assert_int_equal(twheel_dispatch_until(wheel, tick - 1, NULL, NULL), 0);
}

static void an_edge_follows_a_dispatch_of_held_timers(void **state)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0), delivered = 0;

	hold_back(1);
	assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(wheel), &event), 0);
	insert_many(1, TIMERS, 0, TWHEEL_PRIORITY_NORMAL);
	while (delivered < TIMERS) {
		assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
		delivered += twheel_dispatch(wheel, NULL, NULL);
	}
	assert_int_equal(delivered, TIMERS + 1);
	close(epoll);
}

static void a_dispatch_gets_past_held_timers_that_were_cancelled(void **state)
{
	hold_back(TIMERS);
	for (uint64_t id = 0; id < TIMERS - 1; id++)
		assert_int_equal(cancel(id), 1);
	assert_int_equal(twheel_dispatch(wheel, NULL, NULL), 1);
}

static void holding_a_period_without_end_returns(void **state)
{
	uint64_t tick = tick_after(0);

	ARM(.id = 0, .time_ns = tick, .period_ns = 1, .missed = TWHEEL_MISSED_BURST);
	wait_until(tick + 100 * TICK);
	assert_int_equal(twheel_dispatch_until(wheel, tick - 1, NULL, NULL), 0);
	assert_int_equal(twheel_dispatch_until(wheel, tick + 2, NULL, NULL), 3);
}

static void the_earliest_deadline_is_exact_for_every_kind_of_timer(void **state)
{
	uint64_t tick = tick_after(HOUR);

	insert(0, TWHEEL_NEVER);
	assert_int_equal(twheel_earliest(wheel), TWHEEL_NEVER);
	ARM(.id = TWHEEL_ID(900, 3), .time_ns = tick + 5 * USEC, .priority = TWHEEL_PRIORITY_LOW);
	assert_int_equal(twheel_earliest(wheel), tick + 5 * USEC);
	ARM(.id = TWHEEL_ID(7, 1), .time_ns = tick + 1, .period_ns = SEC);
	assert_int_equal(twheel_earliest(wheel), tick + 1);
	assert_in_range(twheel_due_at(wheel), 0, tick + TICK);
}

static void close_wheel(void *calls, const struct twheel_expiry *expiry)
{
	++*(int *)calls;
	twheel_close(wheel);
	wheel = NULL;
}

static void close_further_in(void *calls, const struct twheel_expiry *expiry)
{
	insert(TIMERS, 0);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, close_wheel, calls), 1);
}

static void a_handler_that_closes_the_wheel_is_the_last(void **state)
{
	for (int way = 0; way < 4; way++) {
		twheel_handler *handler = way == 3 ? close_further_in : close_wheel;
		int calls = 0, fd, ret;

		reopen((struct twheel_options){ 0 });
		fd = twheel_fd(wheel);
		insert_many(0, 10, 0, TWHEEL_PRIORITY_NORMAL);
		if (way == 0)
			ret = twheel_wait(wheel, TWHEEL_NEVER, handler, &calls);
		else if (way == 1)
			ret = twheel_dispatch_until(wheel, now(), handler, &calls);
		else
			ret = twheel_dispatch(wheel, handler, &calls);
		assert_int_equal(ret, 1);
		assert_int_equal(calls, 1);
		assert_int_equal(fcntl(fd, F_GETFD), -1);
	}
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_loop_with_a_lagging_clock_gets_each_timer_when_that_reaches_it),
	cmocka_unit_test(a_loop_that_sleeps_until_the_next_time_is_never_late),
	cmocka_unit_test(held_timers_leave_the_descriptor_quiet_and_can_still_be_changed),
	cmocka_unit_test(an_edge_follows_a_dispatch_of_held_timers),
	cmocka_unit_test(a_dispatch_gets_past_held_timers_that_were_cancelled),
	cmocka_unit_test(holding_a_period_without_end_returns),
	cmocka_unit_test(the_earliest_deadline_is_exact_for_every_kind_of_timer),
	cmocka_unit_test(a_handler_that_closes_the_wheel_is_the_last),
};

const struct group porting_group = { "porting", tests, COUNT_OF(tests), .both_doors = false };
