/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The only exchanges that the core makes on a mapped word. Each ends in bounded
 * time, whatever userspace does to that word or to those beside it.
 *
 * Where TW_EXCHANGE_GIVES_UP, the price is that one may fail although the word
 * held what was expected. A failure changes nothing and orders nothing.
 */
#ifndef TW_EXCHANGE_H
#define TW_EXCHANGE_H

#include "portable.h"

#if defined(__KERNEL__) && defined(CONFIG_ARM64)

#include <asm/cpufeature.h>

/*
 * Without LSE, cmpxchg() and xchg() repeat an exclusive load and store until no
 * other CPU has written to the cache line in between, which need never happen.
 */
#define TW_EXCHANGE_GIVES_UP true
#define TW_EXCLUSIVE_TRIES   8

static __always_inline bool tw_has_lse(void)
{
	return cpus_have_final_cap(ARM64_HAS_LSE_ATOMICS);
}

/* One try, which is a release if it succeeds. */
static __always_inline bool tw_store_exclusive(u64 *shared, u64 old, u64 value)
{
	u64 failed;

	asm volatile("	ldxr	%[failed], %[word]\n"
		     "	sub	%[failed], %[failed], %[old]\n"
		     "	cbnz	%[failed], 1f\n"
		     "	stlxr	%w[failed], %[value], %[word]\n"
		     "1:"
		     : [failed] "=&r"(failed), [word] "+Q"(*shared)
		     : [old] "r"(old), [value] "r"(value)
		     : "memory");
	return !failed;
}

static __always_inline bool tw_exchange_relaxed(u64 *shared, u64 old, u64 value)
{
	if (tw_has_lse())
		return cmpxchg64_relaxed(shared, old, value) == old;
	for (u32 tries = 0; tries < TW_EXCLUSIVE_TRIES; tries++) {
		if (tw_store_exclusive(shared, old, value))
			return true;
		if (READ_ONCE(*shared) != old)
			break;
	}
	return false;
}

static __always_inline bool tw_exchange(u64 *shared, u64 old, u64 value)
{
	if (tw_has_lse())
		return try_cmpxchg64(shared, &old, value);
	if (!tw_exchange_relaxed(shared, old, value))
		return false;
	/* After a release, this makes the exchange fully ordered, as in arm64's own. */
	smp_mb();
	return true;
}

static __always_inline bool tw_swap(u64 *shared, u64 *old, u64 value)
{
	if (tw_has_lse()) {
		*old = xchg(shared, value);
		return true;
	}
	*old = READ_ONCE(*shared);
	return tw_exchange(shared, *old, value);
}

#else

#define TW_EXCHANGE_GIVES_UP false

/* Put @value in place of @old, and order nothing. Return: whether it did. */
static __always_inline bool tw_exchange_relaxed(u64 *shared, u64 old, u64 value)
{
	return cmpxchg64_relaxed(shared, old, value) == old;
}

/* The same, fully ordered. */
static __always_inline bool tw_exchange(u64 *shared, u64 old, u64 value)
{
	return try_cmpxchg64(shared, &old, value);
}

/* The same, whatever is there, which goes to *@old. */
static __always_inline bool tw_swap(u64 *shared, u64 *old, u64 value)
{
	*old = xchg(shared, value);
	return true;
}

#endif

#endif /* TW_EXCHANGE_H */
