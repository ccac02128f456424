// SPDX-License-Identifier: MIT
/* One-shot timers: never early, and each arming has exactly one end. */
#include "fixture.h"

static void a_record_carries_the_id_and_the_deadline_rounded_up(void **state)
{
	uint64_t deadline = tick_after(2 * MSEC);
	struct twheel_expiry record;

	assert_int_equal(insert(TWHEEL_ID(7, 200), deadline + 1), 0);
	record = next_record();
	assert_true(now() >= deadline + TICK);
	assert_int_equal(record.id, TWHEEL_ID(7, 200));
	assert_int_equal(record.deadline_ns, deadline + USEC);
	assert_int_equal(record.count, 1);
	assert_nothing_due();
	assert_int_equal(cancel(record.id), 0);
}

static void one_tick_timers_started_anywhere_in_a_tick_are_never_early(void **state)
{
	uint64_t started[1000], seed = 1;
	size_t fired = 0;

	for (size_t id = 0; fired < COUNT_OF(started); id++) {
		struct twheel_expiry records[64];
		int count;

		wait_until(now() + random_below(&seed, TICK / 8));
		if (id < COUNT_OF(started)) {
			started[id] = now();
			assert_int_equal(insert_after(id, TICK), 0);
		} else {
			await_readable();
		}
		count = twheel_read(wheel, records, COUNT_OF(records));
		for (int i = 0; i < count; i++, fired++)
			assert_in_range(records[i].deadline_ns, started[records[i].id] + TICK,
					now());
	}
}

static void a_delay_counts_from_a_fresh_reading_of_the_clock(void **state)
{
	uint64_t before;

	insert(0, now() + HOUR);
	wait_until(now() + 20 * MSEC);
	before = now();
	insert_after(1, HOUR);
	ARM(.id = 2, .time_ns = HOUR, .flags = TWHEEL_RELATIVE);
	for (uint64_t id = 1; id <= 2; id++)
		assert_in_range(query(id).deadline_ns, before + HOUR, now() + HOUR + USEC);
}

static void a_delay_of_0_and_deadlines_of_0_and_1_each_fire_once(void **state)
{
	assert_int_equal(insert(0, 0), 0);
	assert_int_equal(insert(1, 1), 0);
	assert_true(twheel_due(wheel));
	assert_int_equal(insert_after(2, 0), 0);
	for (uint64_t id = 0; id < 3; id++)
		assert_int_equal(next_record().id, id);
	wait_until(tick_after(TICK));
	assert_nothing_due();
}

static void times_too_large_to_represent_mean_never(void **state)
{
	static const uint64_t huge[] = { INT64_MAX - 1, INT64_MAX, INT64_MAX + 1ULL, UINT64_MAX - 1,
					 UINT64_MAX };

	for (size_t i = 0; i < COUNT_OF(huge); i++) {
		assert_int_equal(insert(3 * i, huge[i]), 0);
		assert_int_equal(insert_after(3 * i + 1, huge[i]), 0);
		assert_int_equal(ARM(.id = 3 * i + 2, .time_ns = huge[i], .slack_ns = huge[i]), 0);
	}
	wait_until(tick_after(TICK));
	assert_nothing_due();
	for (uint64_t id = 0; id < 3 * COUNT_OF(huge); id++) {
		assert_int_equal(query(id).deadline_ns, TWHEEL_NEVER);
		assert_int_equal(cancel(id), 1);
	}
}

static void assert_rounded_up(uint64_t epoch_ns, uint64_t deadline_ns)
{
	uint64_t time_us = deadline_ns <= epoch_ns ? 0 : (deadline_ns - epoch_ns - 1) / USEC + 1;

	assert_in_range(insert(1, deadline_ns), 0, 1);
	assert_int_equal(query(1).deadline_ns, time_us < TWHEEL_WORD_TIME_NEVER ?
						       epoch_ns + time_us * USEC :
						       TWHEEL_NEVER);
}

void assert_any_deadline_is_rounded_up(void)
{
	static const uint64_t edges[] = {
		0, USEC, USEC << 32, USEC << 50, USEC * TWHEEL_WORD_TIME_NEVER, 1ULL << 63,
	};
	static const int nudges[] = { -1001, -1000, -999, -1, 0, 1, 999, 1000, 1001 };
	struct twheel_info info;
	uint64_t seed = 1;

	assert_int_equal(twheel_get_info(wheel, &info), 0);
	for (size_t i = 0; i < 60; i++) {
		uint64_t near = random_next(&seed) >> i % 20;

		assert_rounded_up(info.epoch_ns, near);
		near = i < COUNT_OF(edges) ? edges[i] : near - near % USEC;
		for (size_t j = 0; j < COUNT_OF(nudges); j++)
			assert_rounded_up(info.epoch_ns, info.epoch_ns + near + nudges[j]);
	}
}

