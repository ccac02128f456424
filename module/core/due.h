/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Finding the due timers, for a pass and for a read alike. A timer's word is checked once more
 * at the front of its lane's due queue. The work is counted against a budget, in timers.
 */
#ifndef TW_DUE_H
#define TW_DUE_H

#include "table.h"

enum tw_lane_state {
	/* Nothing is due. */
	TW_LANE_QUIET,
	/* A due timer is at the front of the due queue. */
	TW_LANE_READY,
	/* The budget ran out before it was known which. */
	TW_LANE_BEHIND,
};

struct tw_due_timer {
	u32 index;
	u64 word;
};

enum tw_lane_state tw_due_advance_busy(struct tw_table *table, u32 priority, int *budget,
				       struct tw_due_timer *found);
enum tw_lane_state tw_due_choose_lane(struct tw_table *table, int *budget, u32 *chosen,
				      u32 *passing, struct tw_due_timer *first);
int tw_due_pass_backlog(struct tw_table *table, u32 priority, int budget);

/*
 * An announcement can cost as much as two timers in a slot. It is charged less,
 * so that a full queue still leaves the lanes some of the budget.
 */
static __always_inline int tw_budget_after_drain(struct tw_table *table, u64 now_ns)
{
	return table->budget - (int)(tw_table_drain(table, now_ns) * 3 / 2);
}

/* A timer is delivered only from the lane of its priority, once on its tick. */
static __always_inline bool tw_is_due(const struct tw_table *table, u32 priority,
				      const struct tw_due_timer *timer)
{
	u64 time = tw_word_time(timer->word);

	if (unlikely((timer->word & TW_WORD_ROUTE & ~TWHEEL_WORD_FILED) !=
		     tw_word(TWHEEL_ARMED, 0, 0, priority))) {
		u64 period_time;

		if (tw_word_priority(timer->word) != priority ||
		    !tw_table_time(table, timer->index, timer->word, &period_time))
			return false;
		time = period_time;
	}
	return time <= table->wheel->lanes[priority].cursor * table->scale.tick_units;
}

static __always_inline bool tw_look_at_front(const struct tw_table *table, size_t head,
					     struct tw_due_timer *timer)
{
	if (!tw_list_first(table->wheel, head, &timer->index))
		return false;
	timer->word = READ_ONCE(*tw_table_word(table, timer->index));
	return true;
}

/* Work on a lane until a due timer is at its front, or it has caught up. */
static __always_inline enum tw_lane_state tw_due_advance(struct tw_table *table, u32 priority,
							 int *budget, struct tw_due_timer *found)
{
	struct tw_lane *lane = &table->wheel->lanes[priority];

	if (table->now_tick >= lane->idle_until)
		return tw_due_advance_busy(table, priority, budget, found);
	tw_lane_move(table->wheel, lane, table->now_tick);
	return TW_LANE_QUIET;
}

#endif /* TW_DUE_H */
