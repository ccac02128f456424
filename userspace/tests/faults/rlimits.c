// SPDX-License-Identifier: MIT
/* The library under a process's own limits. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "faults.h"

#define NOBODY	   65534
#define DATA_BYTES (32 * MIB)

static struct twheel_options options;
static long lockable_bytes;

static void set_limit(int resource, long bytes)
{
	MUST(!setrlimit(resource, &(struct rlimit){ bytes, bytes }));
}

static void lock_all(void)
{
	set_limit(RLIMIT_MEMLOCK, lockable_bytes);
	MUST(!chmod(TWHEEL_DEVICE, 0666) && !setuid(NOBODY));
	MUST(!mlockall(MCL_CURRENT | MCL_FUTURE));
}

static void follow_the_advice(void)
{
	struct twheel *wheel;
	const char *advice;
	int error;

	lock_all();
	error = twheel_open(&wheel, &options);
	advice = twheel_open_error(error);
	MUST(error == -EAGAIN && strstr(advice, "mlockall") && strstr(advice, "RLIMIT_MEMLOCK"));
	advice = strstr(advice, "limit to ");
	MUST(advice && sscanf(advice, "limit to %u", &options.limit) == 1);
	if (options.engine == TWHEEL_ENGINE_DEVICE)
		options.limit *= 2;

	/* The advice is not timid. */
	options.limit *= 4;
	MUST(twheel_open(&wheel, &options) == -EAGAIN);
	options.limit /= 4;
	MUST(!twheel_open(&wheel, &options));
	MUST(!twheel_insert_after(wheel, options.limit - 1, MSEC));
	MUST(is_readable(twheel_fd(wheel), PATIENCE_MS));
}

static void after_mlockall_the_limit_that_is_named_opens(void **state)
{
	static const long sizes[] = { 8 * MIB, 37 * MIB, 64 * MIB };

	options = (struct twheel_options){ .engine = *(enum twheel_engine *)*state };
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		lockable_bytes = sizes[i];
		in_child(follow_the_advice);
	}
}

static void use_up_the_allowance(void)
{
	const char *advice;

	lock_all();
	while (mmap(NULL, 16 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
		;
	advice = twheel_open_error(-EAGAIN);
	MUST(strstr(advice, "RLIMIT_MEMLOCK") && !strstr(advice, "limit to"));
}

static void no_limit_is_named_if_none_would_fit(void **state)
{
	lockable_bytes = 8 * MIB;
	in_child(use_up_the_allowance);
}

static void locked_memory_is_not_blamed_without_mlockall(void **state)
{
	assert_string_equal(twheel_open_error(-EAGAIN), strerror(EAGAIN));
}

static long data_bytes(void)
{
	return sum_lines("/proc/self/status", "VmData:") << 10;
}

static void grow_under_a_data_limit(void)
{
	struct twheel_info info = {};
	struct twheel *wheel;
	int steps = 0, error;
	long before;

	MUST(!twheel_open(&wheel, &(struct twheel_options){ .engine = TWHEEL_ENGINE_PROCESS }));
	before = data_bytes();
	set_limit(RLIMIT_DATA, before + DATA_BYTES);
	/* The words of these would fit, and their links would not. */
	MUST(twheel_insert(wheel, DATA_BYTES * 3 / 2 / INDEX_BYTES, TWHEEL_NEVER) == -ENOMEM);
	MUST(data_bytes() == before);

	for (; !(error = twheel_insert(wheel, info.capacity, TWHEEL_NEVER)); steps++)
		MUST(!twheel_get_info(wheel, &info));
	MUST(error == -ENOMEM && steps < 64);
	MUST(info.capacity > (DATA_BYTES - MIB / 8) / INDEX_BYTES);
}

static void the_process_engine_grows_by_less_near_its_limit(void **state)
{
	in_child(grow_under_a_data_limit);
}

#define LOCKED(what, engine)                                                      \
	{                                                                         \
		"after mlockall() the limit that is named opens: " what,          \
			after_mlockall_the_limit_that_is_named_opens, NULL, NULL, \
			&(enum twheel_engine)                                     \
		{                                                                 \
			engine                                                    \
		}                                                                 \
	}

int test_rlimits(void)
{
	const struct CMUnitTest tests[] = {
		LOCKED("device", TWHEEL_ENGINE_DEVICE),
		LOCKED("process engine", TWHEEL_ENGINE_PROCESS),
		cmocka_unit_test(no_limit_is_named_if_none_would_fit),
		cmocka_unit_test(locked_memory_is_not_blamed_without_mlockall),
		cmocka_unit_test(the_process_engine_grows_by_less_near_its_limit),
	};

	return cmocka_run_group_tests_name("rlimits", tests, NULL, NULL);
}
