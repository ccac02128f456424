/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Cascading a crowded slot when it is due would make its timers late, so that is done
 * earlier. The plan says which slot to precascade next, and from which tick.
 */
#ifndef TW_PRECASCADE_H
#define TW_PRECASCADE_H

#include "wheel.h"

void tw_precascade_replan(struct tw_wheel *wheel, u64 now);
u32 tw_precascade_slot(struct tw_wheel *wheel, size_t head, struct tw_slot *slot);
size_t tw_precascade_most_urgent(const struct tw_wheel *wheel, u64 now);

/* Bring the plan up to date. Return: whether it has had work to do for @lag ticks. */
static inline bool tw_precascade_owed(struct tw_wheel *wheel, u64 now, u32 lag)
{
	if (unlikely(wheel->unplanned || wheel->precascade_tick <= now))
		tw_precascade_replan(wheel, now);
	return wheel->precascade_tick <= now && now - wheel->precascade_tick >= lag;
}

/* Whether the slot at @head has been cascaded in part. A @head of 0 gives false. */
static inline bool tw_precascade_begun(const struct tw_wheel *wheel, size_t head)
{
	return wheel->child[head] && !tw_list_empty(wheel, head);
}

#endif /* TW_PRECASCADE_H */
