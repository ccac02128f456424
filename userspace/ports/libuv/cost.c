// SPDX-License-Identifier: MIT
/*
 * Usage: cost in-turn|shuffled|expire|embed-100K|embed-1M
 *
 * Print the instructions that the whole counted guest spends on a timer of whichever
 * libuv is loaded, net of the same turns of the loop with no timers; or on a turn of
 * a program that embeds the loop, net of its sleep. See ./measure.
 */
#include <poll.h>
#include <stdio.h>
#include <uv.h>

#include "meter.h"

#define TIMERS	   50000
#define RESTARTS   10
#define TIMEOUT_MS 30000
/* A round visits every timer once, a hundred a turn, and takes three seconds. */
#define TURNS	500
#define TURN_MS 6
/* Afterwards the loop turns until every deadline has passed, to count what was put off. */
#define IDLE_ROUNDS (TIMEOUT_MS / (TURNS * TURN_MS) + 1)

#define EMBED_TURNS 200
#define EMBED_RUNS  3
#define REPEAT_MS   10
#define HOUR_MS	    3600000

static uv_timer_t timers[TIMERS];
static uv_timer_t *visits[1 + RESTARTS][TIMERS];
static uv_loop_t loop;
static unsigned int fired, closed;

static void on_timer(uv_timer_t *timer)
{
	fired++;
}

static void on_close(uv_handle_t *handle)
{
	closed++;
}

static void restart(uv_timer_t *timer)
{
	check(uv_timer_start(timer, on_timer, TIMEOUT_MS, 0), "uv_timer_start");
}

static void start(uv_timer_t *timer)
{
	check(uv_timer_init(&loop, timer), "uv_timer_init");
	restart(timer);
}

static void finish(uv_timer_t *timer)
{
	uv_close((uv_handle_t *)timer, on_close);
}

static void run_round(void (*action)(uv_timer_t *), uv_timer_t **next, unsigned int each_turn)
{
	for (unsigned int turn = 0; turn < TURNS; turn++) {
		for (unsigned int i = 0; i < each_turn; i++)
			action(*next++);
		uv_sleep(TURN_MS);
		uv_run(&loop, UV_RUN_NOWAIT);
	}
}

static uint64_t run(bool expire, unsigned int each_turn)
{
	uint64_t before = meter_busy_ns();

	uv_update_time(&loop);
	run_round(start, visits[0], each_turn);
	for (unsigned int round = 1; round <= RESTARTS; round++)
		run_round(restart, visits[round], expire ? 0 : each_turn);
	if (expire)
		run_round(NULL, NULL, 0);
	run_round(finish, visits[0], each_turn);
	for (unsigned int round = 0; round < IDLE_ROUNDS; round++)
		run_round(NULL, NULL, 0);
	return meter_busy_ns() - before;
}

static void plan_visits(bool shuffled)
{
	unsigned short seed[3] = { 1 };

	for (unsigned int round = 0; round <= RESTARTS; round++) {
		for (unsigned int i = 0; i < TIMERS; i++) {
			unsigned int place = shuffled ? nrand48(seed) % (i + 1) : i;

			visits[round][i] = visits[round][place];
			visits[round][place] = &timers[i];
		}
	}
}

static double timer_cost(bool shuffled, bool expire)
{
	static uv_async_t keeper;
	uint64_t empty, full;

	plan_visits(shuffled);
	/* The handles are the program's memory, so their page faults are not counted. */
	memset(timers, 1, sizeof(timers));
	check(uv_async_init(&loop, &keeper, NULL), "uv_async_init");

	empty = run(expire, 0);
	full = run(expire, TIMERS / TURNS);
	if (closed != TIMERS || fired != (expire ? TIMERS : 0))
		errx(EXIT_FAILURE, "%u timers fired and %u were closed", fired, closed);
	return ((double)full - (double)empty) / TIMERS;
}

static uint64_t run_embedded(bool with_loop)
{
	struct pollfd backend = { .fd = uv_backend_fd(&loop), .events = POLLIN };
	uint64_t before = meter_busy_ns();

	for (unsigned int turn = 0; turn < EMBED_TURNS; turn++) {
		must(poll(&backend, 1, with_loop ? uv_backend_timeout(&loop) : REPEAT_MS), "poll");
		if (with_loop)
			uv_run(&loop, UV_RUN_NOWAIT);
	}
	return meter_busy_ns() - before;
}

/* One job of the kernel's own, now and then, can cost more than all the turns. */
static uint64_t least_of_runs(bool with_loop)
{
	uint64_t least = UINT64_MAX;

	for (unsigned int i = 0; i < EMBED_RUNS; i++) {
		uint64_t cost = run_embedded(with_loop);

		least = cost < least ? cost : least;
	}
	return least;
}

/* The repeating timer is the earliest, so each turn has to find the earliest anew. */
static double turn_cost(unsigned int count)
{
	static uv_timer_t *waiting;
	uint64_t empty, full;

	waiting = calloc(count, sizeof(*waiting));
	if (!waiting)
		err(EXIT_FAILURE, "calloc");
	for (unsigned int i = 0; i < count; i++) {
		check(uv_timer_init(&loop, &waiting[i]), "uv_timer_init");
		check(uv_timer_start(&waiting[i], on_timer, HOUR_MS + i % TIMEOUT_MS, 0),
		      "uv_timer_start");
	}
	check(uv_timer_init(&loop, timers), "uv_timer_init");
	check(uv_timer_start(timers, on_timer, 0, REPEAT_MS), "uv_timer_start");
	/* What the starts put off is not a turn's cost. */
	run_embedded(true);

	fired = 0;
	full = least_of_runs(true);
	if (fired != EMBED_RUNS * EMBED_TURNS)
		errx(EXIT_FAILURE, "%u timers fired in %u turns", fired, EMBED_RUNS * EMBED_TURNS);
	check(uv_timer_stop(timers), "uv_timer_stop");
	empty = least_of_runs(false);
	return ((double)full - (double)empty) / EMBED_TURNS;
}

static double cost_of(const char *workload)
{
	if (!strcmp(workload, "in-turn"))
		return timer_cost(false, false);
	if (!strcmp(workload, "shuffled"))
		return timer_cost(true, false);
	if (!strcmp(workload, "expire"))
		return timer_cost(false, true);
	if (!strcmp(workload, "embed-100K"))
		return turn_cost(100000);
	if (!strcmp(workload, "embed-1M"))
		return turn_cost(1000000);
	errx(EXIT_FAILURE, "the workloads are in-turn, shuffled, expire, embed-100K and embed-1M");
}

int main(int argc, char **argv)
{
	meter_init(false);
	if (!meter_counted)
		errx(EXIT_FAILURE, "this needs scripts/vm --counted");
	check(uv_loop_init(&loop), "uv_loop_init");
	printf("%.0f\n", cost_of(argc == 2 ? argv[1] : ""));
	return 0;
}
