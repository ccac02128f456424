// SPDX-License-Identifier: MIT
/* The cap on the memory of each user's wheels. */
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "faults.h"

#define PARAMETER "/sys/module/twheel/parameters/user_max_bytes"
#define CAP	  (8 * MIB)
#define OVER_HALF (CAP * 5 / 8 / INDEX_BYTES)
#define ALICE	  1000
#define BOB	  1001
#define RACERS	  4

/* This drops root's capabilities too, until it is called with 0. */
static void act_as(uid_t uid)
{
	MUST(!seteuid(0) && !seteuid(uid));
}

static void set_cap(long bytes)
{
	uid_t uid = geteuid();
	char text[32];

	snprintf(text, sizeof(text), "%ld", bytes);
	act_as(0);
	write_setting(PARAMETER, text);
	act_as(uid);
}

static void the_default_is_a_quarter_of_ram_and_loading_can_set_another(void **state)
{
	long quarter = (sum_lines("/proc/meminfo", "MemTotal:") << 10) / 4;

	assert_int_equal(system("rmmod twheel && insmod /twheel.ko user_max_bytes=3G"), 0);
	assert_int_equal(read_number(PARAMETER), 3072 * MIB);
	assert_int_equal(system("rmmod twheel && insmod /twheel.ko"), 0);
	assert_in_range(read_number(PARAMETER), quarter - PAGE, quarter);
}

static void nonsense_is_no_cap(void **state)
{
	static const char *const cases[] = {
		"\n", "-1",  "lots", "1.5G",	     "8MiB",
		"8E", "16E", "G",    "17179869184G", "18446744073709551616",
	};
	int fd = open(PARAMETER, O_WRONLY);

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(write(fd, cases[i], strlen(cases[i])), -1);
		assert_int_equal(errno, EINVAL);
	}
	assert_int_equal(read_number(PARAMETER), CAP);
}

static void a_cap_takes_a_suffix_in_either_case(void **state)
{
	static const struct {
		const char *text;
		long bytes;
	} cases[] = {
		{ "0", 0 },
		{ "5000\n", 5000 },
		{ "3k", 3 << 10 },
		{ "20M\n", 20 * MIB },
		{ "1g", 1024 * MIB },
		{ "2T", 2 * MIB * MIB },
		{ "9223372036854775807", LONG_MAX },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		write_setting(PARAMETER, cases[i].text);
		assert_int_equal(read_number(PARAMETER), cases[i].bytes);
	}
}

static void a_user_gets_up_to_the_cap_and_no_further(void **state)
{
	int fd;

	act_as(ALICE);
	fd = open_wheel();
	assert_in_range(grow_until_refused(fd), 1, 50);
	assert_in_range(memory_of(fd), CAP - 3 * PAGE, CAP);
}

static void periods_and_unused_wheels_count(void **state)
{
	uint32_t index = 0;
	long total;
	int fd;

	set_cap(MIB);
	act_as(ALICE);
	fd = open_wheel();
	assert_int_equal(try_reserve(fd, MIB / 2 / INDEX_BYTES), 0);
	while (index < MIB && !try_insert(fd, index, SEC))
		index += 128;
	total = memory_of(fd);
	assert_in_range(total, MIB - 2 * PAGE, MIB);
	set_cap(2 * MIB);
	while (total <= 2 * MIB && (fd = open(TWHEEL_DEVICE, O_RDWR)) >= 0)
		total += memory_of(fd);
	assert_int_equal(errno, ENOMEM);
	assert_non_null(strstr(twheel_open_error(-errno), "user_max_bytes"));
	assert_in_range(total, 2 * MIB - PAGE, 2 * MIB);
}

static void a_refusal_changes_nothing(void **state)
{
	const struct twheel_setup other_settings = { .tick_ns = 2 * MSEC };
	long before;
	int fd;

	act_as(ALICE);
	fd = open_wheel();
	before = memory_of(fd);
	assert_int_equal(try_reserve(fd, CAP / INDEX_BYTES), ENOMEM);
	assert_int_equal(try_insert(fd, CAP / INDEX_BYTES, 0), ENOMEM);
	assert_int_equal(try_insert(fd, CAP / INDEX_BYTES, SEC), ENOMEM);
	assert_int_equal(memory_of(fd), before);
	assert_return_code(ioctl(fd, TWHEEL_IOC_SETUP, &other_settings), errno);
	assert_int_equal(try_reserve(fd, (CAP - MIB / 4) / INDEX_BYTES), 0);
}

static void a_users_wheels_share_a_cap_until_they_close(void **state)
{
	int first, second;

	act_as(ALICE);
	first = open_wheel();
	second = open_wheel();
	assert_int_equal(try_reserve(first, OVER_HALF), 0);
	assert_int_equal(try_reserve(second, OVER_HALF), ENOMEM);
	act_as(BOB);
	assert_int_equal(try_reserve(second, OVER_HALF), ENOMEM);
	assert_int_equal(try_reserve(open_wheel(), OVER_HALF), 0);
	close(first);
	assert_int_equal(try_reserve(second, OVER_HALF), 0);
}

