// SPDX-License-Identifier: MIT
/*
 * Each operation on every timer, in random order, with absolute deadlines. What
 * a peer puts off until a deadline comes is not in the figures of the moves and
 * cancels; the keep-alive workload counts it.
 */
#include "../workload.h"

#define MINUTE (60 * SEC)
/* The timers that expire are due within one level-2 slot of their insertion. */
#define LEAD_NS	  (3 * SEC)
#define WINDOW_NS (100 * MSEC)

static uint32_t *order;
static int (*set_operation)(uint32_t index, uint64_t deadline_ns);
static uint64_t cost_ns;

/* With no set_operation, cancel. */
static void operate_on_all(uint64_t now_ns)
{
	int (*set)(uint32_t index, uint64_t deadline_ns) = set_operation;
	int (*cancel)(uint32_t index) = run.peer->cancel;
	const uint32_t *end = order + run.timers;
	const uint64_t *deadlines = ledger_deadlines;
	uint64_t start_ns = meter_running_ns();

	if (set) {
		for (const uint32_t *index = order; index < end; index++)
			check(set(*index, deadlines[*index]), "insert or move");
	} else {
		for (const uint32_t *index = order; index < end; index++)
			check(cancel(*index), "cancel");
	}
	if (run.peer->flush)
		run.peer->flush();
	cost_ns = meter_running_ns() - start_ns;
}

static double cost_of_setting(int (*set)(uint32_t index, uint64_t deadline_ns), uint64_t from_ns,
			      uint64_t span_ns)
{
	workload_draw_deadlines(from_ns, span_ns);
	workload_shuffle(order, 0, run.timers);
	set_operation = set;
	loop_at(0, operate_on_all);
	return (double)cost_ns / run.timers;
}

static double cost_of_cancelling(void)
{
	set_operation = NULL;
	loop_at(0, operate_on_all);
	return (double)cost_ns / run.timers;
}

static void run_operations(void)
{
	const struct peer *peer = run.peer;
	uint64_t start_ns, lead_ns;

	order = workload_order();
	workload_open(ledger_note);
	start_ns = meter_counted ? workload_start(0) : clock_now();

	record("insert", UNIT_COST,
	       cost_of_setting(peer->insert, start_ns + 10 * MINUTE, 10 * MINUTE));
	lead_ns = 2 * cost_ns > LEAD_NS ? 2 * cost_ns : LEAD_NS;
	record("move-later", UNIT_COST,
	       cost_of_setting(peer->move, start_ns + 20 * MINUTE, 10 * MINUTE));
	record("move-earlier", UNIT_COST,
	       cost_of_setting(peer->move, start_ns + 5 * MINUTE, 5 * MINUTE));
	workload_shuffle(order, 0, run.timers);
	record("cancel", UNIT_COST, cost_of_cancelling());
	cost_of_setting(peer->insert, start_ns + 10 * MINUTE, 10 * MINUTE);
	record("cancel-oldest", UNIT_COST, cost_of_cancelling());

	start_ns = workload_start(lead_ns + WINDOW_NS) + lead_ns;
	workload_draw_deadlines(start_ns, WINDOW_NS);
	record_busy("expire", UNIT_COST, workload_cost_of_delivery(start_ns + WINDOW_NS),
		    run.timers);
}

const struct workload operations_workload = {
	.name = "operations",
	.summary = "the cost of each single operation",
	.run = run_operations,
	.default_timers = 100000,
	.baseline = true,
};
