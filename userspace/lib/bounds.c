// SPDX-License-Identifier: MIT
/* The inserter's side of the bounds. It takes no lock, as a signal handler may insert. */
#include "bounds.h"

void tw_bounds_lower(struct twheel *wheel, size_t index, u64 word)
{
	const u64 time_ns = tw_word_state(word) == TWHEEL_PERIODIC ?
				    0 :
				    tw_time_to_ns(&wheel->engine.scale, tw_word_time(word));
	/* Pairs with make_bounds(). */
	struct tw_bounds *bounds = smp_load_acquire(&wheel->bounds);
	u64 fence;

	/* Pairs with search_under(): it sees the word, or this sees that it has begun. */
	xchg(&fence, 0);
	for (u32 level = 0; level < TW_BOUND_LEVELS; level++) {
		u64 *bound = tw_segments_find(&bounds->levels[level], index >>= TW_BOUND_BITS,
					      sizeof(*bound));

		/* Fully ordered too, for the level above. */
		if (bound && READ_ONCE(*bound) > time_ns)
			xchg(bound, 0);
	}
}
