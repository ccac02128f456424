/* SPDX-License-Identifier: MIT */
/*
 * A biased lock: a mutex that costs no atomic operation while one thread has it to itself.
 *
 * That thread has the bias, and locks by setting its own busy flag. Any other takes the
 * mutex and revokes the bias. The barrier that the two sides need between their store and
 * their load is paid by the revoker alone, with membarrier(). All zeroes is an open lock.
 */
#ifndef TW_LOCK_H
#define TW_LOCK_H

#include <pthread.h>

#include "core/portable.h"

/* Other C libraries cannot dlopen() a library that uses the faster model. */
#ifdef __GLIBC__
#define TW_FAST_TLS __attribute__((__tls_model__("initial-exec")))
#else
#define TW_FAST_TLS
#endif

#define TW_BIASES 32

/* What a blind store goes by: these two fields of the map. See blind.h. */
struct tw_floor {
	__aligned_u64 word;
	u64 storing;
};

/* Never given to another thread, as a thread that has lost the bias may still set @busy. */
struct tw_bias {
	/* @thread while it has the bias, and otherwise 0. */
	uintptr_t holder;
	uintptr_t thread;
	u32 busy;
	/*
	 * The lock's floor while @thread has the bias, and otherwise tw_no_floor. So a
	 * comparison that a fast path makes anyway can serve as its second look.
	 */
	struct tw_floor *floor;
};

/* Every word is below it. */
extern struct tw_floor tw_no_floor __attribute__((__visibility__("hidden")));

struct tw_lock {
	/* The one that was granted last, or NULL. */
	struct tw_bias *bias;
	bool held_by_mutex;
	bool may_bias;
	/* The program promises that threads never meet here. */
	bool one_thread;
	u32 waiters;
	struct tw_floor *floor;

	pthread_mutex_t mutex;
	/* Who took the mutex last, and how often in a row. */
	uintptr_t last_thread;
	u32 streak;
	struct tw_bias biases[TW_BIASES];
};

void tw_lock_init(struct tw_lock *lock, bool one_thread);
/* With no other thread about. */
void tw_lock_set_floor(struct tw_lock *lock, struct twheel_map *map);
void tw_lock_slowly(struct tw_lock *lock);
/* In long work: let any thread that waits for the lock have it for a moment. */
void tw_lock_yield(struct tw_lock *lock);

static __always_inline uintptr_t tw_this_thread(void)
{
#if defined(__x86_64__) || defined(__aarch64__)
	return (uintptr_t)__builtin_thread_pointer();
#else
	return (uintptr_t)pthread_self();
#endif
}

static __always_inline void tw_bias_leave(struct tw_bias *bias)
{
	/* Pairs with revoke_bias(). */
	smp_store_release(&bias->busy, 0);
}

/*
 * The first half of taking the lock by @bias. If it returns true, the caller looks a second
 * time whether it has the bias, and leaves if not.
 */
static __always_inline bool tw_bias_try(struct tw_bias *bias)
{
	/* This look only keeps other threads off the flag, so a stale value will do. */
	if (unlikely(data_race(bias->holder) != tw_this_thread()))
		return false;
	WRITE_ONCE(bias->busy, 1);
	/* The revoker's membarrier() makes this a full barrier. */
	barrier();
	return true;
}

/* Take the lock, if this thread has @bias. */
static __always_inline bool tw_bias_enter(struct tw_bias *bias)
{
	if (!tw_bias_try(bias))
		return false;
	/* Loaded once, after the barrier. It is plain so that it can be part of the test. */
	if (likely(data_race(bias->holder)))
		return true;
	tw_bias_leave(bias);
	return false;
}

static __always_inline void tw_lock_take(struct tw_lock *lock)
{
	struct tw_bias *bias = READ_ONCE(lock->bias);

	if (unlikely(!bias || !tw_bias_enter(bias)))
		tw_lock_slowly(lock);
}

static __always_inline void tw_lock_drop(struct tw_lock *lock)
{
	if (likely(!lock->held_by_mutex)) {
		tw_bias_leave(lock->bias);
		return;
	}
	lock->held_by_mutex = false;
	pthread_mutex_unlock(&lock->mutex);
}

#endif /* TW_LOCK_H */
