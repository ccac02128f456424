// SPDX-License-Identifier: MIT
/* The objects' fast path: that it is taken, and that whatever else changes a word ends it. */
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* First, as its parameters have the names of the fixture's variables. */
#include "handle.h"

#include "fixture.h"

#define PROBES 300
/* More than the streak of locking that earns the bias. */
#define STREAK 2000

static uint64_t far_ns;

static struct probe *new_far_probe(void)
{
	struct probe *probe = new_probe(NULL);

	far_ns = twheel_now(wheel) + FAR;
	assert_int_equal(twheel_timer_start(&probe->timer, far_ns), 0);
	assert_int_equal(dispatch(), 0);
	return probe;
}

static int move(struct probe *probe)
{
	return twheel_timer_start(&probe->timer, far_ns += MSEC);
}

static u64 *word_of(struct probe *probe)
{
	return tw_word_of(wheel, TWHEEL_ID_INDEX(twheel_timer_id(&probe->timer)));
}

/* Of an armed timer: a move that loaded the word would find it idle, and say so. */
static bool moves_blindly(struct probe *probe)
{
	*word_of(probe) = 0;
	return move(probe);
}

static void assert_still_fires(struct probe *probe)
{
	assert_int_equal(twheel_timer_start(&probe->timer, 0), 1);
	assert_int_equal(dispatch(), 1);
	free_probe(probe);
}

static void a_move_a_stop_and_a_destroy_load_nothing_from_the_table(void **state)
{
	struct probe *probe = new_far_probe();

	assert_true(moves_blindly(probe));
	*word_of(probe) = 0;
	assert_int_equal(twheel_timer_stop(&probe->timer), 1);
	assert_int_equal(move(probe), 0);
	assert_true(moves_blindly(probe));
	*word_of(probe) = 0;
	assert_int_equal(twheel_timer_destroy(&probe->timer), 1);
	free(probe);
}

static void any_other_change_to_its_word_is_seen_by_the_object(void **state)
{
	struct probe *probe = new_far_probe();
	const uint64_t id = twheel_timer_id(&probe->timer);
	const struct twheel_request cancel = { .id = id, .op = TWHEEL_OP_CANCEL };
	struct twheel_result result;

	assert_int_equal(twheel_cancel(wheel, id), 1);
	assert_int_equal(move(probe), 0);
	assert_int_equal(twheel_ioctl_cancel(wheel, id, NULL), 0);
	assert_int_equal(move(probe), 0);
	assert_int_equal(twheel_ioctl_batch(wheel, &cancel, &result, 1), 0);
	assert_int_equal(move(probe), 0);
	assert_int_equal(twheel_cancel_all(wheel), 1);
	assert_int_equal(move(probe), 0);
	assert_int_equal(twheel_insert(wheel, id, 0), 1);
	assert_int_equal(dispatch(), 1);
	assert_int_equal(move(probe), 0);
	assert_true(moves_blindly(probe));
	assert_still_fires(probe);
}

static int next_in_order;

static void check_order(struct probe *probe)
{
	assert_int_equal(probe->result, next_in_order++);
}

/* Each takes the index of one that was armed for an earlier time, and the last of those first. */
static void new_objects_on_one_tick_fire_in_the_order_of_their_starts(void **state)
{
	struct probe *probes[PROBES];
	uint64_t deadline_ns;

	for (int i = 0; i < PROBES; i++)
		probes[i] = new_probe(check_order);
	deadline_ns = twheel_now(wheel) + 300 * MSEC;
	for (int i = 0; i < PROBES; i++)
		twheel_timer_start(&probes[i]->timer, deadline_ns - (i % 3) * 70 * MSEC);
	for (int i = 0; i < PROBES; i++) {
		if (i % 2)
			twheel_timer_stop(&probes[i]->timer);
		twheel_timer_destroy(&probes[i]->timer);
	}
	for (int i = 0; i < PROBES; i++) {
		twheel_timer_init(wheel, &probes[i]->timer, on_probe);
		probes[i]->result = i;
		twheel_timer_start(&probes[i]->timer, deadline_ns);
	}
	for (next_in_order = 0; next_in_order < PROBES;)
		assert_true(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL) > 0);
	for (int i = 0; i < PROBES; i++)
		free_probe(probes[i]);
}

