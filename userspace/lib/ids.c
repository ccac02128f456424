// SPDX-License-Identifier: MIT
/* Allocated ids. The upper half of one is its index's generation, whose low byte is the tag. */
#include "inherit.h"
#include "object.h"

static void assign(struct twheel *wheel, u32 index, u32 generation)
{
	struct tw_owner *owner = tw_owner_of(wheel, index);

	WRITE_ONCE(owner->generation, generation);
	tw_owner_set_use(owner, TW_ALLOCATED_ID);
}

int twheel_id_alloc(struct twheel *wheel, uint64_t *id)
{
	int ret = tw_permit(wheel, TW_NEED_OWNERS);
	size_t index;

	if (ret)
		return ret;
	tw_lock(wheel);
	tw_owner_flush_cache(wheel);
	while (!ret && !tw_owner_take_cached(wheel, &index))
		ret = tw_owner_fill_cache(wheel, 1);
	if (!ret) {
		u32 generation = tw_owner_of(wheel, index)->generation;

		generation += (u8)generation == TWHEEL_TIMER_TAG;
		generation += generation < TW_FIRST_GENERATION ? TW_FIRST_GENERATION : 0;
		assign(wheel, index, generation);
		*id = (u64)generation << 32 | index;
	}
	tw_unlock(wheel);
	return ret;
}

int twheel_id_take(struct twheel *wheel, uint64_t id)
{
	int ret = TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG ?
			  -EINVAL :
			  tw_id_check(TW_TAGGED_ID(id), wheel->engine.limit);

	ret = ret ?: tw_permit(wheel, TW_NEED_OWNERS);
	if (ret)
		return ret;
	tw_lock(wheel);
	ret = tw_owner_take(wheel, TWHEEL_ID_INDEX(id));
	if (!ret)
		assign(wheel, TWHEEL_ID_INDEX(id), id >> 32);
	tw_unlock(wheel);
	return ret;
}

static bool is_owned_by(const struct tw_owner *owner, u64 id)
{
	if (tw_owner_use(owner) == TW_NAMED_ID)
		return id >> 32 == (u8)owner->generation;
	return tw_owner_use(owner) == TW_ALLOCATED_ID && id >> 32 == owner->generation;
}

int twheel_id_free(struct twheel *wheel, uint64_t id)
{
	const u32 index = TWHEEL_ID_INDEX(id);
	struct tw_owner *owner = index < wheel->engine.limit ? tw_owner_find(wheel, index) : NULL;
	int ret = -ENOENT;

	if (tw_has_shared_ids(wheel))
		return id == TW_TAGGED_ID(id) ? ret : twheel_cancel(wheel, id) ?: ret;
	if (!owner)
		return ret;
	tw_lock(wheel);
	if (is_owned_by(owner, id)) {
		struct tw_label *label = tw_segments_find(&wheel->labels, index, sizeof(*label));

		ret = tw_owner_cancel(wheel, index, TWHEEL_ID_TAG(id), wheel->cancel_mask);
		tw_owner_unmark(wheel, index);
		tw_owner_end(owner, owner->generation);
		/* Or twheel_id_take() could bring it back, after its text has gone. */
		if (label)
			WRITE_ONCE(label->address, 0);
		if (tw_handle_is_ours(wheel))
			tw_bitmap_clear(&wheel->in_use, index);
	}
	tw_unlock(wheel);
	return ret;
}
