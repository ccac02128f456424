// SPDX-License-Identifier: GPL-2.0-only
/* The table: the queue, the filed bit, a map full of rubbish, budgets and growth. */
#include <linux/prandom.h>

#include "fixture.h"
#include "core/sweep.h"

static u32 drain(struct kunit *test)
{
	return tw_table_drain(table_of(test), *clock_of(test));
}

static u32 timers_in_wheel(struct kunit *test)
{
	const struct tw_table *table = table_of(test);
	u32 count = 0;

	for (u32 index = 0; index < table->capacity; index++)
		count += tw_wheel_holds(table->wheel, index);
	return count;
}

static struct tw_sweep sweep_all(struct kunit *test, enum tw_sweep_job job)
{
	struct tw_sweep sweep = { .job = job };

	while (tw_sweep_step(table_of(test), &sweep, *clock_of(test)))
		;
	return sweep;
}

static void a_drain_files_frees_and_asks_for_a_pass(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	announce_at(test, 7, 10);
	KUNIT_EXPECT_EQ(test, drain(test), 1);
	KUNIT_EXPECT_TRUE(test, tw_wheel_holds(table->wheel, 7));
	KUNIT_EXPECT_EQ(test, table->words[7], armed_for(10) | TWHEEL_WORD_FILED);
	KUNIT_EXPECT_EQ(test, table->map->queue[0], TWHEEL_QUEUE_FREE(TWHEEL_QUEUE_SIZE));
	KUNIT_EXPECT_EQ(test, table->map->head, 1);
	KUNIT_EXPECT_TRUE(test, table->needs_pass);
	KUNIT_EXPECT_EQ(test, drain(test), 0);
}

static void a_full_queue_keeps_its_order_lap_after_lap(struct kunit *test)
{
	u32 index = 0;

	/* Out of step with the ring, so that every lap wraps. */
	announce_at(test, index++, 10);
	drain(test);
	for (u32 lap = 0; lap < 3; lap++) {
		for (u32 i = 0; i < TWHEEL_QUEUE_SIZE; i++)
			announce_at(test, index++, 10);
		KUNIT_EXPECT_EQ(test, drain(test), TWHEEL_QUEUE_SIZE);
	}
	pass_at(test, 10);
	expect_run(test, 0, index);
}

static void both_ways_in_share_one_order(struct kunit *test)
{
	announce_at(test, 0, 10);
	insert_at(test, 1, 10);
	announce_at(test, 2, 10);
	pass_at(test, 10);
	expect_run(test, 0, 3);
}

static void a_timer_announced_twice_fires_once(struct kunit *test)
{
	announce_at(test, 0, 20);
	announce_at(test, 0, 10);
	pass_at(test, 20);
	expect_run(test, 0, 1);
	expect_nothing_due(test);
}

static void a_timer_cancelled_in_the_queue_is_not_filed(struct kunit *test)
{
	announce_at(test, 0, 10);
	table_of(test)->words[0] = 0;
	KUNIT_EXPECT_EQ(test, pass_at(test, 0), TWHEEL_NEVER);
	KUNIT_EXPECT_EQ(test, table_of(test)->words[0], 0);
}

static void a_kick_files_an_index_that_found_no_entry(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	table->words[CAPACITY - 1] = armed_for(10);
	KUNIT_EXPECT_EQ(test, tw_table_kick(table, CAPACITY, 0), -ERANGE);
	KUNIT_EXPECT_FALSE(test, table->needs_pass);
	KUNIT_EXPECT_EQ(test, tw_table_kick(table, CAPACITY - 1, 0), 0);
	KUNIT_EXPECT_TRUE(test, table->needs_pass);
	KUNIT_EXPECT_EQ(test, pass_at(test, 0), TICK_NS(10));
}

static void wake_is_the_first_time_that_needs_no_kick(struct kunit *test)
{
	const struct twheel_map *map = table_of(test)->map;

	pass_at(test, 0);
	KUNIT_EXPECT_EQ(test, map->wake, TWHEEL_WORD_TIME_NEVER);
	insert_at(test, 0, 10);
	pass_at(test, 0);
	KUNIT_EXPECT_EQ(test, map->wake, TICK_US(9) + 1);
	KUNIT_EXPECT_EQ(test, map->ready, 0);
	KUNIT_EXPECT_EQ(test, pass_at(test, 10), TWHEEL_NEVER);
	KUNIT_EXPECT_EQ(test, map->wake, 0);
	KUNIT_EXPECT_EQ(test, map->ready, 1);
}

