// SPDX-License-Identifier: MIT
/* Objects as real loops use them: made and destroyed at a high rate, walked, and forked. */
#include <string.h>
#include <sys/wait.h>

#include "fixture.h"

#define PROBES 200

static struct probe *probes[PROBES];

static void make_probes(void (*then)(struct probe *probe))
{
	for (int i = 0; i < PROBES; i++)
		probes[i] = new_probe(then);
}

static void free_probes(void)
{
	for (int i = 0; i < PROBES; i++)
		free_probe(probes[i]);
}

static void a_walk_meets_each_object_once_and_may_destroy_it(void **state)
{
	struct twheel_timer *timer;
	uint64_t cursor = 0, id;
	int met = 0, armed = 0;

	assert_null(twheel_timer_next(wheel, &cursor));
	assert_int_equal(twheel_id_alloc(wheel, &id), 0);
	twheel_insert_after(wheel, id, FAR);
	make_probes(NULL);
	for (int i = 0; i < PROBES; i += 4) {
		twheel_timer_start_after(&probes[i]->timer, FAR);
		twheel_timer_destroy(&probes[i + 1]->timer);
	}
	for (; (timer = twheel_timer_next(wheel, &cursor)); met++) {
		armed += twheel_timer_active(timer);
		twheel_timer_destroy(timer);
	}
	assert_int_equal(met, PROBES * 3 / 4);
	assert_int_equal(armed, PROBES / 4);
	free_probes();
}

static void a_new_object_takes_nothing_from_the_one_whose_index_it_has(void **state)
{
	struct probe *probe = new_probe(NULL);
	uint64_t id = twheel_timer_id(&probe->timer);
	struct twheel_result timer;

	for (int adopted = 0; adopted < 2; adopted++) {
		twheel_timer_set_priority(&probe->timer, TWHEEL_PRIORITY_LOW);
		twheel_timer_start_after(&probe->timer, FAR);
		assert_int_equal(twheel_ioctl_query(wheel, id, NULL), 0);
		assert_int_equal(twheel_timer_destroy(&probe->timer), 1);
		assert_int_equal(adopted ? twheel_timer_adopt(wheel, &probe->timer, on_probe, id) :
					   twheel_timer_init(wheel, &probe->timer, on_probe),
				 0);
		assert_false(twheel_timer_active(&probe->timer));
		assert_int_equal(twheel_timer_start_after(&probe->timer, FAR), 0);
		assert_int_equal(twheel_peek(wheel, id, &timer), 1);
		assert_int_equal(timer.priority, TWHEEL_PRIORITY_NORMAL);
	}
	free_probe(probe);
}

static void raw_ids_get_the_lowest_of_the_destroyed_objects_indexes(void **state)
{
	uint64_t id;

	make_probes(NULL);
	free_probes();
	assert_int_equal(twheel_id_free(wheel, 5), -ENOENT);
	assert_int_equal(twheel_id_take(wheel, 5), 0);
	make_probes(NULL);
	free_probes();
	assert_int_equal(twheel_id_alloc(wheel, &id), 0);
	assert_int_equal(TWHEEL_ID_INDEX(id), 0);
}

static void objects_pass_over_raw_timers_and_ids_in_any_mix(void **state)
{
	bool used[8 * PROBES] = { false };
	uint64_t seed = 3, id;

	memset(probes, 0, sizeof(probes));
	for (int step = 0; step < 10 * PROBES; step++) {
		struct probe **probe = &probes[random_below(&seed, PROBES)];
		uint32_t dice = random_below(&seed, 16), lowest = 0;

		while (used[lowest])
			lowest++;
		if (dice == 0) {
			assert_int_equal(twheel_id_alloc(wheel, &id), 0);
			assert_int_equal(TWHEEL_ID_INDEX(id), lowest);
			used[lowest] = true;
		} else if (dice == 1) {
			assert_int_equal(twheel_insert(wheel, lowest, TWHEEL_NEVER), 0);
			used[lowest] = true;
		} else if (*probe) {
			used[TWHEEL_ID_INDEX(twheel_timer_id(&(*probe)->timer))] = false;
			free_probe(*probe);
			*probe = NULL;
		} else {
			*probe = new_probe(NULL);
			id = TWHEEL_ID_INDEX(twheel_timer_id(&(*probe)->timer));
			assert_in_range(id, 0, COUNT_OF(used) - 1);
			assert_false(used[id]);
			used[id] = true;
		}
	}
	for (int i = 0; i < PROBES; i++)
		if (probes[i])
			free_probe(probes[i]);
}

static void close_and_free(struct probe *probe)
{
	twheel_close(wheel);
	wheel = NULL;
	for (int i = 0; i < PROBES; i++)
		free(probes[i]);
}

static void a_callback_that_closes_the_wheel_is_the_last(void **state)
{
	make_probes(close_and_free);
	for (int i = 0; i < PROBES; i++)
		twheel_timer_start(&probes[i]->timer, 0);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
}

static void close_from_a_handler(void *context, const struct twheel_expiry *expiry)
{
	close_and_free(NULL);
}

static void so_is_a_handler_among_callbacks(void **state)
{
	uint64_t id;

	make_probes(NULL);
	twheel_id_alloc(wheel, &id);
	twheel_timer_start(&probes[0]->timer, 0);
	twheel_insert(wheel, id, 0);
	twheel_timer_start(&probes[1]->timer, 0);
	assert_int_equal(twheel_dispatch(wheel, close_from_a_handler, NULL), 2);
}

static bool each_is_called_once(void)
{
	int calls = 0, ret = 0;

	while (calls < PROBES && ret >= 0)
		calls += ret = twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL);
	for (int i = 0; i < PROBES; i++)
		if (probes[i]->calls != 1)
			return false;
	return true;
}

static void a_forked_child_has_its_own_objects_called(void **state)
{
	int status;
	pid_t child;

	make_probes(NULL);
	for (int i = 0; i < PROBES; i++)
		twheel_timer_start_after(&probes[i]->timer, i ? 10 * MSEC : FAR);
	assert_int_equal(twheel_fork_prepare(wheel), 0);
	child = fork();
	if (!child)
		_exit(twheel_fork_child(wheel) || twheel_timer_start(&probes[0]->timer, 0) != 1 ||
		      !each_is_called_once());
	twheel_fork_parent(wheel);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_int_equal(twheel_timer_start(&probes[0]->timer, 0), 1);
	assert_true(each_is_called_once());
	free_probes();
}

int run_porting_tests(void)
{
	const struct CMUnitTest porting[] = {
		TEST(a_walk_meets_each_object_once_and_may_destroy_it),
		TEST(a_new_object_takes_nothing_from_the_one_whose_index_it_has),
		TEST(raw_ids_get_the_lowest_of_the_destroyed_objects_indexes),
		TEST(objects_pass_over_raw_timers_and_ids_in_any_mix),
		TEST(a_callback_that_closes_the_wheel_is_the_last),
		TEST(so_is_a_handler_among_callbacks),
		TEST(a_forked_child_has_its_own_objects_called),
	};

	return cmocka_run_group_tests(porting, NULL, NULL);
}
