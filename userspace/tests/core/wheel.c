// SPDX-License-Identifier: MIT
/* The bare wheel. The rig checks the order and the tick of every timer that fires. */
#include <stdlib.h>

#include "rig.h"

#define PACE	      500
#define RANDOM_TIMERS 1200
#define RANDOM_STEPS  600

static struct rig *punctual_rig(u32 capacity, u64 now)
{
	struct rig *rig = rig_new(capacity, now, PACE, 0);

	rig->punctual = true;
	return rig;
}

static u64 random_distance(uint64_t *seed, u32 levels)
{
	return random_below(seed, 2ULL << random_below(seed, levels * TW_LEVEL_BITS));
}

/* Most timers share the few ticks around @busy_tick, which crowds its slots. */
static void add_some(struct rig *rig, uint64_t *seed, u64 busy_tick)
{
	u32 count = random_below(seed, 30) ? 1 : 400;

	while (count--) {
		u64 tick = busy_tick + random_below(seed, 3);

		if (!random_below(seed, 8))
			tick = rig->now + random_distance(seed, TW_RINGS - 1);
		rig_add(rig, random_below(seed, RANDOM_TIMERS), tick);
	}
}

/* Return: how many timers were precascaded. */
static u64 run_random_operations(uint64_t seed, u32 level)
{
	u64 boundary = slot_ticks(level) * (1 + random_below(&seed, 3));
	u64 start = boundary - 1 - random_below(&seed, min(boundary, 100));
	struct rig *rig = rig_new(RANDOM_TIMERS, start, 1 + random_below(&seed, 8),
				  seed % TW_LANES);
	u64 busy_tick = boundary, precascaded;

	for (u32 step = 0; step < RANDOM_STEPS; step++) {
		u32 budget = 1 + random_distance(&seed, 1) * (random_below(&seed, 8) ? 1 : 20);
		u64 next = rig_next_work(rig);

		if (busy_tick + 2 < rig->now)
			busy_tick = rig->now + random_distance(&seed, min(level + 1, TW_RINGS - 1));
		switch (random_below(&seed, 12)) {
		case 0 ... 3:
			add_some(rig, &seed, busy_tick);
			break;
		case 4:
			rig_remove(rig, random_below(&seed, RANDOM_TIMERS));
			break;
		case 5:
			rig->now += random_below(&seed, 4);
			break;
		case 6:
			rig->now = max(rig->now, min(next, busy_tick));
			break;
		case 7 ... 8:
			rig_precascade(rig, budget);
			break;
		default:
			rig_take_and_put_back(rig, budget % 8);
			rig_expire(rig, budget);
		}
	}
	rig_run_until(rig, TW_TICK_MAX);
	assert_int_equal(rig->waiting.first, rig->waiting.end);
	precascaded = rig->precascaded;
	rig_free(rig);
	return precascaded;
}

static void random_operations_across_each_boundary_match_a_sorted_list(void **state)
{
	for (u32 level = 0; level < TW_RINGS; level++) {
		u64 precascaded = 0;

		for (uint64_t seed = 0; seed < 16; seed++)
			precascaded += run_random_operations(seed * TW_RINGS + level, level);
		assert_true(precascaded > 0 || !level);
	}
}

static void steps_back_in_the_middle_of_any_work_keep_the_order(void **state)
{
	u64 banks_recalled = 0, precascaded = 0;

	for (uint64_t run = 0; run < 60; run++) {
		const u64 boundary = slot_ticks(1 + run % (TW_RINGS - 1)) * 3;
		uint64_t seed = run;
		struct rig *rig = rig_new(RANDOM_TIMERS, boundary - 100, 1 + run % 8,
					  run % TW_LANES);

		for (u32 step = 0; step < RANDOM_STEPS / 4; step++) {
			u64 next = rig_next_work(rig);

			add_some(rig, &seed,
				 max(boundary, rig->now + 1) + random_distance(&seed, 2));
			rig->now = max(rig->now, min(next, boundary + random_distance(&seed, 2)));
			if (random_below(&seed, 2))
				rig_precascade(rig, 1 + random_distance(&seed, 2));
			rig_expire(rig, 1 + random_distance(&seed, 2));
			if (!random_below(&seed, 4))
				rig_step_back(rig,
					      1 + random_distance(&seed, random_below(&seed, 4) ?
										 1 :
										 TW_RINGS));
		}
		rig_run_until(rig, TW_TICK_MAX);
		assert_int_equal(rig->waiting.first, rig->waiting.end);
		banks_recalled += rig->banks_recalled;
		precascaded += rig->precascaded;
		rig_free(rig);
	}
	assert_true(banks_recalled && precascaded);
}

