// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The pace is how many timers to precascade in a tick. A crowded slot is started as late as
 * the pace allows, since most of its timers will be moved or cancelled first. As it shrinks,
 * that time moves later, so the work is spread out until the slot is due.
 *
 * The timers may still change afterwards, and callers can change them faster than the wheel
 * can find out. So the horizon is raised over them: each caller then gives a hint with its
 * change, and the wheel keeps up.
 */
#include "precascade.h"

/*
 * A slot is dense if the pace would take longer than the slot's own span. It is precascaded
 * up to this many times as fast: the earlier it starts, the more work is wasted on timers
 * that then move.
 */
#define DENSE_HASTE 4

static u64 start_tick(const struct tw_wheel *wheel, u32 level, u64 first_tick, u32 cost)
{
	u64 paced = cost / wheel->pace + 1;
	u64 lead = max(min(paced, tw_level_span(level)), paced / DENSE_HASTE);

	return first_tick - min(lead, first_tick);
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

/*
 * Whether the wheel would fall behind if all the timers of a slot changed silently. Above
 * level 0 that takes many dense slots in a row, which only the cascade of a parent fills
 * fast enough.
 */
static bool needs_hints(const struct tw_wheel *wheel, const struct tw_bank *bank, u32 cost)
{
	if (!bank->level)
		return cost > wheel->pace;
	return cost / wheel->pace / DENSE_HASTE > tw_level_span(bank->level) &&
	       is_child(wheel, bank);
}

static void raise_horizon(struct tw_wheel *wheel, u64 last_tick)
{
	wheel->horizon = max(wheel->horizon, last_tick);
}

static bool can_cascade(const struct tw_wheel *wheel, size_t head)
{
	return wheel->child[head] ||
	       tw_wheel_can_spare(wheel, &wheel->lanes[wheel->banks[head / TW_BANK_SLOTS].lane]);
}

/* Find the bank's most urgent slot. One that can get no child in time gets hints instead. */
static void plan_bank(struct tw_wheel *wheel, size_t number, u64 now)
{
	struct tw_bank *bank = &wheel->banks[number];
	u64 base = first_tick_of(wheel, number * TW_BANK_SLOTS);
	u64 span = tw_level_span(bank->level);
	/* A later slot is never more urgent than a larger one. */
	u32 largest = TW_CROWDED;

	wheel->crowded &= ~BIT_ULL(number);
	bank->start = U64_MAX;
	for (u64 slots = bank->occupied; slots; slots &= slots - 1) {
		size_t head = number * TW_BANK_SLOTS + __ffs64(slots);
		u64 first_tick = base + __ffs64(slots) * span;
		u32 cost = tw_list_cost(wheel, head);
		u64 start;

		if (cost <= TW_CROWDED)
			continue;
		if (cost > wheel->pace && needs_hints(wheel, bank, cost))
			raise_horizon(wheel, first_tick + span - 1);
		if (!bank->level || cost <= largest)
			continue;
		wheel->crowded |= BIT_ULL(number);
		start = start_tick(wheel, bank->level, first_tick, cost);
		if (start <= now && !can_cascade(wheel, head)) {
			raise_horizon(wheel, first_tick + span - 1);
			continue;
		}
		largest = cost;
		/* Of the slots whose start has come, the earliest goes first. */
		if (start < bank->start && bank->start > now)
			bank->wanted = head;
		bank->start = min(bank->start, start);
	}
}

/* Plan for the banks that have changed, and for those whose time has come. */
void tw_precascade_replan(struct tw_wheel *wheel, u64 now)
{
	for (u64 banks = wheel->crowded; banks; banks &= banks - 1) {
		const struct tw_bank *bank = &wheel->banks[__ffs64(banks)];

		if (bank->start <= now && !can_cascade(wheel, bank->wanted))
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
