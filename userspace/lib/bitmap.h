/* SPDX-License-Identifier: MIT */
/* A set of indexes that can find the lowest one that it lacks. All zeroes is an empty set. */
#ifndef TW_BITMAP_H
#define TW_BITMAP_H

#include "core/portable.h"

#define TW_BITMAP_BITS 64
/* 64 to this power is above TWHEEL_LIMIT_MAX. */
#define TW_BITMAP_LEVELS 5

struct tw_bitmap {
	/* Level 0 has a bit for each index, and each other level one for each full word below. */
	u64 *levels[TW_BITMAP_LEVELS];
	/* It has room for the indexes below this. */
	u32 size;
};

bool tw_bitmap_make_room(struct tw_bitmap *bitmap, u32 index);
void tw_bitmap_free(struct tw_bitmap *bitmap);
u32 tw_bitmap_first_clear(const struct tw_bitmap *bitmap);
/* Set @bits in the word that has @index. */
void tw_bitmap_set_bits(struct tw_bitmap *bitmap, u32 index, u64 bits);

static inline u64 tw_bitmap_word(const struct tw_bitmap *bitmap, u32 index)
{
	return bitmap->levels[0][index / TW_BITMAP_BITS];
}

static inline void tw_bitmap_clear(struct tw_bitmap *bitmap, u32 index)
{
	for (u32 level = 0; level < TW_BITMAP_LEVELS; level++, index /= TW_BITMAP_BITS) {
		u64 *word = &bitmap->levels[level][index / TW_BITMAP_BITS];
		bool was_full = *word == U64_MAX;

		*word &= ~BIT_ULL(index % TW_BITMAP_BITS);
		if (likely(!was_full))
			break;
	}
}

#endif /* TW_BITMAP_H */
