// SPDX-License-Identifier: MIT
/*
 * Usage: lateness device|process [TEST | FIRST_SEED COUNT [MOST_TIMERS]]
 *
 * The bound of docs/promises.md, under loads of every shape. Only for the counted guest:
 * it sets the clock.
 */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>

#include <cmocka.h>

#include "../../bench/bad-day.h"
#include "calls.h"
#include "load.h"
#include "timeline.h"

static enum twheel_engine engine;
static uint64_t first_seed = 1, seeds = 48, most_timers = 400000;

static void no_seeded_load_makes_a_timer_late(void **state)
{
	uint64_t failures = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++) {
		struct load load = load_draw(engine, seed, most_timers);

		failures += !load_play(&load);
	}
	print_message("# %" PRIu64 " of %" PRIu64 " loads broke the bound\n", failures, seeds);
	assert_int_equal(failures, 0);
}

static struct load plain_load(uint32_t level, uint64_t length_ns)
{
	return (struct load){ .options = { .engine = engine, .tick_ns = MSEC },
			      .level = level,
			      .wheels = 1,
			      .end_ns = BOUNDARY + length_ns };
}

/* Return: a group that is started 5 s before the boundary, and is due @after_ns after it. */
static struct group *add_group(struct load *load, uint32_t count, uint64_t after_ns,
			       uint64_t spread_ns)
{
	struct group *group = &load->groups[load->group_count++];

	*group = (struct group){ .count = count,
				 .started_ns = BOUNDARY - 5 * SEC,
				 .due_ns = BOUNDARY + after_ns,
				 .spread_ns = spread_ns };
	return group;
}

static void busy_connections_delay_no_timer_behind_a_backlog(void **state)
{
	struct load load = plain_load(2, 3500 * MSEC);
	struct group *busy = add_group(&load, 1000000, 0, 4 * SEC);

	busy->changes = 2;
	busy->before_ns = SEC;
	busy->moved_by_ns = 4 * SEC;
	add_group(&load, 150000, 0, 0);
	add_group(&load, 20, MSEC, 3400 * MSEC);
	load.handler_ns = 20 * USEC;
	assert_true(load_play(&load));
}

static void crowds_in_each_priority_share_the_cpu(void **state)
{
	struct load load = plain_load(3, 2 * MSEC);

	for (uint32_t priority = 0; priority < 3; priority++)
		add_group(&load, 333000, 50 * MSEC, 0)->priority = priority;
	add_group(&load, 1, 1, 0)->priority = TWHEEL_PRIORITY_LOW;
	assert_true(load_play(&load));
}

static void crowds_in_many_wheels_share_the_cpu(void **state)
{
	struct load load = plain_load(2, 2 * MSEC);

	load.wheels = MOST_WHEELS;
	add_group(&load, 16000, 32 * MSEC, 0);
	add_group(&load, 1, 1, 0);
	assert_true(load_play(&load));
}

static void a_burst_of_moves_leaves_no_work_at_a_high_boundary(void **state)
{
	struct load load = plain_load(5, 150 * MSEC);
	struct group *moved = add_group(&load, 300000, 0, 0);

	moved->changes = 1;
	moved->together = true;
	moved->before_ns = 20 * MSEC;
	moved->moved_by_ns = 60 * SEC;
	/* So that a record waits throughout the burst. */
	add_group(&load, 1, -19 * MSEC, 0)->priority = TWHEEL_PRIORITY_HIGH;
	add_group(&load, 150, 0, 150 * MSEC);
	load.options.flags = TWHEEL_SETUP_REALTIME;
	assert_true(load_play(&load));
}

static void a_batch_over_short_ticks_waits_for_no_precascading(void **state)
{
	struct load load = plain_load(3, 30 * MSEC);

	add_group(&load, 150000, 0, 18 * MSEC)->priority = TWHEEL_PRIORITY_LOW;
	add_group(&load, 100, 0, 30 * MSEC);
	load.options.tick_ns = 10 * USEC;
	load.handler_ns = 2 * USEC;
	assert_true(load_play(&load));
}

static struct load load_with_ticker(void)
{
	struct load load = plain_load(2, 800 * MSEC);
	struct group *moved = add_group(&load, 400000, 0, 800 * MSEC);
	struct group *ticker = add_group(&load, 1, 0, 0);

