// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "core/precascade.h"
#include "rig.h"

/* A list's front only moves on, so this bounds the timers that one rig fires. */
#define LIST_ROOM(capacity) ((capacity) + 50000)

static void list_insert(struct sorted_list *list, u32 timer, u64 tick)
{
	u32 place = list->end++;

	for (; place > list->first && list->entries[place - 1].tick > tick; place--)
		list->entries[place] = list->entries[place - 1];
	list->entries[place] = (struct entry){ .tick = tick, .timer = timer };
}

static bool list_remove(struct sorted_list *list, u32 timer)
{
	for (u32 place = list->first; place < list->end; place++) {
		if (list->entries[place].timer != timer)
			continue;
		memmove(&list->entries[place], &list->entries[place + 1],
			(--list->end - place) * sizeof(struct entry));
		return true;
	}
	return false;
}

static struct entry list_front(const struct sorted_list *list)
{
	if (list->first == list->end)
		return (struct entry){ .tick = U64_MAX, .timer = UINT32_MAX };
	return list->entries[list->first];
}

struct rig *rig_new(u32 capacity, u64 now, u32 pace, u32 lane)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	rig->wheel = calloc(1, tw_wheel_size(capacity));
	rig->lane = &rig->wheel->lanes[lane];
	rig->now = now;
	rig->ticks = calloc(capacity, sizeof(*rig->ticks));
	rig->waiting.entries = calloc(LIST_ROOM(capacity), sizeof(struct entry));
	rig->overdue.entries = calloc(LIST_ROOM(capacity), sizeof(struct entry));
	tw_wheel_init(rig->wheel, now, pace);
	return rig;
}

void rig_free(struct rig *rig)
{
	free(rig->overdue.entries);
	free(rig->waiting.entries);
	free(rig->ticks);
	free(rig->wheel);
	free(rig);
}

void rig_remove(struct rig *rig, u32 timer)
{
	bool listed = list_remove(&rig->waiting, timer) || list_remove(&rig->overdue, timer);

	assert_int_equal(tw_wheel_holds(rig->wheel, timer), listed);
	tw_wheel_remove(rig->wheel, timer);
	assert_false(tw_wheel_holds(rig->wheel, timer));
}

void rig_add(struct rig *rig, u32 timer, u64 tick)
{
	if (tw_wheel_holds(rig->wheel, timer))
		rig_remove(rig, timer);
	rig->ticks[timer] = tick;
	if (tick > rig->now) {
		list_insert(&rig->waiting, timer, tick);
		tw_wheel_add(rig->wheel, rig->lane, timer, tick);
	} else {
		list_insert(&rig->overdue, timer, rig->now);
		tw_wheel_add_overdue(rig->wheel, rig->lane, timer, rig->now);
	}
}

static void fire(struct rig *rig, u32 timer)
{
	struct entry waiting = list_front(&rig->waiting);
	struct entry overdue = list_front(&rig->overdue);

	if (timer == overdue.timer) {
		assert_true(waiting.tick > overdue.tick);
		rig->overdue.first++;
	} else {
		assert_int_equal(timer, waiting.timer);
		assert_in_range(waiting.tick, rig->punctual ? rig->now : 0, rig->now);
		rig->waiting.first++;
	}
	tw_wheel_remove(rig->wheel, timer);
	rig->fired++;
}

static u32 cascade(struct rig *rig, const struct tw_slot *slot, u32 budget)
{
	u32 done, timer;

	for (done = 0; done < budget && tw_wheel_take(rig->wheel, slot, &timer); done++) {
		assert_true(tw_slot_spans(slot, rig->ticks[timer]));
		tw_wheel_cascade(rig->wheel, slot, timer, rig->ticks[timer]);
	}
	assert_int_not_equal(done, 0);
	tw_wheel_end_cascade(rig->wheel, slot, done);
	return done;
}

/* Fire or cascade up to @budget timers. */
void rig_expire(struct rig *rig, u32 budget)
{
	struct tw_slot slot;
	u32 timer;

	while (budget) {
		if (tw_list_first(rig->wheel, rig->lane->due, &timer)) {
			fire(rig, timer);
			budget--;
			continue;
		}
		rig->searches++;
		if (tw_wheel_advance(rig->wheel, rig->lane, rig->now, &slot)) {
			u32 done = cascade(rig, &slot, budget);

			rig->cascaded_when_due += done;
			budget -= done;
		} else if (!tw_list_first(rig->wheel, rig->lane->due, &timer)) {
			assert_int_equal(rig->lane->cursor, rig->now);
			assert_true(list_front(&rig->waiting).tick > rig->now);
			assert_int_equal(rig->overdue.first, rig->overdue.end);
			return;
		}
	}
}

void rig_precascade(struct rig *rig, u32 budget)
{
	struct tw_slot slot;

	while (budget && tw_precascade_owed(rig->wheel, rig->now, 0)) {
		u32 done;

		tw_precascade_slot(rig->wheel, tw_precascade_most_urgent(rig->wheel, rig->now),
				   &slot);
		done = cascade(rig, &slot, budget);
		rig->precascaded += done;
		budget -= done;
	}
}

/* What a read does when its copy faults. */
void rig_take_and_put_back(struct rig *rig, u32 count)
{
	u32 timer;

	if (!count || !tw_list_first(rig->wheel, rig->lane->due, &timer))
		return;
	tw_wheel_remove(rig->wheel, timer);
	rig_take_and_put_back(rig, count - 1);
	tw_wheel_put_back(rig->wheel, rig->lane, timer);
}

static u32 banks_lent(const struct tw_lane *lane)
{
	u32 lent = 0;

	for (u32 level = 0; level < TW_RINGS; level++)
		lent += !lane->levels[level];
	return lent;
}

/* Timers that are queued as due would be met early, which is for the table to find out. */
void rig_step_back(struct rig *rig, u64 ticks)
{
	u32 lent = banks_lent(rig->lane);

	if (!tw_list_empty(rig->wheel, rig->lane->due) || rig->overdue.first != rig->overdue.end)
		return;
	rig->now -= min(ticks, rig->now);
	assert_in_range(tw_wheel_rewind(rig->wheel, rig->now), 0, TW_HEADS - 1);
	rig->banks_recalled += lent - banks_lent(rig->lane);
}

u64 rig_next_work(const struct rig *rig)
{
	u64 next = tw_wheel_next_work(rig->wheel, rig->lane);
	u64 first = min(list_front(&rig->waiting).tick, list_front(&rig->overdue).tick);

	tw_precascade_owed(rig->wheel, rig->now, 0);
	next = min(next, rig->wheel->precascade_tick);
	assert_int_equal(hweight64(rig->wheel->spare) + rig->lane->children,
			 TW_SPARE_BANKS + banks_lent(rig->lane));
	if (first == U64_MAX) {
		assert_int_equal(next, U64_MAX);
		assert_int_equal(rig->lane->children, 0);
	}
	assert_true(next <= max(first, rig->now));
	return next;
}

/* Make a pass whenever the wheel asks for one, and at no other time. */
void rig_run_until(struct rig *rig, u64 tick)
{
	for (u64 next; (next = rig_next_work(rig)) <= tick; rig->passes++) {
		rig->now = max(next, rig->now);
		rig_expire(rig, UNLIMITED);
		rig_precascade(rig, UNLIMITED);
	}
	rig->now = tick;
}
