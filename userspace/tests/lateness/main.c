// SPDX-License-Identifier: MIT
/*
 * Usage: lateness device|process [FIRST_SEED COUNT [MOST_TIMERS]]
 *
 * The bound of docs/promises.md, on bad days of every shape. For the counted guest.
 */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "../../bench/bad-day.h"

/* What stands in for the second tick, if a tick is shorter. */
#define LEAST_MARGIN_NS (500 * USEC)
#define DISPATCH_NS	(2 * MSEC)
/* More than an insert or a move takes, with all the work that it pays for. */
#define CHANGE_NS 600

#define BOTH_FLAGS (TWHEEL_SETUP_ANY_ORDER | TWHEEL_SETUP_ONE_THREAD)

static enum twheel_engine engine;
static uint64_t first_seed = 1, seeds = 60, most_timers = 400000;

static bool kept_to_the_bound(const struct day *day)
{
	uint64_t tick_ns = day->options.tick_ns ?: TWHEEL_TICK_DEFAULT_NS;
	uint64_t margin_ns = tick_ns > LEAST_MARGIN_NS ? tick_ns : LEAST_MARGIN_NS;
	bool kept = day->late_ns <= 2 * day->turn_ns + tick_ns + margin_ns &&
		    day->dispatch_ns <= (tick_ns > DISPATCH_NS ? tick_ns : DISPATCH_NS);

	print_message("# %" PRIu32 " timers, tick %" PRIu64 " us, turns %" PRIu64 " us: %" PRIu64
		      " us late, dispatch %" PRIu64 " us%s\n",
		      day->timers, (uint64_t)(tick_ns / USEC), (uint64_t)(day->turn_ns / USEC),
		      (uint64_t)(day->late_ns / USEC), (uint64_t)(day->dispatch_ns / USEC),
		      kept ? "" : ": TOO LONG");
	return kept;
}

/* Each order of magnitude from @least to @most is about as likely. */
static uint64_t any_scale(uint64_t *random, uint64_t least, uint64_t most)
{
	uint32_t doublings = 64 - __builtin_clzll(most / least);
	uint64_t scale = least << random_below(random, doublings);
	uint64_t value = scale + scale * random_below(random, 1024) / 1024;

	return value < most ? value : most;
}

static struct day draw_day(uint64_t *random)
{
	static const uint64_t ticks_us[] = { 10, 50, 250, 1000, 1000, 1000, 4000, 100000 };
	struct day day = { .options.engine = engine };

	day.options.flags = random_below(random, 4) * TWHEEL_SETUP_ANY_ORDER;
	day.options.tick_ns = ticks_us[random_below(random, ARRAY_SIZE(ticks_us))] * USEC;
	day.timers = any_scale(random, most_timers / 32 + 1, most_timers);
	if (!random_below(random, 3))
		day.turn_ns = any_scale(random, 100 * USEC,
					(engine == TWHEEL_ENGINE_DEVICE ? 20 : 5) * MSEC);
	day.random = *random;
	return day;
}

static struct crowd draw_crowd(uint64_t *random, const struct day *day)
{
	static const enum twheel_priority by_urgency[] = { TWHEEL_PRIORITY_HIGH,
							   TWHEEL_PRIORITY_NORMAL,
							   TWHEEL_PRIORITY_LOW };
	const uint64_t tick_ns = day->options.tick_ns, busy_ns = (uint64_t)day->timers * CHANGE_NS;
	uint32_t rank = random_below(random, 3), probe_rank = random_below(random, 3);
	uint64_t timeout_ns = any_scale(random, 10 * MSEC, (day->turn_ns ? 10 : 600) * SEC);
	struct crowd crowd = { .fate = random_below(random, 3) };

