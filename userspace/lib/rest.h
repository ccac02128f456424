/* SPDX-License-Identifier: MIT */
/* The rest of a batch: records that a thread has read, and whose turn has not come. */
#ifndef TW_REST_H
#define TW_REST_H

#include "core/word.h"

#define TW_REST_FREE 0
/* By a dispatch that had to return. Any thread may take it up. */
#define TW_REST_LEFT 1

struct tw_rest {
	struct tw_rest *next;
	/* One of the two above, or the thread that may use the other fields. */
	uintptr_t owner;
	/* The earliest deadline in a rest that was left. Anyone may load it. */
	__aligned_u64 first_ns;
	/*
	 * Unless @batch is NULL, a dispatch is going through the originals there, and has
	 * got to @reached. They are gone if it was jumped out of, so are never loaded.
	 */
	const struct twheel_expiry *batch, *reached;
	struct twheel_expiry *records;
	size_t first, end, size;
};

/* A handle's. */
struct tw_rests {
	/* Changes whenever a batch may not just go on to its next record. */
	u32 turn;
	struct tw_rest *list;
};

/* Return: NULL if the thread has a rest already, or there is no memory. */
struct tw_rest *tw_rest_begin(struct tw_rests *rests, const struct twheel_expiry *records,
			      size_t count);
/* The turn has ended @batch. Ending another would send threads the slow way in a ring. */
void tw_rest_stop(struct tw_rests *rests, const struct twheel_expiry *batch);
/* The thread's own, or else one left with a deadline up to @until_ns; or NULL. Never empty. */
struct tw_rest *tw_rest_find(struct tw_rests *rests, u64 until_ns);
/* The first record up to @until_ns. With the last one goes the rest itself. */
bool tw_rest_take(struct tw_rest *rest, u64 until_ns, struct twheel_expiry *record);
void tw_rest_leave(struct tw_rest *rest);

/* A bit for each priority that is higher than all in @rest. */
u32 tw_rest_outranked_by(const struct tw_rest *rest);
/* Given room. Return: true if it outranks them all, and so is at the front. */
bool tw_rest_add(struct tw_rest *rest, const struct twheel_expiry *record);

u64 tw_rest_search_first(const struct tw_rests *rests);
/* With no other thread about. Each batch ends. */
void tw_rest_forget(struct tw_rests *rests);
void tw_rest_close(struct tw_rests *rests);

static inline void tw_rest_end_turn(struct tw_rests *rests)
{
	__atomic_add_fetch(&rests->turn, 1, __ATOMIC_RELAXED);
}

static inline void tw_rest_end(struct tw_rest *rest)
{
	/* Pairs with acquire() in rest.c. */
	smp_store_release(&rest->owner, TW_REST_FREE);
}

static inline bool tw_rest_has_room(const struct tw_rest *rest)
{
	return rest->end < rest->size;
}

static inline struct tw_rest *tw_rest_list(const struct tw_rests *rests)
{
	/* Pairs with make() in rest.c. */
	return smp_load_acquire(&rests->list);
}

/* No later than the first deadline that tw_rest_find() has for this thread, or TWHEEL_NEVER. */
static __always_inline u64 tw_rest_first(const struct tw_rests *rests)
{
	for (const struct tw_rest *rest = tw_rest_list(rests); rest; rest = rest->next)
		if (unlikely(READ_ONCE(rest->owner) != TW_REST_FREE))
			return tw_rest_search_first(rests);
	return TWHEEL_NEVER;
}

static __always_inline bool tw_rest_any(const struct tw_rests *rests, u64 until_ns)
{
	u64 first_ns = tw_rest_first(rests);

	return unlikely(first_ns != TWHEEL_NEVER) && first_ns <= until_ns;
}

#endif /* TW_REST_H */
