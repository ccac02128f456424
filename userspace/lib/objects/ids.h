/* SPDX-License-Identifier: MIT */
/* The allocator of ids, which also knows the timer object behind each. */
#ifndef TW_IDS_H
#define TW_IDS_H

#include <pthread.h>

#include "handle.h"

/* 64 to this power is above TWHEEL_LIMIT_MAX. */
#define TW_ID_LEVELS 5

/* Made when a handle first needs it. */
struct tw_ids {
	struct tw_objects objects;
	/* Guards all that follows, and is never held during a callback. */
	pthread_mutex_t lock;
	/* How many indexes the arrays cover. */
	u32 size;
	/* Level 0 has a bit for each index in use, and the others for each full word below. */
	u64 *full[TW_ID_LEVELS];
	/* Of the raw id in use, or else of the next one. */
	u8 *tags;
	struct tw_timer **timers;

	/* These are callback.c's. Only threads that meet on one timer lengthen them. */
	struct tw_call *calls;
	struct tw_waiter *waiters;
	struct tw_carry *carries;
};

/* NULL until the handle has needed them. */
static inline struct tw_ids *tw_ids_of(const struct twheel *wheel)
{
	return (struct tw_ids *)tw_handle_objects(wheel);
}

/* NULL if there is no memory. */
struct tw_ids *tw_ids_create(const struct tw_objects *objects);
void tw_ids_destroy(struct tw_ids *ids);

static inline void tw_ids_lock(struct tw_ids *ids)
{
	pthread_mutex_lock(&ids->lock);
}

static inline void tw_ids_unlock(struct tw_ids *ids)
{
	pthread_mutex_unlock(&ids->lock);
}

/* The rest are called under the lock. The first two return an index or an error. */
int tw_ids_take_lowest(struct twheel *wheel);
int tw_ids_take(struct twheel *wheel, u32 index);
bool tw_ids_in_use(const struct tw_ids *ids, u32 index);
void tw_ids_release(struct tw_ids *ids, u32 index);

static inline struct tw_timer *tw_ids_timer(const struct tw_ids *ids, u64 id)
{
	if (TWHEEL_ID_TAG(id) != TWHEEL_TIMER_TAG || TWHEEL_ID_INDEX(id) >= ids->size)
		return NULL;
	return ids->timers[TWHEEL_ID_INDEX(id)];
}

#endif /* TW_IDS_H */
