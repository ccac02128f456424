// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Advancing the lanes' cursors, and choosing the lane to read from. */
#include "cascade.h"
#include "due.h"

/* For a timer that the cursor has reached, and that is not due. Return: what that cost. */
static __always_inline int file_elsewhere(struct tw_table *table, const struct tw_due_timer *timer)
{
	if (!timer->word) {
		tw_wheel_remove(table->wheel, timer->index);
		return 1;
	}
	tw_table_file(table, timer->index, 0);
	return 2;
}

/* The due @timer is now at the front of @lane's backlog. */
static noinline void note_backlog_tick(const struct tw_table *table, struct tw_lane *lane,
				       const struct tw_due_timer *timer)
{
	u64 time;

	if (tw_table_time(table, timer->index, timer->word, &time))
		lane->backlog_tick = max(lane->backlog_tick, tw_tick_of_time(&table->scale, time));
}

noinline enum tw_lane_state tw_due_advance_busy(struct tw_table *table, u32 priority, int *budget,
						struct tw_due_timer *found)
{
	struct tw_wheel *wheel = table->wheel;
	struct tw_lane *lane = &wheel->lanes[priority];
	enum tw_lane_state state = TW_LANE_BEHIND;
	struct tw_due_timer timer;
	struct tw_slot slot;
	int left = *budget;

	while (left > 0) {
		if (!tw_look_at_front(table, lane->due, &timer)) {
			if (tw_wheel_advance(wheel, lane, table->now_tick, &slot)) {
				left = tw_cascade_slot(table, priority, &slot, left);
			} else if (tw_list_empty(wheel, lane->due)) {
				state = TW_LANE_QUIET;
				break;
			}
			left--;
		} else if (!timer.word || !tw_is_due(table, priority, &timer)) {
			left -= file_elsewhere(table, &timer);
		} else {
			*found = timer;
			if (tw_lane_has_backlog(lane))
				note_backlog_tick(table, lane, found);
			state = TW_LANE_READY;
			break;
		}
	}
	*budget = left;
	return state;
}

/*
 * Advance every lane, and choose the one to read from, with its first timer. That is the
 * most urgent that is ready, unless a lower one has been passed over for TWHEEL_FAIR_SHARE
 * records. Lanes below one that is behind cannot be chosen: it may hold a due timer.
 */
enum tw_lane_state tw_due_choose_lane(struct tw_table *table, int *budget, u32 *chosen,
				      u32 *passing, struct tw_due_timer *first)
{
	enum tw_lane_state outcome = TW_LANE_QUIET;
	bool owed = false;

	*passing = 0;
	for (u32 rank = 0; rank < TW_LANES; rank++) {
		u32 priority = tw_priority_at(rank);
		struct tw_due_timer timer;
		enum tw_lane_state state = tw_due_advance(table, priority, budget, &timer);
		bool starved = table->passed[priority] >= TWHEEL_FAIR_SHARE;

		if (state == TW_LANE_QUIET) {
			table->passed[priority] = 0;
		} else if (state == TW_LANE_READY &&
			   (outcome == TW_LANE_QUIET || (starved && !owed))) {
			outcome = TW_LANE_READY;
			owed = starved;
			*chosen = priority;
			*passing = 0;
			*first = timer;
		} else if (outcome == TW_LANE_READY) {
			*passing |= BIT(priority);
		} else {
			return TW_LANE_BEHIND;
		}
	}
	return outcome;
}

/* Move up to @most due one-shot timers from the arrivals to the backlog. Return: how many. */
static int check_usual(struct tw_table *table, u32 priority, int most)
{
	struct tw_wheel *wheel = table->wheel;
	const struct tw_lane *lane = &wheel->lanes[priority];
	const u64 due_time = lane->cursor * table->scale.tick_units;
	const u64 usual = tw_word_filed(0, 0, priority);
	const size_t head = lane->arrivals, first = wheel->links[head].next;
	TW_WORDS words = table->words;
	size_t node = first;
	int count;

	for (count = 0; count < most && node != head; count++) {
		u64 word = READ_ONCE(*tw_word_in(words, node - TW_HEADS));

		if (((word ^ usual) & TW_WORD_ROUTE) || tw_word_time(word) > due_time)
			break;
		node = tw_follow_link(wheel, words, node);
	}
	if (count) {
		tw_list_splice(wheel, lane->due, first, wheel->links[node].prev, 0);
		tw_list_start_at(wheel, head, node);
	}
	return count;
}

/* Move arrivals to the backlog, or to where they now belong. Return: what is left of @budget. */
static int check_arrivals(struct tw_table *table, u32 priority, int budget)
{
	const struct tw_lane *lane = &table->wheel->lanes[priority];
	struct tw_due_timer timer;

	while ((budget -= check_usual(table, priority, budget)) > 0 &&
	       tw_look_at_front(table, lane->arrivals, &timer)) {
		if (tw_is_due(table, priority, &timer)) {
			tw_wheel_remove(table->wheel, timer.index);
			tw_list_append(table->wheel, lane->due, TW_HEADS + timer.index);
			budget -= 2;
		} else {
			budget -= file_elsewhere(table, &timer) + 1;
		}
	}
	return budget;
}

/*
 * Move a cursor on past timers that wait to be read. Otherwise the work behind them would pile
 * up for as long as the reader is busy. Return: what is left of @budget.
 */
int tw_due_pass_backlog(struct tw_table *table, u32 priority, int budget)
{
	struct tw_wheel *wheel = table->wheel;
	struct tw_lane *lane = &wheel->lanes[priority];
	struct tw_slot slot;

	for (; budget > 0 && tw_wheel_lags(wheel, lane, table->now_tick);
	     budget -= TW_SEARCH_COST) {
		if (!tw_lane_has_backlog(lane) && !tw_list_empty(wheel, lane->due))
			tw_wheel_begin_backlog(wheel, lane);
		budget = check_arrivals(table, priority, budget);
		if (budget > 0 && tw_wheel_advance(wheel, lane, table->now_tick, &slot))
			budget = tw_cascade_slot(table, priority, &slot, budget);
	}
	return budget;
}