static void only_a_timer_filed_before_wake_needs_a_pass(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	insert_at(test, 0, 10);
	pass_at(test, 0);
	insert_at(test, 1, 10);
	KUNIT_EXPECT_FALSE(test, table->needs_pass);

	/* As if a producer had got in between an ioctl's exchange and its filing. */
	table->words[1] = armed_for(9);
	tw_table_file(table, 1, 0);
	KUNIT_EXPECT_TRUE(test, table->needs_pass);
}

static void a_silent_move_is_followed_at_any_level(struct kunit *test)
{
	insert_at(test, 0, 10);
	insert_at(test, 1, 100);
	move_silently(test, 0, 5000);
	move_silently(test, 1, 5001);
	pass_at(test, 4999);
	KUNIT_EXPECT_FALSE(test, tw_table_ready(table_of(test)));
	KUNIT_EXPECT_EQ(test, table_of(test)->words[0], armed_for(5000) | TWHEEL_WORD_FILED);
	pass_at(test, 5001);
	expect_run(test, 0, 2);
}

static void a_silent_cancel_wakes_nobody(struct kunit *test)
{
	insert_at(test, 0, 10);
	insert_at(test, 1, 100);
	table_of(test)->words[0] = 0;
	table_of(test)->words[1] = 0;
	KUNIT_EXPECT_EQ(test, pass_at(test, 100), TWHEEL_NEVER);
	KUNIT_EXPECT_FALSE(test, tw_table_ready(table_of(test)));
	KUNIT_EXPECT_EQ(test, timers_in_wheel(test), 0);
}

static void a_timer_that_may_be_put_off_loses_the_filed_bit(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	*clock_of(test) = TICK_NS(10);
	insert_at(test, 0, 5);
	insert_at(test, 1, 5);
	KUNIT_EXPECT_EQ(test, table->words[1], armed_for(5) | TWHEEL_WORD_FILED);
	/* Timer 0 holds the older overdue queue, so this one goes to the newer. */
	tw_table_kick(table, 1, TICK_NS(11));
	KUNIT_EXPECT_EQ(test, table->words[1], armed_for(5));
	pass_at(test, 11);
	expect_run(test, 0, 2);
}

static void a_refused_insert_files_the_timer_that_it_met(struct kunit *test)
{
	struct twheel_request request = { .time_ns = TICK_NS(20), .flags = TWHEEL_IF_IDLE };

	table_of(test)->words[0] = armed_for(10);
	KUNIT_EXPECT_FALSE(test, submit(test, &request).flags & TWHEEL_RESULT_APPLIED);
	KUNIT_EXPECT_TRUE(test, table_of(test)->needs_pass);
	KUNIT_EXPECT_EQ(test, pass_at(test, 0), TICK_NS(10));
}

static void redelivery_finds_what_the_dead_left(struct kunit *test)
{
	struct tw_table *table = table_of(test);
	struct tw_run stalled;

	insert_run(test, 0, 3, 10, TWHEEL_PRIORITY_NORMAL);
	pass_at(test, 10);
	expect_run(test, 0, 2);
	KUNIT_ASSERT_TRUE(test, tw_delivery_collect(table, TICK_NS(10), 1, &stalled));
	/* 0 is claimed, 1 is not, 2 is being copied, and 3 was never announced. */
	table->words[0] = 0;
	table->words[3] = armed_for(10);
	expect_nothing_due(test);

	KUNIT_EXPECT_EQ(test, sweep_all(test, TW_SWEEP_REDELIVER).fired, 1);
	expect_run(test, 1, 3);
	KUNIT_EXPECT_EQ(test, tw_delivery_commit(table, &stalled, 1), 0);
	expect_nothing_due(test);
}

