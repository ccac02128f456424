// SPDX-License-Identifier: MIT
/* Shared ids within one process. deaths.c has them in several. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fixture.h"

static uint64_t insert_new(uint64_t deadline_ns)
{
	uint64_t id;

	assert_int_equal(twheel_insert_new(wheel, deadline_ns, &id), 0);
	return id;
}

static void note(void *context, const struct twheel_expiry *expiry)
{
	*(struct twheel_expiry *)context = *expiry;
}

static int deliver(twheel_handler *handler, void *context)
{
	return twheel_wait(wheel, now() + PATIENCE_MS * MSEC, handler, context);
}

/* By each call of the door under test. */
static void assert_ended(uint64_t id)
{
	const int refusal = insert(id, now() + 2 * HOUR);

	assert_true(refusal == -ENOENT || (door == IOCTL && refusal == -ECANCELED));
	assert_int_equal(ARM(.id = id, .period_ns = HOUR), refusal);
	assert_int_equal(cancel(id), 0);
	assert_false(query(id).flags & TWHEEL_RESULT_APPLIED);
	assert_int_equal(twheel_id_free(wheel, id), -ENOENT);
}

static void one_call_gives_an_armed_id_that_its_record_has_too(void **state)
{
	const uint64_t first = insert_new(now() + HOUR), second = insert_new(now() + HOUR);
	const uint64_t deadline_ns = tick_after(5 * TICK);
	struct twheel_expiry record;
	uint64_t cursor = 0, walked;

	assert_int_equal(TWHEEL_ID_INDEX(first), 0);
	assert_int_equal(TWHEEL_ID_INDEX(second), 1);
	assert_int_equal(twheel_next(wheel, &cursor, &walked, NULL), 1);
	assert_int_equal(walked, first);
	assert_int_equal(insert(first, now() + 2 * HOUR), 1);
	assert_int_equal(insert(second, deadline_ns), 1);
	assert_int_equal(deliver(note, &record), 1);
	assert_int_equal(record.id, second);
	assert_int_equal(record.deadline_ns, deadline_ns);
	assert_false(TWHEEL_REPEATED(&record));
	assert_ended(second);
	assert_int_equal(cancel(first), 1);
	assert_ended(first);
	assert_int_equal(stats().armed, 0);
}

static void an_ended_id_never_touches_its_successors(void **state)
{
	const uint64_t deadline_ns = tick_after(HOUR);
	uint64_t old;

	reopen((struct twheel_options){ .limit = 1 });
	old = insert_new(deadline_ns);
	assert_int_equal(twheel_id_free(wheel, old), 1);
	for (int reuse = 0; reuse < 600; reuse++) {
		const uint64_t id = insert_new(deadline_ns);

		assert_ended(old);
		assert_int_equal(query(id).deadline_ns, deadline_ns);
		assert_int_equal(insert(0, 0), -EEXIST);
		assert_int_equal(cancel(id), 1);
	}
}

static uint64_t held_up_id, successor;

/* The call has checked the id, and has yet to reach the engine. */
static void reuse_until_the_tag_repeats(int signal, siginfo_t *fault, void *context)
{
	successor = held_up_id;
	do {
		twheel_cancel(wheel, successor);
		twheel_insert_new(wheel, TWHEEL_NEVER, &successor);
	} while (TWHEEL_ID_TAG(successor) != TWHEEL_ID_TAG(held_up_id));
	mprotect((char *)fault->si_addr - (uintptr_t)fault->si_addr % getpagesize(), 1, PROT_READ);
}

