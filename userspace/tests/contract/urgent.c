// SPDX-License-Identifier: MIT
/* Timers that come due during a batch of lower ones, in a counted guest or on a manual clock. */
#include "fixture.h"

#define SLOW	(2 * MSEC)
#define BACKLOG 600
#define URGENT	BACKLOG

enum way {
	DISPATCH,
	UNTIL,
	DELIVER,
	WAYS
};

static uint64_t next_slow, urgent_calls, worst_ns;
/* What the first slow handler arms, if it has an id, which also picks the call. */
static struct twheel_request from_handler;

static void arm_from_handler(void)
{
	struct twheel_result result;

	if (from_handler.id == URGENT)
		arm(from_handler, NULL);
	else if (door == MAPPED)
		twheel_insert_priority(wheel, from_handler.id, from_handler.time_ns,
				       from_handler.priority);
	else
		twheel_ioctl_batch(wheel, &from_handler, &result, 1);
}

static void handle(void *context, const struct twheel_expiry *expiry)
{
	if (expiry->id >= URGENT) {
		uint64_t late_ns = now() - expiry->deadline_ns;

		worst_ns = late_ns > worst_ns ? late_ns : worst_ns;
		urgent_calls++;
		return;
	}
	assert_int_equal(expiry->id, next_slow++);
	if (from_handler.id && !expiry->id)
		arm_from_handler();
	wait_until(now() + SLOW);
}

static void start_backlog(uint8_t priority)
{
	reopen((struct twheel_options){ 0 });
	assert_int_equal(twheel_reserve(wheel, 1000), 0);
	insert_many(0, BACKLOG, 0, priority);
	next_slow = 0;
	urgent_calls = 0;
	worst_ns = 0;
	from_handler = (struct twheel_request){ 0 };
}

static void call_slow_ones(enum way way, uint64_t slow_calls)
{
	struct twheel_expiry records[200];

	while (next_slow < slow_calls) {
		if (way == DISPATCH)
			twheel_dispatch(wheel, handle, NULL);
		else if (way == UNTIL)
			twheel_dispatch_until(wheel, now(), handle, NULL);
		else
			twheel_deliver(wheel, records,
				       twheel_read(wheel, records, COUNT_OF(records)), handle,
				       NULL);
	}
}

static void work_through(enum way way, uint64_t slow_calls)
{
	call_slow_ones(way, slow_calls);
	assert_in_range(worst_ns, 0, SLOW + 2 * TICK);
}

static void a_higher_timer_waits_only_for_the_handler_that_is_running(void **state)
{
	static const uint8_t pairs[][2] = {
		{ TWHEEL_PRIORITY_LOW, TWHEEL_PRIORITY_HIGH },
		{ TWHEEL_PRIORITY_LOW, TWHEEL_PRIORITY_NORMAL },
		{ TWHEEL_PRIORITY_NORMAL, TWHEEL_PRIORITY_HIGH },
	};

	for (enum way way = 0; way < WAYS; way++) {
		for (size_t i = 0; i < COUNT_OF(pairs); i++) {
			start_backlog(pairs[i][0]);
			insert_many(URGENT, 3, now() + 10 * MSEC + USEC, pairs[i][1]);
			work_through(way, 20);
			assert_int_equal(urgent_calls, 3);
		}
	}
}

static void so_does_a_wheels_first_high_timer_armed_by_a_handler(void **state)
{
	for (uint64_t id = URGENT; id <= URGENT + 1; id++) {
		start_backlog(TWHEEL_PRIORITY_NORMAL);
		from_handler = (struct twheel_request){ .id = id,
							.time_ns = now() + 10 * MSEC,
							.priority = TWHEEL_PRIORITY_HIGH };
		work_through(DISPATCH, 20);
		assert_int_equal(urgent_calls, 1);
	}
}

/* So many pass that the engine gives the low ones their fair turns. They stay in order. */
static void a_high_period_keeps_time_through_a_whole_backlog(void **state)
{
	for (enum way way = 0; way < WAYS; way++) {
		start_backlog(TWHEEL_PRIORITY_LOW);
		ARM(.id = URGENT, .time_ns = now() + 5 * MSEC, .period_ns = 5 * MSEC,
		    .priority = TWHEEL_PRIORITY_HIGH);
		work_through(way, BACKLOG);
		assert_true(urgent_calls >= BACKLOG * SLOW / (5 * MSEC) - 1);
	}
}

static void start_high_periods(void)
{
	for (uint64_t id = URGENT; id < URGENT + 40; id++)
		ARM(.id = id, .time_ns = now() + SLOW, .period_ns = SLOW,
		    .priority = TWHEEL_PRIORITY_HIGH);
}

