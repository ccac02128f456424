// SPDX-License-Identifier: MIT
/* Timer objects and allocated ids, from one thread. */
#include "fixture.h"

static void note_id(void *context, const struct twheel_expiry *expiry)
{
	*(uint64_t *)context = expiry->id;
}

static void ids_are_the_lowest_free_with_a_new_tag(void **state)
{
	/* Enough to fill a word at each of three levels. */
	const uint32_t freed[] = { 0, 63, 64, 4095, 4096, 262143, 262144 };
	uint64_t first = new_id();

	for (uint32_t index = 1; index < 262200; index++)
		assert_int_equal(new_id(), first + index);
	for (size_t i = COUNT_OF(freed); i--;)
		assert_int_equal(twheel_id_free(wheel, first + freed[i]), 0);
	for (size_t i = 0; i < COUNT_OF(freed); i++)
		assert_int_equal(new_id(), first + TWHEEL_ID(freed[i], 1));
	assert_int_equal(new_id(), first + 262200);
}

static void a_freed_id_is_cancelled_and_stale(void **state)
{
	assert_int_equal(twheel_id_free(wheel, 0), -ENOENT);
	for (int round = 0; round < 600; round++) {
		uint64_t id = new_id();

		assert_int_equal(TWHEEL_ID_INDEX(id), 0);
		assert_int_equal(TWHEEL_ID_TAG(id), round % TWHEEL_TIMER_TAG);
		twheel_insert(wheel, id, 0);
		assert_int_equal(twheel_id_free(wheel, id ^ TWHEEL_ID(0, 1)), -ENOENT);
		assert_int_equal(twheel_id_free(wheel, id), 1);
		assert_int_equal(twheel_id_free(wheel, id), -ENOENT);
	}
	assert_int_equal(dispatch(), 0);
}

static void the_allocator_avoids_taken_ids_and_live_timers(void **state)
{
	uint64_t id;

	twheel_insert_after(wheel, TWHEEL_ID(0, 9), FAR);
	assert_int_equal(twheel_id_take(wheel, TWHEEL_ID(1, 7)), 0);
	assert_int_equal(twheel_id_take(wheel, 1), -EEXIST);
	assert_int_equal(twheel_id_take(wheel, TWHEEL_LIMIT_DEFAULT), -ERANGE);
	assert_int_equal(twheel_id_take(wheel, TWHEEL_ID(5, TWHEEL_TIMER_TAG)), -EINVAL);
	assert_int_equal(TWHEEL_ID_INDEX(new_id()), 2);
	assert_int_equal(twheel_id_free(wheel, TWHEEL_ID(0, 9)), 1);
	id = new_id();
	assert_int_equal(TWHEEL_ID_INDEX(id), 0);
	assert_int_equal(TWHEEL_ID_TAG(id), 10);
}

static void a_full_wheel_has_no_id_to_give(void **state)
{
	const struct twheel_options tiny = { .engine = TWHEEL_ENGINE_MANUAL, .limit = 1 };
	struct twheel_timer timer;
	struct twheel *small;
	uint64_t id;

	assert_int_equal(twheel_open(&small, &tiny), 0);
	assert_int_equal(twheel_id_alloc(small, &id), 0);
	assert_int_equal(twheel_id_alloc(small, &id), -ENOSPC);
	assert_int_equal(twheel_timeout_begin(small, &timer, on_probe, 0), -ENOSPC);
	assert_null(twheel_timer_wheel(&timer));
	twheel_close(small);
}

