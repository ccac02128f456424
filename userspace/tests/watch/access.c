// SPDX-License-Identifier: MIT
/* Who sees which wheels, and under which pids and uids. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "rig.h"

/* Each test has a wheel for each of these, with one timer. */
enum {
	ROOTS,
	ALICES,
	BOBS,
	OWNERS
};

#define ONLY(owner) (1U << (owner))
#define ALL	    (ONLY(OWNERS) - 1)

static uint32_t ids[OWNERS];

/* What a child saw, by each of the three requests, as sets of owners. */
struct view {
	unsigned int dumped, got, walked;
	struct wheel wheels[OWNERS];
	struct wheel last_dumped;
	int inherited_fd;
};

static struct view *view;

static int note_timer(void *context, const struct twheel_lookup *timer, uint64_t now_ns)
{
	view->walked |= ONLY(*(int *)context);
	return 0;
}

static void fill_view(void)
{
	struct wheels all;

	MUST(!client_get_wheels(&client, &all));
	if (all.count)
		view->last_dumped = all.items[all.count - 1];
	for (int owner = 0; owner < OWNERS; owner++) {
		int ret = client_get_wheel(&client, ids[owner], &view->wheels[owner]);

		MUST(!ret || ret == -ENOENT);
		MUST(client_visit_timers(&client, ids[owner], note_timer, &owner) == ret);
		view->got |= ret ? 0 : ONLY(owner);
		for (size_t i = 0; i < all.count; i++)
			view->dumped |= all.items[i].id == ids[owner] ? ONLY(owner) : 0;
	}
}

/* A child calls @prepare, which leaves a socket in the client, and then looks. */
static void expect_view(void (*prepare)(void), unsigned int owners)
{
	static const uid_t uids[OWNERS] = { 0, ALICE, BOB };
	pid_t child;

	for (int owner = 0; owner < OWNERS; owner++) {
		struct twheel *wheel = open_wheel_as(uids[owner], NULL);

		arm_range(wheel, 0, 1);
		ids[owner] = id_of(wheel);
	}
	*view = (struct view){};
	child = fork();
	if (!child) {
		prepare();
		fill_view();
		_exit(0);
	}
	expect_child(child, 0);
	assert_int_equal(view->dumped, owners);
	assert_int_equal(view->got, owners);
	assert_int_equal(view->walked, owners);
}

static void open_socket(void)
{
	MUST(!client_open(&client));
}

static void root_sees_every_wheel(void **state)
{
	expect_view(open_socket, ALL);
	assert_int_equal(view->wheels[ALICES].uid, ALICE);
	assert_int_equal(view->wheels[BOBS].uid, BOB);
	assert_int_equal(view->wheels[BOBS].pid, getpid());
}

static void as_alice(void)
{
	become(ALICE);
	open_socket();
}

static void a_user_sees_only_their_own(void **state)
{
	expect_view(as_alice, ONLY(ALICES));
}

static void as_alice_in_her_own_namespaces(void)
{
	static const char map[] = "0 1000 1";

	become(ALICE);
	/* Changing uid gave /proc/self to root. */
	prctl(PR_SET_DUMPABLE, 1);
	MUST(!unshare(CLONE_NEWUSER | CLONE_NEWNET));
	MUST(write(open("/proc/self/uid_map", O_WRONLY), map, strlen(map)) > 0);
	MUST(!geteuid());
	open_socket();
}

static void root_of_a_user_namespace_sees_no_more_and_gets_its_own_uids(void **state)
{
	expect_view(as_alice_in_her_own_namespaces, ONLY(ALICES));
	assert_int_equal(view->wheels[ALICES].uid, 0);
}

static void as_root_on_alices_socket(void)
{
	MUST(!seteuid(ALICE));
	open_socket();
	MUST(!seteuid(0));
}

static void a_users_socket_gains_nothing_in_roots_hands(void **state)
{
	expect_view(as_root_on_alices_socket, ONLY(ALICES));
}

