/* SPDX-License-Identifier: MIT */
/* The allocator of ids, which also knows the timer object behind each. */
#ifndef TW_IDS_H
#define TW_IDS_H

#include <pthread.h>

#include "handle.h"

/* 64 to this power is above TWHEEL_LIMIT_MAX. */
#define TW_ID_LEVELS 5

#define TW_NO_SPARE UINTPTR_MAX

/* Made when a handle first needs it. */
struct tw_ids {
	struct tw_objects objects;
	/* Guards all that follows, and is never held during a callback. */
	pthread_mutex_t lock;
	/* The wheel, if it has one thread and so needs no lock. */
	struct twheel *alone;
	/* How many indexes the arrays cover. */
	u32 size;
	/* Level 0 has a bit for each index in use, and the others for each full word below. */
	u64 *full[TW_ID_LEVELS];
	/* Of the raw id in use, or else of the next one. */
	u8 *tags;
	/*
	 * For each index its object, 0, or an odd link in the stack of spares. A spare
	 * is a destroyed object's index, which the bitmap still has as in use. The next
	 * object takes the newest, whose word is in the cache and may still have its place.
	 */
	uintptr_t *owners;
	/* The link to the newest. */
	uintptr_t spares;
	/* With no spare, objects take from this run, which the bitmap also has as in use. */
	u32 run_next, run_end;

	/* These are callback.c's. Only threads that meet on one timer lengthen them. */
	struct tw_call *calls;
	struct tw_waiter *waiters;
	struct tw_carry *carries;

	/* What each array has, which after a failed growth may be more than the size needs. */
	size_t full_bytes[TW_ID_LEVELS], tags_bytes, owners_bytes, labels_bytes;

	/* For twheelctl. Only a wheel with labels has the array, and only the device a sign. */
	struct tw_label *labels;
	u32 label_count;
	struct tw_sign *sign;
};

/* NULL until the handle has needed them. */
static inline struct tw_ids *tw_ids_of(const struct twheel *wheel)
{
	return (struct tw_ids *)tw_handle_objects(wheel);
}

/* NULL if there is no memory. */
struct tw_ids *tw_ids_create(struct twheel *wheel, const struct tw_objects *objects);
void tw_ids_destroy(struct tw_ids *ids);

static inline void tw_ids_lock(struct tw_ids *ids)
{
	if (ids->alone)
		tw_handle_check_thread(ids->alone);
	else
		pthread_mutex_lock(&ids->lock);
}

static inline void tw_ids_unlock(struct tw_ids *ids)
{
	if (!ids->alone)
		pthread_mutex_unlock(&ids->lock);
}

/* The rest need the lock. The first three may drop it, and return an index or an error. */
int tw_ids_take_with_run(struct twheel *wheel);
int tw_ids_take_lowest(struct twheel *wheel);
int tw_ids_take(struct twheel *wheel, u32 index);
bool tw_ids_in_use(struct tw_ids *ids, u32 index);
void tw_ids_release(struct tw_ids *ids, u32 index);

/* @index is below the size. */
static inline struct tw_timer *tw_ids_timer_at(const struct tw_ids *ids, size_t index)
{
	return ids->owners[index] % 2 ? NULL : (struct tw_timer *)ids->owners[index];
}

static inline struct tw_timer *tw_ids_timer(const struct tw_ids *ids, u64 id)
{
	if (TWHEEL_ID_TAG(id) != TWHEEL_TIMER_TAG || TWHEEL_ID_INDEX(id) >= ids->size)
		return NULL;
	return tw_ids_timer_at(ids, TWHEEL_ID_INDEX(id));
}

static inline void tw_ids_add_spare(struct tw_ids *ids, size_t index)
{
	ids->owners[index] = ids->spares;
	ids->spares = 2 * index + 1;
}

/*
 * An index for an object, with no search, unless there is none at hand or somebody
 * has put a timer there. The caller then sets its owner.
 */
static __always_inline bool tw_ids_take_at_hand(struct tw_ids *ids, const u64 *words, size_t *index)
{
	bool spare = ids->spares != TW_NO_SPARE;

	if (unlikely(!spare && ids->run_next == ids->run_end))
		return false;
	*index = spare ? ids->spares / 2 : ids->run_next;
	if (unlikely(tw_word_state(READ_ONCE(words[*index])) != TWHEEL_IDLE))
		return false;
	if (spare)
		ids->spares = ids->owners[*index];
	else
		ids->run_next++;
	return true;
}

#endif /* TW_IDS_H */
