// SPDX-License-Identifier: MIT
/*
 * Fail the first allocation of a call, then the second, and so on until it needs
 * no more, each time on a new wheel. Needs the debug kernel.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "faults.h"

#define RESIDENTS   24
#define PERIOD_NS   (3600 * SEC)
#define BEYOND	    3000
#define BATCH_ITEMS 3
/* A slab that has to be refilled shifts the count, so one sweep can miss a place. */
#define SWEEPS 2

/* fail-nth also fails copies to and from userspace. This counts down when it does. */
#define COPY_FAULTS "/sys/kernel/debug/fail_usercopy/times"

struct scenario {
	/* Returns 0 or an errno. */
	int (*call)(int fd);
	/* Timers that the wheel holds beforehand. */
	uint32_t residents;
	/* Timers that the call adds. */
	uint32_t added;
	/* A batch keeps the items that did not fail. */
	bool partial;
};

/* What the last call did that stands, although it reported an error. */
static uint32_t items_applied;
static int fail_nth;

static int insert(int fd, uint32_t index, uint64_t deadline_ns, uint64_t period_ns)
{
	struct twheel_insertion insertion = {
		.request = { .id = index, .time_ns = deadline_ns, .period_ns = period_ns },
	};

	return ioctl(fd, TWHEEL_IOC_INSERT, &insertion) ? errno : 0;
}

static int call_open(int fd)
{
	int other = open(TWHEEL_DEVICE, O_RDWR);

	return other < 0 || close(other) ? errno : 0;
}

static int map_and_unmap(int fd, off_t offset)
{
	void *map = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);

	if (map == MAP_FAILED)
		return errno;
	munmap(map, PAGE);
	return 0;
}

static int call_mmap(int fd)
{
	return map_and_unmap(fd, 0);
}

static int call_map_journal(int fd)
{
	return map_and_unmap(fd, TWHEEL_MAP_JOURNAL);
}

static int call_map_generations(int fd)
{
	return map_and_unmap(fd, TWHEEL_MAP_GENERATIONS + 2 * PAGE);
}

static int call_reserve(int fd)
{
	uint64_t count = BEYOND;

	return ioctl(fd, TWHEEL_IOC_RESERVE, &count) ? errno : 0;
}

static int call_insert(int fd)
{
	return insert(fd, BEYOND, TWHEEL_NEVER, 0);
}

static int call_insert_periodic(int fd)
{
	return insert(fd, BEYOND, TWHEEL_NEVER, PERIOD_NS);
}

/* Two items that need memory, and after them one that needs none. */
static int call_batch(int fd)
{
	const struct twheel_request requests[BATCH_ITEMS] = {
		{ .id = BEYOND / 2, .time_ns = TWHEEL_NEVER },
		{ .id = BEYOND, .time_ns = TWHEEL_NEVER, .period_ns = PERIOD_NS },
		{ .id = RESIDENTS, .time_ns = TWHEEL_NEVER },
	};
	struct twheel_result results[BATCH_ITEMS];
	struct twheel_batch batch = { (uintptr_t)requests, (uintptr_t)results, BATCH_ITEMS, 0 };

	if (ioctl(fd, TWHEEL_IOC_BATCH, &batch))
		return errno;
	for (int i = 0; i < BATCH_ITEMS; i++)
		items_applied += !!(results[i].flags & TWHEEL_RESULT_APPLIED);
	return -(results[0].error | results[1].error);
}

/* Return: whether the call got as far as its @nth chance to fail. */
static bool call_failing(const struct scenario *scenario, int fd, int nth, int *error)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%d", nth);
	bool reached;

	items_applied = 0;
	assert_int_equal(pwrite(fail_nth, text, length, 0), length);
	*error = scenario->call(fd);
	/* If this read is what fails, the call did not. */
	reached = pread(fail_nth, text, sizeof(text), 0) > 0 && text[0] == '0';
	while (pwrite(fail_nth, "0", 1, 0) != 1)
		assert_int_equal(errno, EFAULT);
	return reached;
}

/* They come due during the trial, and wait unread. Every fourth is periodic. */
static uint64_t move_in(int fd, uint32_t residents)
{
	uint64_t first_ns = (monotonic_ns() / MSEC + 3) * MSEC;

	for (uint32_t i = 0; i < residents; i++)
		assert_int_equal(insert(fd, i, first_ns + i * USEC, i % 4 ? 0 : PERIOD_NS), 0);
	return first_ns;
}