static void one_dispatch_serves_objects_and_raw_ids(void **state)
{
	struct probe *probe = new_probe(NULL);
	uint64_t raw = new_id(), heard = 0;

	assert_ptr_equal(twheel_timer_wheel(&probe->timer), wheel);
	assert_int_equal(twheel_timer_start_after(&probe->timer, FAR), 0);
	assert_int_equal(twheel_timer_start(&probe->timer, 0), 1);
	twheel_insert(wheel, raw, 0);
	assert_int_equal(twheel_dispatch(wheel, note_id, &heard), 2);
	assert_int_equal(heard, raw);
	assert_int_equal(probe->calls, 1);
	assert_int_equal(probe->last.id, twheel_timer_id(&probe->timer));
	assert_int_equal(twheel_timer_stop(&probe->timer), 0);
	assert_int_equal(twheel_id_free(wheel, TWHEEL_ID(0, 0)), -ENOENT);

	/* The objects' tag, with no object behind it. */
	twheel_insert(wheel, TWHEEL_ID(900, TWHEEL_TIMER_TAG), 0);
	assert_int_equal(twheel_dispatch(wheel, note_id, &heard), 1);
	assert_int_equal(heard, TWHEEL_ID(900, TWHEEL_TIMER_TAG));
	free_probe(probe);
}

static void bad_arguments_and_dead_timers_are_refused(void **state)
{
	const struct twheel_request refused[] = { { .id = 1 },
						  { .priority = 1 },
						  { .flags = TWHEEL_FIRED_IS_IDLE } };
	struct twheel_timer timer;

	assert_int_equal(twheel_timer_init(wheel, &timer, NULL), -EINVAL);
	assert_int_equal(twheel_timer_adopt(wheel, &timer, on_probe, 1), -EINVAL);
	assert_int_equal(twheel_timer_init(wheel, &timer, on_probe), 0);
	assert_int_equal(twheel_timer_set_priority(&timer, 3), -EINVAL);
	assert_int_equal(twheel_timer_start_every(&timer, 0), -EINVAL);
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_int_equal(twheel_timer_arm(&timer, &refused[i], NULL), -EINVAL);
	assert_int_equal(twheel_timer_destroy(&timer), 0);

	assert_int_equal(twheel_timer_start(&timer, 0), -EINVAL);
	assert_int_equal(twheel_timer_start_after(&timer, 0), -EINVAL);
	assert_int_equal(twheel_timer_start_every(&timer, 1), -EINVAL);
	assert_int_equal(twheel_timer_id(&timer), UINT64_MAX);
	assert_int_equal(twheel_timer_stop(&timer), 0);
	assert_int_equal(twheel_timer_active(&timer), 0);
	assert_int_equal(twheel_timer_stop_wait(&timer), 0);
	assert_int_equal(twheel_timer_destroy(&timer), 0);
}

static void stop_other(struct probe *probe)
{
	probe->result = twheel_timer_stop(&probe->other->timer);
}

static void postpone_other(struct probe *probe)
{
	probe->result = twheel_timer_start_after(&probe->other->timer, FAR);
}

/* Its successor gets the same id and deadline as the record in the batch. */
static void replace_other(struct probe *probe)
{
	probe->result = twheel_timer_destroy(&probe->other->timer);
	free(probe->other);
	probe->other = new_probe(NULL);
	twheel_timer_start(&probe->other->timer, 0);
}

static void a_callback_may_stop_move_or_free_one_in_its_batch(void **state)
{
	void (*const actions[])(struct probe *) = { stop_other, postpone_other, replace_other };

	for (size_t i = 0; i < COUNT_OF(actions); i++) {
		struct probe *first = new_probe(actions[i]);

		first->other = new_probe(NULL);
		twheel_timer_start(&first->timer, 0);
		twheel_timer_start(&first->other->timer, 0);
		assert_int_equal(dispatch(), 1);
		assert_int_equal(first->result, 1);
		assert_int_equal(first->other->calls, 0);
		assert_int_equal(dispatch(), actions[i] == replace_other);
		free_probe(first->other);
		free_probe(first);
	}
}

static void a_callback_may_free_its_own_periodic_timer(void **state)
{
	twheel_timer_start_every(&new_probe(free_probe)->timer, MSEC);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
	assert_int_equal(twheel_wait(wheel, twheel_now(wheel) + 5 * MSEC, NULL, NULL), 0);
	assert_int_equal(TWHEEL_ID_INDEX(new_id()), 0);
}

/* The inner dispatch meets the timer while its callback runs, as another thread would. */
static void restart_and_dispatch(struct probe *probe)
{
	twheel_timer_start(&probe->timer, 0);
	assert_int_equal(dispatch(), 0);
	assert_int_equal(twheel_timer_active(&probe->timer), 1);
}

