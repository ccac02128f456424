// SPDX-License-Identifier: MIT
/* Ids that are stale or somebody else's, and objects that have been moved or copied. */
#include <string.h>

#include "fixture.h"

#define OBJECTS 100

static void note_id(void *heard, const struct twheel_expiry *expiry)
{
	*(uint64_t *)heard = expiry->id;
}

/* Every call that takes an id. An insert gives @error, and the rest find no timer. */
static void assert_names_no_timer(uint64_t id, int error)
{
	const struct twheel_request requests[] = { { .id = id },
						   { .id = id, .op = TWHEEL_OP_CANCEL },
						   { .id = id, .op = TWHEEL_OP_QUERY } };
	const struct twheel_request periodic = { .id = id, .period_ns = SEC };
	struct twheel_result results[COUNT_OF(requests)], result;

	assert_int_equal(twheel_insert(wheel, id, 0), error);
	assert_int_equal(twheel_insert_after(wheel, id, 0), error);
	assert_int_equal(twheel_insert_priority(wheel, id, 0, TWHEEL_PRIORITY_HIGH), error);
	assert_int_equal(twheel_update(wheel, id, 0, TWHEEL_IF_ARMED, NULL), error);
	assert_int_equal(twheel_arm(wheel, &periodic, NULL), error);
	assert_int_equal(twheel_ioctl_insert(wheel, requests, NULL), error);
	assert_int_equal(twheel_label(wheel, id, "label"), error);
	assert_int_equal(twheel_id_free(wheel, id), -ENOENT);
	assert_int_equal(twheel_cancel(wheel, id), 0);
	assert_int_equal(twheel_peek(wheel, id, NULL), 0);
	assert_int_equal(twheel_peek(wheel, id, &result), 0);
	assert_false(result.flags & TWHEEL_RESULT_APPLIED);
	assert_int_equal(twheel_ioctl_cancel(wheel, id, &result), 0);
	assert_false(result.flags & TWHEEL_RESULT_APPLIED);
	assert_int_equal(twheel_ioctl_batch(wheel, requests, results, COUNT_OF(requests)), 0);
	for (size_t i = 0; i < COUNT_OF(requests); i++) {
		assert_int_equal(results[i].error, i ? 0 : error);
		assert_false(results[i].flags & TWHEEL_RESULT_APPLIED);
	}
}

static void assert_is_untouched(uint64_t id, uint64_t deadline_ns)
{
	struct twheel_result timer;

	assert_int_equal(twheel_peek(wheel, id, &timer), 1);
	assert_in_range(timer.deadline_ns, deadline_ns, deadline_ns + USEC);
}

static void a_freed_id_never_touches_its_successors(void **state)
{
	const uint64_t stale = new_id(), deadline_ns = twheel_now(wheel) + FAR;
	int same_tag = 0;

	assert_int_equal(twheel_id_free(wheel, stale), 0);
	assert_names_no_timer(stale, -ENOENT);
	for (int round = 0; round < 600; round++) {
		uint64_t id = new_id();

		assert_int_equal(twheel_insert(wheel, id, deadline_ns), 0);
		if (!round || TWHEEL_ID_TAG(id) == TWHEEL_ID_TAG(stale))
			assert_names_no_timer(stale, -ENOENT);
		same_tag += TWHEEL_ID_TAG(id) == TWHEEL_ID_TAG(stale);
		assert_is_untouched(id, deadline_ns);
		assert_int_equal(twheel_id_free(wheel, id), 1);
	}
	assert_int_equal(same_tag, 2);
}

/* Taking an id sets its index's generation, which spares this test 2^32 rounds. */
static void generations_go_round_all_32_bits(void **state)
{
	static const uint32_t steps[][2] = {
		{ 0xfffe, 0x10000 },
		{ 0x7ffffffe, 0x80000000 },
		{ 0xfffffffe, 0x100 },
	};

	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		uint64_t id = (uint64_t)steps[i][0] << 32;

		assert_int_equal(twheel_id_take(wheel, id), 0);
		assert_int_equal(twheel_id_free(wheel, id), 0);
		id = new_id();
		assert_int_equal(id, (uint64_t)steps[i][1] << 32);
		assert_int_equal(twheel_id_free(wheel, id), 0);
	}
}

static void a_descriptor_number_cannot_replace_an_allocated_id(void **state)
{
	const uint64_t deadline_ns = twheel_now(wheel) + FAR;
	uint64_t ids[8];

	/* This opens the fast paths, which the first allocation has to close. */
	assert_int_equal(twheel_reserve(wheel, 100), 0);
	for (uint64_t fd = 0; fd < COUNT_OF(ids); fd++) {
		ids[fd] = new_id();
		assert_names_no_timer(fd, -EEXIST);
		twheel_insert(wheel, ids[fd], deadline_ns);
		assert_names_no_timer(fd, -EEXIST);
		assert_is_untouched(ids[fd], deadline_ns);
	}
	/* Elsewhere, an id that the caller names replaces one with any tag. */
	assert_int_equal(twheel_insert(wheel, TWHEEL_ID(50, 1), deadline_ns), 0);
	assert_int_equal(twheel_insert(wheel, TWHEEL_ID(50, 2), deadline_ns), 1);
}

