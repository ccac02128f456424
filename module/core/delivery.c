// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * This is where silent moves and cancels are found out: a timer's word is checked each time
 * that its slot is cascaded, and at the front of the due queue.
 */
#include "precascade.h"
#include "delivery.h"

/* How long work that can wait pauses, so that the handlers can run. */
#define HANDLERS_NS (100 * NSEC_PER_USEC)
/* The cost of planning again after a step of precascading, in timers. */
#define PLAN_COST 32

enum lane_state {
	/* Nothing is due. */
	LANE_QUIET,
	/* A due timer is at the front of the due queue. */
	LANE_READY,
	/* The budget ran out before it was known which. */
	LANE_BEHIND,
};

struct due_timer {
	u32 index;
	u64 word;
};

static const u8 by_urgency[TW_LANES] = {
	TWHEEL_PRIORITY_HIGH,
	TWHEEL_PRIORITY_NORMAL,
	TWHEEL_PRIORITY_LOW,
};

/* Return: the node after @node. A later one is prefetched, unless the indexes run in order. */
static __always_inline size_t follow_link(struct tw_wheel *wheel, TW_WORDS words, size_t node)
{
	const struct tw_link *link = &wheel->links[node];
	size_t next = link->next;

	if (next != node + 1) {
		size_t later = link->look_ahead;

		prefetch(&wheel->links[TW_HEADS + later]);
		prefetch(tw_word_in(words, later));
	}
	return next;
}

/* Cascade any timer at all, which has been taken from @slot. Return: what that cost. */
static int cascade_unusual(struct tw_table *table, u32 priority, const struct tw_slot *slot,
			   u32 index)
{
	u64 *shared = tw_table_word(table, index);
	u64 word = READ_ONCE(*shared);
	u64 time = tw_word_time(word);

	if (!(word & TW_WORD_WAITING) && tw_table_let_go(table, shared, word))
		return 1;
	if (tw_word_priority(word) == priority &&
	    (tw_word_stopped(word) || tw_table_time(table, index, word, &time))) {
		u64 tick = tw_tick_of_time(&table->scale, time);

		if (tw_slot_spans(slot, tick)) {
			tw_wheel_cascade(table->wheel, slot, index, tick);
			tw_wheel_weigh(table->wheel, index, TW_SEARCH_COST);
			return 1 + TW_SEARCH_COST;
		}
	}
	tw_table_file(table, index, 0);
	return 1 + TW_SEARCH_COST;
}

/*
 * The timers of a crowd mostly go to the same slot of the child, and can then keep their links.
 * Cascade up to @most such timers from the front of @slot.
 *
 * Return: how many there were.
 */
static noinline int cascade_together(struct tw_table *table, u32 priority,
				     const struct tw_slot *slot, int most)
{
	const u64 child_units = tw_level_span(slot->level - 1) * table->scale.tick_units;
	const u64 usual = tw_word_filed(0, 0, priority);
	struct tw_wheel *wheel = table->wheel;
	const size_t head = slot->head, first = wheel->links[head].next;
	u64 first_time = tw_first_time_of_tick(&table->scale, slot->first_tick);
	TW_WORDS words = table->words;
	size_t node = first;
	int count = 0;
	u64 place;

	if (unlikely(first == head))
		return 0;
	place = (tw_word_time(READ_ONCE(*tw_word_in(words, first - TW_HEADS))) - first_time) /
		child_units;
	if (place >= TW_BANK_SLOTS)
		return 0;
	first_time += place * child_units;
	do {
		u64 word = READ_ONCE(*tw_word_in(words, node - TW_HEADS));

		if (((word ^ usual) & TW_WORD_ROUTE) ||
		    tw_word_time(word) - first_time >= child_units)
			break;
		node = follow_link(wheel, words, node);
	} while (++count < most && node != head);

	if (count) {
		tw_list_splice(wheel, slot->below + place, first, wheel->links[node].prev, count);
		tw_list_start_at(wheel, head, node);
	}
	return count;
}

/*
 * Cascade up to @most timers from the front of @slot, and stop short of one that needs more
 * than a new place or none. This loop is most of the wheel's work, so it calls nothing,
 * compares times where a tick would need a division, and updates the slot's head only once.
 *
 * Return: what is left of @most.
 */
