// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Most silent moves and cancels are found out here, as each timer's word is checked. */
#include "cascade.h"

/* Cascade a timer that has been taken from @slot, with no shortcut. Return: what that cost. */
static int cascade_unusual(struct tw_table *table, u32 priority, const struct tw_slot *slot,
			   u32 index)
{
	u64 *shared = tw_table_word(table, index);
	u64 word = READ_ONCE(*shared);
	u64 time = tw_word_time(word);

	if (!(word & TW_WORD_WAITING) && tw_table_let_go(table, shared, word))
		return 1;
	if (tw_word_priority(word) == priority &&
	    (tw_word_stopped(word) || tw_table_time(table, index, word, &time))) {
		u64 tick = tw_tick_of_time(&table->scale, time);

		if (tw_slot_spans(slot, tick)) {
			tw_wheel_cascade(table->wheel, slot, index, tick);
			tw_wheel_weigh(table->wheel, index, TW_SEARCH_COST);
			return 1 + TW_SEARCH_COST;
		}
	}
	tw_table_file(table, index, 0);
	return 1 + TW_SEARCH_COST;
}

/*
 * The timers of a crowd mostly go to the same slot of the child, and can then keep their links.
 * Cascade up to @most such timers from the front of @slot.
 *
 * Return: how many there were.
 */
static noinline int cascade_together(struct tw_table *table, u32 priority,
				     const struct tw_slot *slot, int most)
{
	const u64 child_units = tw_level_span(slot->level - 1) * table->scale.tick_units;
	const u64 usual = tw_word_filed(0, 0, priority);
	struct tw_wheel *wheel = table->wheel;
	const size_t head = slot->head, first = wheel->links[head].next;
	u64 first_time = tw_first_time_of_tick(&table->scale, slot->first_tick);
	TW_WORDS words = table->words;
	size_t node = first;
	int count = 0;
	u64 place;

	if (unlikely(first == head))
		return 0;
	place = (tw_word_time(READ_ONCE(*tw_word_in(words, first - TW_HEADS))) - first_time) /
		child_units;
	if (place >= TW_BANK_SLOTS)
		return 0;
	first_time += place * child_units;
	do {
		u64 word = READ_ONCE(*tw_word_in(words, node - TW_HEADS));

		if (((word ^ usual) & TW_WORD_ROUTE) ||
		    tw_word_time(word) - first_time >= child_units)
			break;
		node = tw_follow_link(wheel, words, node);
	} while (++count < most && node != head);

	if (count) {
		tw_list_splice(wheel, slot->below + place, first, wheel->links[node].prev, count);
		tw_list_start_at(wheel, head, node);
	}
	return count;
}

/*
 * Cascade up to @most timers from the front of @slot, and stop short of one that needs more
 * than a new place or none. This loop is most of the wheel's work, so it calls nothing,
 * compares times where a tick would need a division, and updates the slot's head only once.
 *
 * Return: what is left of @most.
 */
static noinline int cascade_usual(struct tw_table *table, u32 priority, const struct tw_slot *slot,
				  int most)
{
	const u64 first_time = tw_first_time_of_tick(&table->scale, slot->first_tick);
	const u64 child_units = tw_level_span(slot->level - 1) * table->scale.tick_units;
	const u64 usual = tw_word_filed(0, 0, priority);
	const size_t head = slot->head, below = slot->below;
	/* From the start of the slot to the end of its bank, in slots of the child. */
	const u64 bank_places = (TW_BANK_SLOTS - head % TW_BANK_SLOTS) * TW_BANK_SLOTS;
	struct tw_wheel *wheel = table->wheel;
	TW_WORDS words = table->words;
	size_t node, next;

	for (node = wheel->links[head].next; node != head; node = next) {
		u64 *shared = tw_word_in(words, node - TW_HEADS);
		u64 word = READ_ONCE(*shared);
		u64 offset, place, to;

		next = tw_follow_link(wheel, words, node);
		if (unlikely((word ^ usual) & TW_WORD_ROUTE)) {
			if (!word || tw_table_let_go_at_once(table, shared, word)) {
				wheel->links[node].next = 0;
				goto done;
			}
			if (((word ^ usual) & TW_WORD_PLACE) || !tw_table_keeps_place(table, word))
				break;
		}
		if (unlikely(check_sub_overflow(tw_word_time(word), first_time, &offset)))
			break;
		place = offset / child_units;
		if (place < TW_BANK_SLOTS)
			to = below + place;
		else if (likely(place < bank_places))
			to = head + place / TW_BANK_SLOTS;
		else
			to = tw_lane_entry(&wheel->lanes[priority],
					   tw_tick_of_time(&table->scale, tw_word_time(word)));
		tw_list_append(wheel, to, node);
done:
		if (!--most) {
			node = next;
			break;
		}
	}
	tw_list_start_at(wheel, head, node);
	return most;
}

/* Return: what is left of @budget, which is above 0. */
int tw_cascade_slot(struct tw_table *table, u32 priority, const struct tw_slot *slot, int budget)
{
	struct tw_wheel *wheel = table->wheel;
	u32 taken = cascade_together(table, priority, slot, budget);
	int left = budget - (int)taken;
	u32 index;

	wheel->lanes[priority].idle_until = 0;
	while (left > 0) {
		int done = left - cascade_usual(table, priority, slot, left);

		taken += done;
		left -= done;
		if (!left || !tw_wheel_take(wheel, slot, &index))
			break;
		left -= cascade_unusual(table, priority, slot, index);
		taken++;
	}
	tw_wheel_end_cascade(wheel, slot, taken);
	table->counters.cascaded += taken;
	trace_twheel_cascade(table->wheel_id, priority, slot->level, taken);
	return left - TW_SEARCH_COST;
}
