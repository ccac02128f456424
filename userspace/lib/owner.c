// SPDX-License-Identifier: MIT
/* Handing out the lowest free indexes keeps the table dense. */
#include <stdlib.h>

#include "debug-page.h"
#include "journal.h"
#include "owner.h"

/* How many indexes that hold timers an allocation passes before others may have the lock. */
#define INDEXES_PER_HOLD 256

void *tw_array_item(struct tw_segments *array, u32 index, size_t size)
{
	size_t segment = tw_segment_of(index);

	if (!tw_segments_find(array, index, size)) {
		/* From the heap, where a leak checker looks for pointers to live objects. */
		void *start = calloc(tw_segment_length(segment), size);

		if (!start)
			return NULL;
		if (tw_segments_add(array, segment, start, size) != start)
			free(start);
	}
	return tw_segments_item(array, index, size);
}

void tw_array_free(struct tw_segments *array)
{
	for (size_t segment = TW_FIRST_SEGMENT; segment < TW_SEGMENTS; segment++)
		free(array->starts[segment]);
}

/* Now, so that starting the timer cannot fail later. */
static int make_room(struct twheel *wheel, u32 index, bool adopting)
{
	int ret;

	if (tw_has_shared_ids(wheel))
		return -EBUSY;
	if (index >= tw_capacity(wheel) || !tw_owner_find(wheel, index)) {
		/* A dispatch needs the lock, and a large table takes long to grow. */
		tw_unlock(wheel);
		ret = tw_make_word(wheel, index);
		if (!ret && !tw_array_item(&wheel->owners, index, sizeof(struct tw_owner)))
			ret = -ENOMEM;
		tw_lock(wheel);
		if (ret)
			return ret;
	}
	if (!tw_bitmap_make_room(&wheel->in_use, index))
		return -ENOMEM;
	if (!wheel->has_owners) {
		ret = tw_journal_open(wheel) ?: tw_handle_own(wheel, adopting);
		if (ret)
			return ret;
		WRITE_ONCE(wheel->has_owners, true);
		tw_handle_update_limits(wheel);
		tw_debug_page_post(wheel);
	}
	return 0;
}

void tw_owner_flush_cache(struct twheel *wheel)
{
	while (wheel->free_count)
		tw_bitmap_clear(&wheel->in_use, wheel->free_cache[--wheel->free_count]);
}

int tw_owner_take(struct twheel *wheel, u32 index)
{
	int ret = make_room(wheel, index, true);

	if (ret || tw_owner_use(tw_owner_of(wheel, index)) != TW_FREE)
		return ret ?: -EEXIST;
	tw_owner_flush_cache(wheel);
	tw_bitmap_set_bits(&wheel->in_use, index, BIT_ULL(index % TW_BITMAP_BITS));
	return 0;
}

/* Move up to @most free indexes into the empty cache: @first, and others in its bitmap word. */
static void cache_from(struct twheel *wheel, u32 first, u32 most)
{
	const u32 base = first - first % TW_BITMAP_BITS;
	const u64 words = tw_capacity(wheel) - base;
	u64 bits = ~tw_bitmap_word(&wheel->in_use, first);

	if (most == 1)
		bits &= -bits;
	if (words < TW_BITMAP_BITS)
		bits &= BIT_ULL(words) - 1;
	tw_bitmap_set_bits(&wheel->in_use, first, bits);
	wheel->free_count = hweight64(bits);
	for (u32 *place = &wheel->free_cache[wheel->free_count]; bits; bits &= bits - 1)
		*--place = base + __ffs64(bits);
}

/* Make tw_owner_take_cached() likely to succeed. @most is 1 or TW_FREE_CACHE. */
int tw_owner_fill_cache(struct twheel *wheel, u32 most)
{
	u32 index;
	int ret;

	if (wheel->free_count) {
		struct tw_owner *owner;

		/* It holds a timer, from before an exec perhaps, whose id stays valid. */
		index = wheel->free_cache[--wheel->free_count];
		owner = tw_owner_of(wheel, index);
		WRITE_ONCE(owner->generation,
			   (owner->generation & ~0xffU) |
				   tw_word_tag(READ_ONCE(*tw_word_of(wheel, index))));
		tw_owner_set_use(owner, TW_NAMED_ID);
		if (index % INDEXES_PER_HOLD == INDEXES_PER_HOLD - 1)
			tw_lock_yield(&wheel->local->lock);
		return 0;
	}
	index = tw_bitmap_first_clear(&wheel->in_use);
	ret = index < wheel->engine.limit ? make_room(wheel, index, false) : -ENOSPC;
	/* Other threads may have been here while the table grew. */
	if (!ret && !wheel->free_count && index == tw_bitmap_first_clear(&wheel->in_use))
		cache_from(wheel, index, most);
	return ret;
}

int tw_owner_check_slowly(struct twheel *wheel, u64 id)
{
	const bool allocated = id != TW_TAGGED_ID(id), has_owners = READ_ONCE(wheel->has_owners);
	const struct tw_owner *owner;
	enum tw_use use;

	if (tw_has_shared_ids(wheel) && !has_owners)
		return tw_shared_id_check(wheel, id);
	if (allocated && !has_owners && !wheel->attached && tw_handle_is_ours(wheel))
		return -EINVAL;
	if (TWHEEL_ID_INDEX(id) >= wheel->engine.limit)
		return -ERANGE;
	/* Another process allocated it, and only its tag can be checked here. */
	if (allocated && (!has_owners || !tw_handle_is_ours(wheel)) && !wheel->engine.process)
		return 0;
	if (has_owners && tw_handle_is_ours(wheel) && tw_handle_superseded(wheel))
		return -ESTALE;
	owner = tw_owner_find(wheel, TWHEEL_ID_INDEX(id));
	use = tw_owner_use(owner);
	if (use == TW_ALLOCATED_ID && id >> 32 == READ_ONCE(owner->generation))
		return 0;
	if (allocated)
		return -ENOENT;
	if (use == TW_OBJECT && TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG)
		return TW_OBJECT_ID;
	return use == TW_FREE || use == TW_NAMED_ID ? 0 : -EEXIST;
}
