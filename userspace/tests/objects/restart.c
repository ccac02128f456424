// SPDX-License-Identifier: MIT
/* On the device: handing objects to a successor, and what two handles may not both do. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "fixture.h"

#define COUNT 100

static struct twheel *successor;
static struct probe heirs[COUNT];

static struct twheel *attach(void)
{
	struct twheel *other;

	assert_int_equal(twheel_attach(&other, twheel_fd(wheel)), 0);
	return other;
}

/* What a program has after an exec: the descriptor, and the ids that it passed on. */
static void a_successor_adopts_an_objects_timer(void **state)
{
	struct probe *old = new_probe(NULL), heir = { 0 };
	uint64_t id = twheel_timer_id(&old->timer);
	int fd = dup(twheel_fd(wheel));
	struct twheel_result found;
	struct twheel_timer twin;

	twheel_timer_set_priority(&old->timer, TWHEEL_PRIORITY_HIGH);
	twheel_timer_start(&old->timer, 0);
	read_record();
	twheel_close(wheel);
	free(old);
	assert_int_equal(twheel_attach(&wheel, fd), 0);
	close(fd);

	assert_int_equal(twheel_timer_adopt(wheel, &heir.timer, on_probe, id), 0);
	assert_int_equal(twheel_timer_adopt(wheel, &twin, on_probe, id), -EEXIST);
	assert_int_equal(dispatch(), 1);
	assert_int_equal(heir.calls, 1);
	twheel_timer_start_after(&heir.timer, FAR);
	twheel_peek(wheel, id, &found);
	assert_int_equal(found.priority, TWHEEL_PRIORITY_HIGH);
}

static void die(struct probe *probe)
{
	raise(SIGKILL);
}

/* It had @count objects, from index 0 on, and was killed in its first callback. */
static void succeed_a_dead_server(int count, const struct twheel_request *request)
{
	int fd = dup(twheel_fd(wheel)), status;

	twheel_close(wheel);
	if (!fork()) {
		twheel_attach(&wheel, fd);
		while (count--)
			twheel_timer_arm(&new_probe(die)->timer, request, NULL);
		_exit(dispatch());
	}
	assert_true(wait(&status) > 0 && WIFSIGNALED(status));
	assert_int_equal(twheel_attach(&wheel, fd), 0);
	close(fd);
}

static void a_successor_runs_the_daily_jobs_that_a_dead_server_had_read(void **state)
{
	const struct twheel_request daily = { .time_ns = twheel_now(wheel) - SEC,
					      .period_ns = 24 * FAR };
	struct probe newcomer = { 0 };

	memset(heirs, 0, sizeof(heirs));
	succeed_a_dead_server(COUNT, &daily);
	for (int i = 0; i < COUNT; i++)
		twheel_timer_adopt(wheel, &heirs[i].timer, on_probe,
				   TWHEEL_ID(i, TWHEEL_TIMER_TAG));
	assert_int_equal(twheel_timer_init(wheel, &newcomer.timer, on_probe), 0);
	assert_int_equal(dispatch(), COUNT);
	for (int i = 0; i < COUNT; i++) {
		assert_int_equal(heirs[i].calls, 1);
		assert_int_equal(heirs[i].last.deadline_ns, daily.time_ns);
		assert_int_equal(TWHEEL_REPEATED(&heirs[i].last), i == 0);
	}
	assert_int_equal(dispatch(), 0);
}

static void note_raw(void *context, const struct twheel_expiry *expiry)
{
	*(struct twheel_expiry *)context = *expiry;
}

static void a_dead_servers_running_timer_never_calls_a_new_object(void **state)
{
	struct twheel_expiry record = { 0 };
	struct probe newcomer = { 0 };

	succeed_a_dead_server(1, &(struct twheel_request){ 0 });
	assert_int_equal(twheel_timer_init(wheel, &newcomer.timer, on_probe), 0);
	assert_int_equal(twheel_dispatch(wheel, note_raw, &record), 1);
	assert_int_equal(newcomer.calls, 0);
	assert_int_equal(record.id, TWHEEL_ID(0, TWHEEL_TIMER_TAG));
	assert_true(TWHEEL_REPEATED(&record));
}

static void stopping_an_adopted_object_stops_its_repeat(void **state)
{
	struct probe heir = { 0 };

	succeed_a_dead_server(1, &(struct twheel_request){ 0 });
	twheel_timer_adopt(wheel, &heir.timer, on_probe, TWHEEL_ID(0, TWHEEL_TIMER_TAG));
	assert_int_equal(twheel_timer_active(&heir.timer), 1);
	assert_int_equal(twheel_timer_stop_wait(&heir.timer), 0);
	assert_int_equal(twheel_timer_active(&heir.timer), 0);
	assert_int_equal(dispatch(), 0);
}

static void a_timeout_that_cannot_start_leaves_nothing_to_end(void **state)
{
	int saved = dup(twheel_fd(wheel));
	struct twheel_timer timer;

	assert_int_equal(twheel_reserve(wheel, 1), 0);
	close(twheel_fd(wheel));
	assert_int_equal(twheel_timeout_begin(wheel, &timer, on_probe, FAR), -EBADF);
	assert_null(twheel_timer_wheel(&timer));
	dup2(saved, twheel_fd(wheel));
	close(saved);
	assert_int_equal(twheel_cancel_all(wheel), 0);
}

