// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table's settings and size, and filing timers from their words. */
#include "table.h"

/* A page of words, on most machines. */
#define CAPACITY_STEP 512

/*
 * Time allowed for each timer of a crowded slot. It is many times what lowering
 * one takes, which leaves room for cache misses and for rests between steps.
 */
#define AHEAD_US_PER_TIMER 2

static_assert(sizeof(struct twheel_map) == TWHEEL_MAP_WORDS, "the words follow the map");
static_assert(TWHEEL_WORD_TIME_NEVER / (TWHEEL_TICK_MIN_NS / NSEC_PER_USEC) < TW_TICK_MAX,
	      "the outer rings reach past every deadline");

/* Check what a caller asked for, and fill in the defaults. */
int tw_setup_resolve(struct twheel_setup *setup)
{
	size_t length = strnlen(setup->name, sizeof(setup->name));

	if ((setup->flags & ~TWHEEL_SETUP_BOOTTIME) || setup->reserved[0] || setup->reserved[1])
		return -EINVAL;
	if (!setup->tick_ns)
		setup->tick_ns = TWHEEL_TICK_DEFAULT_NS;
	if (setup->tick_ns < TWHEEL_TICK_MIN_NS || setup->tick_ns > TWHEEL_TICK_MAX_NS ||
	    setup->tick_ns % NSEC_PER_USEC)
		return -EDOM;
	if (!setup->limit)
		setup->limit = TWHEEL_LIMIT_DEFAULT;
	if (setup->limit > TWHEEL_LIMIT_MAX)
		return -EOVERFLOW;
	if (length == sizeof(setup->name))
		return -ENAMETOOLONG;
	memset(setup->name + length, 0, sizeof(setup->name) - length);
	return 0;
}

/*
 * Apply a resolved @setup to a table that has no memory yet. The clock never
 * reads less than @origin_ns. Ticks fall on multiples of their length.
 */
void tw_table_configure(struct tw_table *table, const struct twheel_setup *setup, u64 origin_ns)
{
	table->setup = *setup;
	table->scale.epoch_ns = origin_ns - origin_ns % setup->tick_ns;
	table->scale.tick_us = setup->tick_ns / NSEC_PER_USEC;
	WRITE_ONCE(table->wake, TWHEEL_WORD_TIME_NEVER);
}

/* Apply a resolved @setup to a table whose settings are frozen. */
int tw_table_rename(struct tw_table *table, const struct twheel_setup *setup)
{
	if (setup->tick_ns != table->setup.tick_ns || setup->limit != table->setup.limit ||
	    setup->flags != table->setup.flags)
		return -EBUSY;
	memcpy(table->setup.name, setup->name, sizeof(setup->name));
	return 0;
}

void tw_table_info(const struct tw_table *table, u64 now_ns, struct twheel_info *info)
{
	*info = (struct twheel_info){
		.setup = table->setup,
		.features = TWHEEL_FEATURE_CORE | TWHEEL_FEATURE_MAP,
		.now_ns = now_ns,
		.epoch_ns = table->scale.epoch_ns,
		.map_size = tw_table_map_size(table->setup.limit),
		.capacity = table->capacity,
		.wheel_id = table->wheel_id,
	};
}

/* Growing by a quarter keeps both the total work and the waste in proportion. */
u32 tw_table_next_capacity(const struct tw_table *table, u32 count)
{
	u32 capacity = max(count, table->capacity + table->capacity / 4);

	return min_t(u32, round_up(capacity, CAPACITY_STEP), table->setup.limit);
}

/* Prepare a zeroed map. This and the next need no lock: nobody sees them yet. */
void tw_table_init_map(struct twheel_map *map)
{
	map->wake = TWHEEL_WORD_TIME_NEVER;
	for (u32 position = 0; position < TWHEEL_QUEUE_SIZE; position++)
		map->queue[position] = TWHEEL_QUEUE_FREE(position);
}

void tw_table_init_wheel(const struct tw_table *table, struct tw_wheel *wheel, u64 now_ns)
{
	tw_wheel_init(wheel, tw_tick_of_clock(&table->scale, now_ns),
		      (u32)table->scale.tick_us / AHEAD_US_PER_TIMER);
}

/* Switch to memory that holds what the old did, and zeroes up to @capacity. */
void tw_table_adopt(struct tw_table *table, struct twheel_map *map, struct tw_wheel *wheel,
		    u32 capacity)
{
	table->map = map;
	table->words = tw_map_words(map);
	table->wheel = wheel;
	table->capacity = capacity;
	/* For a producer that acquires it: it sees the capacity only with the memory. */
	smp_store_release(&map->capacity, capacity);
}

