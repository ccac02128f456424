// SPDX-License-Identifier: MIT
/* twheel_earliest() keeps bounds between its calls. No way of arming a timer may escape them. */
#include <string.h>
#include <sys/ioctl.h>

#include "fixture.h"

/* Enough for three levels of bounds, of which few timers are used. */
#define TABLE 270000
#define USED  200

static struct twheel_timer objects[TABLE];

static uint64_t in_an_hour(void)
{
	return (twheel_now(wheel) + FAR) / SEC * SEC;
}

static uint64_t least_of(const uint64_t *deadlines)
{
	uint64_t least = TWHEEL_NEVER;

	for (size_t i = 0; i < USED; i++)
		least = deadlines[i] < least ? deadlines[i] : least;
	return least;
}

/* Neighbours share a bound, on one level or another. */
static uint32_t index_of(uint64_t number)
{
	return number * number * number * (TABLE - USED) / USED / USED / USED + number;
}

/* Return: the timer's deadline from now on. */
static uint64_t change(uint64_t *seed, uint32_t index, uint64_t deadline_ns, bool object)
{
	struct twheel_request request = { .id = object ? 0 : index, .time_ns = deadline_ns };

	switch (random_below(seed, 40)) {
	case 0 ... 11:
		assert_true((object ? twheel_timer_stop(&objects[index]) :
				      twheel_cancel(wheel, index)) >= 0);
		return TWHEEL_NEVER;
	case 12:
		request.period_ns = SEC;
		request.time_ns++;
		break;
	case 13 ... 16:
		request.priority = object ? 0 : TWHEEL_PRIORITY_LOW;
		break;
	default:
		assert_true((object ? twheel_timer_start(&objects[index], deadline_ns) :
				      twheel_insert(wheel, index, deadline_ns)) >= 0);
		return deadline_ns;
	}
	assert_true((object ? twheel_timer_arm(&objects[index], &request, NULL) :
			      twheel_arm(wheel, &request, NULL)) >= 0);
	return request.time_ns;
}

static void change_at_random(bool object)
{
	uint64_t deadlines[USED], seed = 1, base_ns = in_an_hour();

	memset(deadlines, 0xff, sizeof(deadlines));
	for (int step = 0; step < 1500; step++) {
		uint64_t number = random_below(&seed, USED);

		/* The earliest timer is the one that matters. */
		if (step % 3 == 0)
			for (number = 0; deadlines[number] != least_of(deadlines);)
				number++;
		deadlines[number] = change(&seed, index_of(number),
					   base_ns + random_below(&seed, 500) * MSEC, object);
		if (random_below(&seed, 4))
			assert_int_equal(twheel_earliest(wheel), least_of(deadlines));
	}
}

static void random_changes_of_raw_ids_match_a_plain_search(void **state)
{
	change_at_random(false);
}

static void random_changes_of_objects_match_a_plain_search(void **state)
{
	for (size_t i = 0; i < TABLE; i++)
		assert_int_equal(twheel_timer_init(wheel, &objects[i], on_probe), 0);
	change_at_random(true);
}

static uint64_t first_ns;

static void insert_one_earlier(void)
{
	assert_int_equal(twheel_insert(wheel, 900, first_ns - SEC), 0);
}

static void insert_first(void)
{
	first_ns = in_an_hour();
	assert_int_equal(twheel_reserve(wheel, 1000), 0);
	assert_int_equal(twheel_insert(wheel, 1, first_ns), 0);
	assert_int_equal(twheel_earliest(wheel), first_ns);
}

static void an_ioctl_of_the_programs_own_is_seen(void **state)
{
	struct twheel_insertion insertion = { .request.id = 5000 };

	insert_first();
	insertion.request.time_ns = first_ns - SEC;
	assert_int_equal(on_device() ? ioctl(twheel_fd(wheel), TWHEEL_IOC_INSERT, &insertion) :
				       twheel_ioctl_insert(wheel, &insertion.request, NULL),
			 0);
	assert_int_equal(twheel_earliest(wheel), first_ns - SEC);
}