/* Each fair turn that the engine gives the low ones makes the batch longer. */
static void so_do_dozens_of_high_timers_per_slow_handler(void **state)
{
	for (enum way way = 0; way < WAYS; way++) {
		start_backlog(TWHEEL_PRIORITY_LOW);
		start_high_periods();
		call_slow_ones(way, BACKLOG);
		/* One such turn may come among the high timers that start a batch. */
		assert_in_range(worst_ns, 0, 2 * SLOW + 2 * TICK);
	}
}

static void dawdle(void *context, const struct twheel_expiry *expiry)
{
	if (expiry->id >= URGENT)
		handle(NULL, expiry);
	else
		wait_until(now() + SLOW);
}

static void a_normal_timer_that_has_its_fair_turn_stays_ahead_of_low_ones(void **state)
{
	const uint64_t highs = 3 * TWHEEL_FAIR_SHARE / 2;
	uint64_t start;

	start_backlog(TWHEEL_PRIORITY_LOW);
	for (uint64_t id = 0; id < 4; id++)
		ARM(.id = id);
	start = now();
	insert_many(URGENT + 2, highs, start + SLOW, TWHEEL_PRIORITY_HIGH);
	insert(URGENT, start + SLOW);
	insert(URGENT + 1, start + 20 * MSEC);
	twheel_dispatch(wheel, dawdle, NULL);
	assert_int_equal(urgent_calls, highs + 2);
	/* Three normal timers are ahead of it, and the low ones have one fair turn. */
	assert_in_range(worst_ns, 0, 4 * SLOW + 2 * TICK);
}

static void flood(void *calls_in_a_row, const struct twheel_expiry *expiry)
{
	if (expiry->id < URGENT) {
		*(int *)calls_in_a_row = 0;
		handle(NULL, expiry);
		return;
	}
	assert_in_range(++*(int *)calls_in_a_row, 1, TWHEEL_FAIR_SHARE);
	ARM(.id = URGENT, .priority = TWHEEL_PRIORITY_HIGH);
	urgent_calls++;
}

static void a_flood_of_high_timers_neither_starves_a_batch_nor_keeps_it_going(void **state)
{
	int calls_in_a_row = 0;

	start_backlog(TWHEEL_PRIORITY_LOW);
	ARM(.id = URGENT, .time_ns = now() + 10 * MSEC, .priority = TWHEEL_PRIORITY_HIGH);
	twheel_dispatch(wheel, flood, &calls_in_a_row);
	assert_in_range(next_slow, 127, BACKLOG - 50);
	assert_true(urgent_calls > TWHEEL_FAIR_SHARE);
}

static void a_clock_that_stands_still_holds_a_high_timer_back_and_no_other(void **state)
{
	uint64_t cached_ns, deadline;

	start_backlog(TWHEEL_PRIORITY_LOW);
	cached_ns = now();
	deadline = tick_after(10 * MSEC);
	ARM(.id = URGENT, .time_ns = deadline, .priority = TWHEEL_PRIORITY_HIGH);
	while (twheel_dispatch_until(wheel, cached_ns, handle, NULL))
		;
	assert_int_equal(next_slow, BACKLOG);
	assert_int_equal(urgent_calls, 0);
	assert_int_equal(twheel_due_at(wheel), deadline);
	assert_int_equal(twheel_dispatch_until(wheel, deadline, handle, NULL), 1);
}

/* Around the end of the first batch: too few for a fair turn to be owed. */
static void arm_high_in_each(void *context, const struct twheel_expiry *expiry)
{
	if (expiry->id >= 110 && expiry->id < URGENT) {
		assert_int_equal(urgent_calls, expiry->id - 110);
		ARM(.id = URGENT, .time_ns = now() + USEC, .priority = TWHEEL_PRIORITY_HIGH);
	}
	handle(NULL, expiry);
}

static void a_cached_clock_is_read_again_between_two_batches(void **state)
{
	start_backlog(TWHEEL_PRIORITY_LOW);
	while (next_slow < 150)
		assert_true(twheel_dispatch_until(wheel, now(), arm_high_in_each, NULL) > 0);
}

static void arm_high_in_first(void *context, const struct twheel_expiry *expiry)
{
	if (!expiry->id)
		ARM(.id = URGENT, .time_ns = now() + USEC, .priority = TWHEEL_PRIORITY_HIGH);
	else if (expiry->id < URGENT)
		assert_int_equal(urgent_calls, 1);
	handle(NULL, expiry);
}

