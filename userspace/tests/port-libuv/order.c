// SPDX-License-Identifier: MIT
/*
 * Usage: order SEED
 *
 * Do random things to a loop's timers, from callbacks too, in several threads and
 * across forks. Check each callback and each uv_backend_timeout() against a search
 * of all the timers, and print a trace, which must be the same with stock libuv 1.50.
 */
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#include "clock.h"
#include "support.h"

/* More than a batch of the wheel's. */
#define TIMERS 300
#define STEPS  300

#define expect(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))

static struct timer {
	uv_timer_t handle;
	bool active, closing;
	/* Due when this pass began, and not yet called. */
	bool in_pass;
	uint64_t deadline, repeat, started;
} timers[TIMERS];

static uv_loop_t loop;
static uint64_t seed, origin, starts, calls;
/* Each call of uv_run() here has one pass over the timers. */
static bool pass_begun;
/* The cases that the order is about, counted to show that they arose. */
static uint64_t ties, overtakes, held_over, withdrawn;

static uint64_t below(uint64_t bound)
{
	return random_below(&seed, bound);
}

/* The first one is left alone, to bound the loop's sleep. */
static struct timer *any_timer(void)
{
	return &timers[1 + below(TIMERS - 1)];
}

static struct timer *first_timer(bool of_pass)
{
	struct timer *first = NULL;

	for (struct timer *timer = timers; timer < timers + TIMERS; timer++)
		if ((of_pass ? timer->in_pass : timer->active) &&
		    (!first || timer->deadline < first->deadline ||
		     (timer->deadline == first->deadline && timer->started < first->started)))
			first = timer;
	return first;
}

static void begin_pass(void)
{
	pass_begun = true;
	for (struct timer *timer = timers; timer < timers + TIMERS; timer++) {
		timer->in_pass = timer->active && timer->deadline <= uv_now(&loop);
		timer->active &= !timer->in_pass;
	}
}

static void note_stop(struct timer *timer)
{
	withdrawn += timer->in_pass;
	timer->in_pass = false;
	timer->active = false;
}

static void note_start(struct timer *timer, uint64_t delay)
{
	note_stop(timer);
	held_over += pass_begun && !delay;
	timer->active = true;
	timer->deadline = delay > UINT64_MAX - uv_now(&loop) ? UINT64_MAX : uv_now(&loop) + delay;
	timer->started = starts++;
}

static void act(struct timer *timer);

static void on_timer(uv_timer_t *handle)
{
	static struct timer last;
	struct timer *timer = handle->data;

	printf("timer %td at %" PRIu64 "\n", timer - timers, uv_now(&loop) - origin);
	if (!pass_begun)
		begin_pass();
	expect(timer == first_timer(true));
	expect(timer->deadline <= uv_now(&loop));
	calls++;
	ties += timer->deadline == last.deadline;
	overtakes += timer->deadline < uv_now(&loop) && timer->started < last.started;
	last = *timer;

	timer->in_pass = false;
	if (timer->repeat)
		note_start(timer, timer->repeat);
	if (timer != timers && !below(2))
		act(below(2) ? timer : any_timer());
}

static void start(struct timer *timer, uint64_t delay, uint64_t repeat)
{
	expect(uv_timer_start(&timer->handle, on_timer, delay, repeat) ==
	       (timer->closing ? UV_EINVAL : 0));
	if (timer->closing)
		return;
	timer->repeat = repeat;
	note_start(timer, delay);
}

static void stop(struct timer *timer)
{
	expect(!uv_timer_stop(&timer->handle));
	note_stop(timer);
}

static void init(struct timer *timer)
{
	*timer = (struct timer){ .handle.data = timer };
	expect(!uv_timer_init(&loop, &timer->handle));
}

static void on_close(uv_handle_t *handle)
{
	init(handle->data);
}

/* On three levels of the wheel, and beyond its end. */
static uint64_t random_delay(void)
{
	static const uint64_t far[] = { INT_MAX + 5000ULL, 1ULL << 42, 1ULL << 50, UINT64_MAX };
	static const uint64_t bounds[] = { 1, 4, 4, 70, 70, 600, 9000 };

	return below(20) ? below(bounds[below(COUNT_OF(bounds))]) : far[below(COUNT_OF(far))];
}

static void check_backend_timeout(void)
{
	const struct timer *first = first_timer(false);
	uint64_t now = uv_now(&loop);
	uint64_t left = first && first->deadline > now ? first->deadline - now : 0;

	for (size_t i = 0; i < TIMERS; i++)
		if (timers[i].closing)
			left = 0;
	printf("timeout %d\n", uv_backend_timeout(&loop));
	expect(uv_backend_timeout(&loop) == (left < INT_MAX ? (int)left : INT_MAX));
}