static noinline int cascade_usual(struct tw_table *table, u32 priority, const struct tw_slot *slot,
				  int most)
{
	const u64 first_time = tw_first_time_of_tick(&table->scale, slot->first_tick);
	const u64 child_units = tw_level_span(slot->level - 1) * table->scale.tick_units;
	const u64 usual = tw_word_filed(0, 0, priority);
	const size_t head = slot->head, below = slot->below;
	/* From the start of the slot to the end of its bank, in slots of the child. */
	const u64 bank_places = (TW_BANK_SLOTS - head % TW_BANK_SLOTS) * TW_BANK_SLOTS;
	struct tw_wheel *wheel = table->wheel;
	TW_WORDS words = table->words;
	size_t node, next;

	for (node = wheel->links[head].next; node != head; node = next) {
		u64 *shared = tw_word_in(words, node - TW_HEADS);
		u64 word = READ_ONCE(*shared);
		u64 offset, place, to;

		next = follow_link(wheel, words, node);
		if (unlikely((word ^ usual) & TW_WORD_ROUTE)) {
			if (!word || tw_table_let_go_at_once(table, shared, word)) {
				wheel->links[node].next = 0;
				goto done;
			}
			if (((word ^ usual) & TW_WORD_PLACE) || !tw_table_keeps_place(table, word))
				break;
		}
		if (unlikely(check_sub_overflow(tw_word_time(word), first_time, &offset)))
			break;
		place = offset / child_units;
		if (place < TW_BANK_SLOTS)
			to = below + place;
		else if (likely(place < bank_places))
			to = head + place / TW_BANK_SLOTS;
		else
			to = tw_lane_head(&wheel->lanes[priority],
					  tw_tick_of_time(&table->scale, tw_word_time(word)));
		tw_list_append(wheel, to, node);
done:
		if (!--most) {
			node = next;
			break;
		}
	}
	tw_list_start_at(wheel, head, node);
	return most;
}

/* Return: what is left of @budget, which is above 0. */
static noinline int cascade_slot(struct tw_table *table, u32 priority, const struct tw_slot *slot,
				 int budget)
{
	struct tw_wheel *wheel = table->wheel;
	u32 taken = cascade_together(table, priority, slot, budget);
	int left = budget - (int)taken;
	u32 index;

	wheel->lanes[priority].idle_until = 0;
	while (left > 0) {
		int done = left - cascade_usual(table, priority, slot, left);

		taken += done;
		left -= done;
		if (!left || !tw_wheel_take(wheel, slot, &index))
			break;
		left -= cascade_unusual(table, priority, slot, index);
		taken++;
	}
	tw_wheel_end_cascade(wheel, slot, taken);
	table->counters.cascaded += taken;
	trace_twheel_cascade(table->wheel_id, priority, slot->level, taken);
	return left - TW_SEARCH_COST;
}

/* A timer is delivered only from the lane of its priority, once on its tick. */
static __always_inline bool is_due(const struct tw_table *table, u32 priority,
				   const struct due_timer *timer)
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

static __always_inline bool look_at_front(const struct tw_table *table, size_t head,
					  struct due_timer *timer)
{
	if (!tw_list_first(table->wheel, head, &timer->index))
		return false;
	timer->word = READ_ONCE(*tw_table_word(table, timer->index));
	return true;
}

/* For a timer that the cursor has reached, and that is not due. Return: what that cost. */
static __always_inline int file_elsewhere(struct tw_table *table, const struct due_timer *timer)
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
				       const struct due_timer *timer)
{
	u64 time;

	if (tw_table_time(table, timer->index, timer->word, &time))
		lane->backlog_tick = max(lane->backlog_tick, tw_tick_of_time(&table->scale, time));
}

static noinline enum lane_state advance_busy_lane(struct tw_table *table, u32 priority, int *budget,
						  struct due_timer *found)
{
	struct tw_wheel *wheel = table->wheel;
	struct tw_lane *lane = &wheel->lanes[priority];
	enum lane_state state = LANE_BEHIND;
	struct due_timer timer;
	struct tw_slot slot;
	int left = *budget;

