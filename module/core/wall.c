// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A step is a setting of the clock. Nobody tells a module of one, and it need not know at
 * once. After a step forward the wheel is only behind. After a step back it still holds each
 * timer no later than its deadline, and the wake time still stands, so the step can wait
 * until the clock is next read.
 */
#include "wall.h"

/* Less than this may be a delay between the readings of the two clocks. NTP steps by more. */
#define LEAST_STEP_NS (NSEC_PER_SEC / 10)

static void go_back(struct tw_table *table, u64 to_ns)
{
	table->now_ns = to_ns;
	table->now_tick = tw_tick_of_clock(&table->scale, to_ns);
	if (!table->capacity)
		return;
	/* Moving a list costs less than cascading a timer. */
	table->budget -= (int)tw_wheel_rewind(table->wheel, table->now_tick);
	table->horizon = 0;
	tw_map_set_horizon(table->map, 0);
	table->needs_pass = true;
}

/**
 * tw_wall_follow() - allow for any step, before a reading of the clock is used
 * @table: the table; if it then needs a pass, the caller runs one
 * @now_ns: the wall clock, read during this hold of the lock
 * @steady_ns: a clock that runs at the same rate, and is never set
 */
void tw_wall_follow(struct tw_table *table, u64 now_ns, u64 steady_ns)
{
	struct tw_wall *wall = &table->wall;
	/* What the last reading would have been, had any step come before it. */
	u64 then_ns = now_ns - min(steady_ns - wall->steady_ns, now_ns);

	table->budget = TW_BUDGET;
	if (now_ns < max(wall->now_ns, table->now_ns)) {
		/* Back to @then_ns, or timers announced since would seem armed in the past. */
		go_back(table, then_ns);
		wall->stepped_ns = now_ns;
	} else if (tw_add_or_never(then_ns, LEAST_STEP_NS) < wall->now_ns) {
		/* The clock has caught up since, but those timers were not armed in the past. */
		go_back(table, then_ns);
	} else if (then_ns > tw_add_or_never(wall->now_ns, LEAST_STEP_NS)) {
		wall->stepped_ns = now_ns;
	}
	wall->now_ns = now_ns;
	wall->steady_ns = steady_ns;
}

/**
 * tw_wall_confirm() - check a run against the clock, just before tw_read_commit()
 * @table: the table
 * @read: the read
 * @now_ns: a reading taken after the run was collected, and given to tw_wall_follow()
 * @copied: how many records reached the reader
 *
 * A timer may have been inserted after a step back that came after the read began.
 *
 * Return: how many of the records to commit.
 */
u32 tw_wall_confirm(const struct tw_table *table, struct tw_read *read, u64 now_ns, u32 copied)
{
	struct tw_run *run = &read->run;

	read->now_ns = min(read->now_ns, now_ns);
	if (!run->count || now_ns < run->now_ns)
		return 0;
	/* The time that a step skipped is not the reader's lateness. */
	for (u64 spans = run->spans; spans; spans &= spans - 1) {
		u64 *due_ns = &run->due_ns[__ffs64(spans)];

		*due_ns = max(*due_ns, table->wall.stepped_ns);
		*due_ns = min(*due_ns, run->now_ns);
	}
	return copied;
}
