// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moving a lane's cursor, and finding its next work. wheel.h has the design. */
#include "wheel.h"

#define QUEUES_PER_LANE 3
/* More than any slot holds, with room to count on. */
#define HURRIED_CROWD BIT(31)

const u8 tw_level_of_bit[64] = {
	[0 ... 5] = 0,	 [6 ... 11] = 1,  [12 ... 17] = 2, [18 ... 23] = 3,
	[24 ... 29] = 4, [30 ... 35] = 5, [36 ... 41] = 6, [42 ... 63] = 7,
};

void tw_wheel_init(struct tw_wheel *wheel, u64 now, u32 pace)
{
	wheel->pace = pace;
	for (u32 head = 1; head < TW_HEADS; head++) {
		wheel->links[head].next = head;
		wheel->links[head].prev = head;
	}
	for (u32 i = 0; i < TW_LANES; i++) {
		struct tw_lane *lane = &wheel->lanes[i];

		lane->cursor = now;
		lane->idle_until = U64_MAX;
		lane->due = 1 + i * QUEUES_PER_LANE;
		lane->overdue = lane->due + 1;
		lane->slots = TW_FIRST_SLOT + i * TW_RINGS * TW_RING_SLOTS;
	}
}

/* Move the whole list at @from, which has timers, to the empty head @to. */
static void move_list(struct tw_wheel *wheel, u32 from, u32 to)
{
	struct tw_link *links = wheel->links;

	links[to] = links[from];
	links[links[to].next].prev = to;
	links[links[to].prev].next = to;
	links[from].next = from;
	links[from].prev = from;
	tw_list_vacate(wheel, from);
}

static bool has_overdue(const struct tw_wheel *wheel, const struct tw_lane *lane)
{
	return !tw_list_empty(wheel, lane->overdue) || !tw_list_empty(wheel, lane->overdue + 1);
}

/*
 * Queue a timer that was armed in the past behind all that are due at @now,
 * which a lagging cursor may not have reached. Only the newer of the two queues
 * is ever put off, so a stream of such timers cannot starve the first of them.
 *
 * Return: whether it will be met by @now, as if it had been filed on that tick.
 */
bool tw_wheel_add_overdue(struct tw_wheel *wheel, struct tw_lane *lane, u32 timer, u64 now)
{
	u32 queue = 0;

	if (!tw_list_empty(wheel, lane->overdue + 1) ||
	    (!tw_list_empty(wheel, lane->overdue) && lane->release[0] != now))
		queue = 1;
	lane->idle_until = 0;
	lane->release[queue] = now;
	tw_list_append(wheel, lane->overdue + queue, TW_HEADS + timer);
	return !queue;
}

/* Return a timer that was taken from the due queue to its front. */
void tw_wheel_put_back(struct tw_wheel *wheel, struct tw_lane *lane, u32 timer)
{
	struct tw_link *links = wheel->links;
	u32 node = TW_HEADS + timer;
	u32 first = links[lane->due].next;

	links[node].next = first;
	links[node].prev = lane->due;
	links[first].prev = node;
	links[lane->due].next = node;
	lane->idle_until = 0;
}

/* Every occupied slot starts after the cursor, in its turn or in the next. */
static __always_inline bool first_slot(const struct tw_wheel *wheel, const struct tw_lane *lane,
				       u32 level, struct tw_slot *slot)
{
	const u64 *banks = &wheel->occupied[(lane->slots + level * TW_RING_SLOTS) / TW_BANK_SLOTS];
	u32 shift = level * TW_LEVEL_BITS;
	u64 turn;

	if (!(banks[0] | banks[1]))
		return false;
	turn = lane->cursor >> (shift + TW_LEVEL_BITS);
	if (!banks[turn % 2])
		turn++;
	slot->first_tick = (turn * TW_BANK_SLOTS + __ffs64(banks[turn % 2])) << shift;
	slot->head = tw_slot_head(lane, level, slot->first_tick);
	slot->level = level;
	return true;
}

