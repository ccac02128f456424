// SPDX-License-Identifier: MIT
/* The library under a process's own limits. Each test runs in a child, on each engine. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "faults.h"

#define NOBODY	   65534
#define TIMERS	   1000
#define WORKERS	   16
#define DATA_BYTES (32 * MIB)
/* An index whose word takes far more address space than SPARE_BYTES to reach. */
#define FAR_INDEX   1000000
#define SPARE_BYTES MIB

static enum twheel_engine engine;
static struct twheel_timer objects[TIMERS];

/* Only the soft limit, so that it can be lifted again. */
static void set_limit(int resource, rlim_t bytes)
{
	MUST(!setrlimit(resource, &(struct rlimit){ bytes, RLIM_INFINITY }));
}

static long status_bytes(const char *label)
{
	return sum_lines("/proc/self/status", label) << 10;
}

static struct twheel *open_default(void)
{
	struct twheel *wheel;

	MUST(!twheel_open(&wheel, &(struct twheel_options){ .engine = engine }));
	return wheel;
}

static void on_id(void *context, const struct twheel_expiry *expiry)
{
	*(uint64_t *)context += expiry->id + 1;
}

static void on_object(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	*(uint64_t *)context += timer - objects + 1;
}

static void start_ids(struct twheel *wheel)
{
	for (int i = 0; i < TIMERS; i++)
		MUST(!twheel_insert_after(wheel, i, MSEC));
}

static void start_objects(struct twheel *wheel)
{
	for (int i = 0; i < TIMERS; i++)
		MUST(!twheel_timeout_begin(wheel, &objects[i], on_object, MSEC));
}

/* Each timer that is delivered adds one more than its index to a sum. */
#define SUM_OF_ALL (TIMERS * (TIMERS + 1) / 2)

static void deliver_rest(struct twheel *wheel, uint64_t sum, uint64_t whole)
{
	const uint64_t give_up_ns = twheel_now(wheel) + PATIENCE_MS * MSEC;

	while (sum < whole)
		MUST(twheel_wait(wheel, give_up_ns, on_id, &sum) > 0);
	MUST(sum == whole && !twheel_dispatch(wheel, on_id, &sum));
}

static void run_small_wheel(void (*start)(struct twheel *wheel))
{
	const long before = status_bytes("VmSize:");
	const size_t heap_before = mallinfo2().uordblks;
	struct twheel *wheel = open_default();
	long taken;

	start(wheel);
	deliver_rest(wheel, 0, SUM_OF_ALL);
	/* A child's peak starts at its size. The heap counts even if it had the room already. */
	taken = status_bytes("VmPeak:") - before + (long)(mallinfo2().uordblks - heap_before);
	dprintf(STDOUT_FILENO, "# %ld KiB of address space\n", taken >> 10);
	MUST(taken < MIB);

	MUST(twheel_insert_after(wheel, TWHEEL_LIMIT_DEFAULT, MSEC) == -ERANGE);
	MUST(!twheel_insert_after(wheel, TWHEEL_LIMIT_DEFAULT - 1, MSEC));
	deliver_rest(wheel, 0, TWHEEL_LIMIT_DEFAULT);
	twheel_close(wheel);
	MUST(status_bytes("VmSize:") - before < MIB);
}

static void ids_take_little_and_grow_to_the_limit(void)
{
	run_small_wheel(start_ids);
}

static void objects_take_little_and_grow_to_the_limit(void)
{
	run_small_wheel(start_objects);
}

/* Return: a wheel on which every timer, raw and object, has been delivered. */
static struct twheel *use_a_wheel(void)
{
	struct twheel *wheel = open_default();

	start_ids(wheel);
	deliver_rest(wheel, 0, SUM_OF_ALL);
	start_objects(wheel);
	deliver_rest(wheel, 0, SUM_OF_ALL);
	return wheel;
}

/* The usual limit, and a user who may not pass it. */
static void limit_locked_memory(void)
{
	set_limit(RLIMIT_MEMLOCK, 8 * MIB);
	MUST(!chmod(TWHEEL_DEVICE, 0666) && !setuid(NOBODY));
}

static void a_wheel_works_after_mlockall(void)
{
	struct twheel *wheel;

	limit_locked_memory();
	MUST(!mlockall(MCL_CURRENT | MCL_FUTURE));
	wheel = use_a_wheel();
	/* The limit is in force, and its refusal is the same as any other's. */
	MUST(twheel_insert(wheel, 2 * FAR_INDEX, TWHEEL_NEVER) == -ENOMEM);
	MUST(!twheel_timer_start_after(&objects[0], MSEC));
	deliver_rest(wheel, 0, 1);
}

