// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Filing timers: from the queue, by way of their words, into the wheel. */
#include "table.h"

/* The period behind a periodic @word, or NULL if userspace made the word up. */
struct tw_period *tw_table_period(const struct tw_table *table, u32 index, u64 word)
{
	struct tw_period *period = tw_table_period_place(table, index);

	return period && period->period_ns && period->serial == tw_word_time(word) ? period : NULL;
}

/* Raise the floor over the timers that are due before @tick. It never goes down. */
void tw_table_raise_floor(struct tw_table *table, u64 tick)
{
	if (tick <= table->floor)
		return;
	table->floor = tick;
	table->floor_word = tw_floor_word(&table->scale, tick);
	if (table->map)
		tw_map_set_floor(table->map, table->floor_word);
}

/* For a @word that is not a valid one-shot timer's. */
static noinline void file_unusual(struct tw_table *table, u32 index, u64 word, u64 past_tick)
{
	/* A stopped timer that is not let go may be started silently, so it needs a place. */
	u64 time = tw_word_time(word);

	if (!tw_table_time(table, index, word, &time) &&
	    (tw_table_let_go(table, tw_table_word(table, index), word) ||
	     tw_word_priority(word) >= TW_LANES))
		tw_wheel_remove(table->wheel, index);
	else
		tw_table_place(table, index, word, time, past_tick);
}

/**
 * tw_table_file() - put a timer where its word says, or drop it
 * @table: the table
 * @index: below the capacity; in the wheel or not
 * @past_tick: a tick known to have come before the timer was armed, or 0
 */
void tw_table_file(struct tw_table *table, u32 index, u64 past_tick)
{
	u64 word = READ_ONCE(*tw_table_word(table, index));

	if (likely(tw_word_state(word) == TWHEEL_ARMED && tw_word_priority(word) < TW_LANES))
		tw_table_place(table, index, word, tw_word_time(word), past_tick);
	else if (!word)
		tw_wheel_remove(table->wheel, index);
	else
		file_unusual(table, index, word, past_tick);
}

/* Beyond any capacity, if @entry is not a hint. */
static u64 hinted_index(u64 entry)
{
	return (entry ^ TWHEEL_QUEUE_HINT) & ~TWHEEL_QUEUE_IF_IDLE;
}

/*
 * Act now on a silent move or a cancel, just as when the wheel meets it. A new
 * arming, or a timer that is due where it is, keeps its place in the order.
 */
static noinline void take_hint(struct tw_table *table, u64 entry)
{
	u64 index = hinted_index(entry);
	u32 priority;
	u64 word;

	if (index >= table->capacity)
		return;
	index = array_index_nospec((u32)index, table->capacity);
	word = READ_ONCE(*tw_table_word(table, index));
	priority = tw_word_priority(word);
	if (priority >= TW_LANES)
		return;
	/* A blind store may have crossed a read, and left the filed bit on a timer that is gone. */
	if (!tw_wheel_holds(table->wheel, index)) {
		if (word & TWHEEL_WORD_FILED)
			tw_table_file(table, index, 0);
		return;
	}
	priority = array_index_nospec(priority, TW_LANES);
	if (tw_word_state(word) == TWHEEL_IDLE ||
	    (!(entry & TWHEEL_QUEUE_IF_IDLE) && (word & TWHEEL_WORD_FILED) &&
	     tw_word_time(word) >
		     tw_lane_due_tick(&table->wheel->lanes[priority]) * table->scale.tick_units))
		tw_table_file(table, index, 0);
}

/* Act on an @entry of the queue: the general case, with no shortcut. */
static void file_entry(struct tw_table *table, u64 entry, u64 past_tick)
{
	if (entry < table->capacity)
		tw_table_file(table, array_index_nospec((u32)entry, table->capacity), past_tick);
	else
		take_hint(table, entry);
}

/*
 * File the entries from the position @free up to @end, and stop short of any that is not for a
 * one-shot timer, due after @past_tick. They are announcements, or if @hints, hints of moves.
 * This loop calls nothing, and finds the slot only once for a series of equal words, as one
 * turn of an event loop gives.
 *
 * Return: the first position that was not taken.
 */
