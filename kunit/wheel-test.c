// SPDX-License-Identifier: GPL-2.0-only
/* The wheel: where timers wait, and how they come down. */
#include <linux/prandom.h>

#include "fixture.h"

static u64 level_span(u32 level)
{
	return BIT_ULL(level * TW_LEVEL_BITS);
}

static struct tw_lane *normal_lane(struct kunit *test)
{
	return &table_of(test)->wheel->lanes[TWHEEL_PRIORITY_NORMAL];
}

static u64 next_work_tick(struct kunit *test)
{
	return tw_wheel_next_work(table_of(test)->wheel, normal_lane(test));
}

static u64 slots_in_use(struct kunit *test, u32 level)
{
	__u64 counts[TWHEEL_LEVELS + 1] = {};

	tw_wheel_count_slots(table_of(test)->wheel, counts);
	return counts[level];
}

/* Act as the hrtimer until a record waits. Return: the tick on which it does. */
static u64 sleep_until_ready(struct kunit *test, u32 most_passes)
{
	u64 tick = *clock_of(test) / TICK_NS(1);

	for (u32 passes = 0; passes <= most_passes; passes++) {
		u64 next_ns = pass_at(test, tick);

		if (tw_table_ready(table_of(test)))
			return tick;
		KUNIT_ASSERT_NE(test, next_ns, TWHEEL_NEVER);
		tick = max(tick, next_ns / TICK_NS(1));
	}
	KUNIT_FAIL(test, "no record after %u passes", most_passes);
	return tick;
}

static void an_empty_wheel_has_no_work(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, next_work_tick(test), U64_MAX);
	insert_at(test, 0, 100);
	KUNIT_EXPECT_EQ(test, next_work_tick(test), 64);
	tw_wheel_remove(table_of(test)->wheel, 0);
	KUNIT_EXPECT_EQ(test, next_work_tick(test), U64_MAX);
}

static void each_level_takes_its_own_range(struct kunit *test)
{
	for (u32 level = 0; level <= TWHEEL_LEVELS; level++) {
		KUNIT_EXPECT_EQ(test, slots_in_use(test, level), 0);
		insert_at(test, 2 * level, level_span(level));
		insert_at(test, 2 * level + 1, min(level_span(level + 1) - 1, BIT_ULL(40)));
		KUNIT_EXPECT_EQ(test, slots_in_use(test, level), 2);
	}
}

static void a_slot_is_occupied_until_its_last_timer_leaves(struct kunit *test)
{
	static const u32 middle_first[] = { 1, 0, 2 };
	struct tw_wheel *wheel = table_of(test)->wheel;

	insert_run(test, 0, 3, 10, TWHEEL_PRIORITY_NORMAL);
	for (u32 i = 0; i < ARRAY_SIZE(middle_first); i++) {
		KUNIT_EXPECT_EQ(test, slots_in_use(test, 0), 1);
		KUNIT_EXPECT_TRUE(test, tw_wheel_holds(wheel, middle_first[i]));
		tw_wheel_remove(wheel, middle_first[i]);
		KUNIT_EXPECT_FALSE(test, tw_wheel_holds(wheel, middle_first[i]));
	}
	KUNIT_EXPECT_EQ(test, slots_in_use(test, 0), 0);
}

static void the_cursor_stops_short_of_a_slot_to_cascade(struct kunit *test)
{
	struct tw_slot slot;

	insert_at(test, 0, 2 * level_span(2) + 5);
	KUNIT_ASSERT_TRUE(test, tw_wheel_advance(table_of(test)->wheel, normal_lane(test),
						 level_span(3), &slot));
	KUNIT_EXPECT_EQ(test, slot.level, 2);
	KUNIT_EXPECT_EQ(test, slot.first_tick, 2 * level_span(2));
	KUNIT_EXPECT_EQ(test, normal_lane(test)->cursor, slot.first_tick - 1);
}

static void timers_around_every_boundary_fire_on_their_tick(struct kunit *test)
{
	/* A word cannot reach the last ring at this tick. */
	for (u32 level = 1; level <= TWHEEL_LEVELS; level++)
		for (u32 side = 0; side < 3; side++)
			insert_at(test, 3 * level + side, level_span(level) - 1 + side);

	for (u32 level = 1; level <= TWHEEL_LEVELS; level++) {
		for (u32 side = 0; side < 3; side++) {
			KUNIT_ASSERT_EQ(test, sleep_until_ready(test, TW_RINGS),
					level_span(level) - 1 + side);
			expect_run(test, 3 * level + side, 1);
			expect_nothing_due(test);
		}
	}
}

static void the_last_ring_holds_the_furthest_deadline(struct kunit *test)
{
	struct tw_table *table = table_of(test);
	struct twheel_request request = { .time_ns = table->scale.span_ns - TWHEEL_TICK_MIN_NS };
	u64 next_ns = 0;

	table->setup.tick_ns = TWHEEL_TICK_MIN_NS;
	table->scale = tw_scale_of(&table->setup, 0);
	submit(test, &request);
	for (u32 passes = 0; passes <= TW_RINGS && !tw_table_ready(table); passes++) {
		*clock_of(test) = next_ns;
		next_ns = tw_pass_run(table, next_ns);
	}
	KUNIT_EXPECT_LT(test, *clock_of(test) - request.time_ns, TWHEEL_TICK_MIN_NS);
	expect_run(test, 0, 1);
}

