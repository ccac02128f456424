// SPDX-License-Identifier: GPL-2.0-only
/* The order of records, and what happens between collecting and committing them. */
#include "fixture.h"

/* Where each priority's indexes start. */
#define HIGH   0
#define NORMAL 600
#define LOW    1200

static struct tw_run *collect_at(struct kunit *test, u64 tick, u32 count)
{
	struct tw_run *run = kunit_kzalloc(test, sizeof(*run), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, run);
	*clock_of(test) = TICK_NS(tick);
	KUNIT_ASSERT_TRUE(test, tw_delivery_collect(table_of(test), TICK_NS(tick), count, run));
	KUNIT_ASSERT_EQ(test, run->count, count);
	return run;
}

static u32 commit_all(struct kunit *test, const struct tw_run *run)
{
	return tw_delivery_commit(table_of(test), run, run->count);
}

static void a_timer_waits_for_the_tick_after_its_deadline(struct kunit *test)
{
	struct twheel_request request = { .id = TWHEEL_ID(5, 9), .time_ns = TICK_NS(10) + 1 };
	struct twheel_expiry record;

	submit(test, &request);
	*clock_of(test) = TICK_NS(11) - 1;
	expect_nothing_due(test);
	*clock_of(test) = TICK_NS(11);
	KUNIT_ASSERT_TRUE(test, read_one(test, &record));
	KUNIT_EXPECT_EQ(test, record.id, request.id);
	KUNIT_EXPECT_EQ(test, record.deadline_ns, TICK_NS(10) + NSEC_PER_USEC);
	KUNIT_EXPECT_EQ(test, record.count, 1);
	KUNIT_EXPECT_EQ(test, record.token, tw_word(TWHEEL_FIRED, TICK_US(10) + 1, 9, 0));
	KUNIT_EXPECT_EQ(test, record.token, table_of(test)->words[5]);
}

static void priority_comes_before_tick(struct kunit *test)
{
	insert_run(test, LOW, 2, 1, TWHEEL_PRIORITY_LOW);
	insert_run(test, NORMAL, 2, 2, TWHEEL_PRIORITY_NORMAL);
	insert_run(test, HIGH, 2, 3, TWHEEL_PRIORITY_HIGH);
	pass_at(test, 3);
	expect_run(test, HIGH, 2);
	expect_run(test, NORMAL, 2);
	expect_run(test, LOW, 2);
}

static void tick_comes_before_insertion_for_a_late_reader(struct kunit *test)
{
	for (u32 index = 20; index--;)
		insert_at(test, index, BIT_ULL(index));
	pass_at(test, BIT_ULL(20));
	expect_run(test, 0, 20);
}

static void a_high_timer_cuts_into_a_backlog(struct kunit *test)
{
	insert_run(test, LOW, 100, 1, TWHEEL_PRIORITY_LOW);
	insert_run(test, HIGH, 1, 2, TWHEEL_PRIORITY_HIGH);
	pass_at(test, 1);
	expect_run(test, LOW, 10);
	pass_at(test, 2);
	expect_run(test, HIGH, 1);
	expect_run(test, LOW + 10, 90);
}

static void a_buried_high_timer_still_comes_first(struct kunit *test)
{
	const u32 cancelled = TW_BUDGET + 50;

	insert_run(test, LOW, 1, 1, TWHEEL_PRIORITY_LOW);
	insert_run(test, HIGH, cancelled + 1, 1, TWHEEL_PRIORITY_HIGH);
	memset(&table_of(test)->words[HIGH], 0, cancelled * sizeof(u64));
	*clock_of(test) = TICK_NS(1);
	expect_run(test, HIGH + cancelled, 1);
	expect_run(test, LOW, 1);
}

static void a_change_of_priority_changes_the_lane(struct kunit *test)
{
	insert_run(test, 1, 2, 1, TWHEEL_PRIORITY_NORMAL);
	insert_run(test, 3, 1, 1, TWHEEL_PRIORITY_HIGH);
	/* Not announced yet: the kernel meets it in its old lane. */
	table_of(test)->words[3] = tw_word(TWHEEL_ARMED, TICK_US(1), 0, TWHEEL_PRIORITY_LOW);
	pass_at(test, 1);
	expect_run(test, 1, 3);
}

static void a_waiting_class_gets_its_fair_share(struct kunit *test)
{
	insert_run(test, HIGH, 3 * TWHEEL_FAIR_SHARE, 1, TWHEEL_PRIORITY_HIGH);
	insert_run(test, LOW, 5, 1, TWHEEL_PRIORITY_LOW);
	pass_at(test, 1);
	for (u32 turn = 0; turn < 3; turn++) {
		/* Unevenly, so that the turn falls within a run. */
		expect_run(test, HIGH + turn * TWHEEL_FAIR_SHARE, 5);
		expect_run(test, HIGH + turn * TWHEEL_FAIR_SHARE + 5, TWHEEL_FAIR_SHARE - 5);
		expect_run(test, LOW + turn, 1);
	}
	expect_run(test, LOW + 3, 2);
}

