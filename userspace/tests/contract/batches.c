// SPDX-License-Identifier: MIT
/* The rest of a batch, while a handler waits or never returns. */
#include "fixture.h"

#define TIMERS 10

enum way {
	DISPATCH,
	WAIT,
	UNTIL,
	DELIVER,
	READ,
	WAYS
};

static int calls[TIMERS], order[TIMERS], total;
static enum way inner;

/* Return: how many were delivered, in the way that is asked for. */
static int turn_by(enum way way, twheel_handler *handler)
{
	struct twheel_expiry records[200];
	int count;

	if (way == DISPATCH)
		return twheel_dispatch(wheel, handler, NULL);
	if (way == WAIT)
		return twheel_wait(wheel, now() + 100 * MSEC, handler, NULL);
	if (way == UNTIL)
		return twheel_dispatch_until(wheel, now(), handler, NULL);
	count = twheel_read(wheel, records, way == READ ? 1 : COUNT_OF(records));
	return twheel_deliver(wheel, records, count, handler, NULL);
}

static void note(void *context, const struct twheel_expiry *expiry)
{
	assert_int_equal(calls[expiry->id]++, 0);
	order[total++] = expiry->id;
}

static void start_timers(void)
{
	reopen((struct twheel_options){ 0 });
	wait_until(SEC);
	memset(calls, 0, sizeof(calls));
	total = 0;
	/* No claim would stop a periodic record from being delivered twice. */
	for (uint64_t id = 0; id < TIMERS; id++)
		ARM(.id = id, .time_ns = id * USEC, .period_ns = id % 2 ? 1000000 * HOUR : 0);
}

static void assert_each_came_in_order(void)
{
	assert_int_equal(total, TIMERS);
	for (int i = 0; i < TIMERS; i++)
		assert_int_equal(order[i], i);
	assert_false(twheel_due(wheel));
}

static void wait_for_the_next(void *context, const struct twheel_expiry *expiry)
{
	uint64_t id = expiry->id;

	note(context, expiry);
	if (id % 3 != 1)
		return;
	assert_true(twheel_due(wheel));
	assert_in_range(twheel_due_at(wheel), 0, now());
	assert_true(turn_by(inner, wait_for_the_next) > 0);
	assert_int_equal(calls[id + 1], 1);
	assert_int_equal(expiry->id, id);
}

static void a_handler_that_waits_gets_the_rest_of_its_batch(void **state)
{
	for (enum way outer = 0; outer < READ; outer++) {
		for (inner = 0; inner < WAYS; inner++) {
			start_timers();
			assert_true(turn_by(outer, wait_for_the_next) >= 2);
			assert_each_came_in_order();
		}
	}
}

static void catch_up_a_little(void *context, const struct twheel_expiry *expiry)
{
	note(context, expiry);
	if (expiry->id)
		return;
	assert_int_equal(twheel_dispatch_until(wheel, 3 * USEC, note, NULL), 3);
	assert_int_equal(twheel_dispatch_until(wheel, 3 * USEC, note, NULL), 0);
	assert_int_equal(twheel_due_at(wheel), 4 * USEC);
}

static void what_an_inner_dispatch_holds_back_is_left_to_the_outer(void **state)
{
	start_timers();
	assert_int_equal(turn_by(DISPATCH, catch_up_a_little), TIMERS - 3);
	assert_each_came_in_order();
}

static void close_at_the_third(void *context, const struct twheel_expiry *expiry)
{
	note(context, expiry);
	if (expiry->id == 0) {
		assert_int_equal(turn_by(WAIT, close_at_the_third), 2);
	} else if (expiry->id == 2) {
		twheel_close(wheel);
		wheel = NULL;
	}
}

static void a_close_ends_the_inner_dispatch_and_the_outer(void **state)
{
	start_timers();
	assert_int_equal(turn_by(DISPATCH, close_at_the_third), 1);
	assert_int_equal(total, 3);
}

static void count_release(void *releases, struct twheel_timer *timer)
{
	*(int *)releases += !twheel_timer_wheel(timer);
}

static void *destroy_without_waiting(void *timer)
{
	return twheel_timer_destroy_nowait(timer, count_release) == -EINPROGRESS ? timer : NULL;
}

static void be_destroyed_and_close(void *context, struct twheel_timer *timer,
				   const struct twheel_expiry *expiry)
{
	assert_non_null(join_thread(start_thread(destroy_without_waiting, timer)));
	twheel_close(twheel_timer_wheel(timer));
}

static void a_callback_that_closes_the_wheel_still_has_its_timer_released(void **state)
{
	struct twheel_timer timer;
	struct twheel *shared;
	int releases = 0;

	assert_int_equal(twheel_open(&shared, &(struct twheel_options){ .engine = engine }), 0);
	assert_int_equal(twheel_timer_init(shared, &timer, be_destroyed_and_close), 0);
	twheel_timer_start(&timer, 0);
	assert_int_equal(twheel_wait(shared, TWHEEL_NEVER, NULL, &releases), 1);
	assert_int_equal(releases, 1);
}

static jmp_buf way_out;

static void jump_at_the_third(void *context, const struct twheel_expiry *expiry)
{
	note(context, expiry);
	if (expiry->id == 2)
		longjmp(way_out, 1);
}

static void jump_and_go_on(void)
{
	start_timers();
	if (!setjmp(way_out))
		turn_by(DISPATCH, jump_at_the_third);
	assert_int_equal(turn_by(DISPATCH, note), TIMERS - 3);
	assert_each_came_in_order();
	/* Such a handle is never freed, which a leak checker would report. */
	_exit(0);
}

static void a_jump_out_of_a_handler_loses_no_timer(void **state)
{
	assert_int_equal(child_status(start_child(jump_and_go_on)), 0);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_handler_that_waits_gets_the_rest_of_its_batch),
	cmocka_unit_test(what_an_inner_dispatch_holds_back_is_left_to_the_outer),
	cmocka_unit_test(a_close_ends_the_inner_dispatch_and_the_outer),
	cmocka_unit_test(a_callback_that_closes_the_wheel_still_has_its_timer_released),
	cmocka_unit_test(a_jump_out_of_a_handler_loses_no_timer),
};

const struct group batches_group = { "batches", tests, COUNT_OF(tests), .both_doors = false };