static void a_timer_that_keeps_coming_due_cannot_hold_a_dispatch(void **state)
{
	struct probe *probe = new_probe(restart_and_dispatch);

	twheel_timer_start(&probe->timer, 0);
	assert_int_equal(dispatch(), 2);
	assert_true(is_readable(twheel_fd(wheel), 60000));
	probe->then = NULL;
	assert_int_equal(dispatch(), 1);
	assert_int_equal(dispatch(), 0);
	free_probe(probe);
}

static void restart_later(struct probe *probe)
{
	twheel_timer_start_after(&probe->timer, FAR);
}

static void a_timer_is_active_until_no_call_can_come(void **state)
{
	struct probe *probe = new_probe(restart_later);

	assert_int_equal(twheel_timer_active(&probe->timer), 0);
	twheel_timer_start(&probe->timer, 0);
	assert_int_equal(dispatch(), 1);
	assert_int_equal(twheel_timer_active(&probe->timer), 1);
	twheel_timer_start(&probe->timer, 0);
	read_record();
	assert_int_equal(twheel_timer_active(&probe->timer), 1);
	assert_int_equal(twheel_timer_stop(&probe->timer), 1);
	assert_int_equal(twheel_timer_active(&probe->timer), 0);
	free_probe(probe);
}

static void adopt_heir(void *context, const struct twheel_expiry *expiry)
{
	struct probe *heir = context;

	assert_int_equal(expiry->id, 0);
	assert_int_equal(twheel_timer_adopt(wheel, &heir->timer, on_probe,
					    TWHEEL_ID(1, TWHEEL_TIMER_TAG)),
			 0);
}

static void a_handler_may_adopt_the_first_object_from_its_own_batch(void **state)
{
	struct probe heir = { 0 };

	twheel_insert(wheel, 0, 0);
	twheel_insert(wheel, TWHEEL_ID(1, TWHEEL_TIMER_TAG), 0);
	assert_int_equal(twheel_dispatch(wheel, adopt_heir, &heir), 2);
	assert_int_equal(heir.calls, 1);
}

static void overrun_twice(struct probe *probe)
{
	for (int i = 0; i < 2; i++) {
		struct twheel_expiry record = read_record();

		probe->result += (int)record.count;
		assert_int_equal(twheel_deliver(wheel, &record, 1, NULL, NULL), 0);
	}
}

static void periods_that_come_during_the_callback_are_all_counted(void **state)
{
	struct probe *probe = new_probe(overrun_twice);
	struct twheel_expiry first, last;

	twheel_timer_start_every(&probe->timer, MSEC);
	first = read_record();
	assert_int_equal(twheel_deliver(wheel, &first, 1, NULL, NULL), 2);
	probe->then = NULL;
	/* This is the sum of the two that came during the second call. */
	last = read_record();
	assert_int_equal(twheel_deliver(wheel, &last, 1, NULL, NULL), 1);
	assert_int_equal(probe->periods, first.count + probe->result);
	assert_int_equal(probe->last.deadline_ns + probe->last.count * MSEC,
			 first.deadline_ns + probe->periods * MSEC);
	free_probe(probe);
}

static void overrun_and_free(struct probe *probe)
{
	overrun_twice(probe);
	free_probe(probe);
}

static void freeing_a_timer_drops_the_periods_that_wait_for_it(void **state)
{
	twheel_timer_start_every(&new_probe(overrun_and_free)->timer, MSEC);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
}

