/* SPDX-License-Identifier: MIT */
/* The insert and the cancel that raw ids and timer objects share. Each takes a covered index. */
#ifndef TW_MAPPED_H
#define TW_MAPPED_H

#include "handle.h"

int tw_mapped_store_anew(struct twheel *wheel, size_t index, u64 word);

/* Put in the filed @word. What servers do most is move a timer later. */
static __always_inline int tw_mapped_store(struct twheel *wheel, size_t index, u64 word)
{
	u64 *shared = &wheel->words[index];

	if (tw_word_move(shared, READ_ONCE(*shared), word))
		return 1;
	return tw_mapped_store_anew(wheel, index, word);
}

/* Cancel what @shared holds, if it has the tag of @id. */
static __always_inline int tw_mapped_clear(u64 *shared, u64 id)
{
	for (;;) {
		u64 old = tw_word_observe(shared);

		if (unlikely(!tw_word_holds(old, id)))
			return 0;
		if (likely(tw_word_cancel(shared, old)))
			return 1;
	}
}

#endif /* TW_MAPPED_H */
