/* SPDX-License-Identifier: MIT */
/* What a struct twheel is. */
#ifndef TW_HANDLE_H
#define TW_HANDLE_H

#include "core/word.h"
#include "engine/engine.h"

/* What objects/ adds to a handle. The first two are for records with the objects' tag. */
struct tw_objects {
	/* Returns how many calls it made. */
	int (*deliver)(struct twheel *wheel, const struct twheel_expiry *record,
		       twheel_handler *handler, void *context);
	/* Returns as twheel_claim(). */
	int (*claim)(struct twheel *wheel, const struct twheel_expiry *record);
	void (*close)(struct tw_objects *objects);
};

/*
 * Constant once open, but for the capacity and the objects. All protocol state is
 * in the map, so a forked child's copy works on.
 */
struct twheel {
	/* A trusted lower bound of the wheel's: nobody else can write it. */
	__aligned_u64 capacity;
	u64 *words;
	struct tw_scale scale;
	struct tw_engine engine;
	/* NULL until the first id or timer object is asked for. */
	struct tw_objects *objects;
};

static inline int tw_ioctl(struct twheel *wheel, unsigned long command, void *argument)
{
	return wheel->engine.calls->ioctl(&wheel->engine, command, argument);
}

/* Return: the objects that stand, which are another thread's if it came first. */
static inline struct tw_objects *tw_handle_add_objects(struct twheel *wheel,
						       struct tw_objects *objects)
{
	struct tw_objects *first = __sync_val_compare_and_swap(&wheel->objects, NULL, objects);

	return first ? first : objects;
}

static inline struct tw_objects *tw_handle_objects(const struct twheel *wheel)
{
	/* Pairs with tw_handle_add_objects(). */
	return smp_load_acquire(&wheel->objects);
}

/* Make room for @count indexes. */
int tw_handle_grow(struct twheel *wheel, u64 count);
/* Catch up with growth, whoever caused it. */
u64 tw_handle_refresh(struct twheel *wheel);

static inline bool tw_handle_covers(struct twheel *wheel, u32 index)
{
	return likely(index < READ_ONCE(wheel->capacity)) || index < tw_handle_refresh(wheel);
}

static inline int tw_handle_make_room(struct twheel *wheel, u32 index)
{
	return tw_handle_covers(wheel, index) ? 0 : tw_handle_grow(wheel, (u64)index + 1);
}

/* The record's index is covered. */
static __always_inline bool tw_claim(u64 *words, const struct twheel_expiry *expiry)
{
	return tw_word_claim(&words[TWHEEL_ID_INDEX(expiry->id)], expiry->token);
}

#endif /* TW_HANDLE_H */