static void rubbish_entries_are_consumed(struct kunit *test)
{
	static const u64 rubbish[] = { CAPACITY, U32_MAX, BIT_ULL(32), TWHEEL_QUEUE_FREE(0),
				       U64_MAX };

	/* Where an entry cut to 32 bits would lead. */
	table_of(test)->words[0] = armed_for(10);
	for (u32 i = 0; i < ARRAY_SIZE(rubbish); i++)
		enqueue(test, rubbish[i]);
	announce_at(test, 1, 10);
	KUNIT_EXPECT_EQ(test, drain(test), ARRAY_SIZE(rubbish) + 1);
	pass_at(test, 10);
	expect_run(test, 1, 1);
	expect_nothing_due(test);
}

static void the_published_fields_are_not_believed(struct kunit *test)
{
	struct twheel_map *map = table_of(test)->map;

	announce_at(test, 0, 10);
	enqueue(test, CAPACITY);
	map->capacity = U64_MAX;
	map->head = 1000;
	map->wake = 0;
	KUNIT_EXPECT_FALSE(test, tw_table_ready(table_of(test)));
	KUNIT_EXPECT_EQ(test, pass_at(test, 0), TICK_NS(10));
	KUNIT_EXPECT_EQ(test, map->head, 2);
}

static void made_up_words_are_dropped(struct kunit *test)
{
	const u64 made_up[] = {
		tw_word(TWHEEL_ARMED, 1, 0, TW_LANES),
		tw_word(TWHEEL_PERIODIC, 0, 0, 0),
		tw_word(TWHEEL_PERIODIC, 1, 0, 0),
		tw_word(TWHEEL_FIRED, 1, 0, 0) | TWHEEL_WORD_FILED,
	};

	/* Met in the queue, in a slot that is cascaded and at the front; with periods or not. */
	for (u32 i = 0; i < 3 * ARRAY_SIZE(made_up); i++) {
		for (u32 index = i; index < 2 * TW_PERIOD_GROUP; index += TW_PERIOD_GROUP) {
			if (i % 3)
				insert_at(test, index, i % 3 == 1 ? 100 : 10);
			else
				enqueue(test, index);
			table_of(test)->words[index] = made_up[i / 3];
		}
	}
	KUNIT_EXPECT_EQ(test, pass_at(test, 100), TWHEEL_NEVER);
	KUNIT_EXPECT_FALSE(test, tw_table_ready(table_of(test)));
	KUNIT_EXPECT_EQ(test, timers_in_wheel(test), 0);
}

static void the_table_recovers_from_a_map_of_noise(struct kunit *test)
{
	struct tw_table *table = table_of(test);
	struct twheel_expiry record;
	struct rnd_state random;
	u32 records = 0;
	u64 tick = 0;

	prandom_seed_state(&random, 1);
	for (u32 round = 0; round < 40; round++) {
		prandom_bytes_state(&random, table->map, tw_table_map_size(CAPACITY));
		/* Noise alone would hardly ever name a timer, or a near time. */
		for (u32 i = 0; i < TWHEEL_QUEUE_SIZE; i += 2)
			table->map->queue[i] %= 2 * CAPACITY;
		for (u32 index = 0; index < CAPACITY; index++)
			table->words[index] >>= index % 48;
		pass_at(test, tick += 77);
		for (u32 i = 0; i < 50 && read_one(test, &record); i++, records++)
			KUNIT_ASSERT_LE(test, record.deadline_ns, TICK_NS(tick));
	}
	KUNIT_EXPECT_GT(test, records, 100);

	sweep_all(test, TW_SWEEP_CANCEL);
	table->map->tail = 0;
	announce_at(test, 0, ++tick);
	pass_at(test, tick);
	expect_run(test, 0, 1);
	expect_nothing_due(test);
	KUNIT_EXPECT_EQ(test, timers_in_wheel(test), 0);
}

/* All timers but the last wait for @tick, and are cancelled behind the kernel's back. */
static void bury_one_timer(struct kunit *test, u64 tick)
{
	insert_run(test, 0, CAPACITY, tick, TWHEEL_PRIORITY_NORMAL);
	memset(table_of(test)->words, 0, (CAPACITY - 1) * sizeof(u64));
}

