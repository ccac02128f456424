/* SPDX-License-Identifier: MIT */
/*
 * Takes the place of module/core/exchange.h, by -include, in a module for tests.
 * Exchanges give up as they may on arm64 without LSE, which no emulator shows:
 * one in four at random, and all that are jammed.
 */
#ifndef TW_EXCHANGE_H
#define TW_EXCHANGE_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/timex.h>

#include "jam.h"

#define TW_EXCHANGE_GIVES_UP true

static inline bool gives_up(u64 *shared)
{
	u64 *beside = (u64 *)((unsigned long)shared ^ sizeof(*shared));
	u64 word = READ_ONCE(*beside);

	if (word % JAM_STEP != JAM)
		return !hash_64(get_cycles(), 2);
	cmpxchg64(beside, word, word + JAM_STEP);
	return true;
}

static inline bool tw_exchange(u64 *shared, u64 old, u64 value)
{
	return !gives_up(shared) && try_cmpxchg64(shared, &old, value);
}

static inline bool tw_exchange_relaxed(u64 *shared, u64 old, u64 value)
{
	return tw_exchange(shared, old, value);
}

static inline bool tw_swap(u64 *shared, u64 *old, u64 value)
{
	*old = READ_ONCE(*shared);
	return tw_exchange(shared, *old, value);
}

#endif /* TW_EXCHANGE_H */