static void objects_have_priority_and_slack(void **state)
{
	const struct twheel_request lax = { .time_ns = twheel_now(wheel) + FAR, .slack_ns = SEC };
	struct probe *low = new_probe(NULL), *high = new_probe(stop_other);
	struct twheel_result found;
	struct twheel_info info;

	high->other = low;
	twheel_timer_set_priority(&low->timer, TWHEEL_PRIORITY_LOW);
	twheel_timer_set_priority(&high->timer, TWHEEL_PRIORITY_HIGH);
	twheel_timer_start(&low->timer, 0);
	twheel_timer_start(&high->timer, 0);
	assert_int_equal(dispatch(), 1);
	assert_int_equal(low->calls, 0);

	assert_int_equal(twheel_timer_arm(&low->timer, &lax, NULL), 0);
	assert_int_equal(twheel_peek(wheel, twheel_timer_id(&low->timer), &found), 1);
	twheel_get_info(wheel, &info);
	assert_int_equal(found.priority, TWHEEL_PRIORITY_LOW);
	assert_in_range(found.deadline_ns, lax.time_ns, lax.time_ns + SEC);
	assert_int_equal((found.deadline_ns - info.epoch_ns) % (512 * MSEC), 0);
	free_probe(low);
	free_probe(high);
}

static void a_restart_sets_any_deadline_and_the_latest_priority(void **state)
{
	uint64_t far_ns = twheel_now(wheel) + FAR;
	const uint64_t deadlines[] = { far_ns, far_ns + FAR + 1, far_ns + FAR + 999,
				       far_ns, TWHEEL_NEVER,	 far_ns,
				       0 };
	struct probe *probe = new_probe(NULL);
	struct twheel_result found, expected;
	uint64_t raw = new_id();

	for (size_t i = 0; i < COUNT_OF(deadlines); i++) {
		twheel_timer_set_priority(&probe->timer, i == 2);
		assert_int_equal(twheel_timer_start(&probe->timer, deadlines[i]), i > 0);
		twheel_insert(wheel, raw, deadlines[i]);
		/* Files both, so that the next move later is a silent one. */
		assert_int_equal(dispatch(), deadlines[i] ? 0 : 2);
		twheel_peek(wheel, raw, &expected);
		twheel_peek(wheel, twheel_timer_id(&probe->timer), &found);
		assert_int_equal(found.deadline_ns, expected.deadline_ns);
		assert_int_equal(found.priority, i == 2);
	}
	free_probe(probe);
}

static void records_read_another_way_reach_their_object_once(void **state)
{
	struct probe *probe = new_probe(NULL);
	struct twheel_expiry records[2] = { 0 };

	twheel_timer_start(&probe->timer, 0);
	records[0] = read_record();
	assert_int_equal(twheel_claim(wheel, records), -EINVAL);
	assert_int_equal(twheel_deliver(wheel, records, 2, NULL, NULL), -EINVAL);
	assert_int_equal(twheel_deliver(wheel, records, SIZE_MAX, NULL, NULL), -E2BIG);
	assert_int_equal(twheel_deliver(wheel, records, 1, NULL, NULL), 1);
	assert_int_equal(twheel_deliver(wheel, records, 1, NULL, NULL), 0);
	assert_int_equal(probe->calls, 1);
	free_probe(probe);
}

static void a_stale_record_stays_void_while_tags_wrap(void **state)
{
	struct probe *probe = new_probe(NULL);
	struct twheel_expiry stale;

	twheel_timer_start(&probe->timer, 0);
	stale = read_record();
	for (int round = 0; round < 600; round++) {
		uint64_t raw;

		free_probe(probe);
		raw = new_id();
		twheel_insert(wheel, raw, 0);
		read_record();
		assert_int_equal(twheel_deliver(wheel, &stale, 1, NULL, NULL), 0);
		assert_int_equal(twheel_id_free(wheel, raw), 1);

		probe = new_probe(NULL);
		twheel_timer_start(&probe->timer, 0);
		assert_int_equal(twheel_cancel(wheel, raw), 0);
		assert_int_equal(twheel_deliver(wheel, &stale, 1, NULL, NULL), 0);
	}
	free_probe(probe);
}

static void wait_for_other(struct probe *probe)
{
	probe->result = twheel_wait(wheel, twheel_now(wheel) + SEC, NULL, NULL);
	assert_int_equal(probe->other->calls, 1);
}

