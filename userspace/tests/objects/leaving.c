// SPDX-License-Identifier: MIT
/* Callbacks that do not return, and dispatches inside callbacks. */
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "fixture.h"

#define FEW	    10
#define MANY	    200
#define PATIENCE_MS 30000

static struct probe *probes[MANY];
static int count;
static jmp_buf way_out;

static void start_due(int how_many, void (*third)(struct probe *probe))
{
	count = how_many;
	for (int i = 0; i < count; i++) {
		probes[i] = new_probe(i == 2 ? third : NULL);
		twheel_timer_start(&probes[i]->timer, 0);
	}
}

static int calls(void)
{
	int sum = 0;

	for (int i = 0; i < count; i++)
		sum += probes[i]->calls;
	return sum;
}

static void assert_each_came_once_and_can_go_on(void)
{
	for (int i = 0; i < count; i++) {
		assert_int_equal(probes[i]->calls, 1);
		probes[i]->then = NULL;
		assert_int_equal(twheel_timer_start(&probes[i]->timer, 0), 0);
	}
	while (calls() < 2 * count)
		assert_true(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL) > 0);
	for (int i = 0; i < count; i++) {
		assert_false(twheel_timer_active(&probes[i]->timer));
		free_probe(probes[i]);
	}
	assert_false(twheel_due(wheel));
}

static void jump(struct probe *probe)
{
	longjmp(way_out, 1);
}

/* The loop goes by the descriptor alone, and is edge-triggered or not. */
static void a_loop_that_catches_a_jump_gets_the_rest(void **state)
{
	static const uint32_t triggers[] = { 0, EPOLLET };

	for (volatile size_t i = 0; i < COUNT_OF(triggers); i++) {
		struct epoll_event event = { .events = EPOLLIN | triggers[i] };
		int epoll = epoll_create1(0);

		assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(wheel), &event), 0);
		start_due(FEW, jump);
		if (setjmp(way_out))
			assert_true(twheel_due(wheel));
		while (calls() < count) {
			assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
			dispatch();
		}
		assert_false(is_readable(twheel_fd(wheel), 0));
		assert_each_came_once_and_can_go_on();
		close(epoll);
	}
}

static void a_periodic_timer_goes_on_although_each_call_jumps(void **state)
{
	struct probe *probe = new_probe(jump);
	uint64_t first_ns = twheel_now(wheel) + MSEC;

	twheel_timer_arm(&probe->timer,
			 &(struct twheel_request){ .time_ns = first_ns,
						   .period_ns = 100 * USEC,
						   .missed = TWHEEL_MISSED_BURST },
			 NULL);
	if (setjmp(way_out))
		assert_int_equal(probe->last.deadline_ns,
				 first_ns + (probe->calls - 1) * 100 * USEC);
	while (probe->calls < 50)
		twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL);
	assert_int_equal(twheel_timer_destroy(&probe->timer), 1);
	free(probe);
}

static void jump_at_the_first(void *heard, const struct twheel_expiry *expiry)
{
	*(uint32_t *)heard += 1U << expiry->id;
	if (!expiry->id)
		longjmp(way_out, 1);
}

static void a_loop_that_only_delivers_loses_nothing_to_a_jump(void **state)
{
	static struct twheel_expiry records[2][FEW];
	static uint32_t heard;

	heard = 0;
	for (uint64_t id = 0; id < 2 * FEW; id++)
		twheel_insert(wheel, id, 0);
	if (on_device())
		assert_int_equal(read(twheel_fd(wheel), records, sizeof(records)), sizeof(records));
	else
		assert_int_equal(twheel_read(wheel, records[0], 2 * FEW), 2 * FEW);
	if (!setjmp(way_out))
		twheel_deliver(wheel, records[0], FEW, jump_at_the_first, &heard);
	assert_int_equal(twheel_deliver(wheel, records[1], FEW, jump_at_the_first, &heard),
			 2 * FEW - 1);
	assert_int_equal(heard, (1U << 2 * FEW) - 1);
}

static void dispatch_other_handle(void *other, const struct twheel_expiry *expiry)
{
	twheel_dispatch(other, NULL, NULL);
	longjmp(way_out, 1);
}

static void a_second_handle_does_not_silence_what_a_jump_left(void **state)
{
	static struct twheel *other;

	assert_int_equal(twheel_attach(&other, twheel_fd(wheel)), 0);
	for (uint64_t id = 0; id < FEW; id++)
		twheel_insert(wheel, id, 0);
	if (!setjmp(way_out))
		twheel_dispatch(wheel, dispatch_other_handle, other);
	twheel_close(other);
	assert_int_equal(twheel_attach(&other, twheel_fd(wheel)), 0);
	assert_true(is_readable(twheel_fd(wheel), PATIENCE_MS));
	assert_int_equal(dispatch(), FEW - 1);
	twheel_close(other);
}

#define FIBER_STACK (256 << 10)