static void nor_does_one_that_ends_during_its_ioctl(void **state)
{
	const struct sigaction action = { .sa_sigaction = reuse_until_the_tag_repeats,
					  .sa_flags = SA_SIGINFO };
	const size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			   0);
	struct twheel_request *requests = (struct twheel_request *)(pages + page) - 2;
	struct twheel_result results[3];
	struct sigaction old;

	reopen((struct twheel_options){ .limit = 1 });
	held_up_id = insert_new(TWHEEL_NEVER);
	requests[0] = (struct twheel_request){ .id = held_up_id, .period_ns = HOUR };
	requests[1] = (struct twheel_request){ .id = held_up_id, .op = TWHEEL_OP_CANCEL };
	requests[2] = (struct twheel_request){ .id = held_up_id, .op = TWHEEL_OP_QUERY };
	assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
	sigaction(SIGSEGV, &action, &old);
	assert_int_equal(twheel_ioctl_batch(wheel, requests, results, 3), 0);
	sigaction(SIGSEGV, &old, NULL);
	munmap(pages, 2 * page);

	assert_true(successor > held_up_id);
	for (size_t i = 0; i < COUNT_OF(results); i++)
		assert_int_equal(results[i].error | (results[i].flags & TWHEEL_RESULT_APPLIED), 0);
	assert_int_equal(query(successor).state, TWHEEL_ARMED);
	assert_int_equal(cancel(successor), 1);
}

static void *revive(void *id)
{
	return (void *)(intptr_t)twheel_insert(wheel, *(uint64_t *)id, 0);
}

static void renew_once(void *context, const struct twheel_expiry *expiry)
{
	uint64_t id = expiry->id, other;

	assert_int_equal(twheel_cancel_all(wheel), 0);
	assert_int_equal(twheel_insert_new(wheel, 0, &other), -ENOSPC);
	if (!(wheel_flags & TWHEEL_SETUP_ONE_THREAD))
		assert_int_equal((intptr_t)join_thread(start_thread(revive, &id)), -ENOENT);
	if (!(*(int *)context)++)
		assert_int_equal(insert(id, 0), 0);
}

static void a_handler_keeps_its_index_and_alone_may_arm_it_again(void **state)
{
	int calls = 0;
	uint64_t id;

	reopen((struct twheel_options){ .limit = 1 });
	id = insert_new(0);
	while (calls < 2)
		assert_true(deliver(renew_once, &calls) > 0);
	assert_ended(id);
	assert_int_not_equal(insert_new(0), id);
}

static uint64_t outer_id;

static void revive_the_outer(void *context, const struct twheel_expiry *expiry)
{
	assert_int_equal(twheel_insert(wheel, outer_id, TWHEEL_NEVER), -ENOENT);
}

static void wait_for_the_other(void *context, const struct twheel_expiry *expiry)
{
	outer_id = expiry->id;
	assert_int_equal(deliver(revive_the_outer, NULL), 1);
}

/* The two have the same tag and deadline, and so the same word. */
static void nor_may_the_handler_of_its_twin(void **state)
{
	insert_new(0);
	insert_new(0);
	assert_int_equal(deliver(wait_for_the_other, NULL), 1);
}

static void a_move_still_wins_against_a_record_that_is_not_claimed(void **state)
{
	const uint64_t id = insert_new(0);
	struct twheel_expiry record = next_unclaimed();

	assert_int_equal(record.id, id);
	assert_int_equal(claim(&record), -EINVAL);
	assert_int_equal(insert(id, now() + HOUR), 1);
	assert_int_equal(twheel_deliver(wheel, &record, 1, NULL, NULL), 0);
	assert_int_equal(ARM(.id = id, .flags = TWHEEL_IF_LATER), -ECANCELED);
	assert_int_equal(ARM(.id = id, .time_ns = now() - TICK, .period_ns = HOUR), 1);
	assert_int_equal(deliver(note, &record), 1);
	assert_int_equal(record.id, id);
	assert_int_equal(cancel(id), 1);
}

#define LIVE 3000

