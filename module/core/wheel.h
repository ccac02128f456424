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
 * To cascade a slot is to spread its timers over the 64 slots of the level below.
 * What lies beyond 64^6 ticks waits in two outer rings of the same shape, which
 * reach past any deadline that a word can hold.
 *
 * A lane is a whole set of levels with a cursor of its own. There is one for
 * each priority, so a backlog of low timers never hides a high one. A lane's
 * cursor is the last tick that it expired, and that tick's timers are in its due
 * queue. The cursor stands still until each of those has been read or checked, so
 * one that turns out to have moved can still be put on its right tick. A timer that
 * is added for a tick that has already come waits in one of the two overdue queues.
 *
 * If the reader lags, the due queue becomes a backlog: it holds the checked timers
 * of many ticks, in order. Each new tick's timers then wait in the lane's arrivals
 * until they have been checked, and the cursor keeps up with the clock.
 *
 * A timer enters at the level of the highest bit in which its tick differs from
 * the cursor. It then only ever goes down, from the front of a slot to the back
 * of another, which it may do at once if that slot is empty. So of two timers on
 * one tick the older is never the higher, and order of insertion survives, however
 * a cascade is cut up.
 *
 * A set of 64 slots is a bank. A slot is cascaded into a bank of its own, its
 * child, which becomes the level below when the cursor enters the slot. So a slot
 * can be cascaded before it is due, and its child's slots too, however far off it
 * is. That is precascading, and precascade.c says when to do it.
 */
#ifndef TW_WHEEL_H
#define TW_WHEEL_H

#include "portable.h"

#define TW_LANES      3
#define TW_RINGS      (TWHEEL_LEVELS + 2)
#define TW_LEVEL_BITS 6
#define TW_BANK_SLOTS 64U
#define TW_TICK_MAX   ((1ULL << (TW_RINGS * TW_LEVEL_BITS)) - 1)

/* A slot with more timers than this is crowded: too slow to cascade when it is due. */
#define TW_CROWDED 256

/* Spare banks are the children of precascaded slots. One lane cannot take them all. */
#define TW_SPARE_BANKS	    24
#define TW_LANE_SPARE_BANKS 16
/* A bank that has this many children gets no more before it needs them. See precascade.c. */
#define TW_HEAD_START_CHILDREN 2

/*
 * Each slot and queue is a circular list with a head, linked by node number. Node 0 stands
 * for "not linked". The heads of the lanes' queues are also in bank 0, the heads of the
 * slots follow, and then the timers in order of index.
 */
#define TW_BANKS (1 + TW_LANES * TW_RINGS + TW_SPARE_BANKS)
#define TW_HEADS (TW_BANKS * TW_BANK_SLOTS)

/*
 * Following a list costs a cache miss for each jump between indexes, and no miss can begin
 * until the last has ended. So the link before a jump also names the timer that is this many
 * jumps further on, to be prefetched. Consecutive indexes need no such help.
 */
#define TW_LOOK_AHEAD 16

struct tw_link {
	u32 next;
	u32 prev;
	/* Only to be prefetched: the list may have changed, so it can be any timer. */
	u32 look_ahead;
};

struct tw_lane {
	u64 cursor;
	/* There is no work before this tick. Adding a timer zeroes it. */
	u64 idle_until;
	/* Each overdue queue joins the due queue once the cursor has passed this tick's timers. */
	u64 release[2];
	/* The tick at the front of the backlog, or U64_MAX if the due queue is not one. */
	u64 backlog_tick;
	/* Heads: of the due queue, of the arrivals, and of the older overdue queue. */
	u32 due;
	u32 arrivals;
	u32 overdue;
	/* Each level's first head, or 0 while a due slot has the bank for its child. */
	u32 levels[TW_RINGS];
	u32 children;
};

struct tw_bank {
	/* A bit for each slot that has timers, and for each that has a child. */
	u64 occupied;
	u64 parents;
	/* Only while it is a child: a level's follows from the cursor. */
	u64 first_tick;
	/* If it has a crowded slot: the tick at which to precascade, and that slot's head. */
	u64 start;
	u32 wanted;
	u8 level;
	u8 lane;
};

/* One block of memory, zeroed by the caller, that may be moved and extended. */
struct tw_wheel {
	struct tw_lane lanes[TW_LANES];
	/* Masks of banks: the unused, those with a crowded slot, and those to plan again. */
	u64 spare;
	u64 crowded;
	u64 unplanned;
	/* The plan: when to precascade next, and the last tick whose timers need hints. */
	u64 precascade_tick;
	u64 horizon;
	/* How many timers to precascade in each tick. */
	u32 pace;
	struct tw_bank banks[TW_BANKS];

