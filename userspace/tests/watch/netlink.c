// SPDX-License-Identifier: MIT
/* What the netlink family reports, and what it refuses. */
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <signal.h>
#include <sys/prctl.h>

#include "rig.h"

struct walk {
	struct twheel *wheel;
	uint64_t cursor;
	uint32_t count;
};

static void a_wheel_is_reported_as_its_owner_sees_it(void **state)
{
	struct twheel *wheel = open_busy_wheel("busy");
	struct twheel_stats stats = stats_of(wheel);
	struct wheels all;
	struct wheel one;

	assert_int_equal(client_get_wheel(&client, id_of(wheel), &one), 0);
	assert_memory_equal(&one.stats, &stats, sizeof(stats));
	assert_int_equal(one.stats.armed, 6);
	assert_int_equal(one.stats.due, 1);
	assert_int_equal(one.stats.unclaimed, 1);
	assert_int_equal(one.stats.counters.fired, 3);
	assert_string_equal(one.name, "busy");
	assert_string_equal(one.process, "watch");
	assert_int_equal(one.pid, getpid());
	assert_int_equal(one.uid, 0);
	assert_int_equal(one.clock, CLOCK_MONOTONIC);

	assert_int_equal(client_get_wheels(&client, &all), 0);
	assert_int_equal(all.count, 1);
	assert_memory_equal(all.items, &one, sizeof(one));
	free(all.items);
}

static void settings_are_reported(void **state)
{
	struct twheel_options options = {
		.tick_ns = 250 * USEC,
		.limit = 5000,
		.flags = TWHEEL_SETUP_BOOTTIME,
		.name = "a name of the full 31 bytes....",
	};
	struct twheel *wheel = open_wheel_with(&options);
	struct twheel_info info;
	struct wheel one;

	assert_int_equal(twheel_reserve(wheel, 1000), 0);
	assert_int_equal(twheel_get_info(wheel, &info), 0);
	assert_true(info.features & TWHEEL_FEATURE_NETLINK);
	assert_int_equal(client_get_wheel(&client, info.wheel_id, &one), 0);
	assert_string_equal(one.name, options.name);
	assert_int_equal(one.clock, CLOCK_BOOTTIME);
	assert_int_equal(one.tick_ns, 250 * USEC);
	assert_int_equal(one.limit, 5000);
	assert_int_equal(one.capacity, info.capacity);
}

static void a_long_dump_has_each_open_wheel_once_in_order(void **state)
{
	struct twheel *opened[200];
	struct wheels all;
	size_t seen = 0;

	for (size_t i = 0; i < COUNT_OF(opened); i++)
		opened[i] = open_wheel(NULL);
	for (size_t i = 0; i < COUNT_OF(opened); i += 5)
		close_wheel(opened[i]);
	assert_int_equal(client_get_wheels(&client, &all), 0);
	assert_int_equal(all.count, 160);
	for (size_t i = 0; i < COUNT_OF(opened); i++)
		if (i % 5)
			assert_int_equal(all.items[seen++].id, id_of(opened[i]));
	free(all.items);
}

static int expect_next_timer(void *context, const struct twheel_lookup *timer, uint64_t now_ns)
{
	struct walk *walk = context;
	struct twheel_result expected;
	uint64_t id;

	assert_int_equal(twheel_next(walk->wheel, &walk->cursor, &id, NULL), 1);
	assert_int_equal(timer->id, id);
	assert_int_equal(twheel_ioctl_query(walk->wheel, id, &expected), 0);
	expected.flags &= ~TWHEEL_RESULT_APPLIED;
	assert_memory_equal(&timer->result, &expected, sizeof(expected));
	assert_in_range(twheel_now(walk->wheel) - now_ns, 0, 600 * SEC);
	walk->count++;
	return 0;
}

static uint32_t walk_timers(struct twheel *wheel)
{
	struct walk walk = { .wheel = wheel };

	assert_int_equal(client_visit_timers(&client, id_of(wheel), expect_next_timer, &walk), 0);
	return walk.count;
}

