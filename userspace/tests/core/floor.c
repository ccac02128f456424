// SPDX-License-Identifier: MIT
/* What the core does for blind stores: the floor, and stopped words that keep their place. */
#include "core/delivery.h"
#include "engine/process.h"
#include "handle.h"
#include "support.h"

#define TICK  TWHEEL_TICK_DEFAULT_NS
#define CROWD 2000

static struct twheel *wheel;
static struct tw_table *table;
static uint64_t last_floor;

static int open_with(uint32_t flags)
{
	const struct twheel_options options = { .engine = TWHEEL_ENGINE_MANUAL, .flags = flags };
	int ret = twheel_open(&wheel, &options);

	if (!ret)
		table = &wheel->engine.process->table;
	last_floor = 0;
	return ret;
}

static int open_wheel(void **state)
{
	return open_with(0);
}

static int open_wall_wheel(void **state)
{
	return open_with(TWHEEL_SETUP_REALTIME);
}

static int close_wheel(void **state)
{
	twheel_close(wheel);
	return 0;
}

static void check_floor(void)
{
	assert_true(table->map->floor >= last_floor);
	assert_true(table->map->floor >= table->map->horizon);
	last_floor = table->map->floor;
}

/* Return: how many records there were. */
static int read_all(void)
{
	struct twheel_expiry record;
	int count = 0;

	for (; twheel_read(wheel, &record, 1) == 1; count++)
		assert_true(tw_map_below_floor(table->map, record.token | TWHEEL_WORD_FILED));
	check_floor();
	return count;
}

static void the_floor_covers_what_fires_or_needs_hints_and_only_rises(void **state)
{
	uint64_t seed = 1;
	int fired = 0, horizons = 0, steps_back = 0;

	twheel_advance(wheel, 3600 * SEC);
	for (int round = 0; round < 400; round++) {
		uint64_t deadline_ns = twheel_now(wheel) + random_below(&seed, 200 * TICK);
		uint64_t count = round % 50 ? 1 : CROWD, first = round % 50 ? CROWD + round : 0;

		for (uint64_t id = first; id < first + count; id++)
			assert_true(twheel_insert(wheel, id, deadline_ns) >= 0);
		check_floor();
		if (tw_table_on_wall(table) && !random_below(&seed, 40)) {
			assert_int_equal(twheel_set_clock(wheel, twheel_now(wheel) - 150 * TICK),
					 0);
			steps_back++;
		} else {
			twheel_advance(wheel, random_below(&seed, 16 * TICK));
		}
		check_floor();
		horizons += tw_word_time(table->map->horizon) >
			    tw_time_from_ns(&table->scale, twheel_now(wheel));
		fired += read_all();
	}
	assert_true(fired > CROWD && horizons > 0);
	assert_int_equal(steps_back > 0, tw_table_on_wall(table));
}

static void the_same_holds_across_steps_back(void **state)
{
	the_floor_covers_what_fires_or_needs_hints_and_only_rises(state);
}

/* Return: the stopped word. */
static u64 file_and_stop(uint32_t index, uint8_t tag, uint64_t tick)
{
	u64 *word;

	assert_int_equal(twheel_insert(wheel, index, tick * TICK), 0);
	assert_int_equal(read_all(), 0);
	word = tw_table_word(table, index);
	*word = tw_word_filed(tw_word_time(*word), TWHEEL_ID(0, tag), 0) & TW_KEEP_PLACE;
	return *word;
}

/* It starts on level 3, and ends in the middle of a slot of each level below. */
#define FAR_TICK (64 * 64 * 64 + 32 * 64 * 64 + 32 * 64 + 32)

static void a_stopped_object_keeps_its_place_until_the_floor_is_above_it(void **state)
{
	const u64 stopped = file_and_stop(0, TW_OBJECT_TAG, FAR_TICK);
	int passes = 0;

	for (; tw_wheel_holds(table->wheel, 0); passes++) {
		assert_int_equal(*tw_table_word(table, 0), stopped);
		assert_false(tw_map_below_floor(table->map, stopped));
		twheel_advance(wheel, twheel_due_at(wheel) - twheel_now(wheel));
		assert_int_equal(read_all(), 0);
	}
	assert_int_equal(passes, 3);
	assert_true(tw_map_below_floor(table->map, stopped | TWHEEL_ARMED));
	assert_int_equal(*tw_table_word(table, 0), 0);
	/* No further than it had to. */
	assert_int_equal(table->floor, FAR_TICK + 1);
}

static void a_blind_restart_after_cascades_fires_on_time(void **state)
{
	const u64 stopped = file_and_stop(0, TW_OBJECT_TAG, FAR_TICK);

	twheel_advance(wheel, (FAR_TICK - 1000) * TICK);
	assert_int_equal(table->counters.cascaded, 2);
	*tw_table_word(table, 0) = stopped | TWHEEL_ARMED;
	twheel_advance(wheel, 999 * TICK);
	assert_int_equal(read_all(), 0);
	twheel_advance(wheel, TICK);
	assert_int_equal(read_all(), 1);
}

static void other_stopped_words_are_let_go_at_the_first_cascade(void **state)
{
	const u64 stopped = file_and_stop(0, 7, FAR_TICK);

	twheel_advance(wheel, TICK * 64 * 64 * 64);
	assert_false(tw_wheel_holds(table->wheel, 0));
	assert_int_equal(*tw_table_word(table, 0), 0);
	assert_false(tw_map_below_floor(table->map, stopped));
}

#define wheel_test(test) cmocka_unit_test_setup_teardown(test, open_wheel, close_wheel)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		wheel_test(the_floor_covers_what_fires_or_needs_hints_and_only_rises),
		cmocka_unit_test_setup_teardown(the_same_holds_across_steps_back, open_wall_wheel,
						close_wheel),
		wheel_test(a_stopped_object_keeps_its_place_until_the_floor_is_above_it),
		wheel_test(a_blind_restart_after_cascades_fires_on_time),
		wheel_test(other_stopped_words_are_let_go_at_the_first_cascade),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