static void expect_bounded_passes(struct kunit *test, u64 tick)
{
	bury_one_timer(test, tick);
	for (u32 left = CAPACITY; left > 1;) {
		u64 next_ns = pass_at(test, tick);
		u32 dropped = left - timers_in_wheel(test);

		KUNIT_ASSERT_GT(test, dropped, 0);
		KUNIT_ASSERT_LE(test, dropped, TW_BUDGET);
		left -= dropped;
		if (left > 1)
			KUNIT_ASSERT_LE(test, next_ns, TICK_NS(tick));
	}
	expect_run(test, CAPACITY - 1, 1);
}

static void a_long_due_queue_takes_several_passes(struct kunit *test)
{
	expect_bounded_passes(test, 10);
}

static void a_long_cascade_takes_several_passes(struct kunit *test)
{
	expect_bounded_passes(test, 5000);
}

static void the_drain_counts_towards_the_budget(struct kunit *test)
{
	bury_one_timer(test, 10);
	for (u32 i = 0; i < TWHEEL_QUEUE_SIZE; i++)
		enqueue(test, CAPACITY);
	pass_at(test, 10);
	KUNIT_EXPECT_LT(test, timers_in_wheel(test), CAPACITY);
	KUNIT_EXPECT_LE(test, CAPACITY - timers_in_wheel(test), TW_BUDGET / 4);
}

static void a_read_digs_out_a_buried_timer(struct kunit *test)
{
	bury_one_timer(test, 5000);
	*clock_of(test) = TICK_NS(5000);
	expect_run(test, CAPACITY - 1, 1);
}

static void capacity_grows_in_proportion_up_to_the_limit(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	KUNIT_EXPECT_GE(test, tw_table_next_capacity(table, CAPACITY + 1), CAPACITY * 5 / 4);
	KUNIT_EXPECT_LE(test, tw_table_next_capacity(table, CAPACITY + 1), CAPACITY * 3 / 2);
	KUNIT_EXPECT_GE(test, tw_table_next_capacity(table, 3 * CAPACITY + 1), 3 * CAPACITY + 1);
	table->setup.limit = CAPACITY + 3;
	KUNIT_EXPECT_EQ(test, tw_table_next_capacity(table, CAPACITY + 1), CAPACITY + 3);
}

static void a_batch_stops_at_an_insert_that_needs_memory(struct kunit *test)
{
	static const struct twheel_request requests[] = {
		{ .id = LIMIT },
		{ .id = CAPACITY, .op = TWHEEL_OP_CANCEL },
		{ .id = CAPACITY },
		{ .id = 0 },
	};
	struct twheel_result results[ARRAY_SIZE(requests)];
	struct tw_table *table = table_of(test);

	KUNIT_ASSERT_EQ(test, tw_request_apply(table, requests, results, 4, 0), 2);
	KUNIT_EXPECT_EQ(test, results[0].error, -ERANGE);
	KUNIT_EXPECT_EQ(test, results[1].state, TWHEEL_IDLE);
	KUNIT_EXPECT_EQ(test, timers_in_wheel(test), 0);
	grow_to(test, CAPACITY + 1);
	KUNIT_EXPECT_EQ(test, tw_request_apply(table, requests + 2, results, 2, 0), 2);
	KUNIT_EXPECT_EQ(test, timers_in_wheel(test), 2);
}

static void growth_keeps_timers_wherever_they_are(struct kunit *test)
{
	struct tw_table *table = table_of(test);
	struct tw_run run;

	insert_run(test, 0, 3, 10, TWHEEL_PRIORITY_NORMAL);
	insert_at(test, 3, 5000);
	KUNIT_ASSERT_TRUE(test, tw_delivery_collect(table, TICK_NS(10), 2, &run));
	announce_at(test, 4, 5000);

	grow_to(test, LIMIT);
	KUNIT_EXPECT_EQ(test, table->map->capacity, LIMIT);
	announce_at(test, LIMIT - 1, 5000);
	KUNIT_EXPECT_EQ(test, tw_delivery_commit(table, &run, 1), 1);
	pass_at(test, 5000);
	expect_run(test, 1, 4);
	expect_run(test, LIMIT - 1, 1);
}