static void any_deadline_is_rounded_up_to_a_microsecond(void **state)
{
	assert_any_deadline_is_rounded_up();
}

static void timers_beyond_the_six_levels_hide_no_nearer_one(void **state)
{
	const uint64_t span = 10 * USEC << 36;

	reopen((struct twheel_options){ .tick_ns = 10 * USEC });
	for (uint64_t id = 1; id <= 70; id++)
		assert_int_equal(insert_after(id, id * span), 0);
	insert_after(0, 3 * MSEC);
	assert_int_equal(next_record().id, 0);
	assert_nothing_due();
	assert_true(stats().occupied_slots[TWHEEL_LEVELS] > 0);
	for (uint64_t id = 1; id <= 70; id++)
		assert_int_equal(cancel(id), 1);
}

static void a_timer_moved_earlier_fires_once_at_the_new_time(void **state)
{
	uint64_t deadline = tick_after(2 * MSEC);

	assert_int_equal(insert(1, now() + HOUR), 0);
	assert_int_equal(insert(1, deadline), 1);
	assert_int_equal(next_record().deadline_ns, deadline);
	assert_int_equal(stats().armed, 0);
}

static void a_timer_moved_later_fires_once_at_the_new_time(void **state)
{
	uint64_t deadline = tick_after(2 * MSEC);

	assert_int_equal(insert(1, deadline), 0);
	assert_int_equal(insert(1, deadline + 70 * TICK), 1);
	assert_int_equal(next_record().deadline_ns, deadline + 70 * TICK);
	assert_nothing_due();
}

static void a_cancel_or_move_wins_against_a_timer_that_is_due_and_unread(void **state)
{
	insert_after(1, MSEC);
	insert_after(2, MSEC);
	wait_until(now() + 5 * MSEC);
	assert_true(query(1).flags & TWHEEL_RESULT_DUE);
	assert_int_equal(cancel(1), 1);
	assert_int_equal(insert_after(2, HOUR), 1);
	assert_nothing_due();
}

static void a_cancel_or_move_wins_against_a_record_that_is_unclaimed(void **state)
{
	struct twheel_expiry cancelled, moved;

	insert_many(1, 2, 0, TWHEEL_PRIORITY_NORMAL);
	cancelled = next_unclaimed();
	moved = next_unclaimed();
	assert_int_equal(query(1).state, TWHEEL_FIRED);
	assert_int_equal(cancel(1), 1);
	assert_int_equal(insert_after(2, HOUR), 1);
	assert_int_equal(claim(&cancelled), 0);
	assert_int_equal(claim(&moved), 0);
	assert_int_equal(query(2).state, TWHEEL_ARMED);
}

static void a_record_can_be_claimed_only_once(void **state)
{
	struct twheel_expiry record;

	insert(1, 0);
	record = next_record();
	assert_int_equal(claim(&record), 0);
	assert_int_equal(insert_after(1, HOUR), 0);
}

static void a_later_timer_still_wakes_after_the_only_due_one_is_cancelled(void **state)
{
	insert_after(1, MSEC);
	await_readable();
	assert_int_equal(cancel(1), 1);
	assert_nothing_due();
	insert_after(2, 2 * MSEC);
	assert_int_equal(next_record().id, 2);
}

static void a_cancel_with_a_stale_tag_spares_the_indexs_new_timer(void **state)
{
	insert(TWHEEL_ID(5, 1), 0);
	assert_int_equal(next_record().id, TWHEEL_ID(5, 1));
	assert_int_equal(insert_after(TWHEEL_ID(5, 2), MSEC), 0);
	assert_int_equal(cancel(TWHEEL_ID(5, 1)), 0);
	assert_int_equal(cancel(5), 0);
	assert_int_equal(next_record().id, TWHEEL_ID(5, 2));
}