static void a_far_timer_never_hides_a_near_one(void **state)
{
	for (u64 slot = 1; slot <= TW_BANK_SLOTS; slot++) {
		struct rig *rig = punctual_rig(2, 0);

		rig_add(rig, 0, slot_ticks(6) + slot * slot_ticks(5));
		rig_run_until(rig, slot * slot_ticks(5) - 100);
		rig_add(rig, 1, rig->now + 333);
		rig_run_until(rig, rig->now + 333);
		assert_int_equal(rig->fired, 1);
		assert_true(tw_wheel_holds(rig->wheel, 0));
		rig_remove(rig, 0);
		assert_int_equal(rig_next_work(rig), U64_MAX);
		rig_free(rig);
	}
}

static void timers_are_on_time_after_idling_past_the_top_level(void **state)
{
	static const u64 idle[] = { (1ULL << 36) - 5000, 1ULL << 36, (1ULL << 36) + 1 };

	for (size_t i = 0; i < COUNT_OF(idle); i++) {
		struct rig *rig = punctual_rig(1, 0);

		rig_run_until(rig, idle[i]);
		rig_add(rig, 0, rig->now + 10000);
		rig_run_until(rig, rig->now + 10000);
		assert_int_equal(rig->fired, 1);
		rig_free(rig);
	}
}

static void delays_around_each_levels_span_fire_on_their_own_ticks(void **state)
{
	static const u64 starts[] = { 0, 1, 63, 4095, 4097, 123456789, (1ULL << 36) - 1 };

	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		struct rig *rig = punctual_rig(3 * TW_RINGS, starts[i]);
		u32 count = 0;

		for (u32 level = 1; level < TW_RINGS; level++)
			for (u64 extra = 0; extra < 3; extra++)
				rig_add(rig, count++, starts[i] + slot_ticks(level) - 1 + extra);
		rig_run_until(rig, TW_TICK_MAX);
		assert_int_equal(rig->fired, count);
		rig_free(rig);
	}
}

static u64 work_of_a_jump(u32 count, u64 ticks)
{
	struct rig *rig = rig_new(count, 0, PACE, 0);
	u64 work;

	for (u32 timer = 0; timer < count; timer++)
		rig_add(rig, timer, 1 + timer * 30ULL);
	rig->now = ticks;
	rig_expire(rig, UNLIMITED);
	assert_int_equal(rig->fired, count);
	work = rig->searches + rig->cascaded_when_due;
	rig_free(rig);
	return work;
}

static void the_work_of_a_jump_does_not_grow_with_the_ticks_skipped(void **state)
{
	const u64 hour = 3600 * 1000ULL;
	u64 work = work_of_a_jump(100000, hour);

	/* Three levels to go down, a search for its tick, and a share of its slots'. */
	assert_in_range(work, 100000, 5 * 100000);
	assert_int_equal(work_of_a_jump(100000, 1000000 * hour), work);
}