static void mlockall_works_after_the_open(void)
{
	struct twheel *wheel;

	limit_locked_memory();
	wheel = use_a_wheel();
	MUST(!mlockall(MCL_CURRENT | MCL_FUTURE));
	MUST(!twheel_insert_after(wheel, 10 * TIMERS, MSEC));
	deliver_rest(wheel, 0, 10 * TIMERS + 1);
}

static void a_refused_open_names_locked_memory(void)
{
	struct twheel *wheel;
	int error;

	limit_locked_memory();
	MUST(!mlockall(MCL_CURRENT | MCL_FUTURE));
	while (mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
		;
	error = twheel_open(&wheel, &(struct twheel_options){ .engine = engine });
	MUST(error == -ENOMEM && strstr(twheel_open_error(error), "locked memory"));
}

static void sixteen_workers_fit_in_a_gibibyte(void)
{
	struct twheel *wheels[WORKERS];

	set_limit(RLIMIT_AS, 1024 * MIB);
	for (int i = 0; i < WORKERS; i++) {
		wheels[i] = open_default();
		start_ids(wheels[i]);
		MUST(!twheel_insert(wheels[i], 100000, TWHEEL_NEVER));
	}
	for (int i = 0; i < WORKERS; i++)
		deliver_rest(wheels[i], 0, SUM_OF_ALL);
}

static void run_short_of_address_space(void)
{
	set_limit(RLIMIT_AS, status_bytes("VmSize:") + SPARE_BYTES);
}

static uint32_t capacity_now(struct twheel *wheel)
{
	struct twheel_info info;

	MUST(!twheel_get_info(wheel, &info));
	return info.capacity;
}

static void a_refused_growth_changes_nothing(void)
{
	const struct twheel_request once = { .id = FAR_INDEX };
	const struct twheel_request periodic = { .id = FAR_INDEX, .period_ns = SEC };
	struct twheel *wheel = open_default();
	uint32_t capacity;
	long before;

	start_ids(wheel);
	capacity = capacity_now(wheel);
	before = status_bytes("VmSize:");
	run_short_of_address_space();
	MUST(twheel_insert(wheel, FAR_INDEX, 0) == -ENOMEM);
	MUST(twheel_arm(wheel, &once, NULL) == -ENOMEM);
	MUST(twheel_arm(wheel, &periodic, NULL) == -ENOMEM);
	MUST(twheel_reserve(wheel, FAR_INDEX) == -ENOMEM);
	MUST(twheel_id_take(wheel, FAR_INDEX) == -ENOMEM);
	MUST(twheel_timer_adopt(wheel, objects, on_object,
				TWHEEL_ID(FAR_INDEX, TWHEEL_TIMER_TAG)) == -ENOMEM);
	/* It keeps neither the kernel's memory nor the program's last address space. */
	MUST(capacity_now(wheel) == capacity);
	MUST(status_bytes("VmSize:") == before);
	MUST(!twheel_cancel(wheel, FAR_INDEX) && twheel_earliest(wheel));
	deliver_rest(wheel, 0, SUM_OF_ALL);

	set_limit(RLIMIT_AS, RLIM_INFINITY);
	MUST(!twheel_insert(wheel, FAR_INDEX, 0));
	deliver_rest(wheel, 0, FAR_INDEX + 1);
}

static void a_refused_object_loses_no_other(void)
{
	const int most = 200000;
	struct twheel_timer *more = calloc(most, sizeof(*more));
	struct twheel *wheel = open_default();
	int count = 0, error;

	MUST(more);
	start_objects(wheel);
	run_short_of_address_space();
	while (!(error = twheel_timeout_begin(wheel, &more[count], on_object, TWHEEL_NEVER)))
		MUST(++count < most);
	MUST(error == -ENOMEM && !twheel_timer_wheel(&more[count]));
	deliver_rest(wheel, 0, SUM_OF_ALL);

	set_limit(RLIMIT_AS, RLIM_INFINITY);
	MUST(!twheel_timeout_begin(wheel, &more[count], on_object, TWHEEL_NEVER));
	for (int i = 0; i <= count; i++)
		MUST(twheel_timer_destroy(&more[i]) == 1);
	free(more);
}

static struct twheel *shared;

static void insert_far(void)
{
	MUST(!twheel_insert(shared, FAR_INDEX, 0));
	MUST(!twheel_insert(shared, FAR_INDEX + 1, TWHEEL_NEVER));
}

static void anothers_growth_that_cannot_be_mapped_loses_nothing(void)
{
	uint64_t sum = 0;
	int ret;

	shared = open_default();
	start_ids(shared);
	in_child(insert_far);
	run_short_of_address_space();
	MUST(twheel_insert(shared, FAR_INDEX + 1, 0) == -ENOMEM);
	MUST(twheel_cancel(shared, FAR_INDEX + 1) == -ENOMEM);
	MUST(twheel_peek(shared, FAR_INDEX + 1, NULL) == -ENOMEM);
	MUST(!twheel_insert(shared, TIMERS, TWHEEL_NEVER) && twheel_cancel(shared, TIMERS) == 1);
	do {
		ret = twheel_wait(shared, twheel_now(shared) + PATIENCE_MS * MSEC, on_id, &sum);
	} while (ret > 0);
	MUST(ret == -ENOMEM && twheel_dispatch(shared, on_id, &sum) == -ENOMEM);

	set_limit(RLIMIT_AS, RLIM_INFINITY);
	MUST(is_readable(twheel_fd(shared), PATIENCE_MS));
	deliver_rest(shared, sum, SUM_OF_ALL + FAR_INDEX + 1);
	MUST(twheel_cancel(shared, FAR_INDEX + 1) == 1);
}

static void growth_goes_on_up_to_a_data_limit(void)
{
	struct twheel *wheel = open_default();
	const long before = status_bytes("VmData:");
	int error;

	set_limit(RLIMIT_DATA, before + DATA_BYTES);
	/* The words of these would fit, and their links would not. */
	MUST(twheel_insert(wheel, DATA_BYTES * 3 / 2 / INDEX_BYTES, TWHEEL_NEVER) == -ENOMEM);
	MUST(status_bytes("VmData:") == before);

	while (!(error = twheel_insert(wheel, capacity_now(wheel), TWHEEL_NEVER)))
		;
	MUST(error == -ENOMEM);
	/* A large wheel is mapped in steps of 2 MiB, and its words may have twice their room. */
	MUST(status_bytes("VmData:") - before > DATA_BYTES - 2 * MIB);
	MUST(capacity_now(wheel) > DATA_BYTES / (INDEX_BYTES + 2 * sizeof(uint64_t)));
}

#define ON(engine)  (1U << TWHEEL_ENGINE_##engine)
#define ON_EACH	    (ON(DEVICE) | ON(PROCESS) | ON(MANUAL))
#define NAMED(test) .name = #test, .body = (test)

static struct trial {
	const char *name;
	void (*body)(void);
	unsigned int engines;
} trials[] = {
	{ NAMED(ids_take_little_and_grow_to_the_limit), ON_EACH },
	{ NAMED(objects_take_little_and_grow_to_the_limit), ON_EACH },
	{ NAMED(a_wheel_works_after_mlockall), ON_EACH },
	{ NAMED(mlockall_works_after_the_open), ON_EACH },
	{ NAMED(a_refused_open_names_locked_memory), ON_EACH },
	{ NAMED(sixteen_workers_fit_in_a_gibibyte), ON_EACH },
	{ NAMED(a_refused_growth_changes_nothing), ON_EACH },
	{ NAMED(a_refused_object_loses_no_other), ON_EACH },
	{ NAMED(anothers_growth_that_cannot_be_mapped_loses_nothing), ON(DEVICE) },
	{ NAMED(growth_goes_on_up_to_a_data_limit), ON(PROCESS) | ON(MANUAL) },
};

static void run_trial(void **state)
{
	in_child(((const struct trial *)*state)->body);
}

int test_rlimits(void)
{
	static const char *const groups[] = { "rlimits, device", "rlimits, process engine",
					      "rlimits, manual engine" };
	int failed = 0;

	for (engine = 0; engine < COUNT_OF(groups); engine++) {
		struct CMUnitTest tests[COUNT_OF(trials)];
		size_t count = 0;

		for (struct trial *trial = trials; trial < trials + COUNT_OF(trials); trial++)
			if (trial->engines & 1U << engine)
				tests[count++] = (struct CMUnitTest){
					.name = trial->name,
					.test_func = run_trial,
					.initial_state = trial,
				};
		failed += _cmocka_run_group_tests(groups[engine], tests, count, NULL, NULL);
	}
	return failed;
}