static void timers_are_listed_as_a_query_describes_them(void **state)
{
	struct twheel *wheel = open_busy_wheel(NULL);

	/* Several parts, a long gap, and the very last index. */
	assert_int_equal(twheel_reserve(wheel, 65536), 0);
	arm_range(wheel, 100, 2500);
	arm_range(wheel, 65535, 1);
	assert_int_equal(walk_timers(wheel), 7 + 2500 + 1);
	assert_int_equal(walk_timers(open_wheel(NULL)), 0);
}

static int count_timer(void *count, const struct twheel_lookup *timer, uint64_t now_ns)
{
	++*(uint32_t *)count;
	return 0;
}

static void watching_runs_no_pass(void **state)
{
	struct twheel *wheel = open_busy_wheel(NULL);
	struct twheel_stats before, after;
	struct wheels all;
	uint32_t count = 0;

	/* A pass would find that nothing is due now, and would file the new timer. */
	assert_int_equal(twheel_cancel(wheel, TWHEEL_ID(6, 9)), 1);
	assert_int_equal(twheel_insert_after(wheel, 20, 1000 * HOUR), 0);
	before = stats_of(wheel);
	assert_int_equal(client_get_wheels(&client, &all), 0);
	assert_int_equal(client_visit_timers(&client, id_of(wheel), count_timer, &count), 0);
	read_file(format("/proc/self/fdinfo/%d", twheel_fd(wheel)));
	after = stats_of(wheel);
	assert_memory_equal(&before, &after, sizeof(after));
	assert_int_equal(count, 7);
	assert_true(twheel_due(wheel));
	assert_false(is_readable(twheel_fd(wheel), 0));
	assert_false(twheel_due(wheel));
	free(all.items);
}

static int close_at_first_timer(void *context, const struct twheel_lookup *timer, uint64_t now_ns)
{
	struct walk *walk = context;

	if (!walk->count++)
		close_wheel(walk->wheel);
	return 0;
}

static void a_wheel_closed_during_a_dump_ends_it_with_an_error(void **state)
{
	struct walk walk = { .wheel = open_wheel(NULL) };
	uint32_t id = id_of(walk.wheel);
	struct wheel one;

	arm_range(walk.wheel, 0, 10000);
	assert_int_equal(client_visit_timers(&client, id, close_at_first_timer, &walk), -ENOENT);
	assert_in_range(walk.count, 1, 9999);
	assert_int_equal(client_get_wheel(&client, id, &one), -ENOENT);
}

static void an_absent_id_does_not_stand_for_the_next(void **state)
{
	uint32_t id = id_of(open_wheel(NULL));
	uint32_t absent[] = { 0, id - 1, id + 1, UINT32_MAX };
	uint32_t count = 0;
	struct wheel one;

	for (size_t i = 0; i < COUNT_OF(absent); i++) {
		assert_int_equal(client_get_wheel(&client, absent[i], &one), -ENOENT);
		assert_int_equal(client_visit_timers(&client, absent[i], count_timer, &count),
				 -ENOENT);
	}
}

/* The errno for a request with one attribute of @size bytes, or none if that is 0. */
static int refusal(uint8_t command, uint16_t flags, uint16_t type, size_t size)
{
	uint64_t buffer[512] = {}, payload = 1;
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *generic = mnl_nlmsg_put_extra_header(message, sizeof(*generic));

	message->nlmsg_type = client.family;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	generic->cmd = command;
	if (size)
		mnl_attr_put(message, type, size, &payload);
	assert_true(mnl_socket_sendto(client.socket, message, message->nlmsg_len) > 0);
	assert_true(mnl_socket_recvfrom(client.socket, buffer, sizeof(buffer)) > 0);
	assert_int_equal(message->nlmsg_type, NLMSG_ERROR);
	return -((struct nlmsgerr *)mnl_nlmsg_get_payload(message))->error;
}

