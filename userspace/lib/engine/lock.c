// SPDX-License-Identifier: MIT
/* Granting and revoking the bias. */
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "clock.h"
#include "lock.h"

/* Enough locking in a row to repay the revocation that may follow. */
#define STREAK_FOR_BIAS 1024
/* A thread that is running leaves the lock sooner than a sleep would end. */
#define SPINS	 2000
#define PAUSE_NS 20000
/* Many thousand times what a processor takes to make a store visible. */
#define SETTLE_NS 10000000

struct tw_floor tw_no_floor = { .word = U64_MAX };

static bool membarrier(int command)
{
	return !syscall(SYS_membarrier, command, 0, 0);
}

void tw_lock_init(struct tw_lock *lock, bool one_thread)
{
	WRITE_ONCE(lock->one_thread, one_thread);
	WRITE_ONCE(lock->may_bias,
		   one_thread || membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
}

void tw_lock_set_floor(struct tw_lock *lock, struct twheel_map *map)
{
	struct tw_floor *floor = (struct tw_floor *)&map->floor;
	struct tw_bias *bias = READ_ONCE(lock->bias);

	WRITE_ONCE(lock->floor, floor);
	if (bias && READ_ONCE(bias->holder) == tw_this_thread())
		WRITE_ONCE(bias->floor, floor);
}

static void revoke_bias(struct tw_lock *lock, struct tw_bias *bias)
{
	WRITE_ONCE(bias->holder, 0);
	WRITE_ONCE(bias->floor, &tw_no_floor);
	/* Now either the holder's next look finds it gone, or its busy flag is visible. */
	if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) {
		/* A sandbox has been entered since the lock was made. This happens only once. */
		WRITE_ONCE(lock->may_bias, false);
		tw_pause(SETTLE_NS);
	}
	/* Pairs with tw_bias_leave(). */
	for (u32 spins = 0; smp_load_acquire(&bias->busy); spins++)
		if (spins >= SPINS)
			tw_pause(PAUSE_NS);
}

/* Return: NULL if other threads have used them all up. */
static struct tw_bias *bias_for(struct tw_lock *lock, uintptr_t thread)
{
	for (struct tw_bias *bias = lock->biases; bias < lock->biases + TW_BIASES; bias++)
		if (!bias->thread || bias->thread == thread)
			return bias;
	return NULL;
}

static void grant_bias(struct tw_lock *lock, struct tw_bias *bias, uintptr_t thread)
{
	bias->thread = thread;
	WRITE_ONCE(bias->floor, READ_ONCE(lock->floor));
	WRITE_ONCE(bias->busy, 1);
	WRITE_ONCE(bias->holder, thread);
	WRITE_ONCE(lock->bias, bias);
}

void tw_lock_slowly(struct tw_lock *lock)
{
	const uintptr_t self = tw_this_thread();
	struct tw_bias *bias = NULL;

	if (READ_ONCE(lock->one_thread)) {
		grant_bias(lock, lock->biases, self);
		return;
	}
	if (pthread_mutex_trylock(&lock->mutex)) {
		__atomic_add_fetch(&lock->waiters, 1, __ATOMIC_RELAXED);
		pthread_mutex_lock(&lock->mutex);
		__atomic_sub_fetch(&lock->waiters, 1, __ATOMIC_RELAXED);
	}
	if (lock->bias && READ_ONCE(lock->bias->holder))
		revoke_bias(lock, lock->bias);
	/* The very first thread is given the benefit of the doubt. */
	if (lock->last_thread != self)
		lock->streak = lock->last_thread ? 0 : STREAK_FOR_BIAS - 1;
	lock->last_thread = self;
	if (++lock->streak == STREAK_FOR_BIAS && READ_ONCE(lock->may_bias))
		bias = bias_for(lock, self);
	if (!bias) {
		lock->held_by_mutex = true;
		return;
	}
	grant_bias(lock, bias, self);
	pthread_mutex_unlock(&lock->mutex);
}

void tw_lock_yield(struct tw_lock *lock)
{
	if (lock->held_by_mutex ? !READ_ONCE(lock->waiters) : !!READ_ONCE(lock->bias->holder))
		return;
	tw_lock_drop(lock);
	/* Or this thread would have the mutex again before the other had woken. */
	tw_pause(PAUSE_NS);
	tw_lock_take(lock);
}