/* The period behind a periodic @word, or NULL if userspace made the word up. */
struct tw_period *tw_table_period(const struct tw_table *table, u32 index, u64 word)
{
	struct tw_period *period = tw_table_period_place(table, index);

	return period && period->period_ns && period->serial == tw_word_time(word) ? period : NULL;
}

/**
 * tw_table_file() - put a timer where its word says, or drop it
 * @table: the table
 * @index: below the capacity; in the wheel or not
 * @past_tick: a tick known to have come before the timer was armed, or 0
 */
void tw_table_file(struct tw_table *table, u32 index, u64 past_tick)
{
	u64 *shared = &table->words[index];
	u64 word = READ_ONCE(*shared);
	u64 time;

	if (tw_table_time(table, index, word, &time))
		tw_table_place(table, index, word, time, past_tick);
	else
		tw_wheel_remove(table->wheel, index);
}

static noinline u32 drain_queue(struct tw_table *table, u64 past_tick)
{
	/* Copies, which the compiler need not load again after each store. */
	const struct tw_scale scale = table->scale;
	const unsigned long capacity = table->capacity;
	struct twheel_map *map = table->map;
	struct tw_wheel *wheel = table->wheel;
	struct tw_lane *lane = &wheel->lanes[TWHEEL_PRIORITY_NORMAL];
	u64 first = TWHEEL_QUEUE_FREE(table->head);
	u64 free = first;

	past_tick = max(past_tick, lane->cursor);
	for (; free != first + TWHEEL_QUEUE_SIZE; free++) {
		__u64 *entry = &map->queue[free % TWHEEL_QUEUE_SIZE];
		/*
		 * Pairs with the producer's exchange of this entry, which follows
		 * that of the word: on arm64 too, the word that we load next is
		 * at least as new as the announcement.
		 */
		u64 index = smp_load_acquire(entry);
		u64 *shared, word, tick;

		if (index == free)
			break;
		/* Rubbish is consumed like an index, which also repairs the queue. */
		WRITE_ONCE(*entry, free + TWHEEL_QUEUE_SIZE);
		if (unlikely(index >= capacity))
			continue;
		index = array_index_nospec((unsigned long)index, capacity);

		/* What follows is tw_table_file(), cut down to the usual timer. */
		shared = &tw_map_words(map)[index];
		word = READ_ONCE(*shared);
		tick = tw_tick_of_time(&scale, tw_word_time(word));
		if (unlikely((word & TW_WORD_ROUTE) != TWHEEL_ARMED || tick <= past_tick)) {
			tw_table_file(table, index, past_tick);
			continue;
		}
		trace_twheel_file(table->wheel_id, index, TWHEEL_PRIORITY_NORMAL,
				  tw_word_time(word), scale.epoch_ns);
		tw_wheel_remove(wheel, index);
		tw_wheel_add(wheel, lane, index, tick);
		tw_flip_filed(shared, word);
	}
	table->head += free - first;
	/*
	 * Pairs with the producer's load of the head. If it saw the head without
	 * the freed entries, it would skip them and leave a hole.
	 */
	smp_store_release(&map->head, table->head);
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

	if (unlikely(!table->capacity))
		return 0;
	/* A read keeps one clock reading throughout, so this may be an old one. */
	if (now_ns > table->now_ns) {
		table->now_ns = now_ns;
		table->now_tick = tw_tick_of_clock(&table->scale, now_ns);
	}
	/*
	 * Pairs with the producer's exchange of this entry. In libtwheel, a relaxed
	 * load could pass the store of the wake time in tw_delivery_pass().
	 */
	if (smp_load_acquire(&table->map->queue[table->head % TWHEEL_QUEUE_SIZE]) ==
	    TWHEEL_QUEUE_FREE(table->head))
		return 0;
	return drain_queue(table, past_tick);
}

/* The caller then runs the pass that this asks for. */
int tw_table_kick(struct tw_table *table, u64 index, u64 now_ns)
{
	if (index >= table->capacity)
		return -ERANGE;
	tw_table_drain(table, now_ns);
	tw_table_file(table, array_index_nospec((u32)index, table->capacity), table->now_tick);
	table->needs_pass = true;
	table->counters.kicks++;
	return 0;
}
