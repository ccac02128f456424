/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The timer table: the words (word.h), the wheel that indexes them by deadline (wheel.h),
 * and the queue that tells of new ones (queue.h). Those three headers define the terms used
 * here.
 *
 * The words are the only truth, and userspace changes them at any moment. The wheel is
 * private, and may be out of date in one direction only: it holds each filed timer at or
 * before its deadline. So whoever meets a timer in the wheel loads its word, once, and acts
 * on that. The load needs no barrier. If it is stale, the newer word is either a later move,
 * which is met again, or is announced; and firing a timer is an exchange against the current
 * word.
 *
 * To file a timer is to put it in the wheel where its word says. A pass drains the queue,
 * cascades what is due, and says whether a record can be read and when the next pass is
 * needed.
 *
 * The core takes no lock, reads no clock, allocates nothing and never sleeps. Its owner,
 * which is the module or the library's process engine, holds one lock around every call that
 * takes a table.
 */
#ifndef TW_TABLE_H
#define TW_TABLE_H

#include "period.h"
#include "queue.h"
#include "wheel.h"

/* The most timers that one pass, or one tw_delivery_collect(), looks at. */
#define TW_BUDGET 448

/* Finding a slot, or a periodic timer's tick, costs about this many plain timers. */
#define TW_SEARCH_COST 4

/* See tw_table_keeps_place(). This covers any slot of level 1 that is cascaded when due. */
#define TW_LET_GO_TICKS (2ULL * TW_BANK_SLOTS)

/* For wall.c: its last readings, and when it last noticed a step. */
struct tw_wall {
	u64 now_ns;
	u64 steady_ns;
	u64 stepped_ns;
};

struct tw_table {
	/* Shared with userspace, and so untrusted. */
	struct twheel_map *map;
	TW_WORDS words;
	struct tw_generations generations;

	/* NULL while the capacity is 0. */
	struct tw_wheel *wheel;
	u32 capacity;
	/* A pointer, or NULL, for each TW_PERIOD_GROUP indexes. */
	struct tw_period **periods;
	u32 period_groups;
	u64 last_serial;

	struct twheel_setup setup;
	struct tw_scale scale;
	u32 wheel_id;
	/* The owner has no interrupt, so passes come only with its calls. */
	bool caller_driven;
	/* If so: the head of the slot last precascaded. Passes go on until it is empty. */
	u32 cascading_slot;
	/* Nobody else changes a word during a read or a pass. Never so in the kernel. */
	bool one_thread;

	/* The latest clock reading at which the queue was drained. */
	u64 now_ns;
	u64 now_tick;
	/* TW_BUDGET, less the work of any rewind during this hold of the lock. */
	int budget;

	/* The trusted copies of what the map publishes. */
	u64 head;
	u64 wake;
	u64 ioctl_inserts;
	/* As ticks: the last that is inside the horizon, and the first at or above the floor. */
	u64 horizon;
	u64 floor;
	/* The floor as the map has it. */
	u64 floor_word;

	/* Set when a timer was filed that the last pass did not plan for. */
	bool needs_pass;
	/* Records have been read since the last pass, and their handlers wait for the next. */
	bool delivering;
	/* When a pass last used up its budget while a record waited, or 0. */
	u64 paused_ns;
	/* The owner has records to be read that are in no lane: those of ended journals. */
	bool has_orphans;
	/* A timer that is not of normal priority has been filed. */
	bool mixed;
	/* For each priority: how many higher records have been read while it had one due. */
	u32 passed[TW_LANES];
	/* When each priority last queued a timer whose tick had come. */
	u64 overdue_ns[TW_LANES];

	struct twheel_counters counters;
	struct tw_wall wall;
};

struct tw_period *tw_table_period(const struct tw_table *table, u32 index, u64 word);
void tw_table_raise_floor(struct tw_table *table, u64 tick);
void tw_table_file(struct tw_table *table, u32 index, u64 past_tick);
u32 tw_table_drain(struct tw_table *table, u64 now_ns);
int tw_table_kick(struct tw_table *table, u64 entry, u64 now_ns);

static __always_inline u64 *tw_table_word(const struct tw_table *table, size_t index)
{
	return tw_word_in(table->words, index);
}

/* Return: the node after @node. A later one is prefetched, unless the indexes run in order. */
static __always_inline size_t tw_follow_link(struct tw_wheel *wheel, TW_WORDS words, size_t node)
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

static __always_inline bool tw_table_one_thread(const struct tw_table *table)
{
	return !TW_IN_KERNEL && table->one_thread;
}

static inline bool tw_table_on_wall(const struct tw_table *table)
{
	return unlikely(table->setup.flags & TW_WALL_CLOCKS);
}

/* Whether the stopped @word could be started again by a blind store, which the floor must end. */
static __always_inline bool tw_table_restarts_blind(const struct tw_table *table, u64 word)
{
	return !TW_IN_KERNEL && tw_word_tag(word) == TW_OBJECT_TAG && word >= table->floor_word;
}

/*
 * Whether the wheel has to go on holding the stopped @word. Raising the floor over it would
 * slow down every earlier timer, so that is done only for one that is nearly due.
 */
static __always_inline bool tw_table_keeps_place(const struct tw_table *table, u64 word)
{
	return tw_table_restarts_blind(table, word) &&
	       tw_word_time(word) > (table->now_tick + TW_LET_GO_TICKS) * table->scale.tick_units;
}