static void an_insert_replaces_tag_priority_and_period(void **state)
{
	const struct twheel_request periodic = {
		.id = TWHEEL_ID(1, 9),
		.time_ns = now() + HOUR,
		.period_ns = SEC,
		.priority = TWHEEL_PRIORITY_HIGH,
		.missed = TWHEEL_MISSED_BURST,
	};
	const struct twheel_result expected = {
		.deadline_ns = periodic.time_ns,
		.period_ns = SEC,
		.state = TWHEEL_PERIODIC,
		.flags = TWHEEL_RESULT_APPLIED,
		.tag = 9,
		.priority = TWHEEL_PRIORITY_HIGH,
		.missed = TWHEEL_MISSED_BURST,
	};
	struct twheel_result previous;

	insert(0, 0);
	assert_int_equal(arm(periodic, NULL), 0);
	assert_int_equal(arm((struct twheel_request){ .id = 1 }, &previous), 1);
	assert_memory_equal(&previous, &expected, sizeof(expected));
	assert_int_equal(next_record().id, 0);
	assert_int_equal(next_record().id, 1);
	assert_int_equal(stats().armed, 0);
}

static void nothing_is_dropped_however_late_the_reader_is(void **state)
{
	bool seen[5000] = { false };

	for (uint64_t id = 0; id < COUNT_OF(seen); id++)
		assert_int_equal(insert_after(id, id % 70 * TICK), 0);
	wait_until(now() + 100 * TICK);
	for (size_t fired = 0; fired < COUNT_OF(seen);) {
		struct twheel_expiry records[700];
		int count = twheel_read(wheel, records, COUNT_OF(records));

		assert_true(count > 0);
		for (int i = 0; i < count; i++, fired++) {
			assert_false(seen[records[i].id]);
			seen[records[i].id] = true;
		}
	}
	assert_nothing_due();
}

static void slack_moves_a_deadline_to_the_roundest_tick_in_its_window(void **state)
{
	static const struct {
		uint64_t from, slack, rounded;
	} windows[] = { { 1, 0, 1 },	{ 1, 1, 2 },	  { 1, 6, 4 },	     { 1, 7, 8 },
			{ 64, 63, 64 }, { 65, 250, 256 }, { 129, 100, 192 }, { 1000, 24, 1024 } };
	const uint64_t base = ((now() + HOUR) / (4096 * TICK)) * 4096 * TICK;

	for (size_t i = 0; i < COUNT_OF(windows); i++) {
		ARM(.id = i, .time_ns = base + windows[i].from * TICK,
		    .slack_ns = windows[i].slack * TICK);
		assert_int_equal(query(i).deadline_ns, base + windows[i].rounded * TICK);
	}
}

static void a_timer_with_slack_fires_within_its_window(void **state)
{
	uint64_t deadline = tick_after(2 * MSEC);
	struct twheel_expiry record;

	ARM(.id = 1, .time_ns = deadline, .slack_ns = 15 * TICK);
	record = next_record();
	assert_in_range(record.deadline_ns, deadline, deadline + 15 * TICK);
	assert_int_equal(record.deadline_ns % (16 * TICK), 0);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_record_carries_the_id_and_the_deadline_rounded_up),
	cmocka_unit_test(one_tick_timers_started_anywhere_in_a_tick_are_never_early),
	cmocka_unit_test(a_delay_counts_from_a_fresh_reading_of_the_clock),
	cmocka_unit_test(a_delay_of_0_and_deadlines_of_0_and_1_each_fire_once),
	cmocka_unit_test(times_too_large_to_represent_mean_never),
	cmocka_unit_test(any_deadline_is_rounded_up_to_a_microsecond),
	cmocka_unit_test(timers_beyond_the_six_levels_hide_no_nearer_one),
	cmocka_unit_test(a_timer_moved_earlier_fires_once_at_the_new_time),
	cmocka_unit_test(a_timer_moved_later_fires_once_at_the_new_time),
	cmocka_unit_test(a_cancel_or_move_wins_against_a_timer_that_is_due_and_unread),
	cmocka_unit_test(a_cancel_or_move_wins_against_a_record_that_is_unclaimed),
	cmocka_unit_test(a_record_can_be_claimed_only_once),
	cmocka_unit_test(a_later_timer_still_wakes_after_the_only_due_one_is_cancelled),
	cmocka_unit_test(a_cancel_with_a_stale_tag_spares_the_indexs_new_timer),
	cmocka_unit_test(an_insert_replaces_tag_priority_and_period),
	cmocka_unit_test(nothing_is_dropped_however_late_the_reader_is),
	cmocka_unit_test(slack_moves_a_deadline_to_the_roundest_tick_in_its_window),
	cmocka_unit_test(a_timer_with_slack_fires_within_its_window),
};

const struct group arming_group = { "arming", tests, COUNT_OF(tests), .both_doors = true };
