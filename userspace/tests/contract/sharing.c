// SPDX-License-Identifier: MIT
/* One wheel in several processes. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "fixture.h"

static int sockets[2];

static void change_timers_and_close(void)
{
	assert_int_equal(cancel(1), 1);
	assert_int_equal(insert_after(100000, 5 * MSEC), 0);
	twheel_close(wheel);
}

static void a_forked_child_changes_and_grows_the_same_wheel(void **state)
{
	insert_after(1, HOUR);
	assert_int_equal(child_status(start_child(change_timers_and_close)), 0);
	assert_int_equal(next_record().id, 100000);
	assert_int_equal(cancel(1), 0);
}

/* Send @fd on @socket, or with an @fd of -1 receive one. Return: the descriptor. */
static int pass_descriptor(int socket, int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	assert_int_equal(fd < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0), 0);
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static void send_a_wheel_and_exit(void)
{
	reopen((struct twheel_options){ .tick_ns = 2 * MSEC, .limit = 50 });
	insert_after(TWHEEL_ID(1, 7), 20 * MSEC);
	insert_after(2, HOUR);
	pass_descriptor(sockets[0], twheel_fd(wheel));
}

static void a_passed_wheel_outlives_the_process_that_made_it(void **state)
{
	int fd;

	assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets), 0);
	assert_int_equal(child_status(start_child(send_a_wheel_and_exit)), 0);
	fd = pass_descriptor(sockets[1], -1);
	twheel_close(wheel);
	assert_int_equal(twheel_attach(&wheel, fd), 0);
	assert_int_equal(close(fd) | close(sockets[0]) | close(sockets[1]), 0);

	assert_int_equal(next_record().id, TWHEEL_ID(1, 7));
	assert_int_equal(cancel(2), 1);
	assert_int_equal(insert(50, 0), -ERANGE);
}

static void closing_one_handle_cancels_nothing(void **state)
{
	struct twheel *second;

	assert_int_equal(twheel_attach(&second, twheel_fd(wheel)), 0);
	insert_after(1, 5 * MSEC);
	twheel_close(wheel);
	wheel = second;
	assert_int_equal(next_record().id, 1);
}

static void claim_one_read_two_and_stop(void)
{
	next_record();
	next_unclaimed();
	next_unclaimed();
	raise(SIGSTOP);
}

static void a_stopped_readers_records_stay_its_own_until_they_are_redelivered(void **state)
{
	pid_t reader;

	insert_many(0, 4, 0, TWHEEL_PRIORITY_NORMAL);
	reader = start_child(claim_one_read_two_and_stop);
	assert_true(WIFSTOPPED(child_status(reader)));
	assert_int_equal(next_record().id, 3);
	assert_nothing_due();

	assert_int_equal(twheel_redeliver(wheel), 2);
	assert_int_equal(next_record().id, 1);
	assert_int_equal(next_record().id, 2);
	kill(reader, SIGKILL);
	child_status(reader);
	assert_nothing_due();
}

static void change_timers_for_ever(void)
{
	for (uint64_t seed = getpid();;)
		insert_after(1 + random_below(&seed, 300), HOUR - random_below(&seed, SEC));
}

static void a_producer_stopped_at_any_moment_holds_up_nobody(void **state)
{
	pid_t producer = start_child(change_timers_for_ever);

	for (int round = 0; round < 20; round++) {
		sleep_ns(MSEC);
		kill(producer, SIGSTOP);
		assert_true(WIFSTOPPED(child_status(producer)));
		insert_after(round, MSEC);
		assert_int_equal(next_record().id, round);
		kill(producer, SIGCONT);
	}
	kill(producer, SIGKILL);
	child_status(producer);
}

static void attaching_says_that_a_descriptor_must_be_open_both_ways(void **state)
{
	static const int modes[] = { O_RDONLY, O_WRONLY, O_PATH };
	struct twheel *other;

	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		int fd = open(TWHEEL_DEVICE, modes[i]);

		assert_return_code(fd, errno);
		assert_int_equal(twheel_attach(&other, fd), -EBADF);
		close(fd);
	}
	assert_non_null(strstr(twheel_open_error(-EBADF), "O_RDWR"));
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(attaching_says_that_a_descriptor_must_be_open_both_ways),
	cmocka_unit_test(a_forked_child_changes_and_grows_the_same_wheel),
	cmocka_unit_test(a_passed_wheel_outlives_the_process_that_made_it),
	cmocka_unit_test(closing_one_handle_cancels_nothing),
	cmocka_unit_test(a_stopped_readers_records_stay_its_own_until_they_are_redelivered),
	cmocka_unit_test(a_producer_stopped_at_any_moment_holds_up_nobody),
};

const struct group sharing_group = { "sharing", tests, COUNT_OF(tests), .both_doors = true };
