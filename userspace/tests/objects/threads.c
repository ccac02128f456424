// SPDX-License-Identifier: MIT
/* Timer objects, with several threads dispatching and others stopping and freeing. */
#include <sys/wait.h>

#include "fixture.h"

#define DISPATCHERS 3
#define ROUNDS	    600

static pthread_t dispatchers[DISPATCHERS];
static atomic_bool finished, released;
static atomic_int inside, overlaps;

static void *dispatch_until_finished(void *unused)
{
	while (!finished)
		twheel_wait(wheel, twheel_now(wheel) + MSEC, NULL, NULL);
	return NULL;
}

static void start_dispatchers(void)
{
	finished = false;
	released = false;
	for (int i = 0; i < DISPATCHERS; i++)
		assert_int_equal(pthread_create(&dispatchers[i], NULL, dispatch_until_finished,
						NULL),
				 0);
}

static void join_dispatchers(void)
{
	finished = true;
	for (int i = 0; i < DISPATCHERS; i++)
		pthread_join(dispatchers[i], NULL);
	assert_int_equal(overlaps, 0);
}

static void await_call(struct probe *probe)
{
	while (!probe->calls)
		sleep_ns(50 * USEC);
}

static void linger_and_restart(struct probe *probe)
{
	while (!released)
		sleep_ns(MSEC);
	sleep_ns(20 * MSEC);
	twheel_timer_start(&probe->timer, 0);
	probe->result = 1;
}

static void stop_wait_outlasts_the_callback_and_undoes_its_restart(void **state)
{
	struct probe *probe = new_probe(linger_and_restart);

	start_dispatchers();
	twheel_timer_start_every(&probe->timer, MSEC);
	await_call(probe);
	assert_int_equal(twheel_timer_stop(&probe->timer), 1);
	assert_int_equal(twheel_timer_active(&probe->timer), 1);
	released = true;
	assert_int_equal(twheel_timer_stop_wait(&probe->timer), 1);
	assert_int_equal(probe->result, 1);
	assert_int_equal(twheel_timer_active(&probe->timer), 0);
	assert_int_equal(twheel_peek(wheel, twheel_timer_id(&probe->timer), NULL), 0);
	free_probe(probe);
	join_dispatchers();
}

static void *stop_and_wait(void *probe)
{
	twheel_timer_stop_wait(&((struct probe *)probe)->timer);
	return NULL;
}

static void a_forked_child_does_not_wait_for_its_parents_waiters(void **state)
{
	struct probe *probe = new_probe(linger_and_restart);
	pthread_t waiter;
	int status;
	pid_t child;

	start_dispatchers();
	twheel_timer_start(&probe->timer, 0);
	await_call(probe);
	twheel_timer_start_after(&probe->timer, FAR);
	assert_int_equal(pthread_create(&waiter, NULL, stop_and_wait, probe), 0);
	/* The waiter stops the timer under the lock, and drops that only to wait. */
	while (twheel_peek(wheel, twheel_timer_id(&probe->timer), NULL))
		sleep_ns(MSEC);
	assert_int_equal(twheel_timer_active(&probe->timer), 1);
	child = fork();
	if (!child) {
		alarm(20);
		twheel_close(wheel);
		_exit(0);
	}
	waitpid(child, &status, 0);
	released = true;
	pthread_join(waiter, NULL);
	free_probe(probe);
	join_dispatchers();
	assert_int_equal(status, 0);
}

static void *insert_while_cancelled(void *returned)
{
	pthread_cancel(pthread_self());
	*(bool *)returned = !twheel_insert(wheel, 0, 0);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	return NULL;
}

static void a_cancelled_thread_does_not_stop_inside_an_insert(void **state)
{
	bool returned = false;
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, insert_while_cancelled, &returned), 0);
	pthread_join(thread, NULL);
	assert_true(returned);
	assert_int_equal(dispatch(), 1);
}

static void wait_for_other(struct probe *probe)
{
	await_call(probe->other);
	/* Once both are inside, neither can leave before one has waited. */
	probe->result = twheel_timer_stop_wait(&probe->other->timer);
	inside++;
}

static void callbacks_waiting_on_each_other_do_not_deadlock(void **state)
{
	struct probe *a = new_probe(wait_for_other), *b = new_probe(wait_for_other);

	a->other = b;
	b->other = a;
	start_dispatchers();
	twheel_timer_start(&a->timer, 0);
	await_call(a);
	twheel_timer_start(&b->timer, 0);
	while (inside < 2)
		sleep_ns(MSEC);
	inside = 0;
	join_dispatchers();
	assert_int_equal(a->result + b->result, -EDEADLK);
	free_probe(a);
	free_probe(b);
}

static void be_alone(struct probe *probe)
{
	overlaps += inside++;
	sleep_ns(30 * USEC);
	inside--;
}

static void a_periodic_timer_never_overlaps_and_may_be_freed(void **state)
{
	const struct twheel_request behind = { .period_ns = 1, .missed = TWHEEL_MISSED_BURST };
	uint64_t seed = 1;

	twheel_sleep_until(wheel, twheel_now(wheel) + 2 * MSEC);
	start_dispatchers();
	for (int round = 0; round < ROUNDS / 10; round++) {
		struct probe *probe = new_probe(be_alone);

		twheel_timer_arm(&probe->timer, &behind, NULL);
		await_call(probe);
		sleep_ns(random_below(&seed, 200 * USEC));
		assert_int_equal(twheel_timer_destroy(&probe->timer), 1);
		assert_int_equal(inside, 0);
		free(probe);
	}
	join_dispatchers();
}

