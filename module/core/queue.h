/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How userspace and the core tell each other of changes, through the start of the mapping. A
 * producer is any thread that has the mapping; the consumer is whoever holds the table's
 * lock.
 *
 *	announcement	a queue entry with the index of a timer that is new, or earlier
 *	hint		a queue entry for a silent change, to have it acted on early
 *	kick		a call that hands over one entry, and has the queue drained at once
 *	wake time	the consumer will drain the queue in time for any deadline from this on
 *	horizon		a silent change of a timer due before this is followed by a hint
 *	blind store	a change of a word by a caller that trusts its own copy of it
 *	floor		the core fires no word at or above this, so copies of those stay true
 *
 * Each barrier stands beside its partner.
 */
#ifndef TW_QUEUE_H
#define TW_QUEUE_H

#include "portable.h"

/* Prepare a zeroed map, which nobody sees yet. */
static inline void tw_queue_init(struct twheel_map *map)
{
	map->wake = TWHEEL_WORD_TIME_NEVER;
	map->next_ns = TWHEEL_NEVER;
	map->floor = BIT_ULL(TWHEEL_WORD_TIME_SHIFT);
	for (u32 position = 0; position < TWHEEL_QUEUE_SIZE; position++)
		map->queue[position] = TWHEEL_QUEUE_FREE(position);
}

/* The capacity. A producer sees it only with the memory that it stands for. */

static inline void tw_map_set_capacity(struct twheel_map *map, u32 capacity)
{
	/* Pairs with tw_map_capacity(). */
	smp_store_release(&map->capacity, (u64)capacity);
}

static inline u64 tw_map_capacity(const struct twheel_map *map)
{
	/* Pairs with tw_map_set_capacity(). */
	return smp_load_acquire(&map->capacity);
}

/*
 * The entries. Filling one follows the exchange of the word, so the word that
 * the consumer loads next is at least as new as the announcement.
 */

static __always_inline bool tw_queue_fill(struct twheel_map *map, u64 position, u64 entry)
{
	u64 free = TWHEEL_QUEUE_FREE(position);

	/* Fully ordered: pairs with tw_queue_entry(), and with tw_wake_withdraw(). */
	return try_cmpxchg64(&map->queue[position % TWHEEL_QUEUE_SIZE], &free, entry);
}

/* The consumer names a position by the value of its entry when free. */
static __always_inline u64 tw_queue_entry(const struct twheel_map *map, u64 free)
{
	/* Pairs with tw_queue_fill(). */
	return smp_load_acquire(&map->queue[free % TWHEEL_QUEUE_SIZE]);
}

/*
 * The head. A producer that saw it without the entries freed before it would
 * skip them, and leave a hole.
 */

static __always_inline void tw_queue_free(struct twheel_map *map, u64 free)
{
	WRITE_ONCE(map->queue[free % TWHEEL_QUEUE_SIZE], free + TWHEEL_QUEUE_SIZE);
}

static inline void tw_queue_set_head(struct twheel_map *map, u64 head)
{
	/* Pairs with tw_queue_head(). */
	smp_store_release(&map->head, head);
}

static inline u64 tw_queue_head(const struct twheel_map *map)
{
	/* Pairs with tw_queue_set_head(). */
	return smp_load_acquire(&map->head);
}

/* The tail. A producer skips the entries before it, so must see them filled. */

static __always_inline u64 tw_queue_tail(const struct twheel_map *map)
{
	/* Pairs with tw_queue_put_at(). */
	return smp_load_acquire(&map->tail);
}

static __always_inline bool tw_queue_put_at(struct twheel_map *map, u64 position, u64 entry)
{
	if (!tw_queue_fill(map, position, entry))
		return false;
	/* Pairs with tw_queue_tail(). */
	smp_store_release(&map->tail, position + 1);
	return true;
}

/*
 * The tail is nearly always right. It is never ahead of the first free position,
 * so if its entry is free for it, that is the place, whatever the head is.
 */
static __always_inline bool tw_queue_put_at_tail(struct twheel_map *map, u64 entry)
{
	return tw_queue_put_at(map, tw_queue_tail(map), entry);
}