static void a_new_cap_holds_at_once_and_takes_nothing_away(void **state)
{
	int fd;

	act_as(ALICE);
	fd = open_wheel();
	assert_int_equal(try_reserve(fd, OVER_HALF), 0);
	set_cap(0);
	assert_int_equal(try_insert(fd, OVER_HALF - 1, 0), 0);
	assert_int_equal(try_insert(fd, capacity_of(fd), 0), ENOMEM);
	set_cap(2 * CAP);
	assert_int_equal(try_reserve(fd, 2 * OVER_HALF), 0);
}

static void keep_capabilities(uint32_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { .effective = kept, .permitted = kept } };

	MUST(!syscall(SYS_capset, &header, sets));
}

static void grow_with_and_without_the_capability(void)
{
	int fd;

	act_as(ALICE);
	fd = open_wheel();
	keep_capabilities(1U << CAP_IPC_LOCK);
	MUST(!try_reserve(fd, 2 * OVER_HALF));
	keep_capabilities(0);
	MUST(try_insert(fd, capacity_of(fd), 0) == ENOMEM);
}

static void grow_as_root_without_the_capability(void)
{
	keep_capabilities(~(1U << CAP_IPC_LOCK));
	MUST(try_reserve(open_wheel(), 2 * OVER_HALF) == ENOMEM);
}

static void only_the_capability_to_lock_memory_exempts(void **state)
{
	in_child(grow_with_and_without_the_capability);
	in_child(grow_as_root_without_the_capability);
}

static void grow_in_a_rootless_container(void)
{
	MUST(!setresuid(ALICE, ALICE, ALICE) && !unshare(CLONE_NEWUSER));
	raise(SIGSTOP);
	MUST(!setresuid(0, 0, 0));
	MUST(try_reserve(open_wheel(), OVER_HALF) == ENOMEM);
	MUST(!try_reserve(open_wheel(), OVER_HALF / 4));
}

static void a_rootless_container_counts_against_its_maker(void **state)
{
	char path[64];
	pid_t child;

	act_as(ALICE);
	assert_int_equal(try_reserve(open_wheel(), OVER_HALF), 0);
	act_as(0);
	child = start_child(grow_in_a_rootless_container);
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	snprintf(path, sizeof(path), "/proc/%d/uid_map", child);
	write_setting(path, "0 100000 1");
	kill(child, SIGCONT);
	assert_int_equal(status_of(child), 0);
}

static int racing_wheel;

static void race_for_the_cap(void)
{
	grow_until_refused(racing_wheel);
}

static void racing_growers_do_not_pass_the_cap(void **state)
{
	pid_t racers[RACERS];
	int wheels[RACERS];
	long total = 0;

	act_as(ALICE);
	for (int i = 0; i < RACERS; i++)
		wheels[i] = open_wheel();
	for (int i = 0; i < RACERS; i++) {
		racing_wheel = wheels[i];
		racers[i] = start_child(race_for_the_cap);
	}
	for (int i = 0; i < RACERS; i++) {
		assert_int_equal(status_of(racers[i]), 0);
		total += memory_of(wheels[i]);
	}
	assert_in_range(total, CAP - 3 * PAGE, CAP);
}

/* The user's count comes and goes with the last wheel, while others look for it. */
static void open_and_close(void)
{
	for (int i = 0; i < 500; i++) {
		int fd = open_wheel();

		MUST(!try_reserve(fd, 1));
		close(fd);
	}
}

static void racing_first_and_last_wheels_leave_the_whole_cap(void **state)
{
	pid_t racers[RACERS];

	act_as(ALICE);
	for (int i = 0; i < RACERS; i++)
		racers[i] = start_child(open_and_close);
	for (int i = 0; i < RACERS; i++)
		assert_int_equal(status_of(racers[i]), 0);
	a_user_gets_up_to_the_cap_and_no_further(state);
}

static long cap_before;
static int first_fd;

static int lower_cap(void **state)
{
	cap_before = read_number(PARAMETER);
	first_fd = dup(STDERR_FILENO);
	set_cap(CAP);
	return chmod(TWHEEL_DEVICE, 0666);
}

static int restore_cap(void **state)
{
	act_as(0);
	set_cap(cap_before);
	return close_range(first_fd, ~0U, 0);
}

#define CAPPED(test) cmocka_unit_test_setup_teardown(test, lower_cap, restore_cap)

int test_quota(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_is_a_quarter_of_ram_and_loading_can_set_another),
		CAPPED(nonsense_is_no_cap),
		CAPPED(a_cap_takes_a_suffix_in_either_case),
		CAPPED(a_user_gets_up_to_the_cap_and_no_further),
		CAPPED(periods_and_unused_wheels_count),
		CAPPED(a_refusal_changes_nothing),
		CAPPED(a_users_wheels_share_a_cap_until_they_close),
		CAPPED(a_new_cap_holds_at_once_and_takes_nothing_away),
		CAPPED(only_the_capability_to_lock_memory_exempts),
		CAPPED(a_rootless_container_counts_against_its_maker),
		CAPPED(racing_growers_do_not_pass_the_cap),
		CAPPED(racing_first_and_last_wheels_leave_the_whole_cap),
	};

	return cmocka_run_group_tests_name("quota", tests, NULL, NULL);
}
