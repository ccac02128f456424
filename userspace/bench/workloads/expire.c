// SPDX-License-Identifier: MIT
/*
 * Timers that all fire. The loop turns on each millisecond throughout, as a busy
 * server's does, so a peer pays only for the wake-ups that it adds to those.
 */
#include "../connection.h"
#include "../workload.h"

#define SHORTEST_NS    SEC
#define LONGEST_NS     (3 * SEC)
#define STARTING_TURNS 100
#define TURNS	       (STARTING_TURNS + LONGEST_NS / MSEC + 1)

static uint32_t *order;
static unsigned int this_turn;

static void start_some(uint64_t now_ns)
{
	uint32_t from = (uint64_t)run.timers * this_turn / STARTING_TURNS;
	uint32_t to = (uint64_t)run.timers * (this_turn + 1) / STARTING_TURNS;

	for (const uint32_t *index = order + from; index < order + to; index++) {
		ledger_deadlines[*index] = now_ns + SHORTEST_NS +
					   random_below(&run.random, LONGEST_NS - SHORTEST_NS);
		connection_touch(*index);
		check(run.peer->insert(*index, ledger_deadlines[*index]), "insert");
	}
}

static void spaced_handler(uint32_t index)
{
	mode_other_work();
	connection_fired(index);
	mode_other_work();
}

/* The handler is the workload's own cost, so the baseline must have it too. */
static void call_every_handler(void)
{
	for (const uint32_t *index = order, *end = order + run.timers; index < end; index++)
		loop_fired(*index);
}

static void run_expire(void)
{
	uint64_t start_ns, busy_ns;

	order = workload_order();
	workload_shuffle(order, 0, run.timers);
	connections_open(run.timers);
	workload_open(run.modes.spaced ? spaced_handler : connection_fired);
	start_ns = workload_start(TURNS * MSEC);

	busy_ns = meter_busy_ns();
	for (this_turn = 0; this_turn < TURNS; this_turn++)
		loop_at(start_ns + this_turn * MSEC,
			this_turn < STARTING_TURNS ? start_some : NULL);
	if (run.peer->empty)
		call_every_handler();
	loop_drain(clock_now(), run.timers);
	busy_ns = meter_busy_ns() - busy_ns;

	workload_verify();
	record_busy("per-timer", UNIT_COST, busy_ns, run.timers);
}

const struct workload expire_workload = {
	.name = "expire",
	.summary = "a timer is created, started for 1 to 3 s, fires and is destroyed",
	.run = run_expire,
	.default_timers = 100000,
	.baseline = true,
};