/* Of slots that start together the highest wins, as it feeds the others. */
static void earliest_slot(const struct tw_wheel *wheel, const struct tw_lane *lane,
			  struct tw_slot *earliest)
{
	*earliest = (struct tw_slot){ .first_tick = U64_MAX };
	for (u32 level = 0; level < TW_RINGS; level++) {
		struct tw_slot slot;

		if (first_slot(wheel, lane, level, &slot) &&
		    slot.first_tick <= earliest->first_tick)
			*earliest = slot;
		/* Higher slots start no sooner than this level's next turn. */
		if ((earliest->first_tick ^ lane->cursor) < BIT_ULL((level + 1) * TW_LEVEL_BITS))
			return;
	}
}

/**
 * tw_wheel_advance() - move a lane's cursor towards @now
 * @wheel: the wheel
 * @lane: a lane with an empty due queue
 * @now: the present tick, which never goes back
 * @slot: set to the slot that is in the way
 *
 * Return: true if @slot must be emptied before the cursor can go on. Otherwise
 * the due queue has been filled, or the cursor has reached @now.
 */
bool tw_wheel_advance(struct tw_wheel *wheel, struct tw_lane *lane, u64 now, struct tw_slot *slot)
{
	bool overdue = has_overdue(wheel, lane);
	u64 stop = now;

	if (overdue) {
		if (tw_list_empty(wheel, lane->overdue)) {
			move_list(wheel, lane->overdue + 1, lane->overdue);
			lane->release[0] = lane->release[1];
		}
		stop = max(lane->release[0], lane->cursor);
	}

	earliest_slot(wheel, lane, slot);
	if (slot->first_tick > stop) {
		lane->cursor = stop;
		if (overdue)
			move_list(wheel, lane->overdue, lane->due);
		return false;
	}
	if (slot->level) {
		/* Stopping short sends new timers to the back of this slot. */
		lane->cursor = slot->first_tick - 1;
		return true;
	}
	lane->cursor = slot->first_tick;
	move_list(wheel, slot->head, lane->due);
	return false;
}

/*
 * When to start on @slot: as late as the pace allows, since most of its timers
 * will be moved or cancelled first, and never before the bank below is free.
 */
static u64 start_tick(const struct tw_wheel *wheel, const struct tw_slot *slot)
{
	u32 crowd = wheel->crowd[slot->head];
	u64 lead;

	if (!slot->level || crowd <= TW_CROWDED)
		return slot->first_tick;
	lead = crowd / wheel->pace + 1;
	return slot->first_tick - min(lead, BIT_ULL(slot->level * TW_LEVEL_BITS));
}

/* Find a crowded slot that it has been time to lower for @lag ticks, though it is not yet due. */
bool tw_wheel_slot_ahead(const struct tw_wheel *wheel, const struct tw_lane *lane, u32 lag,
			 struct tw_slot *slot)
{
	if (lane->cursor < lane->idle_until)
		return false;
	for (u32 level = 1; level < TW_RINGS; level++)
		if (first_slot(wheel, lane, level, slot) &&
		    start_tick(wheel, slot) + lag <= lane->cursor)
			return true;
	return false;
}

/* Have what is left of @slot, which tw_wheel_slot_ahead() found, ignore the pace. */
void tw_wheel_hurry(struct tw_wheel *wheel, const struct tw_slot *slot)
{
	if (!tw_list_empty(wheel, slot->head))
		wheel->crowd[slot->head] = HURRIED_CROWD;
}

/* The first tick at which @lane has anything to do, or U64_MAX. */
u64 tw_wheel_next_work(const struct tw_wheel *wheel, const struct tw_lane *lane)
{
	u64 next = U64_MAX;
	struct tw_slot slot;

	if (lane->idle_until == U64_MAX)
		return next;
	if (!tw_list_empty(wheel, lane->due) || has_overdue(wheel, lane))
		return lane->cursor;
	for (u32 level = 0; level < TW_RINGS; level++)
		if (first_slot(wheel, lane, level, &slot))
			next = min(next, start_tick(wheel, &slot));
	return next;
}

/* Add each level's occupied slots to @counts; the outer rings share the last. */
void tw_wheel_count_slots(const struct tw_wheel *wheel, __u64 counts[TWHEEL_LEVELS + 1])
{
	for (u32 head = TW_FIRST_SLOT; head < TW_HEADS; head += TW_BANK_SLOTS) {
		u32 level = (head - TW_FIRST_SLOT) / TW_RING_SLOTS % TW_RINGS;

		counts[min_t(u32, level, TWHEEL_LEVELS)] +=
			hweight64(wheel->occupied[head / TW_BANK_SLOTS]);
	}
}