/* Return: false if the queue is full. */
static inline bool tw_queue_put(struct twheel_map *map, u64 entry)
{
	u64 head = tw_queue_head(map);
	u64 tail = tw_queue_tail(map);

	for (u64 position = max(head, tail); position - head < TWHEEL_QUEUE_SIZE; position++)
		if (tw_queue_put_at(map, position, entry))
			return true;
	return false;
}

/*
 * The wake time. A producer fills an entry and then loads it; a pass withdraws
 * it and then loads the entries. A full barrier follows each store, so either the
 * pass sees the entry, or the producer sees the withdrawal, which makes it kick,
 * or a later time, which it can rely on.
 */

static inline void tw_wake_withdraw(struct twheel_map *map)
{
	/* Pairs with the exchange in tw_queue_fill(). */
	smp_store_mb(map->wake, TWHEEL_WORD_TIME_NEVER);
}

static __always_inline u64 tw_wake_time(const struct twheel_map *map)
{
	/* Pairs with tw_wake_publish(): whoever relies on this time sees its next_ns. */
	return smp_load_acquire(&map->wake);
}

/*
 * A @wake of 0 says that a record waits. Until a producer sees this it kicks, and
 * if it sees it before the alarm is set, that still happens under the same lock.
 */
static inline void tw_wake_publish(struct twheel_map *map, u64 wake, u64 next_ns)
{
	WRITE_ONCE(map->next_ns, wake ? next_ns : 0);
	/* Pairs with tw_wake_time(). */
	smp_store_release(&map->wake, wake);
	WRITE_ONCE(map->ready, !wake);
}

/* A pass has been deferred. Ask a busy loop to read, as it may starve the work item. */
static inline void tw_wake_put_off(struct twheel_map *map)
{
	WRITE_ONCE(map->ready, 1);
}

/* No barrier, as this is only a reason to read, which takes the lock. */
static inline bool tw_wake_ready(const struct twheel_map *map)
{
	return READ_ONCE(map->ready);
}

/* Likewise only a reason to read. */
static inline u64 tw_wake_waiting(const struct twheel_map *map)
{
	return READ_ONCE(map->waiting);
}

static inline u64 tw_wake_next(const struct twheel_map *map)
{
	return READ_ONCE(map->next_ns);
}

/* The count of inserts by ioctl. Whoever sees it sees their words. */

static inline void tw_map_set_ioctl_inserts(struct twheel_map *map, u64 count)
{
	/* Pairs with tw_map_ioctl_inserts(). */
	smp_store_release(&map->ioctl_inserts, count);
}

static inline u64 tw_map_ioctl_inserts(const struct twheel_map *map)
{
	/* Pairs with tw_map_set_ioctl_inserts(). */
	return smp_load_acquire(&map->ioctl_inserts);
}

/* The horizon. No barrier, as a hint that is missed or needless only changes who does the work. */

static inline void tw_map_set_horizon(struct twheel_map *map, u64 time)
{
	WRITE_ONCE(map->horizon, time << TWHEEL_WORD_TIME_SHIFT);
}

/* Whether a silent move or a cancel of the word @old is to be followed by a hint. */
static __always_inline bool tw_map_needs_hint(const struct twheel_map *map, u64 old)
{
	/* A stale horizon is safe, as a hint only spares the wheel work later. */
	return unlikely(old < data_race(map->horizon));
}

/*
 * The floor. It is raised before a word under it is exchanged, and that exchange is
 * fully ordered. "Blind stores" in linux/twheel.h has the rest.
 */

static inline void tw_map_set_floor(struct twheel_map *map, u64 word)
{
	WRITE_ONCE(map->floor, word);
}

/* Whether the table may hold something other than @copy, a caller's copy of a word. */
static __always_inline bool tw_map_below_floor(const struct twheel_map *map, u64 copy)
{
	return unlikely(copy < READ_ONCE(map->floor));
}

/* Where the process @pid says that it has read records and not yet delivered them. */
static inline __u32 *tw_map_pending(struct twheel_map *map, u32 pid)
{
	return &map->pending[pid % TWHEEL_PENDING_SIZE];
}

#endif /* TW_QUEUE_H */