static void as_bob_on_roots_socket(void)
{
	open_socket();
	become(BOB);
}

static void a_user_gains_nothing_from_roots_socket(void **state)
{
	expect_view(as_bob_on_roots_socket, ONLY(BOBS));
}

static void as_bob_on_alices_socket(void)
{
	as_root_on_alices_socket();
	become(BOB);
}

static void one_user_on_anothers_socket_sees_nothing(void **state)
{
	expect_view(as_bob_on_alices_socket, 0);
}

static void keep_capabilities(uint32_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { .effective = kept, .permitted = kept } };

	MUST(!syscall(SYS_capset, &header, sets));
}

static void as_bob_who_may_trace(void)
{
	prctl(PR_SET_KEEPCAPS, 1);
	become(BOB);
	keep_capabilities(1U << CAP_SYS_PTRACE);
	open_socket();
}

static void the_capability_to_trace_is_enough(void **state)
{
	expect_view(as_bob_who_may_trace, ALL);
}

static void in_another_network_namespace(void)
{
	MUST(!unshare(CLONE_NEWNET));
	open_socket();
}

static void network_namespaces_make_no_difference(void **state)
{
	expect_view(in_another_network_namespace, ALL);
}

/* Returns as process 1 of a new pid namespace, with a wheel of its own. */
static void in_a_pid_namespace(void)
{
	pid_t child;
	int status;

	MUST(!unshare(CLONE_NEWPID));
	child = fork();
	if (child)
		_exit(waitpid(child, &status, 0) != child || status);
	MUST(open(TWHEEL_DEVICE, O_RDWR) >= 0);
	open_socket();
}

static void pids_are_those_of_the_readers_namespace(void **state)
{
	expect_view(in_a_pid_namespace, ALL);
	assert_int_equal(view->wheels[ROOTS].pid, 0);
	assert_int_equal(view->last_dumped.pid, 1);
}

static void as_root_of_a_container(void)
{
	in_a_pid_namespace();
	keep_capabilities(~(1U << CAP_SYS_PTRACE));
	open_socket();
}

static void root_of_a_container_sees_only_the_containers_wheels(void **state)
{
	expect_view(as_root_of_a_container, 0);
	assert_int_equal(view->last_dumped.pid, 1);
}

static void a_wheel_that_outlives_its_opener_has_no_pid(void **state)
{
	struct wheels all;
	/* A child that shares our descriptors. */
	pid_t child = syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);

	if (!child) {
		view->inherited_fd = open(TWHEEL_DEVICE, O_RDWR);
		_exit(0);
	}
	expect_child(child, 0);
	assert_int_equal(client_get_wheels(&client, &all), 0);
	assert_int_equal(all.count, 1);
	assert_int_equal(all.items[0].pid, 0);
	assert_string_equal(all.items[0].process, "watch");
	free(all.items);
	close(view->inherited_fd);
}

int run_access_tests(void)
{
	const struct CMUnitTest access[] = {
		WATCH_TEST(root_sees_every_wheel),
		WATCH_TEST(a_user_sees_only_their_own),
		WATCH_TEST(root_of_a_user_namespace_sees_no_more_and_gets_its_own_uids),
		WATCH_TEST(a_users_socket_gains_nothing_in_roots_hands),
		WATCH_TEST(a_user_gains_nothing_from_roots_socket),
		WATCH_TEST(one_user_on_anothers_socket_sees_nothing),
		WATCH_TEST(the_capability_to_trace_is_enough),
		WATCH_TEST(network_namespaces_make_no_difference),
		WATCH_TEST(pids_are_those_of_the_readers_namespace),
		WATCH_TEST(root_of_a_container_sees_only_the_containers_wheels),
		WATCH_TEST(a_wheel_that_outlives_its_opener_has_no_pid),
	};

	view = mmap(NULL, sizeof(*view), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	return cmocka_run_group_tests(access, NULL, NULL);
}
