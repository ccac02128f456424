// SPDX-License-Identifier: MIT
/* What a wall clock changes of a wheel's settings, and of the range of its deadlines. */
#include "fixture.h"

#define UNIT TWHEEL_WALL_UNIT_NS

static int try_open(uint32_t flags, uint64_t tick_ns)
{
	struct twheel *other;
	int ret = twheel_open(&other, &(struct twheel_options){ .engine = engine,
								.flags = flags,
								.tick_ns = tick_ns });

	twheel_close(other);
	return ret;
}

static void a_wheel_has_one_clock(void **state)
{
	assert_int_equal(try_open(wheel_flags | TWHEEL_SETUP_BOOTTIME, 0), -EINVAL);
	assert_int_equal(try_open(TWHEEL_SETUP_REALTIME | TWHEEL_SETUP_TAI, 0), -EINVAL);
	assert_non_null(strstr(twheel_open_error(-EINVAL), "two clocks"));
	assert_int_equal(twheel_ioctl_setup(wheel, &(struct twheel_setup){ 0 }), -EBUSY);
}

static void the_tick_is_whole_units(void **state)
{
	assert_int_equal(try_open(wheel_flags, TWHEEL_WALL_TICK_MIN_NS - UNIT), -EDOM);
	assert_int_equal(try_open(wheel_flags, 250 * USEC), -EDOM);
	assert_non_null(strstr(twheel_open_error(-EDOM), "multiple of 4 us from 40 us"));
	assert_int_equal(try_open(wheel_flags, TWHEEL_WALL_TICK_MIN_NS), 0);
	assert_int_equal(try_open(wheel_flags, TWHEEL_TICK_MAX_NS), 0);
}

static void the_wheel_describes_itself(void **state)
{
	uint64_t before_ns = now();
	struct twheel_info info;

	assert_int_equal(twheel_get_info(wheel, &info), 0);
	assert_int_equal(info.setup.flags, wheel_flags);
	assert_int_equal(info.features & (TWHEEL_FEATURE_WALL | TWHEEL_FEATURE_MAP),
			 TWHEEL_FEATURE_WALL);
	assert_int_equal(info.epoch_ns, 0);
	assert_int_equal(info.clock_offset_ns, 0);
	assert_in_range(info.now_ns, before_ns, now());
}

static void only_a_manual_wall_clock_can_be_set(void **state)
{
	struct twheel *steady;

	assert_int_equal(twheel_set_clock(wheel, TODAY),
			 engine == TWHEEL_ENGINE_MANUAL ? 0 : -EOPNOTSUPP);
	assert_int_equal(twheel_open(&steady, &(struct twheel_options){ .engine = engine }), 0);
	assert_int_equal(twheel_set_clock(steady, TODAY), -EOPNOTSUPP);
	twheel_close(steady);
}

static void assert_rounded_up(uint64_t deadline_ns)
{
	uint64_t units = deadline_ns / UNIT + !!(deadline_ns % UNIT);
	uint64_t expected_ns = units < TWHEEL_WORD_TIME_NEVER ? units * UNIT : TWHEEL_NEVER;
	const struct twheel_request request = { .time_ns = deadline_ns };
	struct twheel_result timer;

	assert_in_range(twheel_insert(wheel, 0, deadline_ns), 0, 1);
	assert_int_equal(twheel_ioctl_insert(wheel, &request, &timer), 0);
	assert_int_equal(timer.deadline_ns, expected_ns);
	assert_int_equal(twheel_peek(wheel, 0, &timer), 1);
	assert_int_equal(timer.deadline_ns, expected_ns);
}

static void any_deadline_is_rounded_up_to_a_unit(void **state)
{
	const uint64_t edges[] = { UNIT,       TODAY,
				   UNIT << 50, (TWHEEL_WORD_TIME_NEVER - 1) * UNIT,
				   1ULL << 63, TWHEEL_NEVER - 1 };
	uint64_t seed = 1;

	assert_rounded_up(0);
	for (size_t i = 0; i < COUNT_OF(edges) + 200; i++) {
		uint64_t edge = i < COUNT_OF(edges) ?
					edges[i] :
					random_below(&seed, TWHEEL_WORD_TIME_NEVER) * UNIT;

		assert_rounded_up(edge - 1);
		assert_rounded_up(edge);
		assert_rounded_up(edge + 1);
	}
}

static void slack_picks_a_round_tick(void **state)
{
	const uint64_t round_ns = (TODAY / (1024 * TICK) + 2) * 1024 * TICK;

	ARM(.id = 1, .time_ns = round_ns - 100 * TICK, .slack_ns = 200 * TICK);
	assert_int_equal(expect_at(1, round_ns).deadline_ns, round_ns);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_wheel_has_one_clock),
	cmocka_unit_test(the_tick_is_whole_units),
	cmocka_unit_test(the_wheel_describes_itself),
	cmocka_unit_test(only_a_manual_wall_clock_can_be_set),
	cmocka_unit_test(any_deadline_is_rounded_up_to_a_unit),
	cmocka_unit_test(slack_picks_a_round_tick),
};

const struct group settings_group = { "settings", tests, COUNT_OF(tests) };
