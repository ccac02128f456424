// SPDX-License-Identifier: MIT
/* The calls that give labels. Only twheelctl ever follows a label's address. */
#include "array.h"
#include "object.h"
#include "registry.h"
#include "debug-format.h"

#define FIRST_COUNT 64

static int grow(struct tw_ids *ids, u32 index)
{
	u32 count = index < FIRST_COUNT ? FIRST_COUNT : 2U << __fls(index);
	bool failed = false;

	ids->labels = tw_array_extend(ids->labels, &ids->labels_bytes, count * sizeof(*ids->labels),
				      &failed);
	if (failed)
		return -ENOMEM;
	ids->label_count = count;
	return 0;
}

static __always_inline void write_label(struct tw_ids *ids, u64 id, uintptr_t address,
					enum tw_label_kind kind)
{
	ids->labels[TWHEEL_ID_INDEX(id)] =
		(struct tw_label){ .address = address, .kind = kind, .tag = TWHEEL_ID_TAG(id) };
}

static noinline int label_with_care(struct twheel *wheel, u64 id, uintptr_t address,
				    enum tw_label_kind kind)
{
	int ret = tw_id_check(id, wheel->engine.limit);
	u32 index = TWHEEL_ID_INDEX(id);
	struct tw_timer *owner;
	struct tw_ids *ids;

	if (ret)
		return ret;
	ids = tw_registry_lock(wheel);
	if (!ids)
		return -ENOMEM;
	owner = index < ids->size ? tw_ids_timer_at(ids, index) : NULL;
	if (TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG ? !owner : !!owner)
		ret = owner ? -EEXIST : -ENOENT;
	else if (index >= ids->label_count)
		ret = grow(ids, index);
	if (!ret) {
		write_label(ids, id, address, kind);
		if (owner)
			owner->marks |= TW_LABELLED;
	}
	tw_ids_unlock(ids);
	return ret;
}

/* A loop that labels each of its raw ids has one thread, and no object to look for. */
static __always_inline int label_id(struct twheel *wheel, u64 id, uintptr_t address,
				    enum tw_label_kind kind)
{
	struct tw_ids *ids = tw_ids_of(wheel);

	if (!wheel->alone || !ids || ids->size || id >= ids->label_count ||
	    id >= wheel->engine.limit)
		return label_with_care(wheel, id, address, kind);
	tw_handle_check_thread(wheel);
	write_label(ids, id, address, kind);
	return 0;
}

int twheel_label(struct twheel *wheel, uint64_t id, const char *text)
{
	return label_id(wheel, id, (uintptr_t)text, TW_LABEL_TEXT);
}

int twheel_label_function(struct twheel *wheel, uint64_t id, void (*function)(void))
{
	return label_id(wheel, id, (uintptr_t)function, TW_LABEL_FUNCTION);
}

int twheel_timer_label(struct twheel_timer *timer, const char *text)
{
	struct tw_timer *inner = (struct tw_timer *)timer;
	/* Pairs with tw_callback_unbind(). */
	struct twheel *wheel = smp_load_acquire(&inner->wheel);
	struct tw_ids *ids;

	if (unlikely(!wheel))
		return -EINVAL;
	ids = tw_ids_of(wheel);
	if (!inner->alone || inner->index >= ids->label_count)
		return label_with_care(wheel, tw_timer_id(inner), (uintptr_t)text, TW_LABEL_TEXT);
	tw_handle_check_thread(wheel);
	write_label(ids, tw_timer_id(inner), (uintptr_t)text, TW_LABEL_TEXT);
	inner->marks |= TW_LABELLED;
	return 0;
}