static void an_insert_by_a_child_is_seen(void **state)
{
	insert_first();
	in_child(insert_one_earlier);
	assert_int_equal(twheel_earliest(wheel), first_ns - SEC);
}

static void insert_after_a_refusal(void)
{
	struct twheel_timer timer;

	assert_int_equal(twheel_timer_init(wheel, &timer, on_probe), -ECHILD);
	insert_one_earlier();
}

static void also_if_the_childs_first_call_was_refused(void **state)
{
	insert_first();
	in_child(insert_after_a_refusal);
	assert_int_equal(twheel_earliest(wheel), first_ns - SEC);
}

static void an_insert_by_another_handle_is_seen(void **state)
{
	struct twheel *other;

	insert_first();
	assert_int_equal(twheel_attach(&other, twheel_fd(wheel)), 0);
	assert_int_equal(twheel_insert(other, 900, first_ns - SEC), 0);
	twheel_close(other);
	assert_int_equal(twheel_earliest(wheel), first_ns - SEC);
}

static atomic_bool stop_searching;

static void *keep_searching(void *unused)
{
	while (!stop_searching)
		twheel_earliest(wheel);
	return NULL;
}

static void an_insert_that_races_with_a_search_is_not_lost(void **state)
{
	uint64_t misses = 0;
	pthread_t thread;

	insert_first();
	stop_searching = false;
	assert_int_equal(pthread_create(&thread, NULL, keep_searching, NULL), 0);
	for (uint64_t round = 0; round < 2000; round++) {
		twheel_insert(wheel, 2 + round % 900, first_ns - SEC);
		misses += twheel_earliest(wheel) != first_ns - SEC;
		twheel_cancel(wheel, 2 + round % 900);
	}
	stop_searching = true;
	pthread_join(thread, NULL);
	assert_int_equal(misses, 0);
}

static void *insert_beyond_the_table(void *unused)
{
	struct twheel_info info;

	twheel_get_info(wheel, &info);
	sleep_ns(300 * USEC);
	twheel_insert(wheel, info.capacity, first_ns - SEC);
	return NULL;
}

/* The first search looks at every word, which takes long enough to meet the other thread. */
static void nor_is_one_that_makes_the_table_grow(void **state)
{
	pthread_t thread;

	first_ns = in_an_hour();
	assert_int_equal(twheel_reserve(wheel, 1000000), 0);
	assert_int_equal(twheel_insert(wheel, 0, first_ns), 0);
	assert_int_equal(pthread_create(&thread, NULL, insert_beyond_the_table, NULL), 0);
	twheel_earliest(wheel);
	pthread_join(thread, NULL);
	assert_int_equal(twheel_earliest(wheel), first_ns - SEC);
}

int run_earliest_tests(void)
{
	static const struct CMUnitTest earliest[] = {
		TEST(random_changes_of_raw_ids_match_a_plain_search),
		TEST(random_changes_of_objects_match_a_plain_search),
		TEST(an_ioctl_of_the_programs_own_is_seen),
	};
	static const struct CMUnitTest threads[] = {
		TEST(an_insert_that_races_with_a_search_is_not_lost),
		TEST(nor_is_one_that_makes_the_table_grow),
	};
	static const struct CMUnitTest shared[] = {
		TEST(an_insert_by_a_child_is_seen),
		TEST(also_if_the_childs_first_call_was_refused),
		TEST(an_insert_by_another_handle_is_seen),
	};
	int failures = cmocka_run_group_tests(earliest, NULL, NULL);

	if (options.flags & TWHEEL_SETUP_ONE_THREAD)
		return failures;
	failures += cmocka_run_group_tests(threads, NULL, NULL);
	return failures + (on_device() ? cmocka_run_group_tests(shared, NULL, NULL) : 0);
}
