// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "bitmap.h"

/* With a bit for index @size too, so that a search always ends on a clear one. */
static size_t level_words(u32 size, u32 level)
{
	return (size >> __fls(TW_BITMAP_BITS) * (level + 1)) + 1;
}

bool tw_bitmap_make_room(struct tw_bitmap *bitmap, u32 index)
{
	u32 size = round_up(index + index / 4 + 1, TW_BITMAP_BITS);

	if (index < bitmap->size)
		return true;
	for (u32 level = 0; level < TW_BITMAP_LEVELS; level++) {
		size_t had = bitmap->size ? level_words(bitmap->size, level) : 0;
		size_t wanted = level_words(size, level);
		u64 *words = reallocarray(bitmap->levels[level], wanted, sizeof(*words));

		if (!words)
			return false;
		memset(words + had, 0, (wanted - had) * sizeof(*words));
		bitmap->levels[level] = words;
	}
	bitmap->size = size;
	return true;
}

void tw_bitmap_free(struct tw_bitmap *bitmap)
{
	for (u32 level = 0; level < TW_BITMAP_LEVELS; level++)
		free(bitmap->levels[level]);
}

u32 tw_bitmap_first_clear(const struct tw_bitmap *bitmap)
{
	u32 index = 0;

	for (u32 level = TW_BITMAP_LEVELS; bitmap->size && level--;)
		index = index * TW_BITMAP_BITS + __ffs64(~bitmap->levels[level][index]);
	return index;
}

void tw_bitmap_set_bits(struct tw_bitmap *bitmap, u32 index, u64 bits)
{
	for (u32 level = 0; level < TW_BITMAP_LEVELS; level++) {
		index /= TW_BITMAP_BITS;
		bitmap->levels[level][index] |= bits;
		if (bitmap->levels[level][index] != U64_MAX)
			break;
		bits = BIT_ULL(index % TW_BITMAP_BITS);
	}
}
