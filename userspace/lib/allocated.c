// SPDX-License-Identifier: MIT
/* Raw ids from the allocator. */
#include "guard.h"
#include "registry.h"
#include "debug-format.h"

int twheel_id_alloc(struct twheel *wheel, uint64_t *id)
{
	struct tw_ids *ids = tw_registry_lock(wheel);
	int index;

	if (!ids)
		return -ENOMEM;
	index = tw_ids_take_lowest(wheel);
	if (index >= 0) {
		*id = TWHEEL_ID(index, ids->tags[index]);
		tw_guard_remove(ids, index);
	}
	tw_ids_unlock(ids);
	return index < 0 ? index : 0;
}

int twheel_id_take(struct twheel *wheel, uint64_t id)
{
	int ret = TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG ? -EINVAL :
							  tw_id_check(id, wheel->engine.limit);
	struct tw_ids *ids;

	if (ret)
		return ret;
	ids = tw_registry_lock(wheel);
	if (!ids)
		return -ENOMEM;
	ret = tw_ids_take(wheel, TWHEEL_ID_INDEX(id));
	if (ret >= 0) {
		ids->tags[ret] = TWHEEL_ID_TAG(id);
		tw_guard_remove(ids, ret);
	}
	tw_ids_unlock(ids);
	return ret < 0 ? ret : 0;
}

int twheel_id_free(struct twheel *wheel, uint64_t id)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	u32 index = TWHEEL_ID_INDEX(id);
	int ret = -ENOENT;

	if (!ids)
		return ret;
	tw_ids_lock(ids);
	if (tw_ids_in_use(ids, index) && !ids->owners[index] &&
	    id == TWHEEL_ID(index, ids->tags[index])) {
		ret = twheel_cancel(wheel, id);
		ids->tags[index] = (ids->tags[index] + 1) % TWHEEL_TIMER_TAG;
		if (index < ids->label_count)
			ids->labels[index].address = 0;
		tw_ids_release(ids, index);
	}
	tw_ids_unlock(ids);
	return ret;
}