static void exactly_one_of_completion_and_timeout_wins(void **state)
{
	int wins[2] = { 0 };
	uint64_t seed = 2;

	start_dispatchers();
	for (int round = 0; round < ROUNDS; round++) {
		struct probe *probe = calloc(1, sizeof(*probe));
		int completed;

		probe->then = be_alone;
		assert_int_equal(twheel_timeout_begin(wheel, &probe->timer, on_probe, TWHEEL_NEVER),
				 0);
		/* The first two rounds have one outcome each, and the rest race. */
		if (round)
			twheel_timer_start(&probe->timer, 0);
		if (round == 1)
			await_call(probe);
		if (round % 2)
			sleep_ns(random_below(&seed, 100 * USEC));
		completed = twheel_timeout_end(&probe->timer);
		assert_in_range(completed, 0, 1);
		assert_int_equal(completed + probe->calls, 1);
		assert_int_equal(inside, 0);
		assert_int_equal(twheel_timeout_end(&probe->timer), 0);
		wins[completed]++;
		free(probe);
	}
	join_dispatchers();
	assert_true(wins[0] && wins[1]);
}

static void each_start_is_called_or_reported_stopped(void **state)
{
	struct probe *probe = new_probe(be_alone);
	uint64_t seed = 3;
	int ended = 0;

	start_dispatchers();
	for (int round = 0; round < ROUNDS; round++) {
		ended += twheel_timer_start(&probe->timer, 0);
		if (random_below(&seed, 2))
			sleep_ns(random_below(&seed, 50 * USEC));
		if (random_below(&seed, 2))
			ended += twheel_timer_stop(&probe->timer);
	}
	ended += twheel_timer_stop_wait(&probe->timer);
	join_dispatchers();
	assert_int_equal(ended + probe->calls, ROUNDS);
	free_probe(probe);
}

static pthread_mutex_t owners_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int releases;

static void lock_and_restart(struct probe *probe)
{
	pthread_mutex_lock(&owners_lock);
	probe->result = twheel_timer_start(&probe->timer, 0) + 1;
	pthread_mutex_unlock(&owners_lock);
}

static void release_probe(void *context, struct twheel_timer *timer)
{
	struct probe *probe = twheel_container_of(timer, struct probe, timer);

	overlaps += probe->calls != 1 || probe->result != 1 || twheel_timer_wheel(timer);
	free(probe);
	releases++;
}

static void a_destroy_that_does_not_wait_may_hold_the_callbacks_lock(void **state)
{
	releases = 0;
	start_dispatchers();
	for (int told = 1; told >= 0; told--) {
		struct probe *probe = new_probe(lock_and_restart);
		uint64_t id = twheel_timer_id(&probe->timer);

		pthread_mutex_lock(&owners_lock);
		twheel_timer_start_every(&probe->timer, MSEC);
		await_call(probe);
		assert_int_equal(twheel_timer_destroy_nowait(&probe->timer,
							     told ? release_probe : NULL),
				 -EINPROGRESS);
		assert_int_equal(twheel_peek(wheel, id, NULL), 0);
		pthread_mutex_unlock(&owners_lock);
		while (told ? !releases : !!twheel_timer_wheel(&probe->timer))
			sleep_ns(MSEC);
		if (!told)
			free(probe);
		assert_int_equal(twheel_peek(wheel, id, NULL), 0);
		assert_null(twheel_timer_next(wheel, &(uint64_t){ 0 }));
	}
	join_dispatchers();
	assert_int_equal(releases, 1);
}

static void dawdle_and_wait(struct probe *probe)
{
	if (probe->calls % 8)
		twheel_sleep_until(wheel, twheel_now(wheel) + 100 * USEC);
	else
		twheel_wait(wheel, 0, NULL, NULL);
}

static void batches_that_nest_and_are_passed_in_threads_deliver_each_once(void **state)
{
	struct probe *probes[100];

	for (size_t i = 0; i < COUNT_OF(probes); i++) {
		probes[i] = new_probe(dawdle_and_wait);
		probes[i]->calls = (int)i;
	}
	start_dispatchers();
	for (int round = 0; round < 12; round++) {
		for (size_t i = 0; i < COUNT_OF(probes); i++) {
			twheel_timer_set_priority(&probes[i]->timer, round < 6 ? 0 : i % 3);
			twheel_timer_start_after(&probes[i]->timer, i % 4 * MSEC);
		}
		for (size_t i = 0; i < COUNT_OF(probes); i++) {
			while (twheel_timer_active(&probes[i]->timer))
				sleep_ns(MSEC);
			assert_int_equal(probes[i]->calls, i + round + 1);
		}
	}
	join_dispatchers();
	for (size_t i = 0; i < COUNT_OF(probes); i++)
		free_probe(probes[i]);
}

int run_thread_tests(void)
{
	const struct CMUnitTest tests[] = {
		TEST(stop_wait_outlasts_the_callback_and_undoes_its_restart),
		TEST(a_forked_child_does_not_wait_for_its_parents_waiters),
		TEST(a_cancelled_thread_does_not_stop_inside_an_insert),
		TEST(callbacks_waiting_on_each_other_do_not_deadlock),
		TEST(a_periodic_timer_never_overlaps_and_may_be_freed),
		TEST(exactly_one_of_completion_and_timeout_wins),
		TEST(each_start_is_called_or_reported_stopped),
		TEST(a_destroy_that_does_not_wait_may_hold_the_callbacks_lock),
		TEST(batches_that_nest_and_are_passed_in_threads_deliver_each_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
