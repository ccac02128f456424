/* SPDX-License-Identifier: MIT */
/*
 * The insert and the cancel that raw ids and timer objects share. Each takes a covered
 * @index or its word, @shared. @rest is the filed word to be, less its time.
 */
#ifndef TW_MAPPED_H
#define TW_MAPPED_H

#include "core/queue.h"
#include "handle.h"

int tw_mapped_store_anew(struct twheel *wheel, size_t index, u64 word);
int tw_mapped_store_anew_alone(struct twheel *wheel, u64 *shared, u64 word);
int tw_mapped_store_watched_alone(struct twheel *wheel, u64 *shared, u64 word);
int tw_mapped_clear_watched(struct twheel *wheel, u64 *shared, u64 id);

/* By way of the words, whose address the caller has at hand. */
static __always_inline bool tw_mapped_watched(const u64 *words, u64 old)
{
	return tw_map_needs_hint((const struct twheel_map *)words - 1, old);
}

/* What servers do most is move a timer later. */
static __always_inline int tw_mapped_store(struct twheel *wheel, size_t index, u64 deadline_ns,
					   u64 rest)
{
	u64 word = tw_word_at(&wheel->scale, deadline_ns, rest);
	u64 *words = wheel->words;
	u64 old = READ_ONCE(words[index]);

	if (!tw_mapped_watched(words, old) && tw_word_move(&words[index], old, word, TW_WORD_ROUTE))
		return 1;
	return tw_mapped_store_anew(wheel, index, word);
}

static __always_inline int tw_mapped_store_alone(struct twheel *wheel, u64 *shared, u64 deadline_ns,
						 u64 rest)
{
	const u64 *words = wheel->words;
	u64 word, old;

	tw_handle_check_thread(wheel);
	if (unlikely(deadline_ns != wheel->last_ns)) {
		wheel->last_ns = deadline_ns;
		wheel->last_time_bits = tw_word_at(&wheel->scale, deadline_ns, 0);
	}
	word = wheel->last_time_bits + rest;
	old = READ_ONCE(*shared);
	if (tw_mapped_watched(words, old))
		return tw_mapped_store_watched_alone(wheel, shared, word);
	if (tw_word_move_alone(shared, old, word, wheel->alone_mask))
		return (int)(old & TW_WORD_WAITING);
	return tw_mapped_store_anew_alone(wheel, shared, word);
}

/* Cancel what @shared holds, if it has the tag of @id. */
static __always_inline int tw_mapped_clear(struct twheel *wheel, const u64 *words, u64 *shared,
					   u64 id, u64 kept, bool alone)
{
	for (;;) {
		u64 old = tw_word_observe(shared);

		if (unlikely(!tw_word_holds(old, id)))
			return 0;
		if (tw_mapped_watched(words, old))
			return tw_mapped_clear_watched(wheel, shared, id);
		if (likely(tw_word_cancel(shared, old, kept, alone)))
			return 1;
	}
}

static __always_inline int tw_mapped_clear_alone(struct twheel *wheel, u64 *shared, u64 id)
{
	const u64 *words = wheel->words;
	u64 old = READ_ONCE(*shared);

	tw_handle_check_thread(wheel);
	if (!tw_mapped_watched(words, old) &&
	    tw_word_cancel_filed_alone(shared, old, id, wheel->kept))
		return 1;
	return tw_mapped_clear(wheel, words, shared, id, wheel->kept, true);
}

#endif /* TW_MAPPED_H */
