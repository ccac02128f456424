/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The core's primitives, in a process. Each name means what it means in the kernel. */
#ifndef TW_USER_H
#define TW_USER_H

#include <assert.h>
#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#include "segments.h"

/* libatomic may stand in with a lock, which neither the kernel nor another process would take. */
#ifndef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_8
#error "libtwheel needs a processor with a 64-bit compare-exchange: see docs/installing.md"
#endif

#define TW_IN_KERNEL false
/* The type of a table's words. */
#define TW_WORDS const struct tw_segments *

typedef __u8 u8;
typedef __u16 u16;
typedef __s16 s16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s64 s64;

#define U64_MAX	      (~0ULL)
#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_SEC  1000000000ULL
#define BIT(bit)      (1U << (bit))
#define BIT_ULL(bit)  (1ULL << (bit))

#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define noinline	    __attribute__((__noinline__))

static inline u64 smaller(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 larger(u64 a, u64 b)
{
	return a > b ? a : b;
}

static inline u32 round_up(u32 value, u32 step)
{
	return (value + step - 1) / step * step;
}

/* The core compares unsigned values only. */
#define min(a, b)	  ((typeof(a))smaller(a, b))
#define max(a, b)	  ((typeof(a))larger(a, b))
#define min_t(type, a, b) ((type)smaller((type)(a), (type)(b)))

#define check_add_overflow(a, b, sum)	     __builtin_add_overflow(a, b, sum)
#define check_sub_overflow(a, b, difference) __builtin_sub_overflow(a, b, difference)
#define check_mul_overflow(a, b, product)    __builtin_mul_overflow(a, b, product)

#define __fls(bits)	((u32)__builtin_clzll(bits) ^ 63)
#define __ffs64(bits)	((u32)__builtin_ctzll(bits))
#define hweight64(bits) ((u32)__builtin_popcountll(bits))

#define prefetch(address) __builtin_prefetch(address)

/* A process has no secrets from itself. */
#define array_index_nospec(index, size) ((void)(size), (index))

#define barrier()		 __asm__ __volatile__("" ::: "memory")
#define READ_ONCE(place)	 __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
/* Pairs with a release of the same place, or with a fully ordered exchange. */
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
/* Pairs with an acquire of the same place. */
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* A load for which any value will do. Unlike READ_ONCE(), it can be part of a comparison. */
#ifdef __SANITIZE_THREAD__
/* The sanitizer would report a plain one. */
#define data_race(place) READ_ONCE(place)
#else
/* Plain, for the compiler to fold. */
#define data_race(place) (place)
#endif

/*
 * The kernel's exchanges are fully ordered, which is more than C's sequential
 * consistency: on arm64 a later plain load can pass the store half of C's.
 */
static __always_inline void order_after_exchange(void)
{
#if !defined(__x86_64__) && !defined(__i386__)
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

static __always_inline u64 xchg(u64 *place, u64 value)
{
	u64 old = __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST);

	order_after_exchange();
	return old;
}

/* Fully ordered if it succeeds, and not at all if it fails. */
static __always_inline bool try_cmpxchg64(u64 *place, u64 *old, u64 value)
{
	if (!__atomic_compare_exchange_n(place, old, value, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_RELAXED))
		return false;
	order_after_exchange();
	return true;
}

static __always_inline u64 cmpxchg64_relaxed(u64 *place, u64 old, u64 value)
{
	__atomic_compare_exchange_n(place, &old, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return old;
}

/* A store, and then a full barrier. */
#define smp_store_mb(place, value) ((void)xchg(&(place), value))

static __always_inline u64 *tw_word_in(const struct tw_segments *words, size_t index)
{
	return tw_segments_item(words, index, sizeof(u64));
}

struct tw_generations {
	const struct tw_segments *array;
};

static inline const u32 *tw_generation_in(const struct tw_generations *generations, size_t index)
{
	return generations->array ? tw_segments_find(generations->array, index, sizeof(u32)) : NULL;
}

#endif /* TW_USER_H */
