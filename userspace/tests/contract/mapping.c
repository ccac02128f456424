// SPDX-License-Identifier: MIT
/*
 * The mapping's rules, and its protocol followed by hand from linux/twheel.h, so
 * that a producer can stop after any step.
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "fixture.h"

#define WRITABLE  (PROT_READ | PROT_WRITE)
#define HAND_SIZE (TWHEEL_MAP_WORDS + 8 * 4096)

static volatile struct twheel_map *map;
static volatile uint64_t *words;

/* Map the raw wheel for our hands, and attach the library to it as everyone else. */
static void map_by_hand(void)
{
	twheel_close(wheel);
	assert_int_equal(twheel_attach(&wheel, raw), 0);
	assert_int_equal(twheel_reserve(wheel, 1024), 0);
	if (map)
		munmap((void *)map, HAND_SIZE);
	map = mmap(NULL, HAND_SIZE, WRITABLE, MAP_SHARED, raw, 0);
	assert_ptr_not_equal(map, MAP_FAILED);
	words = (volatile uint64_t *)(map + 1);
}

static uint64_t armed_word(uint64_t deadline_ns)
{
	return (deadline_ns - raw_info().epoch_ns) / USEC << TWHEEL_WORD_TIME_SHIFT | TWHEEL_ARMED;
}

static bool take_entry(uint64_t position, uint64_t index)
{
	return __sync_bool_compare_and_swap(&map->queue[position % TWHEEL_QUEUE_SIZE],
					    TWHEEL_QUEUE_FREE(position), index);
}

/* Waits by loads alone, since a poll or a read would run a pass. */
static void await_ready(void)
{
	for (int waited_ms = 0; !map->ready || map->wake; waited_ms++) {
		assert_true(waited_ms < PATIENCE_MS);
		sleep_ns(MSEC);
	}
}

static int mmap_error(size_t size, int protection, int flags, off_t offset)
{
	void *address = mmap(NULL, size, protection, flags, raw, offset);

	return address == MAP_FAILED ? errno : munmap(address, size);
}

static void only_a_shared_mapping_within_the_limit_is_allowed(void **state)
{
	size_t size = raw_info().map_size, page = getpagesize();

	assert_int_equal(mmap_error(size, WRITABLE, MAP_PRIVATE, 0), EINVAL);
	assert_int_equal(mmap_error(page, WRITABLE, MAP_SHARED, page), 0);
	assert_int_equal(mmap_error(size, WRITABLE, MAP_SHARED, page), EINVAL);
	assert_int_equal(mmap_error(page, WRITABLE, MAP_SHARED, (size + page) / page * page),
			 EINVAL);
	assert_int_equal(mmap_error(size + page, WRITABLE, MAP_SHARED, 0), EINVAL);
	assert_int_equal(mmap_error(size, WRITABLE, MAP_SHARED, 0), 0);
	assert_int_equal(mmap_error(page, PROT_READ, MAP_SHARED, 0), 0);
}

static void a_mapping_cannot_be_stretched(void **state)
{
	map_by_hand();
	assert_ptr_equal(mremap((void *)map, HAND_SIZE, 2 * HAND_SIZE, MREMAP_MAYMOVE), MAP_FAILED);
}

static void touch_index_4000(void)
{
	signal(SIGBUS, SIG_DFL);
	words[4000] = 0;
}

static void a_word_beyond_the_capacity_faults_until_it_is_reserved(void **state)
{
	map_by_hand();
	assert_int_equal(map->capacity, raw_info().capacity);
	assert_int_equal(WTERMSIG(child_status(start_child(touch_index_4000))), SIGBUS);
	assert_true(map->capacity < 4000);
	assert_int_equal(twheel_reserve(wheel, 4001), 0);
	assert_true(map->capacity > 4000);
	assert_int_equal(child_status(start_child(touch_index_4000)), 0);
}

static void a_mapping_alone_keeps_the_wheel_running(void **state)
{
	map_by_hand();
	insert_after(1, 30 * MSEC);
	fixture_teardown(state);
	await_ready();
	assert_int_equal(words[1] & TWHEEL_WORD_STATE_MASK, TWHEEL_ARMED);
}

static void the_ioctls_write_the_documented_word(void **state)
{
	uint64_t deadline = tick_after(HOUR);
	struct twheel_request request = { .id = TWHEEL_ID(1, 0xa5),
					  .time_ns = deadline,
					  .priority = TWHEEL_PRIORITY_LOW };

	map_by_hand();
	assert_int_equal(map->wake, TWHEEL_WORD_TIME_NEVER);
	twheel_ioctl_insert(wheel, &request, NULL);
	assert_int_equal(words[1], armed_word(deadline) | 0xa5 << 5 | 2 << 3 | TWHEEL_WORD_FILED);
	assert_in_range(map->wake, 1, words[1] >> TWHEEL_WORD_TIME_SHIFT);
	twheel_ioctl_cancel(wheel, request.id, NULL);
	assert_int_equal(words[1], 0);
}

static void a_timer_inserted_by_hand_is_filed_read_and_claimed(void **state)
{
	uint64_t deadline = tick_after(5 * MSEC);
	struct twheel_expiry record;

	map_by_hand();
	words[1] = armed_word(deadline);
	assert_true(take_entry(0, 1));
	map->tail = 1;
	assert_int_equal(raw_ioctl(TWHEEL_IOC_KICK, &(uint64_t){ 1 }), 0);
	assert_int_equal(map->head, 1);
	assert_int_equal(map->queue[0], TWHEEL_QUEUE_FREE(TWHEEL_QUEUE_SIZE));
	await_ready();
	assert_int_equal(map->wake, 0);
	record = next_unclaimed();
	assert_int_equal(record.deadline_ns, deadline);
	assert_int_equal(record.token, armed_word(deadline) - TWHEEL_ARMED + TWHEEL_FIRED);
	assert_int_equal(words[1], record.token);
	assert_int_equal(map->ready, 0);
}