/* Let go of @word if it is stopped and the floor need not move. Return: whether that was done. */
static __always_inline bool tw_table_let_go_at_once(const struct tw_table *table, u64 *shared,
						    u64 word)
{
	return tw_word_stopped(word) && !tw_table_restarts_blind(table, word) &&
	       tw_word_let_go(shared, word, tw_table_one_thread(table));
}

/* For a @word that is not waiting. Return: whether the wheel may forget the timer. */
static inline bool tw_table_let_go(struct tw_table *table, u64 *shared, u64 word)
{
	if (!tw_word_stopped(word))
		return true;
	if (tw_table_keeps_place(table, word))
		return false;
	if (tw_table_restarts_blind(table, word))
		tw_table_raise_floor(table, tw_tick_of_time(&table->scale, tw_word_time(word)) + 1);
	return tw_word_let_go(shared, word, tw_table_one_thread(table));
}

/* Let the next pass use its whole budget, even if a record waits. */
static inline void tw_table_end_pause(struct tw_table *table)
{
	table->paused_ns = 0;
}

/* Whether the last pass left a record waiting. */
static inline bool tw_table_ready(const struct tw_table *table)
{
	return !READ_ONCE(table->wake);
}

/* The place for @index's period, or NULL if it has none yet. */
static inline struct tw_period *tw_table_period_place(const struct tw_table *table, u32 index)
{
	u32 group = index / TW_PERIOD_GROUP;
	struct tw_period *periods;

	if (group >= table->period_groups)
		return NULL;
	periods = table->periods[array_index_nospec(group, table->period_groups)];
	return periods ? &periods[index % TW_PERIOD_GROUP] : NULL;
}

/* Whether @word is a timer that the wheel should hold, and if so for what time. */
static __always_inline bool tw_table_time(const struct tw_table *table, u32 index, u64 word,
					  u64 *time)
{
	const struct tw_period *period;

	if (unlikely(tw_word_priority(word) >= TW_LANES))
		return false;
	if (likely(tw_word_state(word) == TWHEEL_ARMED)) {
		*time = tw_word_time(word);
		return true;
	}
	period = tw_word_state(word) == TWHEEL_PERIODIC ? tw_table_period(table, index, word) :
							  NULL;
	if (period)
		*time = tw_period_time(period, &table->scale);
	return period;
}

static __always_inline void tw_table_trace_file(const struct tw_table *table, u32 index,
						u32 priority, u64 time)
{
	/* Or the deadline would be worked out for every timer. */
	if (trace_twheel_file_enabled())
		trace_twheel_file(table->wheel_id, index, priority,
				  tw_time_to_ns(&table->scale, time));
}

/* Link a timer for a @tick that is still to come, and then say so in its word. */
static __always_inline void tw_table_link(struct tw_wheel *wheel, struct tw_lane *lane,
					  size_t index, u64 tick, u64 *shared, u64 word,
					  bool unfiled)
{
	tw_wheel_remove(wheel, index);
	tw_wheel_add(wheel, lane, index, tick);
	if (unfiled)
		tw_word_flip_filed(shared, word);
}

/* Queue a timer whose tick has come. */
static __always_inline void tw_table_place_overdue(struct tw_table *table, struct tw_lane *lane,
						   u32 index, u64 word)
{
	bool in_time;

	tw_wheel_remove(table->wheel, index);
	table->overdue_ns[lane - table->wheel->lanes] = table->now_ns;
	in_time = tw_wheel_add_overdue(table->wheel, lane, index, table->now_tick);
	/*
	 * The newer overdue queue may be delayed, so a timer there must not move silently,
	 * and loses its filed bit. A stopped word keeps the bit, or it would never be let
	 * go.
	 */
	if (in_time ? tw_word_unfiled(word) : (word & TWHEEL_WORD_FILED) && !tw_word_stopped(word))
		tw_word_flip_filed(tw_table_word(table, index), word);
}

/* The work of tw_table_file(), for a valid @word whose @time is known. */
static __always_inline void tw_table_place(struct tw_table *table, size_t index, u64 word, u64 time,
					   u64 past_tick)
{
	struct tw_wheel *wheel = table->wheel;
	struct tw_lane *lane = &wheel->lanes[array_index_nospec(tw_word_priority(word), TW_LANES)];
	u64 tick = tw_tick_of_time(&table->scale, time);

	tw_table_trace_file(table, index, tw_word_priority(word), time);
	/*
	 * The caller that armed it may die before its kick. And a reader in the middle of a
	 * batch learns only from a pass that the wheel now has high timers.
	 */
	if (unlikely(time < table->wake) ||
	    (unlikely(tw_word_priority(word) == TWHEEL_PRIORITY_HIGH) && !table->mixed))
		table->needs_pass = true;
	if (unlikely(tick <= past_tick || tick <= lane->cursor)) {
		tw_table_place_overdue(table, lane, index, word);
		return;
	}
	tw_table_link(wheel, lane, index, tick, tw_table_word(table, index), word,
		      tw_word_unfiled(word));
	if (unlikely(tw_word_state(word) == TWHEEL_PERIODIC))
		tw_wheel_weigh(wheel, index, TW_SEARCH_COST);
}

#endif /* TW_TABLE_H */