static void act(struct timer *timer)
{
	int ret;

	switch (below(16)) {
	case 0 ... 6:
		start(timer, random_delay(), below(8) ? 0 : 20 + below(500));
		break;
	case 7 ... 9:
		stop(timer);
		break;
	case 10:
		ret = uv_timer_again(&timer->handle);
		printf("again %d\n", ret);
		if (!ret && timer->repeat && !timer->closing)
			note_start(timer, timer->repeat);
		break;
	case 11:
		if (!timer->closing)
			uv_close((uv_handle_t *)&timer->handle, on_close);
		timer->closing = true;
		note_stop(timer);
		break;
	case 12:
		loop_clock_advance(below(4));
		uv_update_time(&loop);
		break;
	case 13:
		/* The wheel's clock runs ahead of the loop's. */
		sleep_ns(below(3 * MSEC));
		break;
	case 14:
		timer->repeat = below(2) ? 0 : 20 + below(50);
		uv_timer_set_repeat(&timer->handle, timer->repeat);
		break;
	default:
		check_backend_timeout();
	}
	expect(uv_is_active((uv_handle_t *)&timer->handle) == timer->active);
	expect(uv_timer_get_repeat(&timer->handle) == timer->repeat);
	printf("due in %" PRIu64 "\n",
	       timer->deadline == UINT64_MAX ? 0 : uv_timer_get_due_in(&timer->handle));
}

static void run_loop(uv_run_mode mode)
{
	uv_run(&loop, mode);
	expect(!first_timer(true));
	pass_begun = false;
}

static void turn(void)
{
	const struct timer *first = first_timer(false);
	bool sleeps = first && first->deadline < uv_now(&loop) + 10000 && below(4);
	uint64_t before = calls;
	bool must_call;

	/* Stock oversleeps by all that its clock is stale, and the port by no more than that. */
	if (sleeps)
		uv_update_time(&loop);
	must_call = sleeps && uv_backend_timeout(&loop) > 0;
	run_loop(sleeps ? UV_RUN_ONCE : UV_RUN_NOWAIT);
	printf("now %" PRIu64 "\n", uv_now(&loop) - origin);
	expect(!must_call || calls > before);
}

static void crowd(void)
{
	uint64_t base = below(100);

	for (size_t i = 0; i < 2 * TIMERS; i++)
		start(any_timer(), base + below(5), 0);
	loop_clock_advance(below(200));
}

/* With few timers the sleeps are long, and cross the places of stopped ones. */
static void thin_out(void)
{
	for (size_t i = 0; i < TIMERS; i++)
		if (below(50))
			stop(&timers[i]);
}

static void run_steps(void *unused)
{
	for (size_t step = 0; step < STEPS; step++) {
		for (uint64_t left = below(6); left; left--)
			act(any_timer());
		if (!below(60))
			crowd();
		if (!below(40))
			thin_out();
		start(&timers[0], 9000, 9000);
		check_backend_timeout();
		turn();
	}
}

/* Parent and child each change the timers before the other runs its own. */
static void run_forked(bool tell_libuv)
{
	int status, go[2];
	pid_t child;
	char byte;

	crowd();
	expect(!pipe(go) && !fflush(stdout));
	child = fork();
	expect(child >= 0);
	if (!child) {
		close(go[1]);
		expect(read(go[0], &byte, 1) == 1);
		if (tell_libuv) {
			expect(!uv_loop_fork(&loop));
			run_loop(UV_RUN_NOWAIT);
			run_steps(NULL);
		}
		for (size_t i = 0; i < TIMERS; i++)
			stop(&timers[i]);
		exit(0);
	}
	run_steps(NULL);
	crowd();
	expect(!fflush(stdout) && write(go[1], "", 1) == 1);
	expect(waitpid(child, &status, 0) == child && status == 0);
	close(go[0]);
	close(go[1]);
	run_steps(NULL);
}

int main(int argc, char **argv)
{
	uv_thread_t thread;

	expect(argc == 2);
	seed = strtoull(argv[1], NULL, 0);
	origin = loop_clock_start();
	/* So the loop begins at a time from before its wheel was opened. */
	sleep_ns(3 * MSEC);
	expect(!uv_loop_init(&loop) && uv_now(&loop) == origin);
	for (size_t i = 0; i < TIMERS; i++)
		init(&timers[i]);
	for (size_t i = 0; i < 20; i++)
		start(&timers[i], 1 + below(8), 0);
	/* Until it has polled its watchers, a loop asks for no sleep. */
	run_loop(UV_RUN_NOWAIT);

	run_steps(NULL);
	expect(!uv_thread_create(&thread, run_steps, NULL) && !uv_thread_join(&thread));
	run_forked(true);
	run_forked(false);
	printf("%" PRIu64 " calls, %" PRIu64 " ties, %" PRIu64 " overtakes\n", calls, ties,
	       overtakes);
	printf("%" PRIu64 " held over, %" PRIu64 " withdrawn\n", held_over, withdrawn);
	expect(ties > 100 && overtakes > 100 && held_over > 20 && withdrawn > 20);
	return 0;
}
