// SPDX-License-Identifier: MIT
/* A child that inherits a handle and makes no call about it, and daemons. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "fixture.h"

#define PROBES 100

static struct probe *probes[PROBES];
static uint64_t allocated;

static void start_all(void)
{
	for (int i = 0; i < PROBES; i++) {
		probes[i] = new_probe(NULL);
		twheel_timer_start_after(&probes[i]->timer, i % 2 ? FAR : MSEC);
	}
	allocated = new_id();
	twheel_insert_after(wheel, allocated, FAR);
}

/* The first @stopped of them must not come. */
static void assert_all_come(int stopped)
{
	int calls = 0;

	for (int i = stopped; i < PROBES; i++)
		if (i % 2)
			assert_int_equal(twheel_timer_start_after(&probes[i]->timer, MSEC), 1);
	while (calls < PROBES - stopped) {
		int ret;

		assert_true(options.engine == TWHEEL_ENGINE_MANUAL ||
			    is_readable(twheel_fd(wheel), 30000));
		ret = twheel_wait(wheel, twheel_now(wheel) + MSEC, NULL, NULL);
		assert_true(ret >= 0);
		calls += ret;
	}
	assert_int_equal(calls, PROBES - stopped);
	for (int i = 0; i < PROBES; i++) {
		assert_int_equal(probes[i]->calls, i >= stopped);
		free_probe(probes[i]);
	}
	assert_int_equal(twheel_id_free(wheel, allocated), 1);
	assert_int_equal(twheel_cancel_all(wheel), 0);
}

static void tidy_up(void)
{
	for (int i = 0; i < PROBES; i++) {
		struct twheel_timer *timer = &probes[i]->timer;

		if (i % 5 == 1)
			assert_int_equal(twheel_timer_stop(timer), 1);
		else if (i % 5 == 2)
			assert_int_equal(twheel_timer_stop_wait(timer), 1);
		else if (i % 5 == 3)
			assert_int_equal(twheel_timer_destroy_nowait(timer, NULL), 1);
		else if (i % 5 == 4)
			assert_int_equal(twheel_timeout_end(timer), 1);
		assert_int_equal(twheel_timer_active(timer), !(i % 5));
		assert_int_equal(twheel_timer_destroy(timer), !(i % 5));
	}
	assert_int_equal(twheel_id_free(wheel, allocated), 1);
	twheel_close(wheel);
}

static void a_helper_that_tidies_up_leaves_the_parents_timers(void **state)
{
	start_all();
	in_child(tidy_up);
	assert_all_come(0);
}

static void be_refused(void)
{
	const uint64_t id = twheel_timer_id(&probes[1]->timer);
	struct twheel_expiry record;
	struct twheel_timer own;
	uint64_t other;

	assert_int_equal(twheel_timer_start_after(&probes[1]->timer, 2 * FAR), -ECHILD);
	assert_int_equal(twheel_timer_start_every(&probes[1]->timer, MSEC), -ECHILD);
	assert_int_equal(twheel_timeout_begin(wheel, &own, on_probe, 0), -ECHILD);
	assert_int_equal(twheel_id_alloc(wheel, &other), -ECHILD);
	assert_int_equal(twheel_insert(wheel, id, 0), -ECHILD);
	assert_int_equal(twheel_ioctl_cancel(wheel, id, NULL), -ECHILD);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), -ECHILD);
	assert_int_equal(twheel_read(wheel, &record, 1), -ECHILD);
	assert_int_equal(twheel_cancel_all(wheel), -ECHILD);
	assert_int_equal(twheel_redeliver(wheel), -ECHILD);
	/* Only the device's raw ids are shared. */
	assert_int_equal(twheel_insert_after(wheel, allocated, 2 * FAR),
			 on_device() && !options.flags ? 1 : -ECHILD);
	/* Enough locking to be given the bias, which must not open the fast paths. */
	for (int i = 0; i < 3000; i++)
		assert_int_equal(twheel_timer_start_after(&probes[1]->timer, 2 * FAR) +
					 twheel_timer_active(&probes[1]->timer),
				 1 - ECHILD);

	assert_non_null(strstr(twheel_open_error(-ECHILD), "twheel_fork_child()"));
	assert_int_equal(twheel_timer_stop(&probes[0]->timer), 1);
	assert_int_equal(twheel_fork_child(wheel), 0);
	assert_all_come(1);
}

static void a_child_is_refused_until_it_takes_a_wheel_of_its_own(void **state)
{
	start_all();
	in_child(be_refused);
	assert_all_come(0);
}

static void move_and_insert(void)
{
	const int expected = on_device() && !options.flags ? 0 : -ECHILD;

	assert_int_equal(twheel_insert_after(wheel, 0, 2 * FAR), expected ?: 1);
	assert_int_equal(twheel_insert(wheel, 1, 0), expected);
}

static void a_childs_insert_fires_or_is_refused(void **state)
{
	twheel_insert_after(wheel, 0, FAR);
	assert_int_equal(dispatch(), 0);
	in_child(move_and_insert);
	assert_int_equal(dispatch(), on_device() && !options.flags);
}

/* The daemon writes to this if it passes. */
static int verdict[2];
static bool parent_closes;

/* It forks twice, as daemon(3) with setsid() may, and its parents are in no hurry. */
static void daemonise(void)
{
	assert_int_equal(open_wheel(NULL), 0);
	start_all();
	if (fork()) {
		sleep_ns(20 * MSEC);
		if (parent_closes) {
			twheel_close(wheel);
			wait(NULL);
			assert_true(is_readable(verdict[0], 60000));
		}
		_exit(0);
	}
	if (fork())
		_exit(0);
	/* These are only noted at first, as the parent still has the wheel. */
	assert_int_equal(twheel_timer_stop(&probes[0]->timer), 1);
	assert_int_equal(twheel_timer_destroy(&probes[1]->timer), 1);
	assert_all_come(2);
	assert_int_equal(write(verdict[1], "y", 1), 1);
}

static void a_daemon_goes_on_when_its_parent_exits_or_closes(void **state)
{
	for (int closes = 0; closes < 2; closes++) {
		char passed;

		parent_closes = closes;
		assert_int_equal(pipe(verdict), 0);
		in_child(daemonise);
		close(verdict[1]);
		assert_int_equal(read(verdict[0], &passed, 1), 1);
		close(verdict[0]);
	}
}

static pid_t helper;

static void fork_a_helper(struct probe *probe)
{
	fflush(NULL);
	helper = fork();
}

static void a_child_that_returns_from_a_callback_leaves_the_batch(void **state)
{
	struct probe *first = new_probe(fork_a_helper), *second = new_probe(NULL);
	int delivered, status;

	twheel_timer_start(&first->timer, 0);
	twheel_timer_start(&second->timer, 0);
	delivered = dispatch();
	if (!helper)
		_exit(delivered != 1);
	assert_int_equal(waitpid(helper, &status, 0), helper);
	assert_int_equal(status, 0);
	assert_int_equal(second->calls, 1);
	free_probe(first);
	free_probe(second);
}

int run_fork_tests(void)
{
	const struct CMUnitTest forks[] = {
		TEST(a_helper_that_tidies_up_leaves_the_parents_timers),
		TEST(a_child_is_refused_until_it_takes_a_wheel_of_its_own),
		TEST(a_childs_insert_fires_or_is_refused),
		TEST(a_daemon_goes_on_when_its_parent_exits_or_closes),
		TEST(a_child_that_returns_from_a_callback_leaves_the_batch),
	};

	return cmocka_run_group_tests(forks, NULL, NULL);
}