static void a_run_ends_where_a_share_is_owed(struct kunit *test)
{
	struct tw_run run;

	insert_run(test, HIGH, 2 * TWHEEL_FAIR_SHARE, 1, TWHEEL_PRIORITY_HIGH);
	insert_run(test, LOW, 5, 1, TWHEEL_PRIORITY_LOW);
	pass_at(test, 1);
	expect_run(test, HIGH, TWHEEL_FAIR_SHARE - 3);
	tw_delivery_collect(table_of(test), TICK_NS(1), TW_RUN_RECORDS, &run);
	KUNIT_EXPECT_EQ(test, commit_all(test, &run), 3);
	tw_delivery_collect(table_of(test), TICK_NS(1), TW_RUN_RECORDS, &run);
	KUNIT_EXPECT_EQ(test, commit_all(test, &run), 1);
	KUNIT_EXPECT_EQ(test, run.records[0].id, LOW);
}

static void two_waiting_classes_are_served_in_turn(struct kunit *test)
{
	insert_run(test, HIGH, 2 * TWHEEL_FAIR_SHARE, 1, TWHEEL_PRIORITY_HIGH);
	insert_run(test, NORMAL, 5, 1, TWHEEL_PRIORITY_NORMAL);
	insert_run(test, LOW, 5, 1, TWHEEL_PRIORITY_LOW);
	pass_at(test, 1);
	expect_run(test, HIGH, TWHEEL_FAIR_SHARE);
	expect_run(test, NORMAL, 1);
	expect_run(test, LOW, 1);
	expect_run(test, HIGH + TWHEEL_FAIR_SHARE, 1);
}

static void a_class_earns_no_share_while_it_has_nothing_due(struct kunit *test)
{
	insert_run(test, HIGH, 3 * TWHEEL_FAIR_SHARE, 1, TWHEEL_PRIORITY_HIGH);
	insert_run(test, LOW, 1, 2, TWHEEL_PRIORITY_LOW);
	pass_at(test, 1);
	expect_run(test, HIGH, TWHEEL_FAIR_SHARE);
	pass_at(test, 2);
	expect_run(test, HIGH + TWHEEL_FAIR_SHARE, TWHEEL_FAIR_SHARE);
	expect_run(test, LOW, 1);
}

static void overdue_timers_queue_behind_all_that_were_due(struct kunit *test)
{
	insert_at(test, 0, 10);
	insert_at(test, 1, 90);
	insert_at(test, 4, 101);
	/* The cursor stays on tick 10, where a record waits. */
	pass_at(test, 100);
	insert_at(test, 2, 50);
	insert_at(test, 3, 0);
	pass_at(test, 101);
	expect_run(test, 0, 5);
}

static void a_timer_that_came_due_in_the_queue_keeps_its_tick(struct kunit *test)
{
	insert_at(test, 1, 20);
	announce_at(test, 0, 10);
	pass_at(test, 30);
	expect_run(test, 0, 2);
}

static void rearming_in_the_past_starves_nobody(struct kunit *test)
{
	struct twheel_expiry record;
	u32 seen = 0;

	insert_at(test, 0, 0);
	insert_at(test, 1, 0);
	insert_at(test, 2, 3);
	/* A slow reader, whose handler arms each timer again at once. */
	for (u64 tick = 1; tick <= 30; tick++) {
		*clock_of(test) = TICK_NS(tick);
		KUNIT_ASSERT_TRUE(test, read_one(test, &record));
		insert_at(test, record.id, 0);
		seen |= BIT(record.id);
		if (tick % 6)
			continue;
		KUNIT_ASSERT_EQ(test, seen, 0x7);
		seen = 0;
	}
}

static void collecting_changes_no_word(struct kunit *test)
{
	insert_at(test, 0, 1);
	collect_at(test, 1, 1);
	KUNIT_EXPECT_EQ(test, table_of(test)->words[0], armed_for(1) | TWHEEL_WORD_FILED);
}

static void records_that_were_not_copied_go_back_in_order(struct kunit *test)
{
	insert_run(test, 0, 8, 1, TWHEEL_PRIORITY_LOW);
	KUNIT_EXPECT_EQ(test, tw_delivery_commit(table_of(test), collect_at(test, 1, 5), 0), 0);
	KUNIT_EXPECT_EQ(test, tw_delivery_commit(table_of(test), collect_at(test, 1, 5), 2), 2);
	KUNIT_EXPECT_EQ(test, table_of(test)->counters.fired, 2);
	expect_run(test, 2, 6);
	expect_nothing_due(test);
}

