// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A pass drains the queue, finds a due timer, and spends what is left of its budget on
 * backlogs and precascading. Then it publishes what callers need to know.
 */
#include "cascade.h"
#include "due.h"
#include "pass.h"
#include "precascade.h"

/* How long work that can wait pauses, so that the handlers can run. */
#define HANDLERS_NS (100 * NSEC_PER_USEC)
/* The cost of planning again after a step of precascading, in timers. */
#define PLAN_COST 32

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
		if (table->wheel->lanes[tw_priority_at(rank)].cursor + 1 < table->now_tick)
			budget = tw_due_pass_backlog(table, tw_priority_at(rank), budget);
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
	return step - tw_cascade_slot(table, priority, &slot, step) + PLAN_COST;
}

/*
 * If @awaited, records are waiting to be handled, so precascade only once that is a tick late.
 * Return: what is left of @budget.
 */
static int precascade(struct tw_table *table, int budget, bool awaited)
{
	struct tw_wheel *wheel = table->wheel;
	u64 now = table->now_tick;

	if (budget > 0 && !awaited && tw_precascade_begun(wheel, table->cascading_slot))
		budget -= precascade_step(table, table->cascading_slot, budget);
	while (tw_precascade_owed(wheel, now, awaited) && budget > 0)
		budget -= precascade_step(table, tw_precascade_most_urgent(wheel, now), budget);
	return budget;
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
	struct tw_due_timer timer;

	for (u32 priority = 0; priority < TW_LANES; priority++)
		if (tw_look_at_front(table, table->wheel->lanes[priority].due, &timer) &&
		    tw_is_due(table, priority, &timer))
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
 * tw_pass_run() - do the work that is due, within the budget
 * @table: the table; tw_table_ready() then says whether a record waits
 * @now_ns: the clock
 *
 * Return: when the next pass is needed, which is in the past if the budget ran
 * out, or TWHEEL_NEVER. While a record waits, no pass is needed to find the next.
 */
u64 tw_pass_run(struct tw_table *table, u64 now_ns)
{
	u64 tick_units = table->scale.tick_units;
	u64 next_ns = TWHEEL_NEVER;
	u32 priority, passing;
	struct tw_due_timer first;
	enum tw_lane_state state;
	u64 wake = 0;
	int budget;

	if (!table->capacity)
		return next_ns;

	tw_wake_withdraw(table->map);
	budget = tw_budget_after_drain(table, now_ns);
	state = tw_due_choose_lane(table, &budget, &priority, &passing, &first);
	if (state == TW_LANE_READY)
		budget = pass_backlogs(table, budget);
	/* A lane that is behind must not silence the others: a read would work through it. */
	if (TW_IN_KERNEL &&
	    unlikely(table->has_orphans || (state == TW_LANE_BEHIND && any_due(table))))
		state = TW_LANE_READY;
	if (unlikely(is_mixed(table)))
		publish_waiting(table);
	budget = precascade(table, budget, state == TW_LANE_READY || table->delivering);
	publish_horizon(table, state != TW_LANE_QUIET);

	if (state != TW_LANE_READY) {
		u64 tick = state == TW_LANE_BEHIND ? table->now_tick : next_work(table);

		wake = TWHEEL_WORD_TIME_NEVER;
		if (tick != U64_MAX) {
			next_ns = tw_time_to_ns(&table->scale, tick * tick_units);
			if (unlikely(tick <= table->now_tick) && state == TW_LANE_QUIET)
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
