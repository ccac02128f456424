/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The plan for crowded slots, which would hold up other timers if they were left until due. */
#ifndef TW_AHEAD_H
#define TW_AHEAD_H

#include "wheel.h"

void tw_ahead_replan(struct tw_wheel *wheel, u64 now);
u32 tw_ahead_slot(struct tw_wheel *wheel, size_t head, struct tw_slot *slot);
size_t tw_ahead_most_urgent(const struct tw_wheel *wheel, u64 now);

/* Bring the plan up to date. Return: whether it has had work to do for @lag ticks. */
static inline bool tw_ahead_owed(struct tw_wheel *wheel, u64 now, u32 lag)
{
	if (unlikely(wheel->unplanned || wheel->ahead_tick <= now))
		tw_ahead_replan(wheel, now);
	return wheel->ahead_tick <= now && now - wheel->ahead_tick >= lag;
}

/* Whether the slot at @head has been lowered in part. Never so for 0. */
static inline bool tw_ahead_begun(const struct tw_wheel *wheel, size_t head)
{
	return wheel->child[head] && !tw_list_empty(wheel, head);
}

#endif /* TW_AHEAD_H */