	crowd.inserted_ns = clock_now() + SEC + any_scale(random, USEC, 300 * SEC);
	crowd.due_ns = crowd.inserted_ns + timeout_ns + 2 * tick_ns;
	if (random_below(random, 3))
		crowd.spread_ns = any_scale(random, 100 * USEC, 5 * SEC);
	if (crowd.fate == CROWD_LIVE) {
		/* The crowd must not be due first, by its time or by its priority. */
		crowd.probe_ns = crowd.due_ns - tick_ns - any_scale(random, USEC, timeout_ns / 2);
		probe_rank = probe_rank < rank ? probe_rank : rank;
	} else {
		crowd.probe_ns = crowd.due_ns + crowd.spread_ns * random_below(random, 5) / 4;
		crowd.changed_ns = crowd.due_ns - any_scale(random, 2 * MSEC, timeout_ns);
		crowd.moved_by_ns = crowd.spread_ns + 2 * busy_ns + 4 * (day->turn_ns + tick_ns) +
				    any_scale(random, 2 * MSEC, 60 * SEC);
	}
	crowd.priority = by_urgency[rank];
	crowd.probe_priority = by_urgency[probe_rank];
	return crowd;
}

static void no_crowd_makes_a_probe_late(void **state)
{
	static const char *const fates[] = { "live", "moved", "cancelled" };
	uint64_t failures = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seeds; seed++) {
		uint64_t random = seed * 0x9e3779b97f4a7c15ULL;
		struct day day = draw_day(&random);
		struct crowd crowd = draw_crowd(&random, &day);

		print_message("# seed %" PRIu64 ": %s, due in %" PRIu64 " us, spread over %" PRIu64
			      " us\n",
			      seed, fates[crowd.fate],
			      (uint64_t)((crowd.due_ns - crowd.inserted_ns) / USEC),
			      (uint64_t)(crowd.spread_ns / USEC));
		bad_day_crowd(&day, &crowd);
		failures += !kept_to_the_bound(&day);
	}
	assert_int_equal(failures, 0);
}

static void a_slow_loop_crosses_a_level_3_boundary_in_time(void **state)
{
	const uint64_t level_3_ns = MSEC << 18;

	for (uint32_t flags = 0; flags <= BOTH_FLAGS; flags += BOTH_FLAGS) {
		struct day day = { .options = { .engine = engine, .flags = flags },
				   .timers = 1000000,
				   .turn_ns = (engine == TWHEEL_ENGINE_DEVICE ? 20 : 5) * MSEC };

		bad_day_boundary(&day, divide_up(clock_now() + 60 * SEC, level_3_ns) * level_3_ns);
		assert_true(kept_to_the_bound(&day));
	}
}

static void making_objects_keeps_no_dispatcher_waiting(void **state)
{
	struct day day = { .options.engine = engine, .timers = 4000000 };

	bad_day_growth(&day);
	assert_true(kept_to_the_bound(&day));
}

static void a_thousand_unread_wheels_keep_no_reader_waiting(void **state)
{
	struct day day = { .options.engine = engine, .timers = 1000 };

	bad_day_neighbours(&day);
	assert_true(kept_to_the_bound(&day));
}

int main(int argc, char **argv)
{
	static const struct CMUnitTest lateness[] = {
		cmocka_unit_test(no_crowd_makes_a_probe_late),
		cmocka_unit_test(a_slow_loop_crosses_a_level_3_boundary_in_time),
		cmocka_unit_test(making_objects_keeps_no_dispatcher_waiting),
		cmocka_unit_test(a_thousand_unread_wheels_keep_no_reader_waiting),
	};

	if (argc < 2 || (strcmp(argv[1], "device") && strcmp(argv[1], "process")))
		errx(2, "usage: lateness device|process [FIRST_SEED COUNT [MOST_TIMERS]]");
	engine = strcmp(argv[1], "device") ? TWHEEL_ENGINE_PROCESS : TWHEEL_ENGINE_DEVICE;
	if (argc > 3) {
		first_seed = strtoull(argv[2], NULL, 10);
		seeds = strtoull(argv[3], NULL, 10);
		cmocka_set_test_filter("no_crowd_*");
	}
	if (argc > 4)
		most_timers = strtoull(argv[4], NULL, 10);
	return cmocka_run_group_tests(lateness, NULL, NULL);
}
