// SPDX-License-Identifier: MIT
/* A handle's way to its engine, and the growth of its table. */
#include <stdio.h>
#include <stdlib.h>

#include "handle.h"

int tw_ioctl(struct twheel *wheel, unsigned long command, void *argument, enum tw_access access)
{
	/* The device has its own lock, which is what lets a signal handler use it. */
	const bool lock = wheel->engine.process && !(access & TW_LOCKED);
	int ret;

	tw_handle_check_thread(wheel);
	if (lock)
		tw_lock(wheel);
	ret = wheel->engine.calls->ioctl(&wheel->engine, command, argument);
	if (lock)
		tw_unlock(wheel);
	return ret;
}

int tw_handle_own(struct twheel *wheel, bool seize)
{
	__u64 *owner = &wheel->engine.map->owner;
	u64 seen = READ_ONCE(*owner);

	if (wheel->engine.process)
		return 0;
	do {
		if (seen && seen != wheel->key && seen != wheel->owner_key && !seize)
			return -EBUSY;
	} while (!try_cmpxchg64(owner, &seen, wheel->key));
	/* Pairs with tw_handle_check_owner(). */
	smp_store_release(&wheel->owner_key, wheel->key);
	return 0;
}

void tw_handle_update_limits(struct twheel *wheel)
{
	struct tw_local *local = wheel->local;
	__u64 *limit = wheel->one_thread ? &local->one_thread_limit : &local->plain_limit;
	const bool shared = !wheel->engine.process && !wheel->one_thread;

	if (!READ_ONCE(local->pid) || !(shared || tw_handle_is_ours(wheel)))
		return;
	xchg(&local->shared_limit, min(tw_generation_count(wheel), tw_capacity(wheel)));
	if (wheel->cancel_mask && !wheel->one_thread)
		return;
	/* Fully ordered. If another thread makes the first owner, the last store here is of 0. */
	xchg(limit, tw_ids_need_checks(wheel) ? 0 : tw_capacity(wheel));
	if (tw_ids_need_checks(wheel))
		WRITE_ONCE(*limit, 0);
}

int tw_handle_catch_up(struct twheel *wheel, u64 index)
{
	u64 known = tw_capacity(wheel), usable;
	int ret;

	if (tw_map_capacity(wheel->engine.map) == known)
		return index < known;
	ret = wheel->engine.calls->map_words(&wheel->engine, &usable);
	/* Pairs with tw_capacity(). */
	while (known < usable && !try_cmpxchg64(&wheel->capacity, &known, usable))
		;
	tw_handle_update_limits(wheel);
	return index < tw_capacity(wheel) ? 1 : ret;
}

int tw_handle_grow(struct twheel *wheel, u64 count)
{
	int ret = tw_ioctl(wheel, TWHEEL_IOC_RESERVE, &count, 0);

	if (ret || !count)
		return ret;
	ret = tw_handle_catch_up(wheel, count - 1);
	/* Only a stray write to the map can hide the growth. */
	return ret > 0 ? 0 : ret ?: -EIO;
}

#ifdef TWHEEL_DEBUG
void tw_handle_check_thread(struct twheel *wheel)
{
	uintptr_t first;

	if (!wheel->one_thread)
		return;
	first = __sync_val_compare_and_swap(&wheel->only_thread, 0, tw_this_thread());
	if (first && first != tw_this_thread()) {
		fputs("libtwheel: a second thread used a wheel with TWHEEL_SETUP_ONE_THREAD\n",
		      stderr);
		abort();
	}
}
#endif