static void a_callback_may_wait_for_one_in_its_batch(void **state)
{
	struct probe *first = new_probe(wait_for_other);

	first->other = new_probe(NULL);
	twheel_timer_start(&first->timer, 0);
	twheel_timer_arm(&first->other->timer,
			 &(struct twheel_request){ .period_ns = TWHEEL_NEVER }, NULL);
	assert_int_equal(dispatch(), 1);
	assert_int_equal(first->result, 1);
	assert_int_equal(first->other->calls, 1);
	free_probe(first->other);
	free_probe(first);
}

static void start_other_high(struct probe *probe)
{
	twheel_timer_set_priority(&probe->other->timer, TWHEEL_PRIORITY_HIGH);
	twheel_timer_start_after(&probe->other->timer, MSEC);
	twheel_sleep_until(wheel, twheel_now(wheel) + 2 * MSEC);
}

static void note_others_calls(struct probe *probe)
{
	probe->result = probe->other->calls;
}

static void a_high_object_passes_the_rest_of_a_batch(void **state)
{
	struct probe *slow = new_probe(start_other_high), *next = new_probe(note_others_calls);

	slow->other = new_probe(NULL);
	next->other = slow->other;
	twheel_timer_start(&slow->timer, 0);
	twheel_timer_start(&next->timer, 0);
	assert_int_equal(dispatch(), 3);
	assert_int_equal(next->result, 1);
	free_probe(slow->other);
	free_probe(slow);
	free_probe(next);
}

static void assert_refused(uint64_t id)
{
	const struct twheel_request periodic = { .id = id, .period_ns = SEC };

	assert_int_equal(twheel_insert(wheel, id, 0), -EEXIST);
	assert_int_equal(twheel_insert_after(wheel, id, 0), -EEXIST);
	assert_int_equal(twheel_insert_priority(wheel, id, 0, TWHEEL_PRIORITY_LOW), -EEXIST);
	assert_int_equal(twheel_update(wheel, id, 0, TWHEEL_IF_EARLIER, NULL), -EEXIST);
	assert_int_equal(twheel_arm(wheel, &periodic, NULL), -EEXIST);
	assert_int_equal(twheel_ioctl_insert(wheel, &periodic, NULL), -EEXIST);
	assert_int_equal(twheel_cancel(wheel, id), 0);
}

static void a_raw_id_cannot_replace_an_objects_timer(void **state)
{
	struct probe *probes[8];

	/* Before the objects and after, as growth opens the fast paths. */
	assert_int_equal(twheel_reserve(wheel, 100), 0);
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		probes[i] = new_probe(NULL);
	assert_refused(5);
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		assert_int_equal(twheel_timer_start(&probes[i]->timer, 0), 0);
	assert_int_equal(twheel_insert_after(wheel, 100000, FAR), 0);
	assert_refused(5);
	assert_refused(TWHEEL_ID(0, 3));
	assert_int_equal(twheel_insert(wheel, twheel_timer_id(&probes[5]->timer), 0), 1);
	assert_int_equal(twheel_insert_after(wheel, COUNT_OF(probes), FAR), 0);
	assert_int_equal(dispatch(), COUNT_OF(probes));
	for (size_t i = 0; i < COUNT_OF(probes); i++) {
		assert_int_equal(probes[i]->calls, 1);
		free_probe(probes[i]);
	}
	assert_int_equal(twheel_insert(wheel, 5, 0), 0);
}

static void nor_can_it_in_a_batch_or_after_an_adoption(void **state)
{
	const struct twheel_request requests[] = { { .id = 1 },
						   { .id = 70000 },
						   { .id = 70000, .op = TWHEEL_OP_QUERY },
						   { .id = 2 } };
	struct twheel_result results[COUNT_OF(requests)];
	struct probe heir = { 0 };

	twheel_insert(wheel, TWHEEL_ID(70000, TWHEEL_TIMER_TAG), 0);
	twheel_timer_adopt(wheel, &heir.timer, on_probe, TWHEEL_ID(70000, TWHEEL_TIMER_TAG));
	assert_refused(70000);
	assert_int_equal(twheel_ioctl_batch(wheel, requests, results, COUNT_OF(requests)), 0);
	for (size_t i = 0; i < COUNT_OF(requests); i++)
		assert_int_equal(results[i].error, i == 1 ? -EEXIST : 0);
	assert_int_equal(results[2].tag, TWHEEL_TIMER_TAG);
	assert_int_equal(dispatch(), 3);
	assert_int_equal(heir.calls, 1);
}

