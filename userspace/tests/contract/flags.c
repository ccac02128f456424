// SPDX-License-Identifier: MIT
/* What a cancel leaves behind, with each setting of the flags and with none. */
#include <signal.h>
#include <sys/wait.h>

#include "fixture.h"

#define TIMERS 1000

static struct twheel_info info(void)
{
	struct twheel_info settings;

	assert_int_equal(twheel_get_info(wheel, &settings), 0);
	return settings;
}

/* Any call by ioctl has the engine file what has been announced. */
static void start_and_stop_all(uint64_t deadline_ns)
{
	insert_many(0, TIMERS, deadline_ns, TWHEEL_PRIORITY_NORMAL);
	assert_int_equal(twheel_ioctl_query(wheel, 0, NULL), 0);
	for (uint64_t id = 0; id < TIMERS; id++)
		assert_int_equal(twheel_cancel(wheel, id), 1);
}

static void the_flags_are_recorded_where_they_are_offered(void **state)
{
	uint32_t offered = 0;
	struct twheel_setup setup = info().setup;

	if (info().features & TWHEEL_FEATURE_ANY_ORDER)
		offered |= TWHEEL_SETUP_ANY_ORDER;
	if (info().features & TWHEEL_FEATURE_ONE_THREAD)
		offered |= TWHEEL_SETUP_ONE_THREAD;
	assert_int_equal(setup.flags, wheel_flags & offered);
	setup.flags = wheel_flags;
	assert_int_equal(twheel_ioctl_setup(wheel, &setup), 0);
	setup.flags ^= TWHEEL_SETUP_ANY_ORDER;
	assert_int_equal(twheel_ioctl_setup(wheel, &setup), offered ? -EBUSY : 0);
}

static void a_cancelled_timer_is_no_timer_to_any_call(void **state)
{
	uint64_t deadline = tick_after(HOUR), cursor = 0, id;
	struct twheel_result result;

	start_and_stop_all(deadline);
	assert_int_equal(stats().armed + stats().due + stats().unclaimed, 0);
	assert_int_equal(twheel_next(wheel, &cursor, &id, NULL), 0);
	assert_int_equal(twheel_earliest(wheel), TWHEEL_NEVER);
	assert_int_equal(twheel_peek(wheel, 1, &result), 0);
	assert_int_equal(result.state + result.deadline_ns, 0);
	assert_int_equal(twheel_cancel(wheel, 2), 0);
	assert_int_equal(twheel_ioctl_cancel(wheel, 3, &result), 0);
	assert_int_equal(result.flags, 0);
	assert_int_equal(twheel_update(wheel, 4, deadline, TWHEEL_IF_ARMED, NULL), -ECANCELED);
	assert_int_equal(twheel_update(wheel, 5, deadline, TWHEEL_IF_IDLE, NULL), 0);
	assert_int_equal(twheel_redeliver(wheel), 0);
	assert_int_equal(twheel_cancel_all(wheel), 1);
}

static void starting_again_needs_no_call_only_without_order(void **state)
{
	bool kept = info().setup.flags & TWHEEL_SETUP_ANY_ORDER;
	/* That is the one engine that files a new timer by itself. */
	bool direct = (wheel_flags & TWHEEL_SETUP_ONE_THREAD) && engine != TWHEEL_ENGINE_DEVICE;
	uint64_t deadline = tick_after(HOUR), kicks;

	start_and_stop_all(deadline);
	kicks = stats().counters.kicks;
	for (uint64_t id = 0; id < TIMERS; id++)
		assert_int_equal(twheel_insert(wheel, id, deadline + id), 0);
	assert_int_equal(stats().counters.kicks == kicks, kept || direct);
	assert_int_equal(stats().armed, TIMERS);
}

static void stop_all_then_start_some(uint64_t tick)
{
	start_and_stop_all(tick + 20 * TICK);
	assert_int_equal(twheel_insert(wheel, 0, tick), 0);
	assert_int_equal(twheel_insert_priority(wheel, 1, tick + 21 * TICK, TWHEEL_PRIORITY_HIGH),
			 0);
	assert_int_equal(twheel_insert(wheel, TWHEEL_ID(2, 9), tick + 22 * TICK), 0);
	assert_int_equal(twheel_insert(wheel, 3, tick + 100 * TICK), 0);
}

static void a_cancelled_timer_fires_only_as_it_is_started_again(void **state)
{
	uint64_t tick = fill_in_time(stop_all_then_start_some), fired = 0;

	for (int i = 0; i < 4; i++) {
		struct twheel_expiry record = next_record();

		assert_int_equal(TWHEEL_ID_TAG(record.id), TWHEEL_ID_INDEX(record.id) == 2 ? 9 : 0);
		fired |= 1ULL << TWHEEL_ID_INDEX(record.id);
	}
	assert_int_equal(fired, 0xf);
	assert_nothing_due();
	/* By now the wheel has let go of the others. */
	assert_int_equal(twheel_insert(wheel, 500, tick + 110 * TICK), 0);
	assert_int_equal(next_record().id, 500);
}

#ifdef TWHEEL_DEBUG
static void *insert_one(void *unused)
{
	twheel_insert(wheel, 0, TWHEEL_NEVER);
	return NULL;
}

static void insert_from_two_threads(void)
{
	close(STDERR_FILENO);
	signal(SIGABRT, SIG_DFL);
	reopen((struct twheel_options){ 0 });
	insert_one(NULL);
	join_thread(start_thread(insert_one, NULL));
	_exit(0);
}

static void a_debug_build_catches_a_second_thread(void **state)
{
	int status = child_status(start_child(insert_from_two_threads));

	assert_int_equal(WTERMSIG(status), wheel_flags & TWHEEL_SETUP_ONE_THREAD ? SIGABRT : 0);
}
#endif

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(the_flags_are_recorded_where_they_are_offered),
	cmocka_unit_test(a_cancelled_timer_is_no_timer_to_any_call),
	cmocka_unit_test(starting_again_needs_no_call_only_without_order),
	cmocka_unit_test(a_cancelled_timer_fires_only_as_it_is_started_again),
#ifdef TWHEEL_DEBUG
	cmocka_unit_test(a_debug_build_catches_a_second_thread),
#endif
};

const struct group flags_group = { "flags", tests, COUNT_OF(tests), .both_doors = false };
