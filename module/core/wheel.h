/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The timing wheel. It has no clock, lock or allocation, and does not know a
 * timer's deadline: its caller supplies the tick whenever a timer is placed.
 *
 *	level	a slot spans	at a 1 ms tick
 *	0	1 tick		1 ms
 *	1	64		64 ms
 *	2	64^2		4.1 s
 *	3	64^3		4.4 min
 *	4	64^4		4.7 h
 *	5	64^5		12 days
 *
 * What lies beyond 64^6 ticks waits in two outer rings of the same shape, which
 * reach past any deadline that a word can hold.
 *
 * A lane is a whole set of levels with a cursor of its own. There is one for
 * each priority, so a backlog of low timers never hides a high one. A lane's
 * cursor is the last tick that it expired. It stands still while the lane has due
 * timers, so one that turns out to have moved can still be filed in its place.
 *
 * A timer enters at the level of the highest bit in which its tick differs from
 * the cursor. It then only ever goes down one level at a time, from the front of
 * a slot to the back of another. So of two timers on one tick the older is never
 * the higher, and order of insertion survives, however a cascade is cut up.
 *
 * Each level has two banks of 64 slots: for the turn that the cursor is in, and
 * for the next. The second lets a crowded slot be lowered ahead of time, so that
 * little is left to do when it comes due.
 */
#ifndef TW_WHEEL_H
#define TW_WHEEL_H

#include "portable.h"

#define TW_LANES      3
#define TW_RINGS      (TWHEEL_LEVELS + 2)
#define TW_LEVEL_BITS 6
#define TW_BANK_SLOTS 64U
#define TW_RING_SLOTS (2 * TW_BANK_SLOTS)
#define TW_TICK_MAX   ((1ULL << (TW_RINGS * TW_LEVEL_BITS)) - 1)

/* A slot with no more timers than this is cheap enough to lower when due. */
#define TW_CROWDED 256

/*
 * Lists are circular, and linked by node number. Node 0 stands for "not linked",
 * the heads of the lanes' queues and of the slots follow, and then the timers.
 */
#define TW_FIRST_SLOT TW_BANK_SLOTS
#define TW_HEADS      (TW_FIRST_SLOT + TW_LANES * TW_RINGS * TW_RING_SLOTS)

struct tw_link {
	u32 next;
	u32 prev;
};

struct tw_lane {
	u64 cursor;
	/* There is no work before this tick. Adding a timer zeroes it. */
	u64 idle_until;
	/* The ticks behind which the two overdue queues wait. */
	u64 release[2];
	/* Heads: of the due queue, the older overdue queue, and the first slot. */
	u32 due;
	u32 overdue;
	size_t slots;
};

/* One block of memory, zeroed by the caller, that may be moved and extended. */
struct tw_wheel {
	struct tw_lane lanes[TW_LANES];
	/* Timers to lower in each tick, when working ahead. */
	u32 pace;
	u64 occupied[TW_HEADS / TW_BANK_SLOTS];
	/* At least what a slot costs, in plain timers: a removal does not know its slot. */
	u32 crowd[TW_HEADS];
	struct tw_link links[];
};

/* A slot above level 0 that is to be lowered. */
struct tw_slot {
	u64 first_tick;
	size_t head;
	size_t level;
};

static inline size_t tw_wheel_size(u32 capacity)
{
	return sizeof(struct tw_wheel) + ((size_t)TW_HEADS + capacity) * sizeof(struct tw_link);
}

/* Each bit's number divided by TW_LEVEL_BITS: a load is cheaper. */
extern const u8 tw_level_of_bit[64];

void tw_wheel_init(struct tw_wheel *wheel, u64 now, u32 pace);
bool tw_wheel_add_overdue(struct tw_wheel *wheel, struct tw_lane *lane, u32 timer, u64 now);
void tw_wheel_put_back(struct tw_wheel *wheel, struct tw_lane *lane, u32 timer);
bool tw_wheel_advance(struct tw_wheel *wheel, struct tw_lane *lane, u64 now, struct tw_slot *slot);
bool tw_wheel_slot_ahead(const struct tw_wheel *wheel, const struct tw_lane *lane, u32 lag,
			 struct tw_slot *slot);
void tw_wheel_hurry(struct tw_wheel *wheel, const struct tw_slot *slot);
u64 tw_wheel_next_work(const struct tw_wheel *wheel, const struct tw_lane *lane);
void tw_wheel_count_slots(const struct tw_wheel *wheel, __u64 counts[TWHEEL_LEVELS + 1]);