static void a_second_handle_gets_an_error_instead_of_the_firsts_timers(void **state)
{
	struct twheel *other = attach();
	struct probe *probe = new_probe(NULL);
	struct twheel_expiry record;
	struct twheel_timer timer;
	uint64_t id;

	twheel_timer_start(&probe->timer, 0);
	assert_int_equal(twheel_timer_init(other, &timer, on_probe), -EBUSY);
	assert_int_equal(twheel_id_alloc(other, &id), -EBUSY);
	assert_int_equal(twheel_insert_new(other, 0, &id), -EBUSY);
	assert_int_equal(twheel_dispatch(other, NULL, NULL), -EBUSY);
	assert_int_equal(twheel_read(other, &record, 1), -EBUSY);
	assert_int_equal(dispatch(), 1);
	free_probe(probe);

	twheel_close(wheel);
	wheel = other;
	free_probe(new_probe(NULL));
}

static void the_old_servers_tidying_up_leaves_what_was_adopted(void **state)
{
	const uint64_t id = new_id();
	struct probe *old[COUNT];

	twheel_insert_after(wheel, id, FAR);
	for (int i = 0; i < COUNT; i++) {
		old[i] = new_probe(NULL);
		twheel_timer_start_after(&old[i]->timer, FAR);
	}
	successor = attach();
	/* Once the old handle has noticed the new one, its calls take other paths. */
	if (options.flags)
		assert_int_equal(twheel_timer_start_after(&old[0]->timer, FAR), 1);
	assert_int_equal(twheel_id_take(successor, id), 0);
	for (int i = 0; i < COUNT; i++)
		assert_int_equal(twheel_timer_adopt(successor, &heirs[i].timer, on_probe,
						    twheel_timer_id(&old[i]->timer)),
				 0);

	assert_int_equal(twheel_insert(wheel, id, 0), -ESTALE);
	assert_int_equal(twheel_cancel(wheel, id), 0);
	assert_int_equal(twheel_id_free(wheel, id), 0);
	assert_int_equal(twheel_cancel_all(wheel), -ESTALE);
	assert_int_equal(dispatch(), -ESTALE);
	for (int i = 0; i < COUNT; i++) {
		struct twheel_timer *timer = &old[i]->timer;

		if (i % 5 == 1)
			assert_int_equal(twheel_timer_start_after(timer, 2 * FAR), -ESTALE);
		if (i % 5 == 2)
			assert_int_equal(twheel_timer_start_every(timer, MSEC), -ESTALE);
		if (i % 5 == 3)
			assert_int_equal(twheel_timer_stop(timer), 0);
		if (i % 5 == 4)
			assert_int_equal(twheel_cancel(wheel, twheel_timer_id(timer)), 0);
		free_probe(old[i]);
	}
	twheel_close(wheel);
	wheel = successor;

	assert_int_equal(twheel_insert(wheel, id, 0), 1);
	for (int i = 0; i < COUNT; i++)
		assert_int_equal(twheel_timer_start(&heirs[i].timer, 0), 1);
	assert_int_equal(dispatch(), COUNT + 1);
}

static void adopt_all(struct probe *probe)
{
	successor = attach();
	for (int i = 0; i < COUNT; i++) {
		heirs[i] = (struct probe){ 0 };
		twheel_timer_adopt(successor, &heirs[i].timer, on_probe,
				   TWHEEL_ID(i, TWHEEL_TIMER_TAG));
	}
}

static void the_rest_of_the_old_servers_batch_goes_to_the_successor(void **state)
{
	const uint64_t past_ns = twheel_now(wheel) - SEC;
	struct probe *old[COUNT];

	for (int i = 0; i < COUNT; i++) {
		old[i] = new_probe(adopt_all);
		twheel_timer_arm(&old[i]->timer,
				 &(struct twheel_request){ .time_ns = past_ns,
							   .period_ns = i % 2 * FAR },
				 NULL);
	}
	assert_int_equal(dispatch(), 1);
	assert_int_equal(twheel_dispatch(successor, NULL, NULL), COUNT - 1);
	for (int i = 0; i < COUNT; i++) {
		assert_int_equal(old[i]->calls + heirs[i].calls, 1);
		free_probe(old[i]);
	}
	twheel_close(wheel);
	wheel = successor;
	assert_int_equal(dispatch(), 0);
}

static void try_to_attach(void)
{
	struct twheel *other;

	assert_int_equal(twheel_attach(&other, twheel_fd(wheel)), -EBUSY);
	assert_null(other);
}

static void a_one_thread_wheel_refuses_a_second_handle(void **state)
{
	twheel_insert(wheel, 1, 0);
	try_to_attach();
	in_child(try_to_attach);
	assert_int_equal(dispatch(), 1);
}

int run_restart_tests(void)
{
	const struct CMUnitTest restarts[] = {
		TEST(a_successor_adopts_an_objects_timer),
		TEST(a_successor_runs_the_daily_jobs_that_a_dead_server_had_read),
		TEST(a_dead_servers_running_timer_never_calls_a_new_object),
		TEST(stopping_an_adopted_object_stops_its_repeat),
		TEST(a_timeout_that_cannot_start_leaves_nothing_to_end),
	};
	const struct CMUnitTest two_handles[] = {
		TEST(a_second_handle_gets_an_error_instead_of_the_firsts_timers),
		TEST(the_old_servers_tidying_up_leaves_what_was_adopted),
		TEST(the_rest_of_the_old_servers_batch_goes_to_the_successor),
	};
	const struct CMUnitTest one_handle[] = {
		TEST(a_one_thread_wheel_refuses_a_second_handle),
	};

	return cmocka_run_group_tests(restarts, NULL, NULL) |
	       (options.flags & TWHEEL_SETUP_ONE_THREAD ?
			cmocka_run_group_tests(one_handle, NULL, NULL) :
			cmocka_run_group_tests(two_handles, NULL, NULL));
}
