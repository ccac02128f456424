/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The timer table: the words, and the wheel that indexes them by deadline.
 *
 * The words are the only truth, and userspace changes them at any moment. The
 * wheel is private, and may be out of date in one direction only: it holds each
 * filed timer at or before its deadline. So whoever meets a timer in the wheel
 * reads its word, once, and acts on that. That load needs no barrier. If it is
 * stale, the newer word is either a later move, which is met again, or is
 * announced; and firing a timer is an exchange against the current word.
 *
 * The core takes no lock, reads no clock, allocates nothing and never sleeps.
 * Its owner holds one lock around every call that takes a table.
 */
#ifndef TW_TABLE_H
#define TW_TABLE_H

#include "period.h"
#include "wheel.h"

struct tw_table {
	/* Shared with userspace, and so untrusted. */
	struct twheel_map *map;
	u64 *words;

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

	/* The latest clock reading at which the queue was drained. */
	u64 now_ns;
	u64 now_tick;

	/* The trusted copies of what the map publishes. */
	u64 head;
	u64 wake;

	/* Set when a timer was filed that the last pass did not plan for. */
	bool needs_pass;
	u32 filed_since_pass;
	/* Records that have passed each priority while it waited. */
	u32 passed[TW_LANES];

	struct twheel_counters counters;
};

int tw_setup_resolve(struct twheel_setup *setup);
void tw_table_configure(struct tw_table *table, const struct twheel_setup *setup, u64 origin_ns);
int tw_table_rename(struct tw_table *table, const struct twheel_setup *setup);
void tw_table_info(const struct tw_table *table, u64 now_ns, struct twheel_info *info);

u32 tw_table_next_capacity(const struct tw_table *table, u32 count);
void tw_table_init_map(struct twheel_map *map);
void tw_table_init_wheel(const struct tw_table *table, struct tw_wheel *wheel, u64 now_ns);
void tw_table_adopt(struct tw_table *table, struct twheel_map *map, struct tw_wheel *wheel,
		    u32 capacity);

struct tw_period *tw_table_period(const struct tw_table *table, u32 index, u64 word);
void tw_table_file(struct tw_table *table, u32 index, u64 past_tick);
u32 tw_table_drain(struct tw_table *table, u64 now_ns);
int tw_table_kick(struct tw_table *table, u64 index, u64 now_ns);

static inline size_t tw_table_map_size(u32 capacity)
{
	return TWHEEL_MAP_WORDS + (size_t)capacity * sizeof(u64);
}

/* Whether the last pass left a record waiting. */
static inline bool tw_table_ready(const struct tw_table *table)
{
	return !READ_ONCE(table->wake);
}

/* A read keeps one clock reading throughout, so @now_ns may be an old one. */
static inline void tw_table_set_clock(struct tw_table *table, u64 now_ns)
{
	if (now_ns <= table->now_ns)
		return;
	table->now_ns = now_ns;
	table->now_tick = tw_tick_of_clock(&table->scale, now_ns);
}

/* Whether the queue has an entry. The capacity is not 0. */
static inline bool tw_table_announced(const struct tw_table *table)
{
	/* In libtwheel, only such a load is kept behind the barrier that opens a pass. */
	return smp_load_acquire(&table->map->queue[table->head % TWHEEL_QUEUE_SIZE]) !=
	       TWHEEL_QUEUE_FREE(table->head);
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

#endif /* TW_TABLE_H */