static ucontext_t fiber, scheduler;

static void park(struct probe *probe)
{
	swapcontext(&fiber, &scheduler);
}

static void dispatch_on_fiber(void)
{
	dispatch();
}

static void *park_a_fiber_in_a_callback(void)
{
	void *stack = mmap(NULL, FIBER_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	start_due(FEW, park);
	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = FIBER_STACK };
	fiber.uc_link = &scheduler;
	makecontext(&fiber, dispatch_on_fiber, 0);
	swapcontext(&scheduler, &fiber);
	assert_int_equal(calls(), 3);
	return stack;
}

static void assert_the_others_go_on(void)
{
	assert_int_equal(dispatch(), FEW - 3);
	free_probe(probes[2]);
	probes[2] = probes[--count];
	assert_each_came_once_and_can_go_on();
}

static void the_others_go_on_after_a_parked_fibers_stack_is_freed(void **state)
{
	munmap(park_a_fiber_in_a_callback(), FIBER_STACK);
	assert_the_others_go_on();
}

static void a_parked_fiber_may_go_on_after_the_wheel_has_been_closed(void **state)
{
	void *stack = park_a_fiber_in_a_callback();

	assert_the_others_go_on();
	twheel_close(wheel);
	wheel = NULL;
	swapcontext(&scheduler, &fiber);
	munmap(stack, FIBER_STACK);
}

struct loop {
	int heard, called;
};

static struct loop loop;

static void hear(void *context, const struct twheel_expiry *expiry)
{
	assert_ptr_equal(context, &loop);
	loop.heard++;
}

static void check_context(void *context, struct twheel_timer *timer,
			  const struct twheel_expiry *expiry)
{
	assert_ptr_equal(context, &loop);
	loop.called++;
}

static void wait_with_no_handler(struct probe *probe)
{
	while (loop.heard < 100 || !loop.called)
		assert_true(twheel_wait(wheel, twheel_now(wheel) + 30 * SEC, NULL, NULL) > 0);
}

static void a_wait_in_a_callback_uses_the_loops_handler_and_context(void **state)
{
	struct probe *waiter = new_probe(wait_with_no_handler);
	struct twheel_timer other;

	loop = (struct loop){ 0 };
	twheel_timer_start(&waiter->timer, 0);
	twheel_timeout_begin(wheel, &other, check_context, 2 * MSEC);
	for (int i = 0; i < 100; i++)
		twheel_insert_after(wheel, new_id(), i % 2 * MSEC);
	assert_true(twheel_dispatch(wheel, hear, &loop) > 0);
	assert_int_equal(loop.heard, 100);
	assert_int_equal(loop.called, 1);
	twheel_timer_destroy(&other);
	free_probe(waiter);
}

static void a_crowd_behind_a_cached_clock_is_read_a_bounded_part_at_a_time(void **state)
{
	const uint64_t crowd = 20000, cached_ns = twheel_now(wheel);
	struct twheel_stats stats;
	uint64_t delivered = 0;

	for (uint64_t id = 0; id < crowd; id++)
		twheel_insert(wheel, id, cached_ns + MSEC);
	wait_past(cached_ns + MSEC);
	for (int turn = 0; turn < 5; turn++)
		assert_int_equal(twheel_dispatch_until(wheel, cached_ns, NULL, NULL), 0);
	twheel_get_stats(wheel, &stats);
	assert_in_range(stats.unclaimed, 1, 1024 + 128);

	twheel_insert_priority(wheel, crowd, cached_ns + MSEC, TWHEEL_PRIORITY_HIGH);
	assert_in_range(twheel_dispatch_until(wheel, twheel_now(wheel), NULL, NULL), 1, 129);
	assert_int_equal(twheel_peek(wheel, crowd, NULL), 0);
	twheel_get_stats(wheel, &stats);
	while (delivered < stats.armed + stats.unclaimed) {
		int ret = twheel_dispatch_until(wheel, twheel_now(wheel), NULL, NULL);

		assert_in_range(ret, 1, 128);
		delivered += ret;
	}
}

static void after_a_wait_the_handle_has_only_its_own_descriptor(void **state)
{
	int fds[8], again;

	for (size_t i = 0; i < COUNT_OF(fds); i++)
		fds[i] = dup(STDOUT_FILENO);
	for (size_t i = 0; i < COUNT_OF(fds); i++)
		close(fds[i]);
	assert_int_equal(twheel_wait(wheel, twheel_now(wheel) + MSEC, NULL, NULL), 0);
	/* The same numbers are free. */
	for (size_t i = 0; i < COUNT_OF(fds); i++) {
		again = dup(STDOUT_FILENO);
		assert_int_equal(again, fds[i]);
	}
	twheel_close(wheel);
	wheel = NULL;
	for (size_t i = 0; i < COUNT_OF(fds); i++)
		assert_int_equal(close(fds[i]), 0);
}

