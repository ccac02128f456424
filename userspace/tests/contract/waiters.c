// SPDX-License-Identifier: MIT
/* Several waiters on one wheel, and io_uring. */
#include <fcntl.h>
#include <glob.h>
#include <liburing.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "fixture.h"

#define WAITERS 4

/* Return: a bit for the timer that it read. */
static void *read_one(void *unused)
{
	struct twheel_expiry record;

	if (read(twheel_fd(wheel), &record, sizeof(record)) != sizeof(record))
		return NULL;
	return (void *)((uintptr_t)1 << record.id);
}

static int watch_exclusively(void)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET | EPOLLEXCLUSIVE };
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(wheel), &event);
	return epoll;
}

static bool gets_event(int epoll)
{
	struct epoll_event event;

	return epoll_wait(epoll, &event, 1, PATIENCE_MS) == 1;
}

static void *wait_exclusively_and_read_one(void *unused)
{
	int epoll = watch_exclusively();
	void *bit = gets_event(epoll) ? read_one(NULL) : NULL;

	close(epoll);
	return bit;
}

static void share_one_expiry(void *(*waiter)(void *))
{
	pthread_t threads[WAITERS];
	uintptr_t bits = 0;

	for (int i = 0; i < WAITERS; i++)
		threads[i] = start_thread(waiter, NULL);
	insert_many(0, WAITERS, now() + 50 * MSEC, TWHEEL_PRIORITY_NORMAL);
	for (int i = 0; i < WAITERS; i++)
		bits |= (uintptr_t)join_thread(threads[i]);
	assert_int_equal(bits, (1 << WAITERS) - 1);
}

static void blocked_readers_pass_the_wake_up_on(void **state)
{
	fcntl(twheel_fd(wheel), F_SETFL, 0);
	share_one_expiry(read_one);
}

static void exclusive_waiters_pass_the_wake_up_on(void **state)
{
	share_one_expiry(wait_exclusively_and_read_one);
}

static int first_in_line;

static void take_the_event_and_stop(void)
{
	assert_true(gets_event(first_in_line));
	raise(SIGSTOP);
}

static void lose_the_event_to_a_child(bool killed)
{
	int status, second_in_line;
	pid_t child;

	first_in_line = watch_exclusively();
	second_in_line = watch_exclusively();
	child = start_child(take_the_event_and_stop);
	insert_after(0, 200 * MSEC);
	assert_int_equal(waitpid(child, &status, WUNTRACED), child);
	assert_true(WIFSTOPPED(status));
	assert_int_equal(killed ? kill(child, SIGKILL) : twheel_redeliver(wheel), 0);
	assert_true(gets_event(second_in_line));
	assert_int_equal(next_record().id, 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	close(first_in_line);
	close(second_in_line);
}

static void a_waiter_that_dies_passes_the_wake_up_on(void **state)
{
	lose_the_event_to_a_child(true);
}

static void a_takeover_gets_the_wake_up_of_a_stopped_waiter(void **state)
{
	lose_the_event_to_a_child(false);
}

/* More than one interrupt has time for, so that some are left to a work item. */
static void many_wheels_due_on_one_tick_all_signal(void **state)
{
	struct twheel *first = wheel, *wheels[40];
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT };
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	uint64_t deadline;

	for (size_t i = 0; i < COUNT_OF(wheels); i++) {
		assert_int_equal(twheel_open(&wheels[i], &(struct twheel_options){ .limit = 1 }),
				 0);
		assert_int_equal(twheel_reserve(wheels[i], 1), 0);
		epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(wheels[i]), &event);
	}
	deadline = now() + 100 * MSEC;
	for (size_t i = 0; i < COUNT_OF(wheels); i++) {
		wheel = wheels[i];
		insert(0, deadline);
	}
	wheel = first;
	for (size_t i = 0; i < COUNT_OF(wheels); i++)
		assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
	for (size_t i = 0; i < COUNT_OF(wheels); i++)
		twheel_close(wheels[i]);
	close(epoll);
}

static int io_uring_workers(void)
{
	int workers = 0;
	glob_t tasks;

	assert_int_equal(glob("/proc/self/task/*/comm", 0, NULL, &tasks), 0);
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		int fd = open(tasks.gl_pathv[i], O_RDONLY);
		char name[32] = "";

		workers += read(fd, name, sizeof(name) - 1) > 0 && strstr(name, "iou-wrk");
		close(fd);
	}
	globfree(&tasks);
	return workers;
}

static int next_completion(struct io_uring *ring)
{
	struct __kernel_timespec patience = { .tv_sec = PATIENCE_MS / 1000 };
	struct io_uring_cqe *completion;
	int result;

	assert_int_equal(io_uring_wait_cqe_timeout(ring, &completion, &patience), 0);
	result = completion->res;
	io_uring_cqe_seen(ring, completion);
	return result;
}

static void an_io_uring_read_waits_without_a_worker_thread(void **state)
{
	struct twheel_expiry records[4];
	struct io_uring ring;

	assert_int_equal(io_uring_queue_init(4, &ring, 0), 0);
	for (uint64_t id = 0; id < 4; id++) {
		fcntl(twheel_fd(wheel), F_SETFL, id % 2 ? O_NONBLOCK : 0);
		io_uring_prep_read(io_uring_get_sqe(&ring), twheel_fd(wheel), records,
				   sizeof(records), -1);
		assert_int_equal(io_uring_submit(&ring), 1);
		assert_int_equal(io_uring_cq_ready(&ring), 0);
		insert_after(id, 2 * MSEC);
		assert_int_equal(next_completion(&ring), sizeof(*records));
		assert_int_equal(records[0].id, id);
		assert_int_equal(claim(&records[0]), 1);
		assert_int_equal(io_uring_workers(), 0);
	}
	io_uring_queue_exit(&ring);
}

static void a_multishot_io_uring_poll_reports_each_expiry(void **state)
{
	struct io_uring ring;

	assert_int_equal(io_uring_queue_init(4, &ring, 0), 0);
	io_uring_prep_poll_multishot(io_uring_get_sqe(&ring), twheel_fd(wheel), POLLIN);
	assert_int_equal(io_uring_submit(&ring), 1);
	for (uint64_t id = 0; id < 3; id++) {
		insert_after(id, 2 * MSEC);
		assert_int_equal(next_completion(&ring) & (POLLIN | POLLERR), POLLIN);
		assert_int_equal(next_record().id, id);
	}
	io_uring_queue_exit(&ring);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(blocked_readers_pass_the_wake_up_on),
	cmocka_unit_test(exclusive_waiters_pass_the_wake_up_on),
	cmocka_unit_test(a_waiter_that_dies_passes_the_wake_up_on),
	cmocka_unit_test(a_takeover_gets_the_wake_up_of_a_stopped_waiter),
	cmocka_unit_test(many_wheels_due_on_one_tick_all_signal),
	cmocka_unit_test(an_io_uring_read_waits_without_a_worker_thread),
	cmocka_unit_test(a_multishot_io_uring_poll_reports_each_expiry),
};

const struct group waiters_group = { "waiters", tests, COUNT_OF(tests), .both_doors = true };
