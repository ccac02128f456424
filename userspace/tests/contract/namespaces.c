// SPDX-License-Identifier: MIT
/* What a process's namespaces change: its clocks, and whether it finds the device. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "fixture.h"

#define NOBODY 65534

static int offset_s;

static uint64_t boottime_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_BOOTTIME, &time);
	return time.tv_sec * SEC + time.tv_nsec;
}

static void enter_time_namespace(int monotonic_s, int boottime_s)
{
	int offsets;

	assert_int_equal(unshare(CLONE_NEWTIME), 0);
	offsets = open("/proc/self/timens_offsets", O_WRONLY);
	assert_true(dprintf(offsets, "monotonic %d 0\nboottime %d 0\n", monotonic_s, boottime_s) >
		    0);
	assert_int_equal(setns(open("/proc/self/ns/time_for_children", O_RDONLY), CLONE_NEWTIME),
			 0);
}

static void assert_wheel_runs_on(uint64_t (*clock_ns)(void))
{
	uint64_t before = clock_ns(), deadline = (before / USEC + 50000) * USEC;
	uint64_t library_ns = now();
	struct twheel_info info;

	assert_int_equal(twheel_get_info(wheel, &info), 0);
	assert_in_range(library_ns, before, info.now_ns);
	assert_in_range(info.now_ns, before, clock_ns());
	insert(1, deadline);
	assert_int_equal(next_record().deadline_ns, deadline);
	assert_true(clock_ns() >= deadline);
}

static void open_in_a_time_namespace(void)
{
	enter_time_namespace(offset_s, 0);
	reopen((struct twheel_options){ 0 });
	assert_wheel_runs_on(monotonic_ns);
	assert_any_deadline_is_rounded_up();
}

static void times_are_in_the_namespace_of_the_process_that_set_the_wheel_up(void **state)
{
	static const int offsets_s[] = { 10, -1, 1000000 };

	/* No namespace can be set back to before the boot. */
	wait_until(SEC);
	for (size_t i = 0; i < COUNT_OF(offsets_s); i++) {
		offset_s = offsets_s[i];
		assert_int_equal(child_status(start_child(open_in_a_time_namespace)), 0);
	}
}

static void open_with_the_two_clocks_apart(void)
{
	enter_time_namespace(10, 5000);
	reopen((struct twheel_options){ .flags = TWHEEL_SETUP_BOOTTIME });
	assert_wheel_runs_on(boottime_ns);
}

static void a_wheel_can_run_on_the_boot_clock(void **state)
{
	assert_int_equal(child_status(start_child(open_with_the_two_clocks_apart)), 0);
}

static uint64_t hosts_clock_ns(void)
{
	return monotonic_ns() - 1000 * SEC;
}

static void attach_from_a_time_namespace(void)
{
	enter_time_namespace(1000, 0);
	assert_int_equal(raw_info().clock_offset_ns, -1000 * SEC);
	assert_int_equal(twheel_attach(&wheel, raw), 0);
	assert_wheel_runs_on(hosts_clock_ns);
}

static void a_wheel_keeps_its_clock_when_attached_from_another_namespace(void **state)
{
	assert_int_equal(child_status(start_child(attach_from_a_time_namespace)), 0);
}

static const struct twheel_options if_present = { .engine = TWHEEL_ENGINE_DEVICE_IF_PRESENT };

static void assert_if_permitted_gives(enum twheel_engine expected)
{
	struct twheel_options options = { .engine = TWHEEL_ENGINE_DEVICE_IF_PERMITTED,
					  .tick_ns = 1 };
	struct twheel_info info;

	assert_int_equal(twheel_open(&wheel, &options), -EDOM);
	options.tick_ns = 2 * MSEC;
	assert_int_equal(twheel_open(&wheel, &options), 0);
	engine = twheel_get_engine(wheel);
	assert_int_equal(engine, expected);
	assert_int_equal(twheel_get_info(wheel, &info), 0);
	assert_int_equal(info.setup.tick_ns, 2 * MSEC);
	assert_wheel_runs_on(monotonic_ns);
}

static void mount_an_empty_dev(void)
{
	assert_int_equal(unshare(CLONE_NEWNS), 0);
	assert_int_equal(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	assert_int_equal(mount("dev", "/dev", "tmpfs", 0, NULL), 0);
}

static void open_with_and_without_the_device(void)
{
	assert_int_equal(twheel_open(&wheel, NULL), 0);
	assert_int_equal(twheel_get_engine(wheel), TWHEEL_ENGINE_DEVICE);
	assert_int_equal(twheel_open(&wheel, &if_present), 0);
	assert_int_equal(twheel_get_engine(wheel), TWHEEL_ENGINE_DEVICE);
	assert_if_permitted_gives(TWHEEL_ENGINE_DEVICE);

	mount_an_empty_dev();
	assert_if_permitted_gives(TWHEEL_ENGINE_PROCESS);
	assert_int_equal(twheel_open(&wheel, NULL), -ENOENT);
	assert_non_null(strstr(twheel_open_error(-ENOENT), "modprobe twheel"));
	assert_int_equal(twheel_open(&wheel, &if_present), 0);
	engine = TWHEEL_ENGINE_PROCESS;
	assert_int_equal(twheel_get_engine(wheel), engine);
	assert_wheel_runs_on(monotonic_ns);
}

static void a_missing_device_is_an_error_unless_the_process_engine_will_do(void **state)
{
	assert_int_equal(child_status(start_child(open_with_and_without_the_device)), 0);
}

static void open_as_nobody(void)
{
	struct stat device;

	assert_int_equal(fstat(raw, &device), 0);
	mount_an_empty_dev();
	assert_int_equal(mknod(TWHEEL_DEVICE, S_IFCHR | 0600, device.st_rdev), 0);
	assert_int_equal(seteuid(NOBODY), 0);
	assert_int_equal(twheel_open(&wheel, NULL), -EACCES);
	assert_int_equal(twheel_open(&wheel, &if_present), -EACCES);
	assert_non_null(strstr(twheel_open_error(-EACCES), "twheel group"));
	assert_if_permitted_gives(TWHEEL_ENGINE_PROCESS);
	assert_int_equal(seteuid(0), 0);
}

static void a_forbidden_device_is_an_error_unless_it_is_wanted_only_if_permitted(void **state)
{
	assert_int_equal(child_status(start_child(open_as_nobody)), 0);
}

static void open_a_masked_device(void)
{
	struct stat null;

	assert_int_equal(stat("/dev/null", &null), 0);
	mount_an_empty_dev();
	assert_int_equal(mknod(TWHEEL_DEVICE, S_IFCHR | 0666, null.st_rdev), 0);
	assert_int_equal(twheel_open(&wheel, &if_present), -ENOTTY);
	assert_if_permitted_gives(TWHEEL_ENGINE_PROCESS);
}

static void a_masked_device_counts_as_forbidden(void **state)
{
	assert_int_equal(child_status(start_child(open_a_masked_device)), 0);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(times_are_in_the_namespace_of_the_process_that_set_the_wheel_up),
	cmocka_unit_test(a_wheel_can_run_on_the_boot_clock),
	cmocka_unit_test(a_wheel_keeps_its_clock_when_attached_from_another_namespace),
	cmocka_unit_test(a_missing_device_is_an_error_unless_the_process_engine_will_do),
	cmocka_unit_test(a_forbidden_device_is_an_error_unless_it_is_wanted_only_if_permitted),
	cmocka_unit_test(a_masked_device_counts_as_forbidden),
};

const struct group namespaces_group = { "namespaces", tests, COUNT_OF(tests), .both_doors = true };
