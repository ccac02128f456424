/* SPDX-License-Identifier: MIT */
/* What is inside a struct twheel_timer, and what can be done to one under the lock. */
#ifndef TW_OBJECT_H
#define TW_OBJECT_H

#include "arm.h"
#include "owner.h"

/*
 * -fno-strict-aliasing lets this overlay the public struct: may_alias can crash GCC 12
 * under -flto. Its callback is in its owner.
 */
struct tw_timer {
	/* NULL unless it is initialised. */
	struct twheel *wheel;
	/* What its word is, unless this is below the map's floor, as 0 always is. */
	__aligned_u64 word_copy;
	u32 index;
	/* Its owner's. A copy that outlives the object has an old one. */
	u32 generation;
	/* The low half of its address, which tells if it has been copied or moved. */
	u32 home;
	/* Its word when armed and filed, less the time. The priority is in here. */
	u16 low_bits;
	/* Of its index. */
	u8 segment;
};

static_assert(sizeof(struct tw_timer) <= sizeof(struct twheel_timer), "the size is in the ABI");
static_assert(TWHEEL_TIMER_TAG == TW_OBJECT_TAG, "the core knows an object's word by this");

/* Nobody ever holds it. */
extern struct tw_bias tw_no_bias;
/* The wheel of the last object that this thread used. Never NULL, but it may have been closed. */
extern TW_FAST_TLS __thread struct twheel *tw_last_wheel;

/* Take the lock. Return: its wheel; or NULL, with no lock, if it is not a live object. */
struct twheel *tw_object_lock(const struct twheel_timer *object);
void tw_objects_choose_mode(struct twheel *wheel);
void tw_objects_set_mode(struct twheel *wheel, enum tw_object_mode mode);
/* After a change to words that did not go through their objects. It may drop the lock. */
void tw_objects_forget_words(struct twheel *wheel);
/* Cancel the timer of an index that has an owner, as tw_cancel() does. */
int tw_owner_cancel(struct twheel *wheel, u32 index, u8 tag, u64 mask);
/* Keep an index's timer from coming again because its handler had begun, here or elsewhere. */
void tw_owner_unmark(struct twheel *wheel, u32 index);
/* Stop @timer and end its life. Return: as twheel_cancel(). */
int tw_object_destroy(struct twheel *wheel, struct tw_timer *timer);

/* Call this before changing or dispatching objects. */
static inline void tw_objects_enter(struct twheel *wheel)
{
	if (wheel->object_mode == TW_BLIND)
		tw_objects_choose_mode(wheel);
}

static inline struct tw_timer *tw_timer_of(struct twheel_timer *timer)
{
	return (struct tw_timer *)timer;
}

static __always_inline struct twheel *tw_object_wheel(const struct tw_timer *timer)
{
	/* Pairs with tw_object_unbind(): whoever finds NULL may free the memory. */
	return smp_load_acquire(&timer->wheel);
}

/* Whether the module has ended blind stores for good. */
static inline bool tw_map_is_shared(const struct twheel_map *map)
{
	return tw_map_below_floor(map, U64_MAX - 1);
}

static inline u64 tw_object_id(const struct tw_timer *timer)
{
	return TWHEEL_ID(timer->index, TWHEEL_TIMER_TAG);
}

static __always_inline bool tw_object_at_home(const struct tw_timer *timer)
{
	/* It changes only when the object has been moved, and then only one thread has it. */
	return likely(data_race(timer->home) == (u32)(uintptr_t)timer);
}

/* Its segment was added before the object was made, and never changes. */
static __always_inline void *tw_object_item(const struct tw_segments *array,
					    const struct tw_timer *timer, size_t size)
{
	/* Any other store there is of the same value. */
	return (char *)data_race(array->origins[timer->segment]) + timer->index * size;
}

static __always_inline u64 *tw_object_word(const struct twheel *wheel, const struct tw_timer *timer)
{
	return tw_object_item(&wheel->engine.words, timer, sizeof(u64));
}

/* The lock makes a thread the sole writer of objects' words, unless the module reads them. */
static __always_inline enum tw_access tw_object_access(const struct twheel *wheel)
{
	return (wheel->engine.process && wheel->object_mode == TW_BLIND) || wheel->one_thread ?
		       TW_LOCKED | TW_SOLE_WRITER :
		       TW_LOCKED;
}

/* Before its word is changed in any way but by a start or a blind store. */
static inline void tw_object_forget_word(struct tw_timer *timer)
{
	WRITE_ONCE(timer->word_copy, 0);
}

static inline void tw_object_forget_word_at(struct twheel *wheel, u32 index)
{
	struct tw_owner *owner = tw_owner_find(wheel, index);

	if (tw_owner_use(owner) == TW_OBJECT)
		tw_object_forget_word(owner->timer);
}

static inline int tw_object_stop(struct twheel *wheel, struct tw_timer *timer)
{
	tw_object_forget_word(timer);
	return tw_owner_cancel(wheel, timer->index, TWHEEL_TIMER_TAG, TW_KEEP_PLACE);
}

/* The last step of a destroy, after which another thread may free the memory. */
static __always_inline void tw_object_unbind(struct tw_timer *timer, struct tw_owner *owner)
{
	tw_owner_end(owner, timer->generation);
	/* Or a leak checker would take a forgotten connection for one that is in use. */
	WRITE_ONCE(owner->timer, NULL);
	/* Pairs with tw_object_wheel(). */
	smp_store_release(&timer->wheel, NULL);
}

#endif /* TW_OBJECT_H */