/* The rest runs once for each timer: hence inline, and indexes of register width. */

static inline size_t tw_slot_head(const struct tw_lane *lane, size_t level, u64 tick)
{
	return lane->slots + level * TW_RING_SLOTS +
	       (tick >> (level * TW_LEVEL_BITS)) % TW_RING_SLOTS;
}

static inline bool tw_list_empty(const struct tw_wheel *wheel, size_t head)
{
	return wheel->links[head].next == head;
}

static inline void tw_list_append(struct tw_wheel *wheel, size_t head, size_t node)
{
	size_t tail = wheel->links[head].prev;

	wheel->links[node].next = head;
	wheel->links[node].prev = tail;
	wheel->links[tail].next = node;
	wheel->links[head].prev = node;
	wheel->crowd[head]++;
	if (unlikely(tail == head))
		wheel->occupied[head / TW_BANK_SLOTS] |= BIT_ULL(head % TW_BANK_SLOTS);
}

static inline void tw_list_vacate(struct tw_wheel *wheel, size_t head)
{
	wheel->occupied[head / TW_BANK_SLOTS] &= ~BIT_ULL(head % TW_BANK_SLOTS);
	wheel->crowd[head] = 0;
}

static inline void tw_list_cut(struct tw_wheel *wheel, size_t prev, size_t node, size_t next)
{
	wheel->links[prev].next = next;
	wheel->links[next].prev = prev;
	wheel->links[node].next = 0;
	/* Only a head can be both neighbours of a timer. */
	if (unlikely(prev == next))
		tw_list_vacate(wheel, prev);
}

static inline bool tw_wheel_holds(const struct tw_wheel *wheel, size_t timer)
{
	return wheel->links[TW_HEADS + timer].next;
}

/* Take @timer out of wherever it is, if anywhere. */
static inline void tw_wheel_remove(struct tw_wheel *wheel, size_t timer)
{
	const struct tw_link *link = &wheel->links[TW_HEADS + timer];

	if (link->next)
		tw_list_cut(wheel, link->prev, TW_HEADS + timer, link->next);
}

/* @timer is not in the wheel. @tick is after the cursor, and at most TW_TICK_MAX. */
static inline void tw_wheel_add(struct tw_wheel *wheel, struct tw_lane *lane, size_t timer,
				u64 tick)
{
	size_t level = tw_level_of_bit[__fls(tick ^ lane->cursor)];

	lane->idle_until = 0;
	tw_list_append(wheel, tw_slot_head(lane, level, tick), TW_HEADS + timer);
}

/* @timer has just been added or lowered, and costs as much as @extra more would. */
static inline void tw_wheel_weigh(struct tw_wheel *wheel, size_t timer, u32 extra)
{
	/* The last of a list leads to its head. */
	wheel->crowd[wheel->links[TW_HEADS + timer].next] += extra;
}

/* Find the timer at the front of the due queue, and leave it there. */
static inline bool tw_wheel_first_due(const struct tw_wheel *wheel, const struct tw_lane *lane,
				      u32 *timer)
{
	size_t node = wheel->links[lane->due].next;

	*timer = node - TW_HEADS;
	return node >= TW_HEADS;
}

/* Take out the timer at the front of @slot. */
static inline bool tw_wheel_take(struct tw_wheel *wheel, const struct tw_slot *slot, u32 *timer)
{
	size_t node = wheel->links[slot->head].next;

	if (node == slot->head)
		return false;
	wheel->crowd[slot->head]--;
	tw_list_cut(wheel, slot->head, node, wheel->links[node].next);
	*timer = node - TW_HEADS;
	return true;
}

static inline bool tw_slot_spans(const struct tw_slot *slot, u64 tick)
{
	return tick - slot->first_tick < BIT_ULL(slot->level * TW_LEVEL_BITS);
}

/* Put a timer just taken from @slot one level down. @slot spans @tick. */
static inline void tw_wheel_lower(struct tw_wheel *wheel, const struct tw_lane *lane,
				  const struct tw_slot *slot, size_t timer, u64 tick)
{
	tw_list_append(wheel, tw_slot_head(lane, slot->level - 1, tick), TW_HEADS + timer);
}

#endif /* TW_WHEEL_H */