/* A third of them last, which makes a long stretch with no free index. */
static void indexes_stay_dense_and_distinct(void **state)
{
	static uint64_t ids[LIVE];
	bool used[LIVE * 5 / 4 + 64] = { 0 };
	uint64_t seed = 1;

	for (int turn = 0; turn < 8 * LIVE; turn++) {
		uint64_t *id = &ids[turn < LIVE ? (uint64_t)turn :
						  LIVE / 3 + random_below(&seed, LIVE * 2 / 3)];

		if (turn >= LIVE) {
			assert_int_equal(twheel_cancel(wheel, *id), 1);
			used[TWHEEL_ID_INDEX(*id)] = false;
		}
		*id = insert_new(TWHEEL_NEVER);
		assert_in_range(TWHEEL_ID_INDEX(*id), 0, COUNT_OF(used) - 1);
		assert_false(used[TWHEEL_ID_INDEX(*id)]);
		used[TWHEEL_ID_INDEX(*id)] = true;
	}
}

static void every_index_below_the_limit_can_be_had(void **state)
{
	uint64_t ids[700], id = 7;

	reopen((struct twheel_options){ .limit = COUNT_OF(ids) });
	for (size_t i = 0; i < COUNT_OF(ids); i++)
		ids[i] = insert_new(TWHEEL_NEVER);
	for (size_t i = 0; i < COUNT_OF(ids); i += 99) {
		assert_int_equal(twheel_insert_new(wheel, 0, &id), -ENOSPC);
		assert_int_equal(id, 7);
		assert_int_equal(cancel(ids[i]), 1);
		assert_int_equal(TWHEEL_ID_INDEX(insert_new(TWHEEL_NEVER)),
				 TWHEEL_ID_INDEX(ids[i]));
	}
}

static void a_named_timer_from_before_is_left_as_it_is(void **state)
{
	struct twheel_expiry record;

	insert(0, now() + HOUR);
	assert_int_equal(TWHEEL_ID_INDEX(insert_new(TWHEEL_NEVER)), 1);
	assert_int_equal(insert(1, 0), -EEXIST);
	assert_int_equal(insert(0, 0), 1);
	assert_int_equal(deliver(note, &record), 1);
	assert_int_equal(record.id, 0);
}

static void never_called(void *context, struct twheel_timer *timer,
			 const struct twheel_expiry *expiry)
{
	fail();
}

static void they_do_not_mix_with_objects_or_allocated_ids(void **state)
{
	struct twheel_timer timer;
	uint64_t id;

	insert_new(TWHEEL_NEVER);
	assert_int_equal(twheel_timer_init(wheel, &timer, never_called), -EBUSY);
	assert_int_equal(twheel_id_alloc(wheel, &id), -EBUSY);
	assert_int_equal(twheel_id_take(wheel, 5), -EBUSY);
	assert_int_equal(twheel_fork_prepare(wheel),
			 engine == TWHEEL_ENGINE_DEVICE ? -EOPNOTSUPP : 0);
	reopen((struct twheel_options){ 0 });
	assert_int_equal(twheel_id_alloc(wheel, &id), 0);
	assert_int_equal(twheel_insert_new(wheel, 0, &id), -EBUSY);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(one_call_gives_an_armed_id_that_its_record_has_too),
	cmocka_unit_test(an_ended_id_never_touches_its_successors),
	cmocka_unit_test(nor_does_one_that_ends_during_its_ioctl),
	cmocka_unit_test(a_handler_keeps_its_index_and_alone_may_arm_it_again),
	cmocka_unit_test(nor_may_the_handler_of_its_twin),
	cmocka_unit_test(a_move_still_wins_against_a_record_that_is_not_claimed),
	cmocka_unit_test(indexes_stay_dense_and_distinct),
	cmocka_unit_test(every_index_below_the_limit_can_be_had),
	cmocka_unit_test(a_named_timer_from_before_is_left_as_it_is),
	cmocka_unit_test(they_do_not_mix_with_objects_or_allocated_ids),
};

const struct group shared_ids_group = { "shared-ids", tests, COUNT_OF(tests), .both_doors = true };