static void a_far_timer_does_not_hide_a_near_one(struct kunit *test)
{
	insert_at(test, 0, level_span(TWHEEL_LEVELS) + 3);
	insert_at(test, 1, 5);
	KUNIT_EXPECT_EQ(test, sleep_until_ready(test, 1), 5);
	expect_run(test, 1, 1);
	expect_nothing_due(test);
}

static void order_of_insertion_survives_cascades(struct kunit *test)
{
	const u64 deadline = level_span(4) - 1;
	u32 index = 0;

	/* Each enters one level below the last. */
	for (u32 level = 4; level > 0; level--) {
		pass_at(test, deadline + 1 - level_span(level));
		insert_at(test, index++, deadline);
	}
	KUNIT_EXPECT_EQ(test, sleep_until_ready(test, 1), deadline);
	expect_run(test, 0, index);
}

static void a_crowded_slot_is_precascaded(struct kunit *test)
{
	const u64 start = level_span(1);
	u64 next_ns;

	insert_run(test, 0, CAPACITY - 1, start + 1, TWHEEL_PRIORITY_NORMAL);
	next_ns = pass_at(test, 0);
	KUNIT_ASSERT_LT(test, next_ns, TICK_NS(start));

	/* One that joins half-way must still come last. */
	pass_at(test, next_ns / TICK_NS(1));
	KUNIT_EXPECT_EQ(test, slots_in_use(test, 0), 1);
	KUNIT_EXPECT_EQ(test, slots_in_use(test, 1), 1);
	insert_at(test, CAPACITY - 1, start + 1);

	for (u64 tick = next_ns / TICK_NS(1); tick < start; tick++)
		pass_at(test, tick);
	KUNIT_EXPECT_LE(test, CAPACITY - table_of(test)->counters.cascaded, TW_CROWDED);
	KUNIT_EXPECT_EQ(test, sleep_until_ready(test, 2), start + 1);
	expect_run(test, 0, CAPACITY);
}

static void a_sparse_slot_is_left_until_it_is_due(struct kunit *test)
{
	insert_run(test, 0, TW_CROWDED, level_span(1) + 1, TWHEEL_PRIORITY_NORMAL);
	KUNIT_EXPECT_EQ(test, pass_at(test, level_span(1) - 1), TICK_NS(level_span(1)));
	KUNIT_EXPECT_EQ(test, table_of(test)->counters.cascaded, 0);
}

static u64 random_distance(struct rnd_state *random)
{
	u32 bits = prandom_u32_state(random) % 28;

	return 1 + prandom_u32_state(random) % BIT_ULL(bits);
}

static void random_timers_fire_on_their_tick_in_order(struct kunit *test)
{
	u64 deadlines[64], last_tick = 0;
	u32 serials[ARRAY_SIZE(deadlines)];
	u32 serial = 0, last_serial = 0;
	struct twheel_expiry record;
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (u32 index = 0; index < ARRAY_SIZE(deadlines); index++) {
		deadlines[index] = random_distance(&random);
		serials[index] = ++serial;
		insert_at(test, index, deadlines[index]);
	}
	while (serial < 2000) {
		u64 tick = sleep_until_ready(test, TW_RINGS * ARRAY_SIZE(deadlines));

		KUNIT_ASSERT_TRUE(test, read_one(test, &record));
		KUNIT_ASSERT_EQ(test, tick, deadlines[record.id]);
		for (u32 index = 0; index < ARRAY_SIZE(deadlines); index++)
			KUNIT_ASSERT_GE(test, deadlines[index], tick);
		KUNIT_ASSERT_TRUE(test, tick > last_tick || serials[record.id] > last_serial);
		last_tick = tick;
		last_serial = serials[record.id];

		/* Joining a neighbour makes ties, which chance would not. */
		deadlines[record.id] = deadlines[serial % ARRAY_SIZE(deadlines)];
		if (deadlines[record.id] == tick || serial % 3)
			deadlines[record.id] = tick + random_distance(&random);
		serials[record.id] = ++serial;
		insert_at(test, record.id, deadlines[record.id]);
	}
}

static struct kunit_case wheel_cases[] = {
	KUNIT_CASE(an_empty_wheel_has_no_work),
	KUNIT_CASE(each_level_takes_its_own_range),
	KUNIT_CASE(a_slot_is_occupied_until_its_last_timer_leaves),
	KUNIT_CASE(the_cursor_stops_short_of_a_slot_to_cascade),
	KUNIT_CASE(timers_around_every_boundary_fire_on_their_tick),
	KUNIT_CASE(the_last_ring_holds_the_furthest_deadline),
	KUNIT_CASE(a_far_timer_does_not_hide_a_near_one),
	KUNIT_CASE(order_of_insertion_survives_cascades),
	KUNIT_CASE(a_crowded_slot_is_precascaded),
	KUNIT_CASE(a_sparse_slot_is_left_until_it_is_due),
	KUNIT_CASE(random_timers_fire_on_their_tick_in_order),
	{},
};

static struct kunit_suite wheel_suite = {
	.name = "twheel-wheel",
	.init = fixture_init,
	.test_cases = wheel_cases,
};

kunit_test_suite(wheel_suite);