static void cancel_everything(void)
{
	assert_int_equal(ioctl(twheel_fd(wheel), TWHEEL_IOC_CANCEL_ALL,
			       &(struct twheel_sweep){ 0 }),
			 0);
}

static void a_change_by_another_process_is_seen_by_the_object(void **state)
{
	struct probe *probe = new_far_probe();

	in_child(cancel_everything);
	assert_int_equal(move(probe), 0);
	assert_false(moves_blindly(probe));
	assert_still_fires(probe);
}

static void so_is_one_by_another_handle(void **state)
{
	struct probe *probe = new_far_probe();
	struct twheel *other;

	assert_int_equal(twheel_attach(&other, twheel_fd(wheel)), 0);
	assert_int_equal(twheel_cancel(other, twheel_timer_id(&probe->timer)), 1);
	twheel_close(other);
	assert_int_equal(twheel_timer_stop(&probe->timer), 0);
	assert_int_equal(move(probe), 0);
	assert_still_fires(probe);
}

static void *finish_store_later(void *finished)
{
	sleep_ns(20 * MSEC);
	*(atomic_bool *)finished = true;
	WRITE_ONCE(wheel->engine.map->storing, 0);
	return NULL;
}

/* The second time, the store never ends, as if its process had been killed. */
static void an_attach_waits_for_a_store_that_is_under_way(void **state)
{
	atomic_bool finished = false;
	struct twheel *other;
	pthread_t thread;

	wheel->engine.map->storing = 1;
	assert_int_equal(pthread_create(&thread, NULL, finish_store_later, &finished), 0);
	assert_int_equal(twheel_attach(&other, twheel_fd(wheel)), 0);
	assert_true(finished);
	pthread_join(thread, NULL);
	twheel_close(other);

	wheel->engine.map->storing = !options.flags;
	assert_int_equal(twheel_attach(&other, twheel_fd(wheel)), 0);
	twheel_close(other);
}

/* The store is made by hand, as if it had waited in the processor while the read went by. */
static void a_store_that_crossed_a_direct_read_is_repaired(void **state)
{
	struct probe *probe = new_probe(NULL);
	struct twheel_expiry record;

	twheel_timer_start(&probe->timer, 0);
	assert_int_equal(read(twheel_fd(wheel), &record, sizeof(record)), sizeof(record));
	*word_of(probe) = tw_word_of_token(record.token) | TWHEEL_WORD_FILED;
	assert_int_equal(twheel_deliver(wheel, &record, 1, NULL, NULL), 0);
	assert_int_equal(twheel_wait(wheel, twheel_now(wheel) + 30 * SEC, NULL, NULL), 1);
	free_probe(probe);
}

static void start_the_other(struct probe *probe)
{
	twheel_timer_start_after(&probe->other->timer, 5 * MSEC);
	wait_past(twheel_now(wheel) + 5 * MSEC);
}

static void count_the_other(struct probe *probe)
{
	probe->result = probe->other->calls;
}

static void the_first_high_timer_passes_the_batch(void **state)
{
	struct probe *first = new_probe(start_the_other), *last = new_probe(NULL);
	struct probe *high = new_probe(count_the_other);
	uint64_t id = new_id();

	first->other = high;
	high->other = last;
	twheel_timer_set_priority(&high->timer, TWHEEL_PRIORITY_HIGH);
	twheel_timer_start(&first->timer, 0);
	twheel_timer_start(&last->timer, 0);
	/* The alarm is then early enough, so the start has no other reason to tell the engine. */
	twheel_insert_after(wheel, id, 3 * MSEC);
	while (!high->calls)
		twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL);
	assert_int_equal(high->result, 0);
	free_probe(first);
	free_probe(last);
	free_probe(high);
}