static void each_way_out_gives_the_whole_allocated_id(void **state)
{
	uint64_t id = new_id(), heard = 0, cursor = 0;
	struct twheel_expiry record;

	twheel_insert(wheel, id, 0);
	assert_int_equal(twheel_next(wheel, &cursor, &heard, NULL), 1);
	assert_int_equal(heard, id);
	record = read_record();
	assert_int_equal(record.id, id);
	assert_int_equal(twheel_ioctl_claim(wheel, &record), 0);

	for (int cut = 0; cut < 2; cut++) {
		twheel_insert(wheel, id, 0);
		record = read_record();
		/* As a read() of the descriptor gives it. */
		if (cut)
			record.id = TWHEEL_ID(TWHEEL_ID_INDEX(id), TWHEEL_ID_TAG(id));
		heard = 0;
		assert_int_equal(twheel_deliver(wheel, &record, 1, note_id, &heard), 1);
		assert_int_equal(heard, id);
	}
}

static void objects_go_on_after_realloc_has_moved_them(void **state)
{
	struct probe *old = calloc(OBJECTS, sizeof(*old)), *moved = malloc(OBJECTS * sizeof(*old));

	for (int i = 0; i < OBJECTS; i++) {
		assert_int_equal(twheel_timer_init(wheel, &old[i].timer, on_probe), 0);
		if (i % 2)
			twheel_timer_start_after(&old[i].timer, FAR);
	}
	memcpy(moved, old, OBJECTS * sizeof(*old));
	memset(old, 0xa5, OBJECTS * sizeof(*old));
	free(old);
	for (int i = 0; i < OBJECTS; i++) {
		struct twheel_timer *timer = &moved[i].timer;

		if (i % 4 == 3)
			assert_int_equal(twheel_timer_stop(timer), 1);
		assert_int_equal(twheel_timer_start_after(timer, 2 * FAR), i % 4 == 1);
		assert_int_equal(twheel_timer_start(timer, 0), 1);
	}
	assert_int_equal(dispatch(), OBJECTS);
	for (int i = 0; i < OBJECTS; i++) {
		assert_int_equal(moved[i].calls, 1);
		assert_int_equal(twheel_timer_destroy(&moved[i].timer), 0);
	}
	free(moved);
}

static void a_copy_and_its_original_are_one_timer(void **state)
{
	struct probe *original = new_probe(NULL), *other;
	struct probe copy;

	twheel_timer_start_after(&original->timer, FAR);
	memcpy(&copy, original, sizeof(copy));
	assert_int_equal(twheel_timer_stop(&copy.timer), 1);
	assert_int_equal(twheel_timer_start_after(&original->timer, 2 * FAR), 0);
	assert_int_equal(twheel_timer_start(&copy.timer, 0), 1);
	assert_int_equal(dispatch(), 1);
	assert_int_equal(copy.calls, 1);

	assert_int_equal(twheel_timer_destroy(&copy.timer), 0);
	other = new_probe(NULL);
	twheel_timer_start_after(&other->timer, FAR);
	assert_int_equal(twheel_timer_start(&original->timer, 0), -EINVAL);
	assert_int_equal(twheel_timer_destroy(&original->timer), 0);
	assert_int_equal(twheel_timer_stop(&other->timer), 1);
	free_probe(other);
	free(original);
}

/* The new object has the old one's address and index. */
static void a_copy_of_a_destroyed_object_touches_no_other(void **state)
{
	struct probe *probe = new_probe(NULL);
	struct twheel_timer copy;

	twheel_timer_start_after(&probe->timer, FAR);
	copy = probe->timer;
	twheel_timer_destroy(&probe->timer);
	twheel_timeout_begin(wheel, &probe->timer, on_probe, FAR);
	assert_int_equal(twheel_timer_id(&copy), twheel_timer_id(&probe->timer));

	assert_int_equal(twheel_timer_start_after(&copy, 2 * FAR), -EINVAL);
	assert_int_equal(twheel_timer_start_every(&copy, MSEC), -EINVAL);
	assert_int_equal(twheel_timer_set_priority(&copy, TWHEEL_PRIORITY_LOW), -EINVAL);
	assert_int_equal(twheel_timer_stop(&copy), 0);
	assert_int_equal(twheel_timer_stop_wait(&copy), 0);
	assert_int_equal(twheel_timer_active(&copy), 0);
	assert_int_equal(twheel_timer_destroy(&copy), 0);
	assert_int_equal(twheel_timeout_end(&probe->timer), 1);
	free(probe);
}

int run_id_tests(void)
{
	const struct CMUnitTest ids[] = {
		TEST(a_freed_id_never_touches_its_successors),
		TEST(generations_go_round_all_32_bits),
		TEST(a_descriptor_number_cannot_replace_an_allocated_id),
		TEST(each_way_out_gives_the_whole_allocated_id),
		TEST(objects_go_on_after_realloc_has_moved_them),
		TEST(a_copy_and_its_original_are_one_timer),
		TEST(a_copy_of_a_destroyed_object_touches_no_other),
	};

	return cmocka_run_group_tests(ids, NULL, NULL);
}