static void never_release(void *context, struct twheel_timer *timer)
{
	fail();
}

static void destroy_own(struct probe *probe)
{
	probe->result = twheel_timer_destroy_nowait(&probe->timer, never_release);
}

static void a_destroy_with_nobody_to_wait_for_is_done_at_once(void **state)
{
	struct probe *idle = new_probe(NULL), *own = new_probe(destroy_own);

	twheel_timer_start(&idle->timer, 0);
	twheel_timer_start_every(&own->timer, MSEC);
	assert_int_equal(twheel_timer_destroy_nowait(&idle->timer, never_release), 1);
	assert_int_equal(twheel_timer_destroy_nowait(&idle->timer, never_release), 0);
	free(idle);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
	assert_int_equal(own->result, 1);
	assert_null(twheel_timer_wheel(&own->timer));
	free(own);
}

/* What twheelctl makes of labels is in the suite "watch". */
static void a_label_changes_nothing_of_its_timer(void **state)
{
	struct probe *probe;
	uint64_t id;

	for (uint32_t index = 0; index < 40000; index += 50)
		assert_int_equal(twheel_label(wheel, index, "raw"), 0);
	assert_int_equal(twheel_label_function(wheel, 1, abort), 0);
	assert_int_equal(twheel_label(wheel, 1ULL << 40, "raw"), -EINVAL);
	probe = new_probe(NULL);
	id = twheel_timer_id(&probe->timer);
	assert_int_equal(twheel_label(wheel, TWHEEL_ID_INDEX(id), "raw"), -EEXIST);
	assert_int_equal(twheel_timer_label(&probe->timer, "uncalled"), 0);
	assert_int_equal(twheel_timeout_end(&probe->timer), 1);
	assert_int_equal(twheel_timer_label(&probe->timer, "dead"), -EINVAL);
	assert_int_equal(twheel_label(wheel, id, "dead"), -ENOENT);

	assert_int_equal(twheel_timeout_begin(wheel, &probe->timer, on_probe, 0), 0);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
	assert_int_equal(twheel_timer_label(&probe->timer, "called"), 0);
	assert_int_equal(twheel_timeout_end(&probe->timer), 0);
	free(probe);
}

int run_timer_tests(void)
{
	const struct CMUnitTest tests[] = {
		TEST(ids_are_the_lowest_free_with_a_new_tag),
		TEST(a_freed_id_is_cancelled_and_stale),
		TEST(the_allocator_avoids_taken_ids_and_live_timers),
		TEST(a_full_wheel_has_no_id_to_give),
		TEST(one_dispatch_serves_objects_and_raw_ids),
		TEST(bad_arguments_and_dead_timers_are_refused),
		TEST(a_label_changes_nothing_of_its_timer),
		TEST(a_callback_may_stop_move_or_free_one_in_its_batch),
		TEST(a_callback_may_free_its_own_periodic_timer),
		TEST(a_timer_that_keeps_coming_due_cannot_hold_a_dispatch),
		TEST(a_timer_is_active_until_no_call_can_come),
		TEST(a_handler_may_adopt_the_first_object_from_its_own_batch),
		TEST(periods_that_come_during_the_callback_are_all_counted),
		TEST(freeing_a_timer_drops_the_periods_that_wait_for_it),
		TEST(objects_have_priority_and_slack),
		TEST(a_restart_sets_any_deadline_and_the_latest_priority),
		TEST(records_read_another_way_reach_their_object_once),
		TEST(a_stale_record_stays_void_while_tags_wrap),
		TEST(a_callback_may_wait_for_one_in_its_batch),
		TEST(a_high_object_passes_the_rest_of_a_batch),
		TEST(a_raw_id_cannot_replace_an_objects_timer),
		TEST(nor_can_it_in_a_batch_or_after_an_adoption),
		TEST(a_destroy_with_nobody_to_wait_for_is_done_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