int run_blind_tests(void)
{
	const struct CMUnitTest blind[] = {
		TEST(a_move_a_stop_and_a_destroy_load_nothing_from_the_table),
		TEST(any_other_change_to_its_word_is_seen_by_the_object),
		TEST(the_first_high_timer_passes_the_batch),
	};
	const struct CMUnitTest in_order[] = {
		TEST(new_objects_on_one_tick_fire_in_the_order_of_their_starts),
	};
	const struct CMUnitTest device[] = {
		TEST(a_change_by_another_process_is_seen_by_the_object),
		TEST(a_store_that_crossed_a_direct_read_is_repaired),
	};
	const struct CMUnitTest attached[] = {
		TEST(so_is_one_by_another_handle),
		TEST(an_attach_waits_for_a_store_that_is_under_way),
	};
	int failed = cmocka_run_group_tests(blind, NULL, NULL);

	if (!(options.flags & TWHEEL_SETUP_ANY_ORDER))
		failed |= cmocka_run_group_tests(in_order, NULL, NULL);
	if (on_device())
		failed |= cmocka_run_group_tests(device, NULL, NULL);
	if (on_device() && !(options.flags & TWHEEL_SETUP_ONE_THREAD))
		failed |= cmocka_run_group_tests(attached, NULL, NULL);
	return failed;
}

static void in_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
	pthread_join(thread, NULL);
}

static void *look(void *probe)
{
	struct twheel_stats stats;

	twheel_get_stats(wheel, &stats);
	((struct probe *)probe)->result = stats.armed == 1 &&
					  twheel_timer_active(&((struct probe *)probe)->timer);
	return NULL;
}

static void *move_for_a_while(void *argument)
{
	struct probe *probe = argument;

	probe->result = 1;
	for (int i = 0; i < STREAK; i++)
		probe->result &= move(probe);
	probe->result &= moves_blindly(probe);
	return NULL;
}

static void a_look_from_another_thread_does_not_end_the_fast_path(void **state)
{
	struct probe *probe = new_far_probe();

	for (int i = 0; i < 100; i++) {
		in_thread(look, probe);
		assert_true(probe->result);
	}
	move_for_a_while(probe);
	assert_true(probe->result);
	assert_still_fires(probe);
}

static void the_fast_path_follows_a_wheel_that_is_handed_over(void **state)
{
	struct probe *probe = new_far_probe();

	in_thread(move_for_a_while, probe);
	assert_true(probe->result);
	move_for_a_while(probe);
	assert_true(probe->result);
	assert_still_fires(probe);
}

static atomic_int armings;

static void *start_and_stop(void *probe)
{
	struct twheel_timer *timer = &((struct probe *)probe)->timer;
	uint64_t deadline_ns = far_ns;
	int net = 0;

	for (int i = 0; i < 10 * STREAK; i++)
		net += i % 3 ? 1 - twheel_timer_start(timer, deadline_ns += USEC) :
			       -twheel_timer_stop(timer);
	armings += net;
	return NULL;
}

static void race_on_one_object(void)
{
	struct probe *probe = new_far_probe();
	pthread_t thread;

	armings = 1;
	for (int round = 0; round < 3; round++) {
		assert_int_equal(pthread_create(&thread, NULL, start_and_stop, probe), 0);
		start_and_stop(probe);
		pthread_join(thread, NULL);
	}
	assert_int_equal(armings, 1);
	assert_still_fires(probe);
}

static void threads_that_share_an_object_end_each_arming_once(void **state)
{
	race_on_one_object();
}

static void race_without_membarrier(void)
{
	/* First on a wheel that was biased before the sandbox, and then on one opened in it. */
	assert_int_equal(open_wheel(NULL), 0);
	free_probe(new_far_probe());
	refuse_system_call(SYS_membarrier);
	race_on_one_object();
	assert_int_equal(open_wheel(NULL), 0);
	race_on_one_object();
}

static void and_do_in_a_sandbox_that_refuses_membarrier(void **state)
{
	in_child(race_without_membarrier);
}

int run_bias_tests(void)
{
	const struct CMUnitTest bias[] = {
		TEST(a_look_from_another_thread_does_not_end_the_fast_path),
		TEST(the_fast_path_follows_a_wheel_that_is_handed_over),
		TEST(threads_that_share_an_object_end_each_arming_once),
		TEST(and_do_in_a_sandbox_that_refuses_membarrier),
	};

	return cmocka_run_group_tests(bias, NULL, NULL);
}
