// SPDX-License-Identifier: MIT
/* A wait ends at its deadline, whatever happens meanwhile. These need a counted guest. */
#include <signal.h>
#include <sys/resource.h>

#include "fixture.h"

static uint64_t deadline;

static void open_on(enum twheel_engine kind, uint64_t tick_ns)
{
	const struct twheel_options options = { .engine = kind, .tick_ns = tick_ns };

	twheel_close(wheel);
	assert_int_equal(twheel_open(&wheel, &options), 0);
}

static void assert_wait_ends(uint64_t deadline_ns, uint64_t tick_ns)
{
	assert_int_equal(twheel_wait(wheel, deadline_ns, NULL, NULL), 0);
	assert_in_range(now(), deadline_ns, deadline_ns + 2 * tick_ns);
}

static void wait_for_deadline(void)
{
	assert_int_equal(twheel_fork_child(wheel), 0);
	assert_wait_ends(deadline, TICK);
}

static void sleep_for_deadline(void)
{
	assert_int_equal(twheel_sleep_until(wheel, deadline), 0);
	assert_in_range(now(), deadline, deadline + 2 * TICK);
}

static void interval_for_deadline(void)
{
	struct twheel_interval interval = { .period_ns = SEC, .next_ns = deadline };

	assert_int_equal(twheel_interval_wait(wheel, &interval), 1);
	assert_in_range(now(), deadline, deadline + 2 * TICK);
}

static void a_stop_does_not_put_a_deadline_off(void **state)
{
	void (*const ways[])(void) = { wait_for_deadline, sleep_for_deadline,
				       interval_for_deadline };

	for (int kind = TWHEEL_ENGINE_DEVICE; kind <= TWHEEL_ENGINE_PROCESS; kind++) {
		for (size_t i = 0; i < COUNT_OF(ways); i++) {
			pid_t child;

			open_on(kind, TICK);
			deadline = now() + SEC;
			child = start_child(ways[i]);
			sleep_ns(100 * MSEC);
			kill(child, SIGSTOP);
			sleep_ns(800 * MSEC);
			kill(child, SIGCONT);
			assert_int_equal(child_status(child), 0);
		}
	}
}

static void a_long_wait_is_as_exact_as_a_short_one(void **state)
{
	for (int kind = TWHEEL_ENGINE_DEVICE; kind <= TWHEEL_ENGINE_PROCESS; kind++) {
		open_on(kind, 20 * USEC);
		for (uint64_t length = MSEC; length <= 10 * SEC; length *= 10)
			assert_wait_ends(now() + length, 20 * USEC);
	}
}

static void a_wait_owes_nothing_to_the_deadline_of_the_last(void **state)
{
	for (uint64_t next = 20 * MSEC; next <= 80 * MSEC; next += 30 * MSEC) {
		uint64_t start = now();

		insert(1, start + 5 * MSEC);
		assert_int_equal(twheel_wait(wheel, start + 50 * MSEC, NULL, NULL), 1);
		insert(1, start + 10 * MSEC);
		cancel(1);
		assert_wait_ends(start + next, TICK);
	}
}

static void *wait_in_a_thread(void *deadline_ns)
{
	twheel_wait(wheel, *(uint64_t *)deadline_ns, NULL, NULL);
	*(uint64_t *)deadline_ns = now() - *(uint64_t *)deadline_ns;
	return NULL;
}

static void wait_longer_a_little_later(void)
{
	sleep_ns(10 * MSEC);
	assert_wait_ends(deadline + SEC, TICK);
}

static void threads_and_children_each_have_their_own_deadline(void **state)
{
	uint64_t times[3];
	pthread_t threads[COUNT_OF(times)];
	pid_t child;

	assert_wait_ends(now() + MSEC, TICK);
	deadline = now() + 100 * MSEC;
	child = start_child(wait_longer_a_little_later);
	for (size_t i = 0; i < COUNT_OF(times); i++) {
		times[i] = deadline + i * 20 * MSEC;
		threads[i] = start_thread(wait_in_a_thread, &times[i]);
	}
	for (size_t i = 0; i < COUNT_OF(times); i++) {
		join_thread(threads[i]);
		assert_in_range(times[i], 0, 2 * TICK);
	}
	assert_int_equal(child_status(child), 0);
}

static int lowest_free_descriptor(void)
{
	int fd = dup(STDOUT_FILENO);

	close(fd);
	return fd;
}

static void wait_with_no_descriptor_left(void)
{
	const struct rlimit limit = { .rlim_cur = lowest_free_descriptor(), .rlim_max = 1024 };

	assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
	assert_wait_ends(now() + 10 * MSEC, TICK);
}

static void a_wait_can_do_without_its_descriptor_and_does_not_keep_it(void **state)
{
	int fd = lowest_free_descriptor();

	assert_int_equal(child_status(start_child(wait_with_no_descriptor_left)), 0);
	assert_wait_ends(now() + MSEC, TICK);
	assert_int_equal(lowest_free_descriptor(), fd);
}

static sigjmp_buf way_out;

static void jump_out(int signal)
{
	siglongjmp(way_out, 1);
}

static void be_jumped_out_of_a_wait(void)
{
	if (sigsetjmp(way_out, 1))
		return;
	ualarm(10000, 0);
	twheel_wait(wheel, now() + HOUR, NULL, NULL);
	fail();
}

static void be_cancelled_in_a_wait(void)
{
	uint64_t deadline_ns = now() + HOUR;
	pthread_t thread = start_thread(wait_in_a_thread, &deadline_ns);

	sleep_ns(10 * MSEC);
	pthread_cancel(thread);
	assert_ptr_equal(join_thread(thread), PTHREAD_CANCELED);
}

static void leave_waits_unfinished(void)
{
	int fd = lowest_free_descriptor();

	signal(SIGALRM, jump_out);
	for (int i = 0; i < 10; i++) {
		be_jumped_out_of_a_wait();
		be_cancelled_in_a_wait();
	}
	assert_wait_ends(now() + MSEC, TICK);
	assert_in_range(lowest_free_descriptor(), fd, fd + 2);
}

static void waits_that_never_return_do_not_use_descriptors_up(void **state)
{
	assert_int_equal(child_status(start_child(leave_waits_unfinished)), 0);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_stop_does_not_put_a_deadline_off),
	cmocka_unit_test(a_long_wait_is_as_exact_as_a_short_one),
	cmocka_unit_test(a_wait_owes_nothing_to_the_deadline_of_the_last),
	cmocka_unit_test(threads_and_children_each_have_their_own_deadline),
	cmocka_unit_test(a_wait_can_do_without_its_descriptor_and_does_not_keep_it),
	cmocka_unit_test(waits_that_never_return_do_not_use_descriptors_up),
};

const struct group waits_group = { "waits", tests, COUNT_OF(tests), .both_doors = false };