	while (left > 0) {
		if (!look_at_front(table, lane->due, &timer)) {
			if (tw_wheel_advance(wheel, lane, table->now_tick, &slot)) {
				left = cascade_slot(table, priority, &slot, left);
			} else if (tw_list_empty(wheel, lane->due)) {
				state = LANE_QUIET;
				break;
			}
			left--;
		} else if (!timer.word || !is_due(table, priority, &timer)) {
			left -= file_elsewhere(table, &timer);
		} else {
			*found = timer;
			if (tw_lane_has_backlog(lane))
				note_backlog_tick(table, lane, found);
			state = LANE_READY;
			break;
		}
	}
	*budget = left;
	return state;
}

/* Work on a lane until a due timer is at its front, or it has caught up. */
static __always_inline enum lane_state advance_lane(struct tw_table *table, u32 priority,
						    int *budget, struct due_timer *found)
{
	struct tw_lane *lane = &table->wheel->lanes[priority];

	if (table->now_tick >= lane->idle_until)
		return advance_busy_lane(table, priority, budget, found);
	tw_lane_move(table->wheel, lane, table->now_tick);
	return LANE_QUIET;
}

/*
 * Advance every lane, and choose the one to read from, with its first timer. That is the
 * most urgent that is ready, unless a lower one has been passed over for TWHEEL_FAIR_SHARE
 * records. Lanes below one that is behind cannot be chosen: it may hold a due timer.
 */
static enum lane_state choose_lane(struct tw_table *table, int *budget, u32 *chosen, u32 *passing,
				   struct due_timer *first)
{
	enum lane_state outcome = LANE_QUIET;
	bool owed = false;

