/* SPDX-License-Identifier: MIT */
/*
 * The bounds make twheel_earliest() cheap. They are a tree over the table: a bound of level 1
 * stands for 64 words, and one of each higher level for 64 bounds of the level below. No timer
 * is earlier than a bound above it. A move or a cancel leaves that true, so only the other
 * inserts tell the tree, and only once twheel_earliest() has been called.
 */
#ifndef TW_BOUNDS_H
#define TW_BOUNDS_H

#include "handle.h"

#define TW_BOUND_BITS	6
#define TW_BOUND_LEVELS 4

struct tw_bounds {
	/* Nanoseconds, from level 1 up. A bound that has no memory yet counts as 0. */
	struct tw_segments levels[TW_BOUND_LEVELS];
	/* At the last search: the map's count of inserts by ioctl, which bypass the tree. */
	u64 ioctl_inserts;
	/* And the capacity. An insert beyond it may have been erased from the last bounds. */
	u32 capacity;
};

void tw_bounds_lower(struct twheel *wheel, size_t index, u64 word);

static __always_inline bool tw_has_bounds(const struct twheel *wheel)
{
	return unlikely(READ_ONCE(wheel->bounds));
}

/* @word has just been stored at @index, and may be earlier than what was there. */
static __always_inline void tw_bounds_note(struct twheel *wheel, size_t index, u64 word)
{
	if (tw_has_bounds(wheel))
		tw_bounds_lower(wheel, index, word);
}

#endif /* TW_BOUNDS_H */
