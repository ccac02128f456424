/* SPDX-License-Identifier: MIT */
/*
 * The allocator of indexes. An index's owner says whether it is free, or belongs to an
 * allocated id or a timer object. Owners change under the lock, and are read without it.
 */
#ifndef TW_OWNER_H
#define TW_OWNER_H

#include "debug-format.h"
#include "generation.h"

struct tw_owner {
	/* As in struct tw_owner_head. */
	u32 generation;
	u8 use;
	/* The object's callback has been called since its init. */
	bool called;
	/* Its callback restarted it, and it was stopped for a thread that was waiting. */
	bool restart_undone;
	/* A child of fork() cancelled it, which takes effect if the wheel becomes the child's. */
	bool cancel_owed;
	struct tw_timer *timer;
	twheel_callback *callback;
};

static_assert(offsetof(struct tw_owner, timer) == sizeof(struct tw_owner_head),
	      "twheelctl reads it");

/* These three need the lock, which the first two may drop meanwhile. */
int tw_owner_fill_cache(struct twheel *wheel, u32 most);
/* Take this very index. The caller then sets its use. */
int tw_owner_take(struct twheel *wheel, u32 index);
void tw_owner_flush_cache(struct twheel *wheel);

int tw_owner_check_slowly(struct twheel *wheel, u64 id);
/*
 * An item of @array for @index, which is zeroed if it is new. NULL if there is no memory.
 * That can take long, so do not hold the lock.
 */
void *tw_array_item(struct tw_segments *array, u32 index, size_t size);
void tw_array_free(struct tw_segments *array);

/* NULL if no index near it has had an owner. */
static __always_inline struct tw_owner *tw_owner_find(const struct twheel *wheel, size_t index)
{
	return tw_segments_find(&wheel->owners, index, sizeof(struct tw_owner));
}

/* For an index that has had one. */
static __always_inline struct tw_owner *tw_owner_of(const struct twheel *wheel, size_t index)
{
	return tw_segments_item(&wheel->owners, index, sizeof(struct tw_owner));
}

static __always_inline enum tw_use tw_owner_use(const struct tw_owner *owner)
{
	/* Pairs with tw_owner_set_use(). */
	return owner ? smp_load_acquire(&owner->use) : TW_FREE;
}

static __always_inline void tw_owner_set_use(struct tw_owner *owner, enum tw_use use)
{
	/* Pairs with tw_owner_use(). */
	smp_store_release(&owner->use, use);
}

/* Whether @id names a timer object, given its index's @owner. */
static __always_inline bool tw_owner_is_object(const struct tw_owner *owner, u64 id)
{
	return TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG && tw_owner_use(owner) == TW_OBJECT;
}

/* The id that the program knows, for one that came from the engine. */
static __always_inline u64 tw_owner_full_id(const struct tw_owner *owner, u64 id)
{
	u32 generation;

	if (tw_owner_use(owner) != TW_ALLOCATED_ID)
		return id;
	generation = READ_ONCE(owner->generation);
	return (u8)generation == TWHEEL_ID_TAG(id) ? (u64)generation << 32 | (u32)id : id;
}

static inline u64 tw_full_id(struct twheel *wheel, u64 id)
{
	return tw_has_shared_ids(wheel) ?
		       tw_shared_id_in_full(wheel, id) :
		       tw_owner_full_id(tw_owner_find(wheel, TWHEEL_ID_INDEX(id)), id);
}

#define TW_OBJECT_ID 1

/*
 * Check an id that the program gave. Return: 0 for a raw id; TW_OBJECT_ID; TW_SHARED_ID;
 * -ENOENT for an allocated or shared id whose index has been freed; -EEXIST for any other at an
 * index that is in use; -ESTALE if the handle is superseded; or -EINVAL, -ERANGE or -ENOMEM.
 */
static __always_inline int tw_owner_check(struct twheel *wheel, u64 id)
{
	if (!tw_ids_need_checks(wheel) && likely(!tw_id_check(id, wheel->engine.limit)))
		return 0;
	return tw_owner_check_slowly(wheel, id);
}

/* Under the lock: the next cached index, unless there is none or it holds somebody's timer. */
static __always_inline bool tw_owner_take_cached(struct twheel *wheel, size_t *index)
{
	u64 word;

	if (unlikely(!wheel->free_count))
		return false;
	*index = wheel->free_cache[wheel->free_count - 1];
	word = READ_ONCE(*tw_word_of(wheel, *index));
	if (unlikely(word) && !tw_word_stopped(word))
		return false;
	wheel->free_count--;
	return true;
}

/* Under the lock: end the use that had @generation. It loads nothing from the owner. */
static __always_inline void tw_owner_end(struct tw_owner *owner, u32 generation)
{
	tw_owner_set_use(owner, TW_FREE);
	WRITE_ONCE(owner->generation, generation + 1);
}

/* After that, let the index be taken again. */
static __always_inline void tw_owner_recycle(struct twheel *wheel, u32 index)
{
	if (likely(wheel->free_count < TW_FREE_CACHE))
		wheel->free_cache[wheel->free_count++] = index;
	else
		tw_bitmap_clear(&wheel->in_use, index);
}

#endif /* TW_OWNER_H */
