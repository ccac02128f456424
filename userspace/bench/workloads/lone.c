// SPDX-License-Identifier: MIT
/* One timer, an hour ahead. */
#include "../workload.h"

#define DELAY_NS (3600 * SEC)

static void run_lone(void)
{
	uint64_t deadline_ns, wakeups;

	workload_open(ledger_note_time);
	/* Just after a tick, where a wheel is at its worst. */
	deadline_ns = divide_up(clock_now() + DELAY_NS, MSEC) * MSEC + USEC;
	ledger_deadlines[0] = deadline_ns;
	loop_at(0, workload_insert_all);

	wakeups = meter_wakeups();
	loop_at(deadline_ns + SEC, NULL);
	/* The last wake-up was the pacer's. */
	record("wakeups", UNIT_COUNT, (double)(meter_wakeups() - wakeups - 1));
	workload_record_lone_lateness();
}

const struct workload lone_workload = {
	.name = "lone",
	.summary = "wake-ups and lateness of one timer, an hour ahead",
	.run = run_lone,
	.default_timers = 1,
	.fixed_size = true,
};
