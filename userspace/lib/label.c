// SPDX-License-Identifier: MIT
/* The calls that give labels. Only twheelctl ever follows a label's address. */
#include "debug-page.h"
#include "object.h"

static noinline struct tw_label *make_label(struct twheel *wheel, u32 index)
{
	struct tw_label *label = tw_array_item(&wheel->labels, index, sizeof(*label));

	tw_lock(wheel);
	tw_debug_page_post(wheel);
	tw_unlock(wheel);
	return label;
}

static __always_inline int set_label(struct twheel *wheel, u64 id, u32 generation,
				     uintptr_t address, bool is_function)
{
	const u32 index = TWHEEL_ID_INDEX(id);
	struct tw_label *label = tw_segments_find(&wheel->labels, index, sizeof(*label));

	if (unlikely(!label))
		label = make_label(wheel, index);
	if (unlikely(!label))
		return -ENOMEM;
	WRITE_ONCE(label->address, address);
	WRITE_ONCE(label->generation, generation);
	WRITE_ONCE(label->tag, TWHEEL_ID_TAG(id));
	WRITE_ONCE(label->is_function, is_function);
	return 0;
}

static int label_id(struct twheel *wheel, u64 id, uintptr_t address, bool is_function)
{
	int ret = tw_owner_check(wheel, id);
	const struct tw_owner *owner;

	if (ret < 0 || (!ret && TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG))
		return ret ?: -ENOENT;
	owner = tw_owner_find(wheel, TWHEEL_ID_INDEX(id));
	return set_label(wheel, id, owner ? READ_ONCE(owner->generation) : 0, address, is_function);
}

int twheel_label(struct twheel *wheel, uint64_t id, const char *text)
{
	return label_id(wheel, id, (uintptr_t)text, false);
}

int twheel_label_function(struct twheel *wheel, uint64_t id, void (*function)(void))
{
	return label_id(wheel, id, (uintptr_t)function, true);
}

int twheel_timer_label(struct twheel_timer *timer, const char *text)
{
	const struct tw_timer *object = tw_timer_of(timer);
	struct twheel *wheel = tw_object_wheel(object);

	if (unlikely(!wheel))
		return -EINVAL;
	return set_label(wheel, tw_object_id(object), object->generation, (uintptr_t)text, false);
}