static void a_cancel_during_the_copy_wins(struct kunit *test)
{
	struct tw_run *run;

	insert_run(test, 0, 4, 1, TWHEEL_PRIORITY_NORMAL);
	run = collect_at(test, 1, 4);
	table_of(test)->words[1] = 0;
	KUNIT_EXPECT_EQ(test, commit_all(test, run), 1);
	expect_run(test, 2, 2);
	expect_nothing_due(test);
}

static void a_timer_moved_during_the_copy_fires_at_its_new_time(struct kunit *test)
{
	struct tw_run *run;

	insert_run(test, 0, 2, 1, TWHEEL_PRIORITY_NORMAL);
	run = collect_at(test, 1, 2);
	move_silently(test, 0, 10);
	insert_at(test, 1, 11);
	KUNIT_EXPECT_EQ(test, commit_all(test, run), 0);
	KUNIT_EXPECT_EQ(test, pass_at(test, 1), TICK_NS(10));
	pass_at(test, 11);
	expect_run(test, 0, 2);
	expect_nothing_due(test);
}

static void two_readers_get_different_records(struct kunit *test)
{
	struct tw_run *slow;

	insert_run(test, 0, 6, 1, TWHEEL_PRIORITY_NORMAL);
	slow = collect_at(test, 1, 2);
	expect_run(test, 2, 2);
	KUNIT_EXPECT_EQ(test, tw_delivery_commit(table_of(test), slow, 1), 1);
	expect_run(test, 1, 1);
	expect_run(test, 4, 2);
}

static void expect_one_winner_after_a_kick(struct kunit *test, u64 period_ns)
{
	struct twheel_request request = { .time_ns = TICK_NS(1), .period_ns = period_ns };
	struct tw_run *slow;

	submit(test, &request);
	slow = collect_at(test, 1, 1);
	tw_table_kick(table_of(test), 0, TICK_NS(1));
	expect_run(test, 0, 1);
	KUNIT_EXPECT_EQ(test, commit_all(test, slow), 0);
	expect_nothing_due(test);
}

static void a_timer_collected_by_two_readers_fires_once(struct kunit *test)
{
	expect_one_winner_after_a_kick(test, 0);
}

static void a_period_collected_by_two_readers_fires_once(struct kunit *test)
{
	expect_one_winner_after_a_kick(test, TICK_NS(10));
}

static void a_record_can_be_claimed_once_and_not_after_a_cancel(struct kunit *test)
{
	struct twheel_request cancel = { .id = 1, .op = TWHEEL_OP_CANCEL };
	struct tw_table *table = table_of(test);
	struct tw_run *run;

	insert_run(test, 0, 2, 1, TWHEEL_PRIORITY_NORMAL);
	run = collect_at(test, 1, 2);
	commit_all(test, run);
	KUNIT_EXPECT_EQ(test, tw_request_claim(table, &run->records[0]), 0);
	KUNIT_EXPECT_EQ(test, tw_request_claim(table, &run->records[0]), -ESTALE);
	KUNIT_EXPECT_EQ(test, submit(test, &cancel).state, TWHEEL_FIRED);
	KUNIT_EXPECT_EQ(test, tw_request_claim(table, &run->records[1]), -ESTALE);
}

static struct kunit_case delivery_cases[] = {
	KUNIT_CASE(a_timer_waits_for_the_tick_after_its_deadline),
	KUNIT_CASE(priority_comes_before_tick),
	KUNIT_CASE(tick_comes_before_insertion_for_a_late_reader),
	KUNIT_CASE(a_high_timer_cuts_into_a_backlog),
	KUNIT_CASE(a_buried_high_timer_still_comes_first),
	KUNIT_CASE(a_change_of_priority_changes_the_lane),
	KUNIT_CASE(a_waiting_class_gets_its_fair_share),
	KUNIT_CASE(a_run_ends_where_a_share_is_owed),
	KUNIT_CASE(two_waiting_classes_are_served_in_turn),
	KUNIT_CASE(a_class_earns_no_share_while_it_has_nothing_due),
	KUNIT_CASE(overdue_timers_queue_behind_all_that_were_due),
	KUNIT_CASE(a_timer_that_came_due_in_the_queue_keeps_its_tick),
	KUNIT_CASE(rearming_in_the_past_starves_nobody),
	KUNIT_CASE(collecting_changes_no_word),
	KUNIT_CASE(records_that_were_not_copied_go_back_in_order),
	KUNIT_CASE(a_cancel_during_the_copy_wins),
	KUNIT_CASE(a_timer_moved_during_the_copy_fires_at_its_new_time),
	KUNIT_CASE(two_readers_get_different_records),
	KUNIT_CASE(a_timer_collected_by_two_readers_fires_once),
	KUNIT_CASE(a_period_collected_by_two_readers_fires_once),
	KUNIT_CASE(a_record_can_be_claimed_once_and_not_after_a_cancel),
	{},
};

static struct kunit_suite delivery_suite = {
	.name = "twheel-delivery",
	.init = fixture_init,
	.test_cases = delivery_cases,
};

kunit_test_suite(delivery_suite);
