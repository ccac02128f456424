// SPDX-License-Identifier: MIT
/* Every timer on one deadline, 30 s ahead: delivered, or cancelled at the last moment. */
#include "../workload.h"

#define TIMEOUT_NS (30 * SEC)
#define MARGIN_NS  (20 * MSEC)

static uint64_t live_deadline_ns;
static uint64_t cancelling_ns;

static void run_crowd(void)
{
	uint64_t deadline_ns;

	workload_open(ledger_note);
	deadline_ns = workload_start(TIMEOUT_NS) + TIMEOUT_NS;
	workload_draw_deadlines(deadline_ns, 0);
	record_busy("per-timer", UNIT_COST, workload_cost_of_delivery(deadline_ns), run.timers);
}

const struct workload crowd_workload = {
	.name = "crowd",
	.summary = "the cost of delivering timers that share one deadline",
	.run = run_crowd,
	.default_timers = 100000,
	.baseline = true,
};

static void cancel_crowd(uint64_t now_ns)
{
	workload_cancel_all(now_ns);
	cancelling_ns = clock_now() - now_ns;
}

static void insert_live(uint64_t now_ns)
{
	ledger_deadlines[run.timers] = live_deadline_ns;
	check(run.peer->insert(run.timers, live_deadline_ns), "insert");
}

static void run_cancelled(void)
{
	ledger_open(run.timers + 1);
	loop_open(run.peer, &(struct peer_setup){ .timers = run.timers + 1 }, ledger_note_time);

	/* A rehearsal tells when to start cancelling, so as to end 20 ms before the deadline. */
	workload_draw_deadlines(clock_now() + 100 * TIMEOUT_NS, 0);
	loop_at(0, workload_insert_all);
	loop_at(0, cancel_crowd);

	live_deadline_ns = workload_start(TIMEOUT_NS) + TIMEOUT_NS;
	workload_draw_deadlines(live_deadline_ns, 0);
	loop_at(0, workload_insert_all);
	loop_at(0, insert_live);
	loop_at(live_deadline_ns - MARGIN_NS - cancelling_ns, cancel_crowd);
	loop_drain(live_deadline_ns + SEC, 1);
	workload_record_lone_lateness();
}

const struct workload cancelled_workload = {
	.name = "crowd-cancelled",
	.summary = "lateness of one timer behind a crowd cancelled 20 ms before",
	.run = run_cancelled,
	.default_timers = 100000,
};
