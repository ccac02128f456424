// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A crowded slot is cascaded ahead of its time by a lead, which has two parts. The first is the
 * time that the slot's own timers need, at the wheel's pace. The second is a head start, for all
 * that may want the CPU at the same moment: the levels below, the other lanes and other wheels.
 * The lead shrinks with the slot, so the work is spread out until the slot is due.
 *
 * The timers may still change afterwards, and callers can change them faster than the wheel
 * can find out. So the horizon is raised over those that are dense: each caller then gives a
 * hint with its change, and the wheel keeps up.
 */
#include "precascade.h"

/* The head start is the time for so many slots like this one, up to so many timers in all. */
#define HEAD_START_SLOTS  16
#define HEAD_START_TIMERS 250000

/* Above level 0, a slot is dense if the pace would take so many times the slot's span. */
#define DENSE_SPANS 4

static const struct tw_lane *lane_of(const struct tw_wheel *wheel, size_t head)
{
	return &wheel->lanes[wheel->banks[head / TW_BANK_SLOTS].lane];
}

static bool can_cascade(const struct tw_wheel *wheel, size_t head)
{
	return wheel->child[head] || tw_wheel_can_spare(wheel, lane_of(wheel, head));
}

/* A head start holds a bank for longer, so of many slots in a row only the first get one. */
static u64 start_tick(const struct tw_wheel *wheel, size_t head, u64 first_tick)
{
	u64 work = tw_list_cost(wheel, head);

	if (wheel->child[head] ||
	    (hweight64(wheel->banks[head / TW_BANK_SLOTS].parents) < TW_HEAD_START_CHILDREN &&
	     can_cascade(wheel, head)))
		work += min_t(u64, work * HEAD_START_SLOTS, HEAD_START_TIMERS);
	return first_tick - min(work / wheel->pace + 1, first_tick);
}

static bool is_child(const struct tw_wheel *wheel, const struct tw_bank *bank)
{
	return bank != &wheel->banks[wheel->lanes[bank->lane].levels[bank->level] / TW_BANK_SLOTS];
}

static u64 first_tick_of(const struct tw_wheel *wheel, size_t head)
{
	const struct tw_bank *bank = &wheel->banks[head / TW_BANK_SLOTS];
	u64 first_tick = is_child(wheel, bank) ?
				 bank->first_tick :
				 wheel->lanes[bank->lane].cursor & -tw_level_span(bank->level + 1);

	return first_tick + head % TW_BANK_SLOTS * tw_level_span(bank->level);
}

/* Whether the wheel would fall behind if all the timers of such slots changed silently. */
static bool is_dense(const struct tw_wheel *wheel, u32 level, u32 cost)
{
	return cost > (level ? DENSE_SPANS * tw_level_span(level) : 1) * wheel->pace;
}

static void raise_horizon(struct tw_wheel *wheel, u64 last_tick)
{
	wheel->horizon = max(wheel->horizon, last_tick);
}

/* Find the bank's most urgent slot. One that can get no child in time gets hints instead. */
static void plan_bank(struct tw_wheel *wheel, size_t number, u64 now)
{
	struct tw_bank *bank = &wheel->banks[number];
	const u64 base = first_tick_of(wheel, number * TW_BANK_SLOTS);
	const u64 span = tw_level_span(bank->level);
	const bool sorted = !bank->level || is_child(wheel, bank);
	/* A later slot is never more urgent than a larger one. */
	u32 largest = TW_CROWDED;

	wheel->crowded &= ~BIT_ULL(number);
	bank->start = U64_MAX;
	for (u64 slots = bank->occupied; slots; slots &= slots - 1) {
		size_t head = number * TW_BANK_SLOTS + __ffs64(slots);
		u64 first_tick = base + __ffs64(slots) * span;
		u32 cost = tw_list_cost(wheel, head);
		bool dense;
		u64 start;

		if (cost <= TW_CROWDED)
			continue;
		dense = is_dense(wheel, bank->level, cost);
		if (dense && sorted)
			raise_horizon(wheel, first_tick + span - 1);
		if (!bank->level || cost <= largest)
			continue;
		wheel->crowded |= BIT_ULL(number);
		start = start_tick(wheel, head, first_tick);
		if (start <= now && (dense || !can_cascade(wheel, head)))
			raise_horizon(wheel, first_tick + span - 1);
		if (start <= now && !can_cascade(wheel, head))
			continue;
		largest = cost;
		/* Of the slots whose start has come, the earliest goes first. */
		if (start < bank->start && bank->start > now)
			bank->wanted = head;
		bank->start = min(bank->start, start);
	}
}

/* Whether the slot at @head may be cascaded now. Others may have taken banks since its plan. */
static bool may_start(const struct tw_wheel *wheel, size_t head, u64 now)
{
	return can_cascade(wheel, head) &&
	       start_tick(wheel, head, first_tick_of(wheel, head)) <= now;
}

/* Plan for the banks that have changed, and for those whose time has come. */
void tw_precascade_replan(struct tw_wheel *wheel, u64 now)
{
	for (u64 banks = wheel->crowded; banks; banks &= banks - 1) {
		const struct tw_bank *bank = &wheel->banks[__ffs64(banks)];

		if (bank->start <= now && !may_start(wheel, bank->wanted, now))
			wheel->unplanned |= BIT_ULL(__ffs64(banks));
	}
	/* Bank 0 has no slots. */
	for (u64 banks = wheel->unplanned & ~1ULL; banks; banks &= banks - 1)
		plan_bank(wheel, __ffs64(banks), now);
	wheel->unplanned = 0;
	wheel->precascade_tick = U64_MAX;
	for (u64 banks = wheel->crowded; banks; banks &= banks - 1)
		wheel->precascade_tick = min(wheel->precascade_tick,
					     wheel->banks[__ffs64(banks)].start);
}

/* The earliest slot whose start has come. tw_precascade_owed() has said that there is one. */
size_t tw_precascade_most_urgent(const struct tw_wheel *wheel, u64 now)
{
	u64 earliest = U64_MAX;
	size_t head = 0;

	for (u64 banks = wheel->crowded; banks; banks &= banks - 1) {
		const struct tw_bank *bank = &wheel->banks[__ffs64(banks)];

		if (bank->start <= now && first_tick_of(wheel, bank->wanted) < earliest) {
			head = bank->wanted;
			earliest = first_tick_of(wheel, head);
		}
	}
	return head;
}

/* Fill in @slot, to cascade the slot at @head. Return: its lane. */
u32 tw_precascade_slot(struct tw_wheel *wheel, size_t head, struct tw_slot *slot)
{
	const struct tw_bank *bank = &wheel->banks[head / TW_BANK_SLOTS];

	slot->first_tick = first_tick_of(wheel, head);
	slot->head = head;
	slot->level = bank->level;
	tw_wheel_begin_cascade(wheel, slot);
	return bank->lane;
}