static void and_after_the_first_handler_of_a_batch(void **state)
{
	static const uint8_t priorities[] = { TWHEEL_PRIORITY_NORMAL, TWHEEL_PRIORITY_LOW };

	for (size_t i = 0; i < COUNT_OF(priorities); i++) {
		start_backlog(priorities[i]);
		while (next_slow < 2)
			assert_true(twheel_dispatch_until(wheel, now(), arm_high_in_first, NULL) >
				    0);
	}
}

static void hold_all_back(void)
{
	assert_int_equal(twheel_dispatch_until(wheel, 0, NULL, NULL), 0);
}

static void a_high_timer_passes_those_that_were_held_back(void **state)
{
	for (enum way way = 0; way < WAYS; way++) {
		start_backlog(TWHEEL_PRIORITY_LOW);
		wait_until(SEC);
		for (uint64_t id = 0; id < BACKLOG; id++)
			ARM(.id = id, .time_ns = now() - SEC / 2, .priority = TWHEEL_PRIORITY_LOW);
		ARM(.id = URGENT, .time_ns = tick_after(0) - TICK,
		    .priority = TWHEEL_PRIORITY_HIGH);
		ARM(.id = URGENT + 1, .time_ns = now() + 10 * MSEC,
		    .priority = TWHEEL_PRIORITY_HIGH);
		hold_all_back();
		work_through(way, 20);
		assert_int_equal(urgent_calls, 2);
	}
}

static void and_held_ones_that_are_passing_a_batch_themselves(void **state)
{
	uint64_t start;

	reopen((struct twheel_options){ 0 });
	wait_until(SEC);
	start = tick_after(0) - TICK;
	urgent_calls = 0;
	worst_ns = 0;
	insert_many(0, 50, start - USEC, TWHEEL_PRIORITY_LOW);
	insert_many(50, 50, start, TWHEEL_PRIORITY_NORMAL);
	ARM(.id = URGENT, .time_ns = now() + 20 * MSEC, .priority = TWHEEL_PRIORITY_HIGH);
	twheel_dispatch_until(wheel, start - USEC, dawdle, NULL);
	while (twheel_dispatch_until(wheel, now(), dawdle, NULL))
		;
	assert_int_equal(urgent_calls, 1);
	assert_in_range(worst_ns, 0, SLOW + 2 * TICK);
}

static void a_low_timer_in_its_fair_turn_stays_behind_held_ones(void **state)
{
	start_backlog(TWHEEL_PRIORITY_LOW);
	twheel_cancel_all(wheel);
	wait_until(SEC);
	for (uint64_t id = 0; id < BACKLOG; id++) {
		if (id == BACKLOG / 2)
			hold_all_back();
		ARM(.id = id, .time_ns = USEC, .priority = TWHEEL_PRIORITY_LOW);
	}
	start_high_periods();
	call_slow_ones(DISPATCH, BACKLOG);
}

static void held_timers_have_their_fair_share(void **state)
{
	struct twheel_expiry records[2 * (TWHEEL_FAIR_SHARE + 1)];

	insert_many(0, 2, USEC, TWHEEL_PRIORITY_LOW);
	insert_many(2, 200, 2 * USEC, TWHEEL_PRIORITY_HIGH);
	hold_all_back();
	assert_int_equal(twheel_read(wheel, records, COUNT_OF(records)), COUNT_OF(records));
	for (size_t i = 0; i < COUNT_OF(records); i++)
		assert_int_equal(records[i].id < 2, !((i + 1) % (TWHEEL_FAIR_SHARE + 1)));
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_higher_timer_waits_only_for_the_handler_that_is_running),
	cmocka_unit_test(so_does_a_wheels_first_high_timer_armed_by_a_handler),
	cmocka_unit_test(a_high_period_keeps_time_through_a_whole_backlog),
	cmocka_unit_test(so_do_dozens_of_high_timers_per_slow_handler),
	cmocka_unit_test(a_normal_timer_that_has_its_fair_turn_stays_ahead_of_low_ones),
	cmocka_unit_test(a_flood_of_high_timers_neither_starves_a_batch_nor_keeps_it_going),
	cmocka_unit_test(a_clock_that_stands_still_holds_a_high_timer_back_and_no_other),
	cmocka_unit_test(a_cached_clock_is_read_again_between_two_batches),
	cmocka_unit_test(and_after_the_first_handler_of_a_batch),
	cmocka_unit_test(a_high_timer_passes_those_that_were_held_back),
	cmocka_unit_test(and_held_ones_that_are_passing_a_batch_themselves),
	cmocka_unit_test(a_low_timer_in_its_fair_turn_stays_behind_held_ones),
	cmocka_unit_test(held_timers_have_their_fair_share),
};

const struct group urgent_group = { "urgent", tests, COUNT_OF(tests), .both_doors = true };