static void assert_each_resident_fires(int fd, uint32_t residents, uint64_t first_ns)
{
	uint64_t seen = 0;

	for (uint32_t i = 0; i < residents; i++) {
		struct twheel_expiry record;

		assert_true(is_readable(fd, PATIENCE_MS));
		assert_int_equal(read(fd, &record, sizeof(record)), sizeof(record));
		assert_int_equal(record.deadline_ns, first_ns + record.id * USEC);
		seen |= 1ULL << record.id;
	}
	assert_int_equal(seen, (1ULL << residents) - 1);
	assert_false(is_readable(fd, 0));
}

static struct twheel_stats stats_of(int fd)
{
	struct twheel_stats stats;

	assert_return_code(ioctl(fd, TWHEEL_IOC_STATS, &stats), errno);
	return stats;
}

static void assert_refusal_changed_nothing(const struct scenario *scenario, int fd,
					   const struct twheel_stats *before)
{
	const struct twheel_setup other_settings = { .tick_ns = 2 * MSEC };
	struct twheel_stats after = stats_of(fd);

	assert_int_equal(after.armed, before->armed + items_applied);
	if (scenario->partial)
		assert_int_equal(items_applied, BATCH_ITEMS - 1);
	else
		assert_int_equal(after.memory_bytes, before->memory_bytes);
	if (!scenario->residents)
		assert_return_code(ioctl(fd, TWHEEL_IOC_SETUP, &other_settings), errno);
}

/* The kernel does without some memory, such as its checkers'. Return: as call_failing(). */
static bool run_trial(const struct scenario *scenario, int nth, int *error)
{
	int fd = open_wheel();
	uint64_t first_ns = move_in(fd, scenario->residents);
	struct twheel_stats before = stats_of(fd);
	long copy_faults = read_number(COPY_FAULTS);
	bool reached = call_failing(scenario, fd, nth, error);

	if (*error == ENOMEM)
		assert_refusal_changed_nothing(scenario, fd, &before);
	else if (*error == EFAULT)
		assert_int_equal(read_number(COPY_FAULTS), copy_faults - 1);
	else
		assert_int_equal(*error, 0);
	if (*error)
		assert_int_equal(scenario->call(fd), 0);
	assert_int_equal(stats_of(fd).armed, scenario->residents + scenario->added);
	assert_each_resident_fires(fd, scenario->residents, first_ns);
	close(fd);
	return reached;
}

static void fail_each_in_turn(void **state)
{
	const struct scenario *scenario = *state;
	uint32_t injected = 0, refusals = 0;
	int error;

	/* So that no trial meets a page fault of this program's. */
	run_trial(scenario, 0, &error);
	for (int sweep = 0; sweep < SWEEPS; sweep++) {
		for (int nth = 1; run_trial(scenario, nth, &error); nth++) {
			injected++;
			refusals += error == ENOMEM;
		}
		assert_int_equal(error, 0);
	}
	print_message("# %u faults injected, %u gave ENOMEM\n", injected, refusals);
	assert_true(refusals > 0);
}

/* By default, allocations that may sleep and single pages are spared. */
static int spare_nothing(void **state)
{
	write_setting("/sys/kernel/debug/failslab/ignore-gfp-wait", "N");
	write_setting("/sys/kernel/debug/failslab/verbose", "0");
	write_setting("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N");
	write_setting("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N");
	write_setting("/sys/kernel/debug/fail_page_alloc/min-order", "0");
	write_setting("/sys/kernel/debug/fail_page_alloc/verbose", "0");
	write_setting("/sys/kernel/debug/fail_usercopy/verbose", "0");
	write_setting(COPY_FAULTS, "1000000");
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	return fail_nth < 0 ? -1 : 0;
}

#define SCENARIO(what, ...)                                                              \
	{                                                                                \
		.name = "each failed allocation gives ENOMEM and harms no timer: " what, \
		.test_func = fail_each_in_turn, .initial_state = &(struct scenario)      \
		{                                                                        \
			__VA_ARGS__                                                      \
		}                                                                        \
	}

int test_allocation(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO("open", .call = call_open, .residents = RESIDENTS),
		SCENARIO("first mmap", .call = call_mmap),
		SCENARIO("journal", .call = call_map_journal, .residents = RESIDENTS),
		SCENARIO("generations", .call = call_map_generations, .residents = RESIDENTS),
		SCENARIO("first insert", .call = call_insert, .added = 1),
		SCENARIO("first periodic insert", .call = call_insert_periodic, .added = 1),
		SCENARIO("reserve", .call = call_reserve, .residents = RESIDENTS),
		SCENARIO("growth", .call = call_insert, .residents = RESIDENTS, .added = 1),
		SCENARIO("periodic insert", .call = call_insert_periodic, .residents = RESIDENTS,
			 .added = 1),
		SCENARIO("batch", .call = call_batch, .residents = RESIDENTS, .added = BATCH_ITEMS,
			 .partial = true),
	};

	return cmocka_run_group_tests_name("allocation", tests, spare_nothing, NULL);
}
