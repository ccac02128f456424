// SPDX-License-Identifier: MIT
/*
 * A timeout around each request, which is always answered in time. Each new
 * request takes over the connection of the oldest, as a server's pool would have
 * it. The run's own timers are bystanders, and are not in the cost.
 */
#include "../connection.h"
#include "../workload.h"

#define TIMEOUT_NS    (5 * SEC)
#define IN_FLIGHT     1024
#define EACH_TURN     100
#define MOST_REQUESTS 1000000

/* Step N ends request N - IN_FLIGHT, and begins request N. */
static uint32_t requests, step;
static uint64_t in_turns_ns;

static void take_turn(uint64_t now_ns)
{
	const struct peer *peer = run.peer;
	uint32_t first = run.timers, end = step + EACH_TURN;

	for (uint32_t i = step; i < end && i < requests + IN_FLIGHT; i++) {
		uint32_t index = first + i % IN_FLIGHT;

		connection_touch(index);
		if (i >= IN_FLIGHT)
			check(peer->cancel(index), "cancel");
		if (i < requests)
			check(peer->insert(index, now_ns + TIMEOUT_NS), "insert");
	}
	step = end;
	if (peer->flush)
		peer->flush();
	in_turns_ns += clock_now() - now_ns;
}

/* So far no timer was to fire, and a peer that keeps none would have passed. */
static void make_all_due(uint64_t now_ns)
{
	workload_draw_deadlines(now_ns, 100 * MSEC);
	workload_move_all(now_ns);
	for (uint32_t index = run.timers; index < run.timers + IN_FLIGHT; index++) {
		ledger_deadlines[index] = now_ns + 100 * MSEC;
		check(run.peer->insert(index, ledger_deadlines[index]), "insert");
	}
}

static void run_request(void)
{
	uint32_t timers = run.timers + IN_FLIGHT;
	uint64_t next_ns, busy_ns;

	requests = run.timers < MOST_REQUESTS / 10 ? 10 * run.timers : MOST_REQUESTS;
	requests = requests > IN_FLIGHT ? requests : IN_FLIGHT;
	connections_open(timers);
	ledger_open(timers);
	loop_open(run.peer, &(struct peer_setup){ .timers = timers }, connection_fired);
	workload_draw_deadlines(workload_start(63 * SEC) + 60 * SEC, 3 * SEC);
	loop_at(0, workload_insert_all);
	next_ns = (clock_now() / SEC + 2) * SEC + (uint64_t)(run.stagger * MSEC);
	loop_at(next_ns - SEC / 2, NULL);

	busy_ns = meter_busy_ns();
	for (; step < requests + IN_FLIGHT; next_ns += MSEC)
		loop_at(next_ns, take_turn);
	/* What a peer has put off is due by the last deadline. */
	loop_at(clock_now() + TIMEOUT_NS + 2 * MSEC, NULL);
	busy_ns = meter_busy_ns() - busy_ns;

	if (ledger_count())
		errx(EXIT_FAILURE, "a timer fired early, or after it was cancelled");
	loop_at(0, make_all_due);
	loop_drain(clock_now() + 102 * MSEC, timers);
	workload_verify();
	record_busy("per-timer", UNIT_COST, busy_ns, requests);
	record("in-turns", UNIT_COST, (double)in_turns_ns / requests);
}

/* The meter is read while the bystanders are armed. */
static bool suits(const struct peer *peer)
{
	return !peer->one_timeout && !peer->hrtimer_each;
}

const struct workload request_workload = {
	.name = "request",
	.summary = "a timer is created, started for 5 s and destroyed, beside idle ones",
	.run = run_request,
	.suits = suits,
	.default_timers = 100000,
	.baseline = true,
	.overlaps = true,
};
