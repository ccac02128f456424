// SPDX-License-Identifier: MIT
/* Lateness of timers spread over 5 to 35 s, where a wheel has to cascade crowded slots. */
#include "../workload.h"

#define FROM_NS (5 * SEC)
#define SPAN_NS (30 * SEC)

static void play(uint64_t start_ns, unsigned int moves)
{
	workload_draw_deadlines(start_ns + FROM_NS, SPAN_NS);
	loop_at(0, workload_insert_all);
	while (moves--) {
		workload_draw_deadlines(start_ns + FROM_NS, SPAN_NS);
		loop_at(0, workload_move_all);
	}
	loop_drain(start_ns + FROM_NS + SPAN_NS, run.timers);
	workload_record_lateness();
}

static void run_spread(void)
{
	workload_open(ledger_note_time);
	play(workload_start(FROM_NS + SPAN_NS), 0);
}

static void run_moved(void)
{
	workload_open(ledger_note_time);
	play(workload_start(FROM_NS + SPAN_NS), 3);
}

static void run_boundary(void)
{
	workload_open(ledger_note_time);
	play(workload_start_before_boundary(FROM_NS + SPAN_NS / 2), 0);
}

const struct workload spread_workload = {
	.name = "spread",
	.summary = "lateness of timers spread over 5 to 35 s",
	.run = run_spread,
	.default_timers = 100000,
};

const struct workload moved_workload = {
	.name = "spread-moved",
	.summary = "spread, with each timer first moved three times at random",
	.run = run_moved,
	.default_timers = 100000,
};

const struct workload boundary_workload = {
	.name = "spread-boundary",
	.summary = "spread, with a level-3 boundary in the middle",
	.run = run_boundary,
	.default_timers = 100000,
};