static void a_producer_stopped_before_announcing_delays_only_its_own_change(void **state)
{
	uint64_t deadline = tick_after(0);

	map_by_hand();
	words[1] = armed_word(deadline);
	insert(2, deadline + TICK);
	assert_int_equal(next_record().id, 2);
	/* Without the filed bit, even a move to a later time is announced. */
	assert_int_equal(insert_after(1, 2 * MSEC), 1);
	assert_int_equal(next_record().id, 1);
}

static void taking_over_finishes_an_insert_that_was_never_announced(void **state)
{
	map_by_hand();
	insert_after(2, HOUR);
	words[1] = armed_word(tick_after(2 * MSEC));
	words[2] = armed_word(tick_after(3 * MSEC));
	assert_int_equal(twheel_redeliver(wheel), 0);
	await_ready();
	assert_int_equal(next_record().id, 1);
	assert_int_equal(next_record().id, 2);
}

static void a_producer_stopped_before_its_hint_blocks_no_other(void **state)
{
	uint64_t deadline = tick_after(2 * MSEC);

	map_by_hand();
	words[1] = armed_word(deadline);
	assert_true(take_entry(0, 1));
	insert(2, deadline);
	assert_int_equal(map->tail, 2);
	assert_int_equal(next_record().id, 1);
	assert_int_equal(next_record().id, 2);
}

static void whoever_drains_the_queue_makes_up_for_a_missing_kick(void **state)
{
	map_by_hand();
	words[1] = armed_word(tick_after(2 * MSEC));
	assert_true(take_entry(0, 1));
	map->tail = 1;
	assert_int_equal(twheel_ioctl_query(wheel, 2, NULL), 0);
	await_ready();
	assert_int_equal(next_record().id, 1);
}

static void a_producer_that_resumes_laps_later_spoils_nothing(void **state)
{
	map_by_hand();
	insert_many(0, 3 * TWHEEL_QUEUE_SIZE, now() + HOUR, TWHEEL_PRIORITY_NORMAL);
	assert_nothing_due();
	for (uint64_t position = 0; position < TWHEEL_QUEUE_SIZE; position++)
		assert_false(take_entry(position, 1000));
	map->tail = 1;
	insert_after(1000, 2 * MSEC);
	assert_int_equal(next_record().id, 1000);
}

static void a_full_queue_costs_one_kick_and_loses_nothing(void **state)
{
	uint64_t deadline = now() + HOUR, kicks;

	map_by_hand();
	/* While this record waits, no deadline calls for a kick and nothing drains. */
	insert(1000, 0);
	kicks = stats().counters.kicks;
	insert_many(0, TWHEEL_QUEUE_SIZE, deadline, TWHEEL_PRIORITY_NORMAL);
	assert_int_equal(map->tail - map->head, TWHEEL_QUEUE_SIZE);
	assert_int_equal(stats().counters.kicks, kicks);

	insert(TWHEEL_QUEUE_SIZE, deadline);
	assert_int_equal(stats().counters.kicks, kicks + 1);
	assert_int_equal(map->head, map->tail);
	for (int index = 0; index <= TWHEEL_QUEUE_SIZE; index++)
		assert_true(words[index] & TWHEEL_WORD_FILED);
}

static void a_conditional_insert_finishes_the_unannounced_one_that_it_yields_to(void **state)
{
	const struct twheel_request request = { .id = 1, .flags = TWHEEL_IF_IDLE };

	map_by_hand();
	words[1] = armed_word(tick_after(2 * MSEC));
	assert_int_equal(twheel_arm(wheel, &request, NULL), -ECANCELED);
	await_ready();
	assert_int_equal(next_record().id, 1);
}

static void the_library_does_not_trust_a_stray_write_to_the_capacity(void **state)
{
	map_by_hand();
	map->capacity = 1000000;
	assert_int_equal(cancel(500000), 0);
	assert_int_equal(insert(500000, 0), 0);
	assert_int_equal(next_record().id, 500000);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(only_a_shared_mapping_within_the_limit_is_allowed),
	cmocka_unit_test(a_mapping_cannot_be_stretched),
	cmocka_unit_test(a_word_beyond_the_capacity_faults_until_it_is_reserved),
	cmocka_unit_test(a_mapping_alone_keeps_the_wheel_running),
	cmocka_unit_test(the_ioctls_write_the_documented_word),
	cmocka_unit_test(a_timer_inserted_by_hand_is_filed_read_and_claimed),
	cmocka_unit_test(a_producer_stopped_before_announcing_delays_only_its_own_change),
	cmocka_unit_test(taking_over_finishes_an_insert_that_was_never_announced),
	cmocka_unit_test(a_producer_stopped_before_its_hint_blocks_no_other),
	cmocka_unit_test(whoever_drains_the_queue_makes_up_for_a_missing_kick),
	cmocka_unit_test(a_producer_that_resumes_laps_later_spoils_nothing),
	cmocka_unit_test(a_full_queue_costs_one_kick_and_loses_nothing),
	cmocka_unit_test(a_conditional_insert_finishes_the_unannounced_one_that_it_yields_to),
	cmocka_unit_test(the_library_does_not_trust_a_stray_write_to_the_capacity),
};

const struct group mapping_group = { "mapping", tests, COUNT_OF(tests), .both_doors = false };
