/* SPDX-License-Identifier: MIT */
/*
 * Blind stores. In a server a timer's word is rarely in the cache, and loading it is most
 * of the timer's cost. So an object has a copy of its word, and the thread that has the lock's
 * bias stores to the word without loading it. The engine's floor says which copies are
 * still true. linux/twheel.h has the protocol.
 */
#ifndef TW_BLIND_H
#define TW_BLIND_H

#include "object.h"

static_assert(offsetof(struct twheel_map, storing) ==
		      offsetof(struct twheel_map, floor) + offsetof(struct tw_floor, storing),
	      "a struct tw_floor overlays the map");

struct tw_blind {
	struct twheel *wheel;
	struct tw_bias *bias;
	struct tw_floor *floor;
	/* The object's copy of its word. */
	u64 old;
};

/*
 * Return: true if this thread seems to have the bias. If the copy is then at or above the
 * floor, it does have the lock. If not, tw_blind_has_lock() tells.
 */
static __always_inline bool tw_blind_begin(struct tw_blind *blind, struct twheel_timer *timer)
{
	blind->wheel = tw_object_wheel(tw_inside(timer));
	if (unlikely(!blind->wheel) || !tw_object_at_home(tw_inside(timer)))
		return false;
	blind->bias = READ_ONCE(blind->wheel->blind_bias);
	if (!tw_bias_try(blind->bias))
		return false;
	blind->floor = READ_ONCE(blind->bias->floor);
	blind->old = READ_ONCE(tw_inside(timer)->word_copy);
	WRITE_ONCE(blind->floor->storing, 1);
	return true;
}

static __always_inline bool tw_blind_below_floor(const struct tw_blind *blind)
{
	/* The module's barrier on every CPU, as the wheel becomes shared, makes this a full one. */
	barrier();
	if (sizeof(long) < sizeof(u64))
		return blind->old < READ_ONCE(blind->floor->word);
	/* One load here, and plain so that it can be part of the test. */
	return unlikely(blind->old < data_race(blind->floor->word));
}

/* The store has been made, or will not be. The lock is still held. */
static __always_inline void tw_blind_end(const struct tw_blind *blind)
{
	/* Pairs with await_blind_store(). */
	smp_store_release(&blind->floor->storing, 0);
}

static __always_inline bool tw_blind_has_lock(struct tw_bias *bias)
{
	if (likely(READ_ONCE(bias->floor) != &tw_no_floor))
		return true;
	tw_bias_leave(bias);
	return false;
}

#endif /* TW_BLIND_H */