	/*
	 * To keep an addition cheap, it only counts @until_count down. At 0, @counted goes
	 * up by TW_CROWDED, in advance. See tw_list_cost().
	 */
	u32 counted[TW_HEADS];
	u16 until_count[TW_HEADS];
	u8 child[TW_HEADS];
	/* Each list's last few jumps. The banks share this: a clash only wastes a prefetch. */
	u32 recent[TW_LOOK_AHEAD * TW_BANK_SLOTS];
	struct tw_link links[];
};

/* A slot above level 0 that is to be cascaded. */
struct tw_slot {
	u64 first_tick;
	size_t head;
	size_t level;
	/* Its child's first head. */
	size_t below;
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
void tw_wheel_enter(struct tw_wheel *wheel, struct tw_lane *lane, u64 tick);
bool tw_wheel_advance(struct tw_wheel *wheel, struct tw_lane *lane, u64 now, struct tw_slot *slot);
bool tw_wheel_lags(struct tw_wheel *wheel, struct tw_lane *lane, u64 now);
void tw_wheel_begin_backlog(struct tw_wheel *wheel, struct tw_lane *lane);
void tw_wheel_begin_cascade(struct tw_wheel *wheel, struct tw_slot *slot);
void tw_wheel_end_cascade(struct tw_wheel *wheel, const struct tw_slot *slot, u32 taken);
u32 tw_wheel_rewind(struct tw_wheel *wheel, u64 now);
u64 tw_wheel_next_work(struct tw_wheel *wheel, struct tw_lane *lane);
void tw_wheel_count_slots(const struct tw_wheel *wheel, __u64 counts[TWHEEL_LEVELS + 1]);

/* The priorities in order of urgency. Rank 0 is read first. */
static inline u32 tw_priority_at(u32 rank)
{
	static const u8 by_urgency[TW_LANES] = {
		TWHEEL_PRIORITY_HIGH,
		TWHEEL_PRIORITY_NORMAL,
		TWHEEL_PRIORITY_LOW,
	};

	return by_urgency[rank];
}

static inline u64 tw_level_span(size_t level)
{
	return BIT_ULL(level * TW_LEVEL_BITS);
}

static inline bool tw_wheel_can_spare(const struct tw_wheel *wheel, const struct tw_lane *lane)
{
	return wheel->spare && lane->children < TW_LANE_SPARE_BANKS;
}

static inline bool tw_lane_has_backlog(const struct tw_lane *lane)
{
	return unlikely(lane->backlog_tick != U64_MAX);
}

/* The tick of the timers at the front of the due queue. */
static inline u64 tw_lane_due_tick(const struct tw_lane *lane)
{
	return min(lane->backlog_tick, lane->cursor);
}

/* Move the cursor to @tick. The caller knows that @lane has no work before that. */
static inline void tw_lane_move(struct tw_wheel *wheel, struct tw_lane *lane, u64 tick)
{
	if (unlikely(lane->children) && (tick ^ lane->cursor) >= TW_BANK_SLOTS)
		tw_wheel_enter(wheel, lane, tick);
	lane->cursor = tick;
}

/* What follows runs once for each timer: hence inline, and indexes of register width. */

static inline size_t tw_slot_head(const struct tw_lane *lane, size_t level, u64 tick)
{
	return lane->levels[level] + (tick >> (level * TW_LEVEL_BITS)) % TW_BANK_SLOTS;
}

static inline bool tw_list_empty(const struct tw_wheel *wheel, size_t head)
{
	return wheel->links[head].next == head;
}

/* The slot at which a timer for @tick enters @lane. @tick is after the cursor. */
static inline size_t tw_lane_entry(const struct tw_lane *lane, u64 tick)
{
	return tw_slot_head(lane, tw_level_of_bit[__fls(tick ^ lane->cursor)], tick);
}

/*
 * The same, but if that slot is empty and has a child, go down into the child. Otherwise a
 * burst of new timers would have to be cascaded just as the slot comes due.
 */
static __always_inline size_t tw_lane_head(const struct tw_wheel *wheel, const struct tw_lane *lane,
					   u64 tick)
{
	size_t head = tw_lane_entry(lane, tick);

	while (unlikely(wheel->child[head]) && tw_list_empty(wheel, head)) {
		const size_t bank = wheel->child[head];

		head = bank * TW_BANK_SLOTS +
		       (tick >> (wheel->banks[bank].level * TW_LEVEL_BITS)) % TW_BANK_SLOTS;
	}
	return head;
}

/*
 * The work of cascading a slot, in one-shot timers. It may be too high: a timer that is
 * removed does not know its slot, and so stays counted.
 */
static inline u32 tw_list_cost(const struct tw_wheel *wheel, size_t head)
{
	return wheel->counted[head] + 1 - wheel->until_count[head];
}

static __always_inline void tw_list_count(struct tw_wheel *wheel, size_t head)
{
	u32 counted = wheel->counted[head];

	wheel->until_count[head] = TW_CROWDED;
	if (likely(!counted)) {
		wheel->counted[head] = TW_CROWDED;
		wheel->banks[head / TW_BANK_SLOTS].occupied |= BIT_ULL(head % TW_BANK_SLOTS);
	} else if (counted < BIT(31)) {
		wheel->counted[head] = counted + TW_CROWDED;
		wheel->unplanned |= BIT_ULL(head / TW_BANK_SLOTS);
	}
}

/* @node is about to follow @tail in the list at @head. Have an earlier link name it. */
static __always_inline void tw_list_record_jump(struct tw_wheel *wheel, size_t head, size_t tail,
						size_t node)
{
	size_t place = (size_t)wheel->until_count[head] * TW_BANK_SLOTS + head;
	u32 *recent = wheel->recent + place % (TW_LOOK_AHEAD * TW_BANK_SLOTS);

	wheel->links[*recent].look_ahead = node - TW_HEADS;
	*recent = tail;
}

static __always_inline void tw_list_append(struct tw_wheel *wheel, size_t head, size_t node)
{
	struct tw_link *list = &wheel->links[head], *link = &wheel->links[node];
	size_t tail = list->prev;

	if (node != tail + 1)
		tw_list_record_jump(wheel, head, tail, node);
	link->next = head;
	link->prev = tail;
	wheel->links[tail].next = node;
	list->prev = node;
	if (unlikely(!--wheel->until_count[head]))
		tw_list_count(wheel, head);
}

/* Append the @count nodes from @first to @last, which are already linked to each other. */
static inline void tw_list_splice(struct tw_wheel *wheel, size_t head, size_t first, size_t last,
				  u32 count)
{
	size_t tail = wheel->links[head].prev;

	wheel->links[tail].next = first;
	wheel->links[first].prev = tail;
	wheel->links[last].next = head;
	wheel->links[head].prev = last;
	while (count >= wheel->until_count[head]) {
		count -= wheel->until_count[head];
		tw_list_count(wheel, head);
	}
	wheel->until_count[head] -= count;
}

/* The list at @head has become empty. */
static inline void tw_list_vacate(struct tw_wheel *wheel, size_t head)
{
	wheel->banks[head / TW_BANK_SLOTS].occupied &= ~BIT_ULL(head % TW_BANK_SLOTS);
	if (unlikely(wheel->counted[head] > TW_CROWDED))
		wheel->unplanned |= BIT_ULL(head / TW_BANK_SLOTS);
	wheel->counted[head] = 0;
	wheel->until_count[head] = 1;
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

/* Make @node the first of a list whose earlier nodes have been linked elsewhere, or dropped. */
static inline void tw_list_start_at(struct tw_wheel *wheel, size_t head, size_t node)
{
	wheel->links[head].next = node;
	wheel->links[node].prev = head;
	if (node == head)
		tw_list_vacate(wheel, head);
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
	lane->idle_until = 0;
	tw_list_append(wheel, tw_lane_head(wheel, lane, tick), TW_HEADS + timer);
}

/* Count @timer, which has just been appended to a list, as @extra more timers. */
static inline void tw_wheel_weigh(struct tw_wheel *wheel, size_t timer, u32 extra)
{
	/* The last of a list leads to its head. */
	u16 *until_count = &wheel->until_count[wheel->links[TW_HEADS + timer].next];

	*until_count -= min_t(u32, extra, *until_count - 1);
}

/* Find the timer at the front of the queue at @head, and leave it there. */
static inline bool tw_list_first(const struct tw_wheel *wheel, size_t head, u32 *timer)
{
	size_t node = wheel->links[head].next;

	*timer = node - TW_HEADS;
	return node >= TW_HEADS;
}

/* Whether any timer that the cursor has reached is still in @lane. */
static inline bool tw_lane_has_due(const struct tw_wheel *wheel, const struct tw_lane *lane)
{
	return !tw_list_empty(wheel, lane->due) || !tw_list_empty(wheel, lane->arrivals);
}

/* Take out the timer at the front of @slot. */
static inline bool tw_wheel_take(struct tw_wheel *wheel, const struct tw_slot *slot, u32 *timer)
{
	size_t node = wheel->links[slot->head].next;

	if (node == slot->head)
		return false;
	tw_list_cut(wheel, slot->head, node, wheel->links[node].next);
	*timer = node - TW_HEADS;
	return true;
}

static inline bool tw_slot_spans(const struct tw_slot *slot, u64 tick)
{
	return tick - slot->first_tick < tw_level_span(slot->level);
}

/* Put a timer just taken from @slot one level down. @slot spans @tick. */
static inline void tw_wheel_cascade(struct tw_wheel *wheel, const struct tw_slot *slot,
				    size_t timer, u64 tick)
{
	size_t place = (tick - slot->first_tick) >> ((slot->level - 1) * TW_LEVEL_BITS);

	tw_list_append(wheel, slot->below + place, TW_HEADS + timer);
}

#endif /* TW_WHEEL_H */