static __always_inline u64 drain_usual(struct tw_table *table, u64 free, u64 end, u64 past_tick,
				       bool hints)
{
	const u64 usual = TWHEEL_ARMED | (hints ? TWHEEL_WORD_FILED : 0);
	const unsigned long capacity = table->capacity;
	struct twheel_map *map = table->map;
	TW_WORDS words = table->words;
	struct tw_wheel *wheel = table->wheel;
	u64 last_word = 0;
	size_t head = 0;

	for (; free != end; free++) {
		u64 entry = tw_queue_entry(map, free) ^ (hints ? TWHEEL_QUEUE_HINT : 0);
		unsigned long index = min_t(u64, entry, ~0UL);
		u64 *shared, word;

		if (unlikely(index >= capacity))
			break;
		index = array_index_nospec(index, capacity);
		shared = tw_word_in(words, index);
		word = READ_ONCE(*shared);
		if (word != last_word || !head) {
			u64 tick = tw_tick_of_time(&table->scale, tw_word_time(word));
			struct tw_lane *lane = &wheel->lanes[TWHEEL_PRIORITY_NORMAL];

			if (unlikely((word & TW_WORD_ROUTE) != usual)) {
				u32 priority = tw_word_priority(word);

				if ((word & TW_WORD_ROUTE & ~TWHEEL_WORD_PRIORITY_MASK) != usual ||
				    priority >= TW_LANES)
					break;
				lane = &wheel->lanes[array_index_nospec(priority, TW_LANES)];
			}
			if (unlikely(tick <= past_tick))
				break;
			last_word = word;
			head = tw_lane_head(wheel, lane, tick);
			lane->idle_until = 0;
		}
		tw_queue_free(map, free);
		tw_table_trace_file(table, index, tw_word_priority(word), tw_word_time(word));
		tw_wheel_remove(wheel, index);
		tw_list_append(wheel, head, TW_HEADS + index);
		if (!hints)
			tw_word_flip_filed(shared, word);
	}
	return free;
}

static noinline u64 drain_announcements(struct tw_table *table, u64 free, u64 end, u64 past_tick)
{
	return drain_usual(table, free, end, past_tick, false);
}

static noinline u64 drain_moves(struct tw_table *table, u64 free, u64 end, u64 past_tick)
{
	return drain_usual(table, free, end, past_tick, true);
}

/* A timer that is moved before it is filed is announced twice, and is new only the first time. */
static bool is_new(const struct tw_table *table, u64 entry)
{
	u32 index;

	if (entry >= table->capacity)
		return false;
	index = array_index_nospec((u32)entry, table->capacity);
	return tw_word_unfiled(READ_ONCE(*tw_table_word(table, index)));
}

static noinline u32 drain_queue(struct tw_table *table, u64 past_tick)
{
	const u64 first = TWHEEL_QUEUE_FREE(table->head), end = first + TWHEEL_QUEUE_SIZE;
	u64 free = first, entry;

	for (u32 priority = 0; priority < TW_LANES; priority++)
		past_tick = max(past_tick, table->wheel->lanes[priority].cursor);
	while (free != end && (entry = tw_queue_entry(table->map, free)) != free) {
		u64 next = free;

		if (is_new(table, entry))
			next = drain_announcements(table, free, end, past_tick);
		else if ((entry & (TWHEEL_QUEUE_HINT | TWHEEL_QUEUE_IF_IDLE)) == TWHEEL_QUEUE_HINT)
			next = drain_moves(table, free, end, past_tick);
		if (next == free) {
			/* Rubbish is consumed like an index, which also repairs the queue. */
			tw_queue_free(table->map, next++);
			file_entry(table, entry, past_tick);
		}
		free = next;
	}
	/* Callers that fill the queue make work faster than paused passes could do it. */
	if (free == end)
		tw_table_end_pause(table);
	table->head += free - first;
	tw_queue_set_head(table->map, table->head);
	/* The producer may die before its kick, and its timer now looks filed. */
	table->needs_pass = true;
	return (u32)(free - first);
}

/*
 * Bring the table's clock to @now_ns, and file what has been announced. Every
 * change starts here, so that both ways in keep one order of insertion.
 *
 * Return: how many entries it took, at most TWHEEL_QUEUE_SIZE.
 */
u32 tw_table_drain(struct tw_table *table, u64 now_ns)
{
	/* All that is queued was armed after the last drain. */
	u64 past_tick = table->now_tick;
	u64 free = TWHEEL_QUEUE_FREE(table->head);

	if (unlikely(!table->capacity))
		return 0;
	/* A read keeps one clock reading throughout, so this may be an old one. */
	if (now_ns > table->now_ns) {
		table->now_ns = now_ns;
		table->now_tick = tw_tick_of_clock(&table->scale, now_ns);
	}
	/* Before any timer of this tick can be fired. */
	if (unlikely(table->now_tick >= table->floor))
		tw_table_raise_floor(table, table->now_tick + 1);
	if (tw_queue_entry(table->map, free) == free)
		return 0;
	return drain_queue(table, past_tick);
}

/* The caller then runs the pass that this asks for. */
int tw_table_kick(struct tw_table *table, u64 entry, u64 now_ns)
{
	if (entry >= table->capacity && hinted_index(entry) >= table->capacity)
		return -ERANGE;
	tw_table_drain(table, now_ns);
	file_entry(table, entry, table->now_tick);
	table->needs_pass = true;
	table->counters.kicks++;
	return 0;
}