static void stop(struct kunit *test, u32 index)
{
	u64 *word = &table_of(test)->words[index];

	KUNIT_ASSERT_TRUE(test, tw_word_cancel(word, *word, TW_KEEP_PLACE, false));
	KUNIT_ASSERT_TRUE(test, tw_word_stopped(*word));
}

static void a_stopped_timer_is_let_go_wherever_it_is_met(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	/* In the due queue, in a cascade, and by a kick. */
	insert_at(test, 0, 10);
	insert_at(test, 1, 5000);
	insert_at(test, 2, 900000);
	for (u32 index = 0; index < 3; index++)
		stop(test, index);
	KUNIT_EXPECT_EQ(test, tw_table_kick(table, 2, 0), 0);
	KUNIT_EXPECT_EQ(test, timers_in_wheel(test), 2);
	KUNIT_EXPECT_EQ(test, pass_at(test, 5000), TWHEEL_NEVER);
	KUNIT_EXPECT_FALSE(test, tw_table_ready(table));
	KUNIT_EXPECT_EQ(test, timers_in_wheel(test), 0);
	for (u32 index = 0; index < 3; index++)
		KUNIT_EXPECT_EQ(test, table->words[index], 0);
}

static void a_stopped_timer_starts_again_in_silence(struct kunit *test)
{
	insert_at(test, 0, 10);
	stop(test, 0);
	pass_at(test, 9);
	move_silently(test, 0, 20);
	KUNIT_EXPECT_EQ(test, pass_at(test, 10), TICK_NS(20));
	expect_nothing_due(test);
	pass_at(test, 20);
	expect_run(test, 0, 1);
}

static void sweeps_do_not_count_stopped_timers(struct kunit *test)
{
	insert_run(test, 0, 3, 10, TWHEEL_PRIORITY_NORMAL);
	stop(test, 1);
	KUNIT_EXPECT_EQ(test, sweep_all(test, TW_SWEEP_COUNT).armed, 2);
	KUNIT_EXPECT_EQ(test, sweep_all(test, TW_SWEEP_REDELIVER).fired, 0);
	KUNIT_EXPECT_EQ(test, sweep_all(test, TW_SWEEP_CANCEL).armed, 2);
	/* Or a start would rely on a place that has gone. */
	KUNIT_EXPECT_EQ(test, table_of(test)->words[1], 0);
}

static void the_floor_is_above_a_word_before_it_fires(struct kunit *test)
{
	struct tw_table *table = table_of(test);
	const u64 word = armed_for(10) | TWHEEL_WORD_FILED;
	struct tw_run run;

	insert_at(test, 0, 10);
	pass_at(test, 9);
	KUNIT_EXPECT_FALSE(test, tw_map_below_floor(table->map, word));
	/* With no pass before the read. */
	KUNIT_ASSERT_TRUE(test, tw_delivery_collect(table, TICK_NS(10), 1, &run));
	KUNIT_EXPECT_EQ(test, table->words[0], word);
	KUNIT_EXPECT_TRUE(test, tw_map_below_floor(table->map, word));
}

static void the_floor_is_above_the_words_that_need_hints(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	insert_run(test, 0, CAPACITY, 10, TWHEEL_PRIORITY_NORMAL);
	pass_at(test, 1);
	KUNIT_EXPECT_TRUE(test, tw_map_needs_hint(table->map, table->words[0]));
	KUNIT_EXPECT_TRUE(test, tw_map_below_floor(table->map, table->words[0]));
	KUNIT_EXPECT_FALSE(test, tw_map_below_floor(table->map, armed_for(11)));
}

static void the_floor_of_a_shared_wheel_stays_at_the_top(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	tw_table_raise_floor(table, U64_MAX);
	insert_run(test, 0, CAPACITY, 10, TWHEEL_PRIORITY_NORMAL);
	pass_at(test, 10);
	grow_to(test, LIMIT);
	expect_run(test, 0, CAPACITY);
	KUNIT_EXPECT_EQ(test, table->map->floor, U64_MAX);
}