static void malformed_requests_are_refused(void **state)
{
	assert_int_equal(refusal(TWHEEL_CMD_GET_WHEEL, 0, 0, 0), EINVAL);
	assert_int_equal(refusal(TWHEEL_CMD_GET_WHEEL, 0, TWHEEL_A_PID, 4), EINVAL);
	assert_int_equal(refusal(TWHEEL_CMD_GET_WHEEL, 0, TWHEEL_A_ID, 8), EINVAL);
	assert_int_equal(refusal(TWHEEL_CMD_GET_WHEEL, NLM_F_DUMP, TWHEEL_A_ID, 4), EINVAL);
	assert_int_equal(refusal(TWHEEL_CMD_GET_WHEEL, NLM_F_DUMP, TWHEEL_A_PAD, 4), EINVAL);
	assert_int_equal(refusal(TWHEEL_CMD_GET_TIMERS, NLM_F_DUMP, 0, 0), EINVAL);
	assert_int_equal(refusal(TWHEEL_CMD_GET_TIMERS, NLM_F_DUMP, TWHEEL_A_ID, 1), EINVAL);
	assert_int_equal(refusal(TWHEEL_CMD_GET_TIMERS, 0, TWHEEL_A_ID, 4), EOPNOTSUPP);
	assert_int_equal(refusal(TWHEEL_CMD_UNSPEC, 0, 0, 0), EOPNOTSUPP);
	assert_int_equal(refusal(200, NLM_F_DUMP, 0, 0), EOPNOTSUPP);
}

static _Noreturn void open_grow_and_close_for_ever(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		struct twheel *wheel;

		MUST(!twheel_open(&wheel, NULL));
		for (uint32_t index = 1; index < 50000; index *= 3)
			MUST(!twheel_insert_after(wheel, index, index));
		twheel_close(wheel);
	}
}

static void wheels_may_grow_and_close_while_they_are_watched(void **state)
{
	pid_t child = fork();

	if (!child)
		open_grow_and_close_for_ever();
	for (uint32_t last_id = 0, different = 0; different < 30;) {
		struct wheels all;
		uint32_t count = 0;

		assert_int_equal(client_get_wheels(&client, &all), 0);
		for (size_t i = 0; i < all.count; i++) {
			uint32_t id = all.items[i].id;
			int ret = client_visit_timers(&client, id, count_timer, &count);

			assert_true(!ret || ret == -ENOENT);
			assert_in_range(all.items[i].stats.armed, 0, 10);
			different += id != last_id;
			last_id = id;
		}
		free(all.items);
	}
	kill(child, SIGKILL);
	expect_child(child, SIGKILL);
}

static int give_up(void *calls, const struct twheel_lookup *timer, uint64_t now_ns)
{
	++*(int *)calls;
	return -ESRCH;
}

/* As when twheelctl turns from a holder that has exited to the next. */
static void a_client_can_go_on_after_it_has_given_up_a_dump(void **state)
{
	struct twheel *wheel = open_wheel(NULL);
	struct wheel seen;
	int calls = 0;

	arm_range(wheel, 0, 10000);
	assert_int_equal(client_visit_timers(&client, id_of(wheel), give_up, &calls), -ESRCH);
	assert_int_equal(calls, 1);
	assert_int_equal(client_get_wheel(&client, id_of(wheel), &seen), 0);
	assert_int_equal(seen.stats.armed, 10000);
}

int run_netlink_tests(void)
{
	const struct CMUnitTest netlink[] = {
		WATCH_TEST(a_wheel_is_reported_as_its_owner_sees_it),
		WATCH_TEST(settings_are_reported),
		WATCH_TEST(a_long_dump_has_each_open_wheel_once_in_order),
		WATCH_TEST(timers_are_listed_as_a_query_describes_them),
		WATCH_TEST(watching_runs_no_pass),
		WATCH_TEST(a_wheel_closed_during_a_dump_ends_it_with_an_error),
		WATCH_TEST(a_client_can_go_on_after_it_has_given_up_a_dump),
		WATCH_TEST(an_absent_id_does_not_stand_for_the_next),
		WATCH_TEST(malformed_requests_are_refused),
		WATCH_TEST(wheels_may_grow_and_close_while_they_are_watched),
	};

	return cmocka_run_group_tests(netlink, NULL, NULL);
}
