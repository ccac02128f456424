// SPDX-License-Identifier: MIT
/* Loading and unloading. Each test leaves the module loaded. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "faults.h"

#define RELOADS 100

static int unload(void)
{
	return syscall(SYS_delete_module, "twheel", O_NONBLOCK) ? errno : 0;
}

static void load(void)
{
	int fd = open("/twheel.ko", O_RDONLY);

	assert_return_code(syscall(SYS_finit_module, fd, "", 0), errno);
	close(fd);
}

static void reload(void)
{
	assert_int_equal(unload(), 0);
	assert_int_equal(access(TWHEEL_DEVICE, F_OK), -1);
	load();
}

static void unloading_is_refused_while_open(void **state)
{
	int fd = open_wheel();

	assert_int_equal(unload(), EWOULDBLOCK);
	close(fd);
	reload();
}

static void unloading_is_refused_while_only_mapped(void **state)
{
	int fd = open_wheel();
	struct twheel_map *map = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);

	assert_ptr_not_equal(map, MAP_FAILED);
	close(fd);
	assert_int_equal(unload(), EWOULDBLOCK);
	/* The first touch, so the module has to be there to serve the fault. */
	assert_int_equal(map->queue[1], TWHEEL_QUEUE_FREE(1));
	munmap(map, PAGE);
	reload();
}

/* Every kind of memory, and an hrtimer that is about to fire as the module goes. */
static void use_and_reload(void)
{
	const struct twheel_request periodic = { .id = 5000, .period_ns = SEC };
	struct twheel_expiry record;
	struct twheel *wheel;

	assert_int_equal(twheel_open(&wheel, NULL), 0);
	assert_int_equal(twheel_insert(wheel, 0, TWHEEL_NEVER), 0);
	assert_int_equal(twheel_arm(wheel, &periodic, NULL), 0);
	assert_int_equal(twheel_read(wheel, &record, 1), 1);
	assert_int_equal(twheel_cancel(wheel, periodic.id), 1);
	assert_int_equal(twheel_insert_after(wheel, 1, MSEC), 0);
	twheel_close(wheel);
	reload();
}

/* kmemleak finds single objects, on the debug kernel. It does not track pages; this does. */
static void a_hundred_loads_lose_no_pages(void **state)
{
	long before, lost;

	/* The first few also fill the kernel's pools, and make its page tables. */
	for (int i = 0; i < 10; i++)
		use_and_reload();
	before = free_bytes();
	for (int i = 0; i < RELOADS; i++)
		use_and_reload();
	lost = before - free_bytes();
	print_message("# free memory fell by %ld pages\n", lost / PAGE);
	assert_true(lost < RELOADS * PAGE * 3 / 4);
}

/* Enough for kmemleak, to which one lost object is a leak. */
static void a_used_module_loads_again(void **state)
{
	for (int i = 0; i < 10; i++)
		use_and_reload();
}

int test_unloading(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unloading_is_refused_while_open),
		cmocka_unit_test(unloading_is_refused_while_only_mapped),
		cmocka_unit_test(a_used_module_loads_again),
	};

	return cmocka_run_group_tests_name("unloading", tests, NULL, NULL);
}

int test_reloading(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_hundred_loads_lose_no_pages) };

	return cmocka_run_group_tests_name("reloading", tests, NULL, NULL);
}