int run_leaving_tests(void)
{
	const struct CMUnitTest leaving[] = {
		TEST(a_loop_that_catches_a_jump_gets_the_rest),
		TEST(a_periodic_timer_goes_on_although_each_call_jumps),
		TEST(a_loop_that_only_delivers_loses_nothing_to_a_jump),
		TEST(the_others_go_on_after_a_parked_fibers_stack_is_freed),
		TEST(a_parked_fiber_may_go_on_after_the_wheel_has_been_closed),
		TEST(a_wait_in_a_callback_uses_the_loops_handler_and_context),
		TEST(a_crowd_behind_a_cached_clock_is_read_a_bounded_part_at_a_time),
		TEST(after_a_wait_the_handle_has_only_its_own_descriptor),
	};
	const struct CMUnitTest attached[] = {
		TEST(a_second_handle_does_not_silence_what_a_jump_left),
	};
	int failed = cmocka_run_group_tests(leaving, NULL, NULL);

	if (on_device() && !(options.flags & TWHEEL_SETUP_ONE_THREAD))
		failed |= cmocka_run_group_tests(attached, NULL, NULL);
	return failed;
}

static void exit_thread(struct probe *probe)
{
	pthread_exit(NULL);
}

/* AddressSanitizer has to see that frames are about to go, which only a call of this kind shows. */
static __attribute__((__noinline__, __noreturn__)) void act_on_cancellation(void)
{
	pthread_testcancel();
	abort();
}

static void be_cancelled(struct probe *probe)
{
	pthread_cancel(pthread_self());
	act_on_cancellation();
}

static void *dispatch_once(void *unused)
{
	if (!setjmp(way_out))
		dispatch();
	return NULL;
}

static void another_thread_goes_on_after_one_has_ended_in_a_callback(void **state)
{
	void (*const ways[])(struct probe *) = { exit_thread, be_cancelled, jump };

	for (size_t i = 0; i < 2 * COUNT_OF(ways); i++) {
		pthread_t thread;

		start_due(i % 2 ? MANY : FEW, ways[i / 2]);
		assert_int_equal(pthread_create(&thread, NULL, dispatch_once, NULL), 0);
		pthread_join(thread, NULL);
		assert_int_equal(calls(), 3);
		assert_int_equal(twheel_timer_stop_wait(&probes[2]->timer), 0);
		while (calls() < count) {
			assert_true(is_readable(twheel_fd(wheel), PATIENCE_MS));
			dispatch();
		}
		assert_each_came_once_and_can_go_on();
	}
}

static void linger_and_exit(struct probe *probe)
{
	twheel_timer_start(&probe->timer, 0);
	sleep_ns(20 * MSEC);
	pthread_exit(NULL);
}

static void a_destroy_that_is_waiting_returns_when_the_thread_exits(void **state)
{
	struct probe *probe = new_probe(linger_and_exit);
	pthread_t thread;

	twheel_timer_start(&probe->timer, 0);
	assert_int_equal(pthread_create(&thread, NULL, dispatch_once, NULL), 0);
	while (!probe->calls)
		sleep_ns(MSEC);
	assert_int_equal(twheel_timer_destroy(&probe->timer), 1);
	free(probe);
	pthread_join(thread, NULL);
	assert_int_equal(dispatch(), 0);
}

static struct probe *visitor;

static void restart_on_fiber(void)
{
	twheel_timer_start_after(&visitor->timer, 100 * SEC);
}

static void *destroy_visitor(void *result)
{
	*(int *)result = twheel_timer_destroy_nowait(&visitor->timer, NULL);
	return NULL;
}

static int visitor_destroyed;

static void visit_fiber(struct probe *probe)
{
	pthread_t thread;

	swapcontext(&scheduler, &fiber);
	pthread_create(&thread, NULL, destroy_visitor, &visitor_destroyed);
	pthread_join(thread, NULL);
}

static void a_callback_that_visits_a_higher_stack_is_still_running(void **state)
{
	/* On the main thread's stack, which is above every other thread's. */
	char stack[FIBER_STACK];
	pthread_t thread;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &scheduler;
	makecontext(&fiber, restart_on_fiber, 0);
	visitor = new_probe(visit_fiber);
	twheel_timer_start(&visitor->timer, 0);
	assert_int_equal(pthread_create(&thread, NULL, dispatch_once, NULL), 0);
	pthread_join(thread, NULL);
	assert_int_equal(visitor_destroyed, -EINPROGRESS);
	free(visitor);
}

int run_leaving_thread_tests(void)
{
	const struct CMUnitTest leaving_threads[] = {
		TEST(another_thread_goes_on_after_one_has_ended_in_a_callback),
		TEST(a_destroy_that_is_waiting_returns_when_the_thread_exits),
		TEST(a_callback_that_visits_a_higher_stack_is_still_running),
	};

	return cmocka_run_group_tests(leaving_threads, NULL, NULL);
}