static void a_hint_files_a_filed_word_that_the_wheel_does_not_hold(struct kunit *test)
{
	struct tw_table *table = table_of(test);
	const u64 hint = TWHEEL_QUEUE_HINT | TWHEEL_QUEUE_IF_IDLE;

	table->words[0] = armed_for(10) | TWHEEL_WORD_FILED;
	table->words[1] = armed_for(10) | TWHEEL_WORD_FILED;
	/* This one's announcement is still to come, and decides its place in the order. */
	table->words[2] = armed_for(10);
	enqueue(test, hint | 0);
	enqueue(test, hint | 2);
	KUNIT_EXPECT_EQ(test, tw_table_kick(table, hint | 1, 0), 0);
	pass_at(test, 10);
	expect_run(test, 0, 2);
	expect_nothing_due(test);
}

static void only_the_first_high_timer_asks_for_a_pass(struct kunit *test)
{
	struct tw_table *table = table_of(test);

	insert_at(test, 0, 10);
	pass_at(test, 0);
	insert_run(test, 2, 1, 20, TWHEEL_PRIORITY_HIGH);
	KUNIT_EXPECT_TRUE(test, table->needs_pass);
	pass_at(test, 0);
	KUNIT_EXPECT_EQ(test, table->map->waiting, TWHEEL_WAITING_MIXED);
	insert_run(test, 3, 1, 20, TWHEEL_PRIORITY_HIGH);
	KUNIT_EXPECT_FALSE(test, table->needs_pass);
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE(a_drain_files_frees_and_asks_for_a_pass),
	KUNIT_CASE(a_full_queue_keeps_its_order_lap_after_lap),
	KUNIT_CASE(both_ways_in_share_one_order),
	KUNIT_CASE(a_timer_announced_twice_fires_once),
	KUNIT_CASE(a_timer_cancelled_in_the_queue_is_not_filed),
	KUNIT_CASE(a_kick_files_an_index_that_found_no_entry),
	KUNIT_CASE(wake_is_the_first_time_that_needs_no_kick),
	KUNIT_CASE(only_a_timer_filed_before_wake_needs_a_pass),
	KUNIT_CASE(a_silent_move_is_followed_at_any_level),
	KUNIT_CASE(a_silent_cancel_wakes_nobody),
	KUNIT_CASE(a_stopped_timer_is_let_go_wherever_it_is_met),
	KUNIT_CASE(a_stopped_timer_starts_again_in_silence),
	KUNIT_CASE(sweeps_do_not_count_stopped_timers),
	KUNIT_CASE(a_timer_that_may_be_put_off_loses_the_filed_bit),
	KUNIT_CASE(a_refused_insert_files_the_timer_that_it_met),
	KUNIT_CASE(redelivery_finds_what_the_dead_left),
	KUNIT_CASE(rubbish_entries_are_consumed),
	KUNIT_CASE(the_published_fields_are_not_believed),
	KUNIT_CASE(made_up_words_are_dropped),
	KUNIT_CASE(the_table_recovers_from_a_map_of_noise),
	KUNIT_CASE(a_long_due_queue_takes_several_passes),
	KUNIT_CASE(a_long_cascade_takes_several_passes),
	KUNIT_CASE(the_drain_counts_towards_the_budget),
	KUNIT_CASE(a_read_digs_out_a_buried_timer),
	KUNIT_CASE(capacity_grows_in_proportion_up_to_the_limit),
	KUNIT_CASE(a_batch_stops_at_an_insert_that_needs_memory),
	KUNIT_CASE(growth_keeps_timers_wherever_they_are),
	KUNIT_CASE(the_floor_is_above_a_word_before_it_fires),
	KUNIT_CASE(the_floor_is_above_the_words_that_need_hints),
	KUNIT_CASE(the_floor_of_a_shared_wheel_stays_at_the_top),
	KUNIT_CASE(a_hint_files_a_filed_word_that_the_wheel_does_not_hold),
	KUNIT_CASE(only_the_first_high_timer_asks_for_a_pass),
	{},
};

static struct kunit_suite table_suite = {
	.name = "twheel-table",
	.init = fixture_init,
	.test_cases = table_cases,
};

kunit_test_suite(table_suite);
