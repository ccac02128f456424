// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turning due timers into records, and firing their words. */
#include "delivery.h"
#include "due.h"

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
					 const struct tw_due_timer *timer,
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
		/* tw_is_due() found this period, from the same word. */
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
		size_t next = tw_follow_link(wheel, words, node);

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
	struct tw_due_timer timer, found;
	const struct tw_lane *lane;
	struct twheel_expiry *end;
	enum tw_lane_state state;
	u32 priority;
	int budget;

	run->count = 0;
	if (!table->capacity)
		return false;
	budget = tw_budget_after_drain(table, now_ns) - TW_RUN_RECORDS;
	state = tw_due_choose_lane(table, &budget, &run->priority, &run->passing, &found);
	run->blocked = unlikely(state == TW_LANE_BEHIND) && lanes_with_work(table) > 1;
	if (state != TW_LANE_READY)
		return state == TW_LANE_BEHIND;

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
		if (unlikely(tw_look_at_front(table, lane->due, &timer) &&
			     tw_is_due(table, priority, &timer) && !tw_lane_has_backlog(lane)))
			continue;
		state = tw_due_advance(table, priority, &budget, &found);
		if (state != TW_LANE_READY)
			break;
		timer = found;
		start_span(run, record, due_since(table, priority));
	}
	run->count = (u32)(record - run->records);
	run->last &= state == TW_LANE_QUIET;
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
