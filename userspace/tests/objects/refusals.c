// SPDX-License-Identifier: MIT
/* When a system call is refused, a call that succeeded fires, and one that failed did nothing. */
#include <sys/syscall.h>

#include "fixture.h"

#define IDS 600

static int saved_fd;

static void take_descriptor_away(void)
{
	saved_fd = dup(twheel_fd(wheel));
	close(twheel_fd(wheel));
}

static void give_descriptor_back(void)
{
	dup2(saved_fd, twheel_fd(wheel));
	close(saved_fd);
}

static uint64_t deadline_of(uint64_t id)
{
	struct twheel_result timer;

	return twheel_peek(wheel, id, &timer) == 1 ? timer.deadline_ns : 0;
}

static void every_way_to_insert_fails_and_changes_nothing(void **state)
{
	struct probe *probe = new_probe(NULL), *idle = new_probe(NULL);
	const uint64_t armed = new_id(), unused = new_id();
	const struct twheel_request periodic = { .id = armed, .period_ns = SEC };
	struct twheel_result result;
	uint64_t far_ns;

	twheel_insert_after(wheel, armed, FAR);
	far_ns = deadline_of(armed);
	twheel_timer_start(&probe->timer, far_ns);
	assert_int_equal(dispatch(), 0);

	take_descriptor_away();
	/* Twice, as the first must not leave a wake time that the second relies on. */
	for (int i = 0; i < 2; i++) {
		assert_int_equal(twheel_insert(wheel, unused, 0), -EBADF);
		assert_int_equal(twheel_insert(wheel, armed, 0), -EBADF);
		assert_int_equal(twheel_update(wheel, armed, 0, TWHEEL_IF_EARLIER, NULL), -EBADF);
		assert_int_equal(twheel_arm(wheel, &periodic, NULL), -EBADF);
		assert_int_equal(twheel_ioctl_batch(wheel, &periodic, &result, 1), -EBADF);
		assert_int_equal(twheel_timer_start(&probe->timer, 0), -EBADF);
		assert_int_equal(twheel_timer_start(&idle->timer, 0), -EBADF);
	}
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), -EBADF);
	give_descriptor_back();

	assert_int_equal(dispatch(), 0);
	assert_int_equal(deadline_of(unused), 0);
	assert_false(twheel_timer_active(&idle->timer));
	assert_int_equal(deadline_of(armed), far_ns);
	assert_int_equal(deadline_of(twheel_timer_id(&probe->timer)), far_ns);
	assert_int_equal(twheel_timer_start(&probe->timer, 0), 1);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
	free_probe(probe);
	free_probe(idle);
}

static int results[IDS];
static uint64_t first_ns;

/* A filter is the thread's own, so the rest of the test is free of it. */
static void *insert_in_a_sandbox(void *unused)
{
	static const int calls[] = { SYS_ioctl, SYS_timerfd_settime, SYS_write };
	uint64_t seed = 19;

	refuse_system_call(calls[options.engine]);
	for (uint64_t id = 1; id < IDS; id++)
		results[id] = twheel_insert(wheel, id, id % 3 ? first_ns + MSEC : 0);
	for (uint64_t id = 1; id < IDS; id++)
		if (!results[id] && random_below(&seed, 2))
			twheel_insert(wheel, id, 0);
	return NULL;
}

static void check_off(void *context, const struct twheel_expiry *expiry)
{
	assert_int_equal(results[expiry->id], 0);
	results[expiry->id] = 1;
}

static void under_seccomp_just_the_inserts_that_succeeded_fire(void **state)
{
	int succeeded = 0, refused = 0;
	pthread_t thread;

	assert_int_equal(twheel_reserve(wheel, IDS), 0);
	first_ns = twheel_now(wheel) + 100 * MSEC;
	results[0] = twheel_insert(wheel, 0, first_ns);
	assert_int_equal(pthread_create(&thread, NULL, insert_in_a_sandbox, NULL), 0);
	pthread_join(thread, NULL);
	for (int id = 0; id < IDS; id++) {
		succeeded += !results[id];
		refused += results[id] == -EPERM;
	}
	assert_int_equal(succeeded + refused, IDS);
	wait_past(first_ns + MSEC);
	while (succeeded) {
		assert_true(is_readable(twheel_fd(wheel), 30000));
		succeeded -= twheel_dispatch(wheel, check_off, NULL);
	}
	assert_int_equal(twheel_cancel_all(wheel), 0);
}

static void wait_in_a_sandbox(void)
{
	assert_int_equal(twheel_fork_child(wheel), 0);
	twheel_insert_after(wheel, 0, MSEC);
	refuse_system_call(on_device() ? SYS_preadv2 : SYS_timerfd_settime);
	/* The process engine still delivers what its last alarm was for. */
	if (!on_device())
		while (twheel_peek(wheel, 0, NULL))
			twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), -EPERM);
}

static void a_wait_that_is_refused_says_so_and_does_not_spin(void **state)
{
	in_child(wait_in_a_sandbox);
}

int run_refusal_tests(void)
{
	const struct CMUnitTest any[] = {
		TEST(every_way_to_insert_fails_and_changes_nothing),
	};
	const struct CMUnitTest threads[] = {
		TEST(under_seccomp_just_the_inserts_that_succeeded_fire),
	};
	const struct CMUnitTest real_clock[] = {
		TEST(a_wait_that_is_refused_says_so_and_does_not_spin),
	};
	int failed = cmocka_run_group_tests(any, NULL, NULL);

	if (!(options.flags & TWHEEL_SETUP_ONE_THREAD))
		failed |= cmocka_run_group_tests(threads, NULL, NULL);
	if (options.engine != TWHEEL_ENGINE_MANUAL)
		failed |= cmocka_run_group_tests(real_clock, NULL, NULL);
	return failed;
}
