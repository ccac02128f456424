// SPDX-License-Identifier: MIT
/*
 * Usage: cost in-turn|shuffled|expire
 *
 * Print the instructions that the whole counted guest spends on a timer of whichever
 * libuv is loaded, net of the same turns of the loop with no timers. See ./measure.
 */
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

int main(int argc, char **argv)
{
	const char *name = argc == 2 ? argv[1] : "";
	bool shuffled = !strcmp(name, "shuffled"), expire = !strcmp(name, "expire");
	uint64_t empty, full;
	uv_async_t keeper;

	if (!shuffled && !expire && strcmp(name, "in-turn") != 0)
		errx(EXIT_FAILURE, "the workloads are in-turn, shuffled and expire");
	meter_init(false);
	if (!meter_counted)
		errx(EXIT_FAILURE, "this needs scripts/vm --counted");
	plan_visits(shuffled);
	/* The handles are the program's memory, so their page faults are not counted. */
	memset(timers, 1, sizeof(timers));
	check(uv_loop_init(&loop), "uv_loop_init");
	check(uv_async_init(&loop, &keeper, NULL), "uv_async_init");

	empty = run(expire, 0);
	full = run(expire, TIMERS / TURNS);
	if (closed != TIMERS || fired != (expire ? TIMERS : 0))
		errx(EXIT_FAILURE, "%u timers fired and %u were closed", fired, closed);
	printf("%.0f\n", ((double)full - (double)empty) / TIMERS);
	return 0;
}