	moved->changes = 1;
	moved->before_ns = 45 * MSEC;
	moved->moved_by_ns = 30 * SEC;
	ticker->priority = TWHEEL_PRIORITY_HIGH;
	ticker->period_ns = MSEC;
	load.work_ns = 20 * MSEC;
	return load;
}

static void a_high_ticker_starves_no_lower_lane(void **state)
{
	struct load load = load_with_ticker();

	add_group(&load, 100, 0, 800 * MSEC);
	assert_true(load_play(&load));
}

static void nor_does_a_lane_of_moved_timers_starve_the_one_below(void **state)
{
	struct load load = load_with_ticker();

	add_group(&load, 100, 0, 800 * MSEC)->priority = TWHEEL_PRIORITY_LOW;
	assert_true(load_play(&load));
}

static void assert_on_time(uint64_t late_ns, uint64_t turn_ns)
{
	print_message("# %" PRIu64 " us late\n", (uint64_t)(late_ns / USEC));
	assert_in_range(late_ns, 0, two_ticks(MSEC) + 2 * turn_ns);
}

static void no_call_of_another_thread_keeps_a_dispatcher_waiting(void **state)
{
	for (enum long_call call = 0; call < CALL_COUNT; call++)
		assert_on_time(lateness_during(engine, call, 1000000), 0);
}

static void a_slow_loop_crosses_a_level_3_boundary_in_time(void **state)
{
	const uint64_t level_3_ns = MSEC << 18;
	struct day day = { .options.engine = engine, .timers = 1000000, .turn_ns = 20 * MSEC };

	bad_day_boundary(&day, divide_up(clock_now() + 60 * SEC, level_3_ns) * level_3_ns);
	assert_on_time(day.late_ns, day.turn_ns);
}

static void making_objects_keeps_no_dispatcher_waiting(void **state)
{
	struct day day = { .options.engine = engine, .timers = 4000000 };

	bad_day_growth(&day);
	assert_on_time(day.late_ns, 0);
}

static void a_thousand_unread_wheels_keep_no_reader_waiting(void **state)
{
	struct day day = { .options.engine = engine, .timers = 1000 };

	bad_day_neighbours(&day);
	assert_on_time(day.late_ns, 0);
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest lateness[] = {
		cmocka_unit_test(no_seeded_load_makes_a_timer_late),
		cmocka_unit_test(busy_connections_delay_no_timer_behind_a_backlog),
		cmocka_unit_test(crowds_in_each_priority_share_the_cpu),
		cmocka_unit_test(crowds_in_many_wheels_share_the_cpu),
		cmocka_unit_test(a_burst_of_moves_leaves_no_work_at_a_high_boundary),
		cmocka_unit_test(a_batch_over_short_ticks_waits_for_no_precascading),
		cmocka_unit_test(a_high_ticker_starves_no_lower_lane),
		cmocka_unit_test(nor_does_a_lane_of_moved_timers_starve_the_one_below),
		cmocka_unit_test(no_call_of_another_thread_keeps_a_dispatcher_waiting),
		cmocka_unit_test(a_slow_loop_crosses_a_level_3_boundary_in_time),
		cmocka_unit_test(making_objects_keeps_no_dispatcher_waiting),
		cmocka_unit_test(a_thousand_unread_wheels_keep_no_reader_waiting),
	};

	if (argc < 2 || (strcmp(argv[1], "device") && strcmp(argv[1], "process")))
		errx(2, "usage: lateness device|process [TEST | FIRST_SEED COUNT [MOST_TIMERS]]");
	if (access("/twheel.ko", F_OK))
		errx(2, "this sets the clock, so run it with scripts/vm --counted");
	engine = strcmp(argv[1], "device") ? TWHEEL_ENGINE_PROCESS : TWHEEL_ENGINE_DEVICE;
	if (argc == 3)
		cmocka_set_test_filter(argv[2]);
	if (argc > 3) {
		first_seed = strtoull(argv[2], NULL, 10);
		seeds = strtoull(argv[3], NULL, 10);
		cmocka_set_test_filter("no_seeded_*");
	}
	if (argc > 4)
		most_timers = strtoull(argv[4], NULL, 10);
	return cmocka_run_group_tests(lateness, NULL, NULL);
}
