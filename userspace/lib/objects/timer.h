/* SPDX-License-Identifier: MIT */
/* What is inside a struct twheel_timer. */
#ifndef TW_TIMER_H
#define TW_TIMER_H

#include "ids.h"

/* Whether it is armed, and for when, is in its word alone. */
struct __attribute__((__may_alias__)) tw_timer {
	/* NULL unless it is initialised. */
	struct twheel *wheel;
	twheel_callback *callback;
	u32 index;
	/* Its word when armed and filed, less the time. The priority is in here. */
	uint16_t filed_word;
	/* The callback has been called at least once. Under the lock. */
	bool called;
};

static_assert(sizeof(struct tw_timer) <= sizeof(struct twheel_timer), "the size is in the ABI");

static inline u64 tw_timer_id(const struct tw_timer *timer)
{
	return TWHEEL_ID(timer->index, TWHEEL_TIMER_TAG);
}

/* callback.c. All but the last are called under the lock, which the first two may drop. */
int tw_callback_deliver(struct tw_ids *ids, struct tw_timer *timer,
			const struct twheel_expiry *record, void *context);
int tw_callback_quiesce(struct twheel *wheel, struct tw_timer *timer);
bool tw_callback_running(const struct tw_ids *ids, const struct tw_timer *timer);
void tw_callback_forget(struct tw_ids *ids, const struct tw_timer *timer);
void tw_callback_close(struct tw_ids *ids);

#endif /* TW_TIMER_H */
