/* SPDX-License-Identifier: MIT */
/*
 * What tells a shared id from the earlier ones at its index. The upper half of the id is a
 * generation, of which each index has its latest in memory that all processes share. The
 * word has only the low byte, as its tag. A generation changes only while the word is
 * taken, so a caller that loads the word first, and then the generation, has a true pair.
 */
#ifndef TW_GENERATION_H
#define TW_GENERATION_H

#include "handle.h"

/* The shared id whose handler this thread is in: its word, and what that is while it runs. */
struct tw_handling {
	const u64 *word;
	u64 mark;
};

extern TW_FAST_TLS __thread struct tw_handling tw_handling;

/* Give words and generations to @count indexes. The caller does not hold the lock. */
int tw_generations_grow(struct twheel *wheel, u64 count);
/* Follow other processes. Return: 1 if @index has a word and a generation, 0, or an error. */
int tw_generations_catch_up(struct twheel *wheel, u32 index);
/* As tw_owner_check(), on a wheel that has shared ids. */
int tw_shared_id_check(struct twheel *wheel, u64 id);
/* The id that the program knows, for one that came from the engine. */
u64 tw_shared_id_in_full(struct twheel *wheel, u64 id);
/* Keep an insert from reviving a shared id. Only the timer's own handler may arm it anew. */
void tw_shared_id_restrict(struct twheel *wheel, struct twheel_request *request);

#define TW_SHARED_ID 2

/* Shared ids have indexes below this. */
static inline u64 tw_id_bound(const struct twheel *wheel)
{
	/* Pairs with raise_bound(): the table has grown that far. */
	return min(smp_load_acquire(&wheel->engine.map->id_bound), wheel->engine.limit);
}

static __always_inline int tw_has_generation(struct twheel *wheel, u32 index)
{
	/* Pairs with tw_handle_update_limits(). */
	return likely(index < smp_load_acquire(&wheel->local->shared_limit)) ?
		       1 :
		       tw_generations_catch_up(wheel, index);
}

static __always_inline u32 *tw_generation_of(const struct twheel *wheel, size_t index)
{
	return tw_segments_item(&wheel->engine.generations, index, sizeof(u32));
}

/* After tw_word_observe(). A @generation that is no more than a tag is not a shared id's. */
static __always_inline bool tw_generation_is_stale(const struct twheel *wheel, size_t index,
						   u32 generation)
{
	return unlikely(generation >= TW_FIRST_GENERATION) &&
	       READ_ONCE(*tw_generation_of(wheel, index)) != generation;
}

#endif /* TW_GENERATION_H */
