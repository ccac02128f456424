// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moving a lane's cursor, and finding its next work. wheel.h has the design. */
#include "wheel.h"

#define QUEUES_PER_LANE 4

static_assert(TW_BANKS < 64, "one word has a bit for each bank");

const u8 tw_level_of_bit[64] = {
	[0 ... 5] = 0,	 [6 ... 11] = 1,  [12 ... 17] = 2, [18 ... 23] = 3,
	[24 ... 29] = 4, [30 ... 35] = 5, [36 ... 41] = 6, [42 ... 63] = 7,
};

void tw_wheel_init(struct tw_wheel *wheel, u64 now, u32 pace)
{
	u32 bank = 1;

	wheel->pace = pace;
	wheel->precascade_tick = U64_MAX;
	for (u32 head = 1; head < TW_HEADS; head++) {
		wheel->links[head].next = head;
		wheel->links[head].prev = head;
		wheel->until_count[head] = 1;
	}
	for (u32 i = 0; i < TW_LANES; i++) {
		struct tw_lane *lane = &wheel->lanes[i];

		lane->cursor = now;
		lane->idle_until = U64_MAX;
		lane->backlog_tick = U64_MAX;
		lane->due = 1 + i * QUEUES_PER_LANE;
		lane->arrivals = lane->due + 1;
		lane->overdue = lane->due + 2;
		for (u32 level = 0; level < TW_RINGS; level++, bank++) {
			lane->levels[level] = bank * TW_BANK_SLOTS;
			wheel->banks[bank].level = level;
			wheel->banks[bank].lane = i;
		}
	}
	wheel->spare = (BIT_ULL(TW_SPARE_BANKS) - 1) << bank;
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

/*
 * Give @slot a child, unless it has one. If the cursor stands just before the slot, the
 * level below has no tick left, and lends its bank. So a due slot never needs a spare one.
 */
void tw_wheel_begin_cascade(struct tw_wheel *wheel, struct tw_slot *slot)
{
	struct tw_bank *bank = &wheel->banks[slot->head / TW_BANK_SLOTS];
	struct tw_lane *lane = &wheel->lanes[bank->lane];
	size_t child = wheel->child[slot->head];

	if (!child) {
		if (slot->first_tick == lane->cursor + 1) {
			child = lane->levels[slot->level - 1] / TW_BANK_SLOTS;
			lane->levels[slot->level - 1] = 0;
		} else {
			child = __ffs64(wheel->spare);
			wheel->spare &= ~BIT_ULL(child);
			wheel->banks[child].level = slot->level - 1;
			wheel->banks[child].lane = bank->lane;
		}
		wheel->banks[child].first_tick = slot->first_tick;
		wheel->child[slot->head] = child;
		bank->parents |= BIT_ULL(slot->head % TW_BANK_SLOTS);
		lane->children++;
	}
	slot->below = child * TW_BANK_SLOTS;
}

/* Account for the timers that were @taken from @slot. */
void tw_wheel_end_cascade(struct tw_wheel *wheel, const struct tw_slot *slot, u32 taken)
{
	wheel->unplanned |= wheel->crowded & BIT_ULL(slot->head / TW_BANK_SLOTS);
	if (!tw_list_empty(wheel, slot->head))
		wheel->counted[slot->head] -= min(taken, tw_list_cost(wheel, slot->head) - 1);
}

/* Return: the first head of the child that the slot at @head had. */
static u32 take_child(struct tw_wheel *wheel, struct tw_lane *lane, size_t head)
{
	u32 child = wheel->child[head];

	/* A bank is about to be free, so plan again for the slots that could get none. */
	if (!tw_wheel_can_spare(wheel, lane))
		wheel->unplanned |= wheel->crowded;
	/* And the next slot of this one may now have its head start. */
	wheel->unplanned |= wheel->crowded & BIT_ULL(head / TW_BANK_SLOTS);
	wheel->child[head] = 0;
	wheel->banks[head / TW_BANK_SLOTS].parents &= ~BIT_ULL(head % TW_BANK_SLOTS);
	lane->children--;
	return child * TW_BANK_SLOTS;
}

/* Make @kept the bank of its level, and @other spare. Either may be 0, for none. */
static void keep_one(struct tw_wheel *wheel, u32 *level, u32 kept, u32 other)
{
	*level = kept ? kept : other;
	if (kept && other)
		wheel->spare |= BIT_ULL(other / TW_BANK_SLOTS);
}

/* For tw_lane_move(): the children of the slots that span @tick become the lower levels. */
void tw_wheel_enter(struct tw_wheel *wheel, struct tw_lane *lane, u64 tick)
{
	for (size_t level = tw_level_of_bit[__fls(tick ^ lane->cursor)]; level; level--) {
		size_t head = tw_slot_head(lane, level, tick);
		u32 *below = &lane->levels[level - 1];

		if (!wheel->child[head])
			return;
		keep_one(wheel, below, take_child(wheel, lane, head), *below);
	}
}

static __always_inline u64 slots_in_use(const struct tw_wheel *wheel, size_t bank)
{
	return bank ? wheel->banks[bank].occupied | wheel->banks[bank].parents : 0;
}

/*
 * Find the first slot with timers in or under @level, which is in use. A parent comes
 * before its children, as it feeds them. Return: false if it found, and dropped, an
 * empty child instead.
 */
static __always_inline bool first_slot(struct tw_wheel *wheel, struct tw_lane *lane, size_t level,
				       struct tw_slot *slot)
{
	u64 first_tick = lane->cursor & -tw_level_span(level + 1);
	size_t bank = lane->levels[level] / TW_BANK_SLOTS;

	for (;; level--) {
		size_t place = __ffs64(slots_in_use(wheel, bank));
		size_t head = bank * TW_BANK_SLOTS + place;

		first_tick += (u64)place << (level * TW_LEVEL_BITS);
		if (likely(!tw_list_empty(wheel, head))) {
			slot->first_tick = first_tick;
			slot->head = head;
			slot->level = level;
			return true;
		}
		bank = wheel->child[head];
		if (!slots_in_use(wheel, bank)) {
			u32 *below = &lane->levels[level - 1];

			keep_one(wheel, below, *below, take_child(wheel, lane, head));
			return false;
		}
	}
}

/* Every slot in use starts after the cursor, and a lower level's before a higher one's. */
static void earliest_slot(struct tw_wheel *wheel, struct tw_lane *lane, struct tw_slot *slot)
{
	for (size_t level = 0; level < TW_RINGS; level++)
		while (slots_in_use(wheel, lane->levels[level] / TW_BANK_SLOTS))
			if (first_slot(wheel, lane, level, slot))
				return;
	slot->first_tick = U64_MAX;
}

/* Whether the cursor has left a slot waiting since before @now. */
bool tw_wheel_lags(struct tw_wheel *wheel, struct tw_lane *lane, u64 now)
{
	struct tw_slot slot;

	earliest_slot(wheel, lane, &slot);
	return slot.first_tick < now;
}

/* The due queue has timers, and is not a backlog. Make them arrivals, to be checked. */
void tw_wheel_begin_backlog(struct tw_wheel *wheel, struct tw_lane *lane)
{
	move_list(wheel, lane->due, lane->arrivals);
	lane->backlog_tick = lane->cursor;
}

/* Put any arrivals in the due queue unchecked, which is then no backlog. */
static void end_backlog(struct tw_wheel *wheel, struct tw_lane *lane)
{
	const struct tw_link arrivals = wheel->links[lane->arrivals];

	lane->backlog_tick = U64_MAX;
	if (arrivals.next == lane->arrivals)
		return;
	tw_list_splice(wheel, lane->due, arrivals.next, arrivals.prev, 0);
	tw_list_start_at(wheel, lane->arrivals, lane->arrivals);
}

/**
 * tw_wheel_advance() - move a lane's cursor towards @now
 * @wheel: the wheel
 * @lane: a lane with an empty due queue, or with a backlog and no arrivals
 * @now: the present tick, which goes back only with tw_wheel_rewind()
 * @slot: set to the slot that is in the way
 *
 * Return: true if @slot must be emptied before the cursor can go on. Otherwise
 * the due queue or the arrivals have been filled, or the cursor has reached @now.
 */
bool tw_wheel_advance(struct tw_wheel *wheel, struct tw_lane *lane, u64 now, struct tw_slot *slot)
{
	bool overdue = has_overdue(wheel, lane);
	u32 queue = lane->due;
	u64 stop = now;

	if (tw_lane_has_backlog(lane)) {
		if (tw_list_empty(wheel, lane->due)) {
			end_backlog(wheel, lane);
			if (!tw_list_empty(wheel, lane->due))
				return false;
		} else {
			queue = lane->arrivals;
		}
	}
	if (overdue) {
		if (tw_list_empty(wheel, lane->overdue)) {
			move_list(wheel, lane->overdue + 1, lane->overdue);
			lane->release[0] = lane->release[1];
		}
		stop = max(lane->release[0], lane->cursor);
	}

	earliest_slot(wheel, lane, slot);
	if (slot->first_tick > stop) {
		tw_lane_move(wheel, lane, stop);
		if (overdue)
			move_list(wheel, lane->overdue, queue);
		return false;
	}
	if (slot->level) {
		/* With the cursor just before this slot, new timers still go behind its own. */
		tw_lane_move(wheel, lane, slot->first_tick - 1);
		tw_wheel_begin_cascade(wheel, slot);
		return true;
	}
	tw_lane_move(wheel, lane, slot->first_tick);
	move_list(wheel, slot->head, queue);
	return false;
}

/* For a rewind: lists that are being joined into one slot, in front of its own timers. */
struct gathering {
	size_t head;
	/* The node that the next list is to follow. */
	size_t last;
	u32 lists;
};

static void gather_slots(struct tw_wheel *wheel, struct gathering *into, size_t bank)
{
	struct tw_link *links = wheel->links;
	u64 slots = wheel->banks[bank].occupied;
	u64 cost = tw_list_cost(wheel, into->head);
	size_t last = into->last;
	size_t after = links[last].next;

	if (!slots)
		return;
	into->lists += hweight64(slots);
	wheel->banks[bank].occupied = 0;
	for (; slots; slots &= slots - 1) {
		size_t head = bank * TW_BANK_SLOTS + __ffs64(slots);
		struct tw_link list = links[head];

		links[last].next = list.next;
		links[list.next].prev = last;
		last = list.prev;
		links[head].next = head;
		links[head].prev = head;
		cost += tw_list_cost(wheel, head);
		wheel->counted[head] = 0;
		wheel->until_count[head] = 1;
	}
	links[last].next = after;
	links[after].prev = last;
	into->last = last;
	wheel->counted[into->head] = min_t(u64, cost, BIT(31));
	wheel->until_count[into->head] = 1;
	wheel->banks[into->head / TW_BANK_SLOTS].occupied |= BIT_ULL(into->head % TW_BANK_SLOTS);
}

/* Take away the child of the slot at @top, and theirs. The lowest go first, being the oldest. */
static void gather_children(struct tw_wheel *wheel, struct tw_lane *lane, struct gathering *into,
			    size_t top)
{
	while (wheel->child[top]) {
		size_t head = top, bank = wheel->child[top];
		u32 *level;

		while (wheel->banks[bank].parents) {
			head = bank * TW_BANK_SLOTS + __ffs64(wheel->banks[bank].parents);
			bank = wheel->child[head];
		}
		gather_slots(wheel, into, bank);
		level = &lane->levels[wheel->banks[bank].level];
		keep_one(wheel, level, *level, take_child(wheel, lane, head));
	}
}

static struct gathering begin_gathering(const struct tw_lane *lane, size_t level, u64 tick)
{
	size_t head = tw_slot_head(lane, level, tick);

	return (struct gathering){ .head = head, .last = head };
}

/* Get back any banks that the slot just after the cursor has borrowed. Return: lists moved. */
static u32 recall_banks(struct tw_wheel *wheel, struct tw_lane *lane)
{
	u64 next = lane->cursor + 1;
	size_t top = tw_level_of_bit[__fls(next ^ lane->cursor)];
	struct gathering into = begin_gathering(lane, top, next);

	for (size_t level = 0; level < top; level++)
		if (!lane->levels[level])
			gather_children(wheel, lane, &into, into.head);
	return into.lists;
}

/*
 * The cursor backs out of its slot on level @top, so the timers of all lower levels return
 * to that slot.
 *
 * Return: how many lists it moved.
 */
static u32 leave_slot(struct tw_wheel *wheel, struct tw_lane *lane, size_t top)
{
	struct gathering into = begin_gathering(lane, top, lane->cursor);

	for (size_t level = 0; level < top; level++) {
		size_t bank = lane->levels[level] / TW_BANK_SLOTS;

		while (wheel->banks[bank].parents)
			gather_children(wheel, lane, &into,
					bank * TW_BANK_SLOTS + __ffs64(wheel->banks[bank].parents));
		gather_slots(wheel, &into, bank);
	}
	return into.lists;
}

/**
 * tw_wheel_rewind() - follow a clock that has been set back
 * @wheel: the wheel
 * @now: the present tick
 *
 * It moves whole lists, so the work does not grow with the timers or with the step.
 * Those in the due and overdue queues stay there, and may now be met early.
 *
 * Return: how many lists it moved, which is under TW_HEADS.
 */
u32 tw_wheel_rewind(struct tw_wheel *wheel, u64 now)
{
	u32 lists = 0;

	for (struct tw_lane *lane = wheel->lanes; lane < wheel->lanes + TW_LANES; lane++) {
		lane->release[0] = min(lane->release[0], now);
		lane->release[1] = min(lane->release[1], now);
		if (lane->cursor <= now)
			continue;
		/* Its timers have to be checked again, against the new cursor. */
		end_backlog(wheel, lane);
		lists += recall_banks(wheel, lane);
		lists += leave_slot(wheel, lane, tw_level_of_bit[__fls(now ^ lane->cursor)]);
		lane->cursor = now;
		if (lane->idle_until != U64_MAX)
			lane->idle_until = 0;
	}
	wheel->horizon = 0;
	wheel->unplanned = BIT_ULL(TW_BANKS) - 1;
	return lists;
}

/* The first tick at which anything in @lane is due, or U64_MAX. */
u64 tw_wheel_next_work(struct tw_wheel *wheel, struct tw_lane *lane)
{
	struct tw_slot slot;

	if (lane->idle_until == U64_MAX)
		return U64_MAX;
	if (tw_lane_has_due(wheel, lane) || has_overdue(wheel, lane))
		return lane->cursor;
	earliest_slot(wheel, lane, &slot);
	return slot.first_tick;
}

/* Add each level's occupied slots to @counts; the outer rings share the last. */
void tw_wheel_count_slots(const struct tw_wheel *wheel, __u64 counts[TWHEEL_LEVELS + 1])
{
	for (const struct tw_bank *bank = wheel->banks + 1; bank < wheel->banks + TW_BANKS; bank++)
		counts[min_t(u32, bank->level, TWHEEL_LEVELS)] += hweight64(bank->occupied);
}
