/* SPDX-License-Identifier: MIT */
/* What is inside a struct twheel_timer. */
#ifndef TW_OBJECT_H
#define TW_OBJECT_H

#include "handle.h"

/* Its callback has not been called yet. */
#define TW_UNCALLED 1
/* The label at its index is its own. */
#define TW_LABELLED 2

/*
 * Whether it is armed, and for when, is in its word alone. -fno-strict-aliasing lets
 * this overlay the public struct: may_alias can crash GCC 12 under -flto.
 */
struct tw_timer {
	/* NULL unless it is initialised. */
	struct twheel *wheel;
	twheel_callback *callback;
	u64 *word;
	u32 index;
	/* Its word when armed and filed, less the time. The priority is in here. */
	uint16_t filed_word;
	/* Under the lock. They share a byte, so that one store sets them up. */
	u8 marks;
	/* It is initialised, on a wheel with one thread. */
	bool alone;
};

static_assert(sizeof(struct tw_timer) <= sizeof(struct twheel_timer), "the size is in the ABI");

static inline u64 tw_timer_id(const struct tw_timer *timer)
{
	return TWHEEL_ID(timer->index, TWHEEL_TIMER_TAG);
}

#endif /* TW_OBJECT_H */
