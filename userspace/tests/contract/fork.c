// SPDX-License-Identifier: MIT
/* A child that takes a wheel of its own, and a process that gives up root. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "fixture.h"

#define TIMERS	 600
#define PERIODIC TWHEEL_ID(TIMERS, 4)
#define NOBODY	 65534

static uint64_t tick;

static void arm_some(void)
{
	tick = tick_after(20 * MSEC);
	insert_many(0, TIMERS, tick, TWHEEL_PRIORITY_HIGH);
	ARM(.id = PERIODIC, .time_ns = tick + HOUR + 1, .period_ns = SEC,
	    .missed = TWHEEL_MISSED_DELAY, .priority = TWHEEL_PRIORITY_LOW);
}

static void each_fires_once(void)
{
	struct twheel_result period = query(PERIODIC);
	bool fired[TIMERS] = { false };

	assert_int_equal(period.deadline_ns, tick + HOUR + 1);
	assert_int_equal(period.period_ns, SEC);
	assert_int_equal(period.missed, TWHEEL_MISSED_DELAY);
	assert_int_equal(period.priority, TWHEEL_PRIORITY_LOW);
	for (int i = 0; i < TIMERS; i++) {
		struct twheel_expiry record = next_record();

		assert_int_equal(record.deadline_ns, tick);
		assert_false(fired[record.id]);
		fired[record.id] = true;
	}
	assert_nothing_due();
	assert_int_equal(twheel_cancel_all(wheel), 1);
}

static void take_a_copy_and_use_it_up(void)
{
	int fd = twheel_fd(wheel);

	assert_int_equal(twheel_fork_child(wheel), 0);
	assert_int_equal(twheel_fd(wheel), fd);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	each_fires_once();
	assert_int_equal(insert(100000, tick_after(0)), 0);
	assert_int_equal(next_record().id, 100000);
	twheel_close(wheel);
}

static void a_child_gets_copies_and_leaves_the_parents_alone(void **state)
{
	arm_some();
	assert_int_equal(child_status(start_child(take_a_copy_and_use_it_up)), 0);
	each_fires_once();
}

static void wait_and_then_take_a_copy(void)
{
	raise(SIGSTOP);
	take_a_copy_and_use_it_up();
}

static void prepared_copies_are_of_the_timers_at_the_fork(void **state)
{
	pid_t child;

	arm_some();
	assert_int_equal(twheel_fork_prepare(wheel), 0);
	child = start_child(wait_and_then_take_a_copy);
	twheel_fork_parent(wheel);
	assert_true(WIFSTOPPED(child_status(child)));
	each_fires_once();
	kill(child, SIGCONT);
	assert_int_equal(child_status(child), 0);
	assert_nothing_due();
}

static void take_a_copy_at_the_second_try(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ .rlim_max = files.rlim_max });
	assert_int_equal(twheel_fork_child(wheel), -EMFILE);
	setrlimit(RLIMIT_NOFILE, &files);
	take_a_copy_and_use_it_up();
}

static void a_copy_that_fails_loses_nothing(void **state)
{
	arm_some();
	assert_int_equal(child_status(start_child(take_a_copy_at_the_second_try)), 0);
	each_fires_once();
}

static void find_nothing_in_a_copy(void)
{
	assert_int_equal(twheel_fork_child(wheel), 0);
	assert_int_equal(twheel_dispatch(wheel, NULL, NULL), 0);
	twheel_close(wheel);
}

/* The copy of the second arming gets the first one's serial number. */
static void a_held_record_is_not_taken_for_one_of_a_copy(void **state)
{
	tick = tick_after(0);
	ARM(.time_ns = tick, .period_ns = HOUR);
	wait_until(tick);
	assert_int_equal(twheel_dispatch_until(wheel, tick - 1, NULL, NULL), 0);
	ARM(.time_ns = tick + HOUR, .period_ns = HOUR);
	assert_int_equal(child_status(start_child(find_nothing_in_a_copy)), 0);
}

static void put_off_the_period_and_fork(void *child, const struct twheel_expiry *expiry)
{
	ARM(.id = 1, .time_ns = now() + HOUR, .period_ns = HOUR);
	*(pid_t *)child = fork();
	if (!*(pid_t *)child && (expiry->id || twheel_fork_child(wheel)))
		_exit(1);
}

static void nor_is_one_in_the_batch_whose_handler_forks(void **state)
{
	pid_t child = -1;
	int delivered;

	insert(0, 0);
	ARM(.id = 1, .period_ns = HOUR);
	delivered = twheel_dispatch(wheel, put_off_the_period_and_fork, &child);
	if (!child)
		_exit(delivered != 1);
	assert_int_equal(child_status(child), 0);
}

static void find_the_earliest_first(void)
{
	assert_int_equal(twheel_fork_child(wheel), 0);
	for (uint64_t id = 3; id--;)
		assert_int_equal(next_record().id, id);
	twheel_close(wheel);
}

static void arm_backwards(uint64_t first_tick)
{
	for (uint64_t id = 0; id < 3; id++)
		insert(id, first_tick + (2 - id) * TICK);
	assert_int_equal(twheel_ioctl_query(wheel, 0, NULL), 0);
}

static void overdue_copies_come_by_deadline(void **state)
{
	wait_until(fill_in_time(arm_backwards) + 3 * TICK);
	assert_int_equal(child_status(start_child(find_the_earliest_first)), 0);
}

static void open_and_then_give_up_root(void)
{
	reopen((struct twheel_options){ 0 });
	/* Only the device needs root. */
	if (engine == TWHEEL_ENGINE_DEVICE) {
		assert_int_equal(setuid(NOBODY), 0);
		assert_int_equal(open(TWHEEL_DEVICE, O_RDWR), -1);
	}
	arm_some();
	each_fires_once();
	twheel_close(wheel);
}

static void a_wheel_that_was_opened_as_root_works_and_grows_without_it(void **state)
{
	assert_int_equal(child_status(start_child(open_and_then_give_up_root)), 0);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_child_gets_copies_and_leaves_the_parents_alone),
	cmocka_unit_test(prepared_copies_are_of_the_timers_at_the_fork),
	cmocka_unit_test(a_copy_that_fails_loses_nothing),
	cmocka_unit_test(a_held_record_is_not_taken_for_one_of_a_copy),
	cmocka_unit_test(nor_is_one_in_the_batch_whose_handler_forks),
	cmocka_unit_test(overdue_copies_come_by_deadline),
	cmocka_unit_test(a_wheel_that_was_opened_as_root_works_and_grows_without_it),
};

const struct group fork_group = { "fork", tests, COUNT_OF(tests), .both_doors = false };