static int compare_ticks(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* Plain cascading stops at the start of each slot that a timer passes through. */
static void a_sparse_wheel_asks_for_no_more_passes_than_plain_cascading(void **state)
{
	struct rig *rig = punctual_rig(200, 0);
	u64 stops[200 * TW_RINGS], distinct = 1;
	uint64_t seed = 1;
	size_t count = 0;

	for (u32 timer = 0; timer < 200; timer++) {
		u64 tick = 1 + random_distance(&seed, TWHEEL_LEVELS);

		rig_add(rig, timer, tick);
		for (u32 level = 0; tick >= slot_ticks(level); level++)
			stops[count++] = tick - tick % slot_ticks(level);
	}
	qsort(stops, count, sizeof(*stops), compare_ticks);
	for (size_t i = 1; i < count; i++)
		distinct += stops[i] != stops[i - 1];

	rig_run_until(rig, TW_TICK_MAX);
	assert_int_equal(rig->fired, 200);
	assert_in_range(rig->passes, 1, distinct);
	assert_int_equal(rig->precascaded, 0);
	rig_free(rig);
}

static void a_crowded_slot_is_empty_by_the_time_that_it_is_due(void **state)
{
	const u32 count = 20000;

	for (u32 level = 1; level <= 3; level++) {
		struct rig *rig = punctual_rig(count, 0);
		u64 due = 5 * slot_ticks(level);

		for (u32 timer = 0; timer < count; timer++)
			rig_add(rig, timer, due + timer * slot_ticks(level) / count);
		/* One pass a tick, with no more than the pace for each. */
		while ((rig->now = max(rig->now + 1, rig_next_work(rig))) <= due) {
			rig_expire(rig, UNLIMITED);
			rig_precascade(rig, PACE);
		}
		assert_in_range(rig->cascaded_when_due, 0, level * TW_CROWDED);
		assert_true(rig->precascaded >= count - TW_CROWDED);
		rig_free(rig);
	}
}

static void a_crowd_too_large_for_its_slots_span_is_sorted_in_time(void **state)
{
	const u32 count = 20000, pace = 2;
	struct rig *rig = rig_new(count, 0, pace, 0);
	u64 due = slot_ticks(3);

	for (u32 timer = 0; timer < count; timer++)
		rig_add(rig, timer, due + 60);
	while ((rig->now = max(rig->now + 1, rig_next_work(rig))) <= due) {
		rig_expire(rig, UNLIMITED);
		rig_precascade(rig, 16 * pace);
	}
	assert_in_range(rig->cascaded_when_due, 0, 6 * TW_CROWDED);
	assert_int_equal(rig->wheel->horizon, due + 63);
	rig_free(rig);
}

static void more_crowds_than_spare_banks_fire_in_order_and_on_time(void **state)
{
	const u32 crowds = 2 * TW_SPARE_BANKS, each = 20 * TW_CROWDED;
	struct rig *rig = rig_new(crowds * each, 0, 1, 0);
	u32 most_children = 0;

	rig->punctual = true;
	for (u32 timer = 0; timer < crowds * each; timer++)
		rig_add(rig, timer, slot_ticks(2) + timer / each * slot_ticks(1) + 7);
	while (rig_next_work(rig) != U64_MAX) {
		rig_run_until(rig, max(rig->now, rig_next_work(rig)));
		most_children = max(most_children, rig->lane->children);
	}
	assert_int_equal(rig->fired, crowds * each);
	assert_int_equal(most_children, TW_LANE_SPARE_BANKS);
	assert_in_range(rig->cascaded_when_due, 0, (crowds + 1) * TW_CROWDED);
	rig_free(rig);
}

static void a_stream_of_overdue_timers_does_not_starve_the_first(void **state)
{
	struct rig *rig = rig_new(2000, 0, PACE, 0);

	for (u32 timer = 0; timer < 1000; timer++)
		rig_add(rig, timer, 1 + timer);
	rig->now = 10;
	/* The clock gains on the reader, so the cursor never catches up with it. */
	for (u32 timer = 1000; timer < 1020; timer++, rig->now += 5) {
		rig_add(rig, timer, 0);
		rig_expire(rig, 1);
	}
	assert_false(tw_wheel_holds(rig->wheel, 1000));
	rig_free(rig);
}

int main(void)
{
	static const struct CMUnitTest wheel[] = {
		cmocka_unit_test(random_operations_across_each_boundary_match_a_sorted_list),
		cmocka_unit_test(steps_back_in_the_middle_of_any_work_keep_the_order),
		cmocka_unit_test(a_far_timer_never_hides_a_near_one),
		cmocka_unit_test(timers_are_on_time_after_idling_past_the_top_level),
		cmocka_unit_test(delays_around_each_levels_span_fire_on_their_own_ticks),
		cmocka_unit_test(the_work_of_a_jump_does_not_grow_with_the_ticks_skipped),
		cmocka_unit_test(a_sparse_wheel_asks_for_no_more_passes_than_plain_cascading),
		cmocka_unit_test(a_crowded_slot_is_empty_by_the_time_that_it_is_due),
		cmocka_unit_test(a_crowd_too_large_for_its_slots_span_is_sorted_in_time),
		cmocka_unit_test(more_crowds_than_spare_banks_fire_in_order_and_on_time),
		cmocka_unit_test(a_stream_of_overdue_timers_does_not_starve_the_first),
	};

	return cmocka_run_group_tests(wheel, NULL, NULL);
}
