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
 * The object is often a cache miss. If the handle's address came from there, each load from
 * the handle would wait too, and fill the processor's queues. So the address is guessed, and
 * only a branch depends on the object. Return: false if the object has no wheel.
 */
static __always_inline bool tw_blind_find_wheel(struct tw_blind *blind, struct tw_timer *timer)
{
	struct twheel *const guess = tw_last_wheel;

	blind->wheel = guess;
	/* Or the compiler would use the object's equal value after all. */
	asm volatile("" : "+r"(blind->wheel));
	/* It changes only at the object's init and destroy, when one thread has it. */
	if (likely(data_race(timer->wheel) == guess))
		return true;
	blind->wheel = tw_object_wheel(timer);
	if (blind->wheel)
		tw_last_wheel = blind->wheel;
	return blind->wheel;
}

/* Return: true if this thread seems to have the bias. tw_blind_check_copy() then has to follow. */
static __always_inline bool tw_blind_begin(struct tw_blind *blind, struct tw_timer *timer)
{
	if (!tw_blind_find_wheel(blind, timer) || !tw_object_at_home(timer))
		return false;
	blind->bias = READ_ONCE(blind->wheel->blind_bias);
	return tw_bias_try(blind->bias);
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
static __always_inline void tw_blind_end(const struct tw_blind *blind, bool device)
{
	if (!device)
		return;
	/* Pairs with await_blind_store(). */
	smp_store_release(&blind->floor->storing, 0);
}

/*
 * Return: true if the lock is held and the copy is true. tw_blind_end() then has to follow.
 * Otherwise tw_blind_has_lock() tells which is not so.
 */
static __always_inline bool tw_blind_check_copy(struct tw_blind *blind, struct tw_timer *timer,
						bool device)
{
	blind->floor = READ_ONCE(blind->bias->floor);
	blind->old = READ_ONCE(timer->word_copy);
	if (device)
		WRITE_ONCE(blind->floor->storing, 1);
	if (!tw_blind_below_floor(blind))
		return true;
	tw_blind_end(blind, device);
	return false;
}

/* Return: false if the floor has overtaken the store. A process engine's needs the lock to rise. */
static __always_inline bool tw_blind_store(const struct tw_blind *blind, struct tw_timer *timer,
					   u64 word, bool device)
{
	WRITE_ONCE(*tw_object_word(blind->wheel, timer), word);
	return !device || !tw_blind_below_floor(blind);
}

static __always_inline bool tw_blind_has_lock(struct tw_bias *bias)
{
	if (likely(READ_ONCE(bias->floor) != &tw_no_floor))
		return true;
	tw_bias_leave(bias);
	return false;
}

#endif /* TW_BLIND_H */
