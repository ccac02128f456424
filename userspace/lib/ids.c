// SPDX-License-Identifier: MIT
/*
 * Handing out the lowest free index keeps the table dense. Raw ids go round
 * every tag but the objects', so a record itself says which kind it is for.
 */
#include <stdlib.h>

#include "array.h"
#include "ids.h"

#define WORD_BITS  64
#define WORD_SHIFT 6

struct tw_ids *tw_ids_create(struct twheel *wheel, const struct tw_objects *objects)
{
	struct tw_ids *ids = calloc(1, sizeof(*ids));

	if (ids) {
		ids->objects = *objects;
		ids->alone = wheel->alone ? wheel : NULL;
		ids->spares = TW_NO_SPARE;
		pthread_mutex_init(&ids->lock, NULL);
	}
	return ids;
}

/* With a bit for index @size too, so that a search always ends on a clear one. */
static size_t level_bytes(u32 size, u32 level)
{
	return (((size_t)size >> WORD_SHIFT * (level + 1)) + 1) * sizeof(u64);
}

void tw_ids_destroy(struct tw_ids *ids)
{
	for (u32 level = 0; level < TW_ID_LEVELS; level++)
		tw_array_free(ids->full[level], ids->full_bytes[level]);
	tw_array_free(ids->tags, ids->tags_bytes);
	tw_array_free(ids->owners, ids->owners_bytes);
	tw_array_free(ids->labels, ids->labels_bytes);
	pthread_mutex_destroy(&ids->lock);
	free(ids);
}

static int grow(struct tw_ids *ids, u32 index)
{
	u32 size = round_up(index + index / 4 + 1, WORD_BITS);
	bool failed = false;

	for (u32 level = 0; level < TW_ID_LEVELS; level++)
		ids->full[level] = tw_array_extend(ids->full[level], &ids->full_bytes[level],
						   level_bytes(size, level), &failed);
	ids->tags = tw_array_extend(ids->tags, &ids->tags_bytes, size, &failed);
	ids->owners = tw_array_extend(ids->owners, &ids->owners_bytes, size * sizeof(*ids->owners),
				      &failed);
	if (failed)
		return -ENOMEM;
	ids->size = size;
	return 0;
}

/* A run lies within one word of the bitmap, and never starts it. */
static u64 run_bits(const struct tw_ids *ids)
{
	return (BIT_ULL(ids->run_end - ids->run_next) - 1) << ids->run_next % WORD_BITS;
}

static void mark_in_use(struct tw_ids *ids, u32 index)
{
	for (u32 level = 0; level < TW_ID_LEVELS; level++, index /= WORD_BITS) {
		u64 *word = &ids->full[level][index / WORD_BITS];

		*word |= BIT_ULL(index % WORD_BITS);
		if (*word != U64_MAX)
			break;
	}
}

/* Make the bitmap true again. Each index was put at hand once, which pays for this. */
static void release_at_hand(struct tw_ids *ids)
{
	while (ids->spares != TW_NO_SPARE) {
		u32 index = ids->spares / 2;

		ids->spares = ids->owners[index];
		tw_ids_release(ids, index);
	}
	if (ids->run_next != ids->run_end) {
		ids->full[0][ids->run_next / WORD_BITS] &= ~run_bits(ids);
		tw_ids_release(ids, ids->run_next);
		ids->run_next = ids->run_end;
	}
}

bool tw_ids_in_use(struct tw_ids *ids, u32 index)
{
	release_at_hand(ids);
	return index < ids->size && (ids->full[0][index / WORD_BITS] & BIT_ULL(index % WORD_BITS));
}

static u32 lowest_free(const struct tw_ids *ids)
{
	u32 index = 0;

	for (u32 level = TW_ID_LEVELS; ids->size && level--;)
		index = index * WORD_BITS + __ffs64(~ids->full[level][index]);
	return index;
}

/* A dispatcher needs the lock, and the engine takes long to grow. */
static int make_room_unlocked(struct twheel *wheel, u32 index)
{
	int ret;

	tw_ids_unlock(tw_ids_of(wheel));
	ret = tw_handle_make_room(wheel, index);
	tw_ids_lock(tw_ids_of(wheel));
	return ret;
}

int tw_ids_take(struct twheel *wheel, u32 index)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	/* Now, so that starting the timer cannot fail later. */
	int ret = index < READ_ONCE(wheel->capacity) ? 0 : make_room_unlocked(wheel, index);

	if (!ret && tw_ids_in_use(ids, index))
		return -EEXIST;
	if (!ret && index >= ids->size)
		ret = grow(ids, index);
	if (ret)
		return ret;
	mark_in_use(ids, index);
	return (int)index;
}

int tw_ids_take_lowest(struct twheel *wheel)
{
	struct tw_ids *ids = tw_ids_of(wheel);

	release_at_hand(ids);
	for (;;) {
		u32 index = lowest_free(ids);
		int ret = index < wheel->engine.limit ? tw_ids_take(wheel, index) : -ENOSPC;
		u64 word;

		/* Another thread took it while the table grew. */
		if (ret == -EEXIST)
			continue;
		if (ret < 0)
			return ret;
		word = READ_ONCE(wheel->words[index]);
		if (tw_word_state(word) == TWHEEL_IDLE)
			return ret;
		/* A timer from before an exec, perhaps. Its id counts as handed out. */
		ids->tags[index] = tw_word_tag(word);
	}
}

/* The lowest, and put the free ones that follow it at hand. */
int tw_ids_take_with_run(struct twheel *wheel)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	int index = tw_ids_take_lowest(wheel);
	u64 *word, above;
	u32 end;

	if (index < 0)
		return index;
	word = &ids->full[0][index / WORD_BITS];
	above = *word >> index % WORD_BITS >> 1;
	end = above ? index + 1 + __ffs64(above) : round_up(index + 1, WORD_BITS);
	ids->run_next = index + 1;
	ids->run_end = min(end, READ_ONCE(wheel->capacity));
	if (ids->run_next != ids->run_end) {
		*word |= run_bits(ids);
		mark_in_use(ids, index);
	}
	return index;
}

void tw_ids_release(struct tw_ids *ids, u32 index)
{
	ids->owners[index] = 0;
	for (u32 level = 0; level < TW_ID_LEVELS; level++, index /= WORD_BITS)
		ids->full[level][index / WORD_BITS] &= ~BIT_ULL(index % WORD_BITS);
}
