/* SPDX-License-Identifier: MIT */
/* What a struct twheel is. */
#ifndef TW_HANDLE_H
#define TW_HANDLE_H

#include "core/word.h"
#include "engine/engine.h"
#include "held.h"
#include "rest.h"

/* What objects/ adds to a handle. */
struct tw_objects {
	/*
	 * As twheel_deliver(), from *@reached, which has the objects' tag, until the end of
	 * the records or of the turn. It keeps *@reached at the record in hand.
	 */
	int (*deliver)(struct twheel *wheel, const struct twheel_expiry **reached,
		       const struct twheel_expiry *end, twheel_handler *handler, void *context);
	/* As twheel_claim(), for a record with that tag. */
	int (*claim)(struct twheel *wheel, const struct twheel_expiry *record);
	/* Whether a timer object has this index, which is below the limit. */
	bool (*owns)(struct twheel *wheel, u32 index);
	void (*close)(struct tw_objects *objects);
	/* What @owns goes by. NULL until the first timer object. */
	struct tw_guard *guard;
};

/* All protocol state is in the map, so a forked child's copy works on. */
struct twheel {
	/*
	 * The capacity again if the wheel has no flag that changes the calls, or has
	 * one thread; else 0. So the check of an index also chooses its path. Both
	 * are 0 once the wheel has had a timer object, as is @raw_capacity.
	 */
	__aligned_u64 plain_capacity;
	u64 alone_capacity;
	u64 *words;
	struct tw_scale scale;
	/* What a cancel keeps of a filed word. */
	u64 kept;
	/* NULL until the first id or timer object is asked for. */
	struct tw_objects *objects;

	/* TWHEEL_SETUP_ONE_THREAD. The next three fields are that thread's. */
	bool alone;
	/* For tw_word_move_alone(). */
	u64 alone_mask;
	/* A loop's turn starts many timers for one deadline, which is converted once. */
	u64 last_ns;
	u64 last_time_bits;

	/* A trusted lower bound of the wheel's: nobody else can write it. */
	__aligned_u64 capacity;
	/* The same while no raw id can hit a timer object, which is until it is @guarded. */
	__aligned_u64 raw_capacity;
	bool guarded;
	struct tw_engine engine;
	struct tw_held held;

	/* One until the close, and one for each delivery under way, which a handler may outlast. */
	u32 users;
	bool closed;
	/* Changes when the handle lets go of its wheel, which ends each batch from that one. */
	u32 generation;
	struct tw_rests rests;
	/* It has armed a high timer, of which the engine may not know yet. */
	bool has_high;
	/* The timerfds that end waits. */
	struct tw_deadline *deadlines;
	/* From twheel_fork_prepare() until the fork is over. */
	struct tw_snapshot *snapshot;
	/* In a debug build, the one thread, once it is known. */
	pthread_t owner;
};

#ifdef TWHEEL_DEBUG
void tw_handle_check_thread(struct twheel *wheel);
#else
static inline void tw_handle_check_thread(struct twheel *wheel)
{
}
#endif

static inline void tw_handle_get(struct twheel *wheel)
{
	__atomic_add_fetch(&wheel->users, 1, __ATOMIC_RELAXED);
}

void tw_handle_put(struct twheel *wheel);

/* Before a timer gets @priority. A wheel's first high timer may come in the middle of a batch. */
static inline void tw_handle_note_priority(struct twheel *wheel, u32 priority)
{
	if (likely(priority != TWHEEL_PRIORITY_HIGH) || READ_ONCE(wheel->has_high) ||
	    !(wheel->engine.features & TWHEEL_FEATURE_WAITING))
		return;
	WRITE_ONCE(wheel->has_high, true);
	tw_rest_end_turn(&wheel->rests);
}

static inline int tw_ioctl(struct twheel *wheel, unsigned long command, void *argument)
{
	tw_handle_check_thread(wheel);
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

/* From now on each raw id goes the slow way, where tw_handle_check_raw() is. */
static inline void tw_handle_guard(struct twheel *wheel)
{
	/* With note_capacity(): either it sees the flag, or these stores follow its own. */
	__atomic_store_n(&wheel->guarded, true, __ATOMIC_SEQ_CST);
	__atomic_store_n(&wheel->plain_capacity, 0, __ATOMIC_SEQ_CST);
	__atomic_store_n(&wheel->raw_capacity, 0, __ATOMIC_SEQ_CST);
	if (wheel->alone)
		wheel->alone_capacity = 0;
}

static inline bool tw_handle_guarded(const struct twheel *wheel)
{
	return unlikely(__atomic_load_n(&wheel->guarded, __ATOMIC_SEQ_CST));
}

/* Return: -EEXIST if an insert of @id would replace an object's timer with a raw one. */
static inline int tw_handle_check_raw(struct twheel *wheel, u64 id)
{
	if (!tw_handle_guarded(wheel) || TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG ||
	    tw_id_check(id, wheel->engine.limit))
		return 0;
	return tw_handle_objects(wheel)->owns(wheel, TWHEEL_ID_INDEX(id)) ? -EEXIST : 0;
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
static __always_inline bool tw_claim(u64 *words, const struct twheel_expiry *expiry, bool alone)
{
	return tw_word_claim(&words[TWHEEL_ID_INDEX(expiry->id)], expiry->token, alone);
}

#endif /* TW_HANDLE_H */