	*passing = 0;
	for (u32 rank = 0; rank < TW_LANES; rank++) {
		u32 priority = by_urgency[rank];
		struct due_timer timer;
		enum lane_state state = advance_lane(table, priority, budget, &timer);
		bool starved = table->passed[priority] >= TWHEEL_FAIR_SHARE;

		if (state == LANE_QUIET) {
			table->passed[priority] = 0;
		} else if (state == LANE_READY && (outcome == LANE_QUIET || (starved && !owed))) {
			outcome = LANE_READY;
			owed = starved;
			*chosen = priority;
			*passing = 0;
			*first = timer;
		} else if (outcome == LANE_READY) {
			*passing |= BIT(priority);
		} else {
			return LANE_BEHIND;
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
		node = follow_link(wheel, words, node);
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
	struct due_timer timer;

	while ((budget -= check_usual(table, priority, budget)) > 0 &&
	       look_at_front(table, lane->arrivals, &timer)) {
		if (is_due(table, priority, &timer)) {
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
static noinline int pass_backlog(struct tw_table *table, u32 priority, int budget)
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
			budget = cascade_slot(table, priority, &slot, budget);
	}
	return budget;
}

static bool is_paused(const struct tw_table *table)
{
	/* A step back wraps round, and so ends the pause. */
	return table->now_ns - table->paused_ns < HANDLERS_NS;
}

static __always_inline int pass_backlogs(struct tw_table *table, int budget)
{
	if (unlikely(table->paused_ns) && is_paused(table))
		return 0;
	for (u32 rank = 0; rank < TW_LANES; rank++)
		if (table->wheel->lanes[by_urgency[rank]].cursor + 1 < table->now_tick)
			budget = pass_backlog(table, by_urgency[rank], budget);
	return budget;
}

/*
 * A record waits, and there is more work. Leave the reader some time, or each of its calls
 * would do a whole pass of that. Return: when to go on.
 */
static u64 pause_for_reader(struct tw_table *table)
{
	if (!is_paused(table))
		table->paused_ns = table->now_ns;
	return table->caller_driven ? table->now_ns : table->paused_ns + HANDLERS_NS;
}

/*
 * An announcement can cost as much as two timers in a slot. It is charged less,
 * so that a full queue still leaves the lanes some of the budget.
 */
static __always_inline int budget_after_drain(struct tw_table *table, u64 now_ns)
{
	return table->budget - (int)(tw_table_drain(table, now_ns) * 3 / 2);
}

static u64 next_work(struct tw_table *table)
{
	u64 tick = table->wheel->precascade_tick;

	if (tw_precascade_begun(table->wheel, table->cascading_slot))
		tick = min(tick, table->now_tick);
	for (u32 priority = 0; priority < TW_LANES; priority++) {
		struct tw_lane *lane = &table->wheel->lanes[priority];

		lane->idle_until = tw_wheel_next_work(table->wheel, lane);
		tick = min(tick, lane->idle_until);
	}
	return tick;
}

/* Precascade part of the slot at @head. Return: what that cost. */
static int precascade_step(struct tw_table *table, size_t head, int budget)
{
	int step = budget < TW_BUDGET ? budget : TW_BUDGET;
	struct tw_slot slot;
	u32 priority = tw_precascade_slot(table->wheel, head, &slot);

	if (table->caller_driven)
		table->cascading_slot = head;
	return step - cascade_slot(table, priority, &slot, step) + PLAN_COST;
}

/* If a handler has @awaited this pass, precascade only once the work is a tick late. */
static void precascade(struct tw_table *table, int budget, bool awaited)
{
	struct tw_wheel *wheel = table->wheel;
	u64 now = table->now_tick;

	if (budget > 0 && !awaited && tw_precascade_begun(wheel, table->cascading_slot))
		budget -= precascade_step(table, table->cascading_slot, budget);
	while (tw_precascade_owed(wheel, now, awaited) && budget > 0)
		budget -= precascade_step(table, tw_precascade_most_urgent(wheel, now), budget);
}

/* A @backlog of due timers needs hints too, as nothing precascades it. */
static void publish_horizon(struct tw_table *table, bool backlog)
{
	u64 tick = max(table->wheel->horizon, backlog ? table->now_tick : 0);

	if (tick <= table->horizon)
		return;
	table->horizon = tick;
	tw_table_raise_floor(table, tick + 1);
	tw_map_set_horizon(table->map,
			   min(tick * table->scale.tick_units + 1, TWHEEL_WORD_TIME_NEVER));
}

/* When to go on with precascading that has been owed since @owed_ns. */
static u64 resume_precascade(const struct tw_table *table, u64 owed_ns)
{
	u64 next_tick_ns = tw_time_to_ns(&table->scale,
					 (table->now_tick + 1) * table->scale.tick_units);

	if (!table->delivering || table->caller_driven)
		return owed_ns;
	return min_t(u64, table->now_ns + HANDLERS_NS, next_tick_ns);
}

/* Publish which priorities are due. A lane that is behind may be, and so counts. */
static noinline void publish_waiting(struct tw_table *table)
{
	u64 waiting = TWHEEL_WAITING_MIXED;

	for (u32 priority = 0; priority < TW_LANES; priority++) {
		const struct tw_lane *lane = &table->wheel->lanes[priority];

		if (lane->cursor < table->now_tick || tw_lane_has_due(table->wheel, lane))
			waiting |= TWHEEL_WAITING(priority);
	}
	table->mixed = true;
	WRITE_ONCE(table->map->waiting, waiting);
}

static noinline bool any_due(const struct tw_table *table)
{
	struct due_timer timer;

	for (u32 priority = 0; priority < TW_LANES; priority++)
		if (look_at_front(table, table->wheel->lanes[priority].due, &timer) &&
		    is_due(table, priority, &timer))
			return true;
	return false;
}

/* Whether any timer has been high or low. Ask before next_work(), which erases the sign. */
static __always_inline bool is_mixed(const struct tw_table *table)
{
	const struct tw_lane *lanes = table->wheel->lanes;

	return table->mixed || (lanes[TWHEEL_PRIORITY_HIGH].idle_until &
				lanes[TWHEEL_PRIORITY_LOW].idle_until) != U64_MAX;
}

/**
 * tw_delivery_pass() - do the work that is due, within the budget
 * @table: the table; tw_table_ready() then says whether a record waits
 * @now_ns: the clock
 *
 * Return: when the next pass is needed, which is in the past if the budget ran
 * out, or TWHEEL_NEVER. While a record waits, no pass is needed to find the next.
 */
u64 tw_delivery_pass(struct tw_table *table, u64 now_ns)
{
	u64 tick_units = table->scale.tick_units;
	u64 next_ns = TWHEEL_NEVER;
	u32 priority, passing;
	struct due_timer first;
	enum lane_state state;
	u64 wake = 0;
	int budget;

	if (!table->capacity)
		return next_ns;

	tw_wake_withdraw(table->map);
	budget = budget_after_drain(table, now_ns);
	state = choose_lane(table, &budget, &priority, &passing, &first);
	if (state == LANE_READY)
		budget = pass_backlogs(table, budget);
	/* A lane that is behind must not silence the others: a read would work through it. */
	if (TW_IN_KERNEL &&
	    unlikely(table->has_orphans || (state == LANE_BEHIND && any_due(table))))
		state = LANE_READY;
	if (unlikely(is_mixed(table)))
		publish_waiting(table);
	precascade(table, budget, state == LANE_READY || table->delivering);
	publish_horizon(table, state != LANE_QUIET);

	if (state != LANE_READY) {
		u64 tick = state == LANE_BEHIND ? table->now_tick : next_work(table);

		wake = TWHEEL_WORD_TIME_NEVER;
		if (tick != U64_MAX) {
			next_ns = tw_time_to_ns(&table->scale, tick * tick_units);
			if (unlikely(tick <= table->now_tick) && state == LANE_QUIET)
				next_ns = resume_precascade(table, next_ns);
			wake = min(wake, tw_first_time_of_tick(&table->scale,
							       max(tick, table->now_tick + 1)));
		}
	} else if (budget <= 0) {
		next_ns = pause_for_reader(table);
	} else if (table->wheel->precascade_tick != U64_MAX) {
		next_ns = tw_time_to_ns(&table->scale,
					(table->wheel->precascade_tick + 1) * tick_units);
	}
	table->needs_pass = false;
	table->delivering = false;
	WRITE_ONCE(table->wake, wake);
	tw_wake_publish(table->map, wake, next_ns);
	return next_ns;
}

/* Since when the timers at the front of a lane's due queue could have been read. */
static __always_inline u64 due_since(const struct tw_table *table, u32 priority)
{
	u64 tick_ns = table->scale.tick_ns;
	u64 since_ns = table->scale.epoch_ns +
		       tw_lane_due_tick(&table->wheel->lanes[priority]) * tick_ns;
	u64 armed_ns = table->overdue_ns[priority];

	/* Those armed in the past are queued for the tick during which that was. */
	return armed_ns - since_ns < tick_ns ? armed_ns : since_ns;
}

static __always_inline void start_span(struct tw_run *run, const struct twheel_expiry *record,
				       u64 due_ns)
{
	size_t place = record - run->records;

	run->spans |= BIT_ULL(place);
	run->due_ns[place] = due_ns;
}

/* With TWHEEL_MISSED_BURST the next period is queued only now, and may be long due. */
static noinline void collect_burst(const struct tw_table *table, struct tw_run *run,
				   const struct twheel_expiry *record,
				   const struct tw_period *period)
{
	u64 tick = tw_tick_of_time(&table->scale, tw_period_time(period, &table->scale));

	run->last = false;
	if (period->backdated)
		return;
	start_span(run, record, tw_time_to_ns(&table->scale, tick * table->scale.tick_units));
	start_span(run, record + 1, due_since(table, run->priority));
}

static __always_inline void write_record(const struct tw_table *table, struct tw_run *run,
					 const struct due_timer *timer,
					 struct twheel_expiry *record)
{
	u64 word = timer->word;

	record->id = TWHEEL_ID(timer->index, tw_word_tag(word));
	if (likely(tw_word_state(word) == TWHEEL_ARMED)) {
		record->deadline_ns = table->scale.epoch_ns +
				      tw_word_time(word) * table->scale.unit_ns;
		record->count = 1;
		record->token = tw_word_token(word);
	} else {
		/* is_due() found this period, from the same word. */
		const struct tw_period *period = tw_table_period(table, timer->index, word);

		record->deadline_ns = period->deadline_ns;
		record->count = tw_period_count(period, table->now_ns);
		record->token = word;
		if (period->missed == TWHEEL_MISSED_BURST)
			collect_burst(table, run, record, period);
	}
}

/* How long a run may be before a lower priority is owed its fair share. */
static u32 fair_length(const struct tw_table *table, const struct tw_run *run)
{
	u32 length = TW_RUN_RECORDS;

	if (table->passed[run->priority] >= TWHEEL_FAIR_SHARE)
		return 1;
	for (u32 priority = 0; priority < TW_LANES; priority++)
		if ((run->passing & BIT(priority)) && table->passed[priority] < TWHEEL_FAIR_SHARE)
			length = min_t(u32, length, TWHEEL_FAIR_SHARE - table->passed[priority]);
	return length;
}

/*
 * Write records from @record up to @end, for the one-shot timers at the front of a lane's due
 * queue, and stop short of any other. Like cascade_usual(), it calls nothing.
 *
 * Return: the first record that was not written.
 */
static noinline struct twheel_expiry *collect_usual(struct tw_table *table, u32 priority,
						    struct twheel_expiry *record,
						    const struct twheel_expiry *end)
{
	struct tw_wheel *wheel = table->wheel;
	const u64 due_time = tw_lane_due_tick(&wheel->lanes[priority]) * table->scale.tick_units;
	const u64 epoch_ns = table->scale.epoch_ns, unit_ns = table->scale.unit_ns;
	const u64 usual = tw_word_filed(0, 0, priority);
	const size_t head = wheel->lanes[priority].due;
	TW_WORDS words = table->words;
	size_t node = wheel->links[head].next;

	while (node != head && record != end) {
		u64 word = READ_ONCE(*tw_word_in(words, node - TW_HEADS));
		size_t next = follow_link(wheel, words, node);

		if (unlikely(((word ^ usual) & TW_WORD_ROUTE) || tw_word_time(word) > due_time))
			break;
		record->id = TWHEEL_ID(node - TW_HEADS, tw_word_tag(word));
		record->deadline_ns = epoch_ns + tw_word_time(word) * unit_ns;
		record->count = 1;
		record->token = tw_word_token_of_filed(word);
		record++;
		wheel->links[node].next = 0;
		node = next;
	}
	tw_list_start_at(wheel, head, node);
	return record;
}

static noinline u32 lanes_with_work(struct tw_table *table)
{
	u32 count = 0;

	for (u32 priority = 0; priority < TW_LANES; priority++)
		count += tw_wheel_next_work(table->wheel, &table->wheel->lanes[priority]) <=
			 table->now_tick;
	return count;
}

/**
 * tw_delivery_collect() - take the next due timers out of the wheel
 * @table: the table
 * @now_ns: the clock
 * @most: how many records the reader has room for, at least 1
 * @run: the records. No word changes until tw_delivery_commit(), which must
 *	follow if there are any. A pass must end the read in either case.
 *
 * Return: false if nothing is due. If true with no records, the budget ran out.
 */
bool tw_delivery_collect(struct tw_table *table, u64 now_ns, u32 most, struct tw_run *run)
{
	struct twheel_expiry *record = run->records;
	struct due_timer timer, found;
	const struct tw_lane *lane;
	struct twheel_expiry *end;
	enum lane_state state;
	u32 priority;
	int budget;

	run->count = 0;
	if (!table->capacity)
		return false;
	budget = budget_after_drain(table, now_ns) - TW_RUN_RECORDS;
	state = choose_lane(table, &budget, &run->priority, &run->passing, &found);
	run->blocked = unlikely(state == LANE_BEHIND) && lanes_with_work(table) > 1;
	if (state != LANE_READY)
		return state == LANE_BEHIND;

	priority = run->priority;
	lane = &table->wheel->lanes[priority];
	end = record + min(most, fair_length(table, run));
	run->last = !run->passing;
	run->spans = 0;
	start_span(run, record, due_since(table, priority));
	for (timer = found;;) {
		tw_wheel_remove(table->wheel, timer.index);
		write_record(table, run, &timer, record);
		record = collect_usual(table, priority, record + 1, end);
		if (record == end)
			break;
		if (unlikely(look_at_front(table, lane->due, &timer) &&
			     is_due(table, priority, &timer) && !tw_lane_has_backlog(lane)))
			continue;
		state = advance_lane(table, priority, &budget, &found);
		if (state != LANE_READY)
			break;
		timer = found;
		start_span(run, record, due_since(table, priority));
	}
	run->count = (u32)(record - run->records);
	run->last &= state == LANE_QUIET;
	run->now_ns = table->now_ns;
	return true;
}

static noinline bool rearm_period(struct tw_table *table, const struct twheel_expiry *record,
				  u64 now_ns)
{
	u32 index = TWHEEL_ID_INDEX(record->id);
	struct tw_period *period = tw_table_period(table, index, record->token);

	/* A kick can put the timer back in the wheel, for another reader to take. */
	if (READ_ONCE(*tw_table_word(table, index)) != record->token || !period ||
	    period->deadline_ns != record->deadline_ns)
		return false;
	tw_period_advance(period, record->count);
	if (tw_period_due(period, &table->scale, now_ns))
		tw_period_miss(period, now_ns);
	else
		period->backdated = false;
	tw_table_file(table, index, table->now_tick);
	return true;
}

/* Count the lateness of the first @fired records of @run, at least one. */
static __always_inline void count_lateness(struct tw_table *table, const struct tw_run *run,
					   u32 fired)
{
	struct twheel_counters *counters = &table->counters;
	u64 ends = run->spans | BIT_ULL(fired);
	size_t first = 0;

	do {
		u64 late_ns = run->now_ns - run->due_ns[first];
		u64 late_us = tw_whole_microseconds(late_ns);
		size_t bucket = min_t(size_t, __fls(2 * late_us + 1), TWHEEL_LATENESS_BUCKETS - 1);
		size_t end;

		ends &= ends - 1;
		end = __ffs64(ends);
		counters->lateness_sum_us += late_us * (end - first);
		counters->lateness[bucket] += end - first;
		for (; trace_twheel_deliver_enabled() && first < end; first++)
			trace_twheel_deliver(table->wheel_id, &run->records[first], late_ns);
		first = end;
	} while (first < fired);
}

/* Return: how many of the first @copied records of @run fired. */
static __always_inline u32 fire_records(struct tw_table *table, const struct tw_run *run,
					u32 copied, bool one_thread)
{
	const struct twheel_expiry *record = run->records;
	const struct twheel_expiry *end = record + copied;
	TW_WORDS words = table->words;

	for (; record < end; record++) {
		if (likely(tw_word_state(record->token) == TWHEEL_FIRED)) {
			if (!tw_word_fire(tw_word_in(words, TWHEEL_ID_INDEX(record->id)),
					  record->token, one_thread))
				break;
		} else if (!rearm_period(table, record, run->now_ns)) {
			break;
		}
	}
	return (u32)(record - run->records);
}

/**
 * tw_delivery_commit() - fire the timers whose records reached the reader
 * @table: the table, whose lock may have been dropped since @run was collected
 * @run: from tw_delivery_collect()
 * @copied: how many of its records reached the reader
 *
 * Return: how many records fired. They end at the first whose timer has changed;
 * the timers from there on go back to the front of the due queue.
 */
u32 tw_delivery_commit(struct tw_table *table, const struct tw_run *run, u32 copied)
{
	struct tw_wheel *wheel = table->wheel;
	u32 fired = tw_table_one_thread(table) ? fire_records(table, run, copied, true) :
						 fire_records(table, run, copied, false);

	for (u32 i = run->count; i > fired; i--) {
		u32 index = TWHEEL_ID_INDEX(run->records[i - 1].id);

		if (!tw_wheel_holds(wheel, index))
			tw_wheel_put_back(wheel, &wheel->lanes[run->priority], index);
	}

	table->counters.fired += fired;
	if (fired) {
		count_lateness(table, run, fired);
		table->passed[run->priority] = 0;
		table->delivering = true;
	}
	for (u32 priority = 0; priority < TW_LANES; priority++)
		if (run->passing & BIT(priority))
			table->passed[priority] += fired;
	return fired;
}
