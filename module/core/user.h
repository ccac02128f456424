/* SPDX-License-Identifier: MIT */
/* The few kernel helpers that the module's core uses, for userspace. */
#ifndef TW_KERNEL_API_H
#define TW_KERNEL_API_H

#include <assert.h>
#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef __u8 u8;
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
#define min(a, b)		      ((typeof(a))smaller(a, b))
#define max(a, b)		      ((typeof(a))larger(a, b))
#define min_t(type, a, b)	      ((type)smaller((type)(a), (type)(b)))
#define check_add_overflow(a, b, sum) __builtin_add_overflow(a, b, sum)

#define __fls(bits)	((u32)__builtin_clzll(bits) ^ 63)
#define __ffs64(bits)	((u32)__builtin_ctzll(bits))
#define hweight64(bits) ((u32)__builtin_popcountll(bits))

/* A process has no secrets from itself. */
#define array_index_nospec(index, size) ((void)(size), (index))

/*
 * Sequential consistency stands in for the kernel's full barriers, as
 * ThreadSanitizer cannot follow a fence. Weakening any of it loses wake-ups.
 */
#define READ_ONCE(place)	 __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define WRITE_ONCE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
/* A load-acquire, which also never passes an earlier exchange. */
#define smp_load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_SEQ_CST)
/* A store-release. */
#define smp_store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)
/* A store that no later smp_load_acquire() passes. */
#define smp_store_mb(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define xchg(pointer, value)	   __atomic_exchange_n(pointer, value, __ATOMIC_SEQ_CST)
#define try_cmpxchg64(pointer, old, value) \
	__atomic_compare_exchange_n(pointer, old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define cmpxchg64(pointer, old, value) __sync_val_compare_and_swap(pointer, old, value)
#define cmpxchg64_relaxed	       cmpxchg64

#endif /* TW_KERNEL_API_H */
