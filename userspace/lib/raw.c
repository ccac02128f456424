// SPDX-License-Identifier: MIT
/* Changing timers by id. An id that needs no check takes no lock. */
#include "inherit.h"
#include "object.h"

static __always_inline u64 low_bits_of(u64 id, u32 priority)
{
	return tw_word_filed(0, id, priority);
}

/* An object's own id will do for it, but its copy of the word is then void. */
static int arm_object(struct twheel *wheel, const struct twheel_request *request,
		      struct twheel_result *previous)
{
	int ret = tw_permit(wheel, TW_NEED_OWNERS);

	if (ret)
		return ret;
	tw_lock(wheel);
	tw_object_forget_word_at(wheel, TWHEEL_ID_INDEX(request->id));
	ret = tw_arm(wheel, request, previous, TW_LOCKED);
	tw_unlock(wheel);
	return ret;
}

int twheel_arm(struct twheel *wheel, const struct twheel_request *request,
	       struct twheel_result *previous)
{
	struct twheel_request ours = *request;
	int ret = tw_permit(wheel, TW_NEED_WORDS) ?: tw_owner_check(wheel, request->id);

	tw_handle_check_thread(wheel);
	if (ret)
		return ret == TW_OBJECT_ID ? arm_object(wheel, request, previous) : ret;
	ours.id = TW_ENGINE_ID(ours.id);
	return tw_arm(wheel, &ours, previous, tw_raw_access(wheel));
}

int twheel_update(struct twheel *wheel, uint64_t id, uint64_t deadline_ns, uint32_t flags,
		  struct twheel_result *previous)
{
	const struct twheel_request request = { .id = id, .time_ns = deadline_ns, .flags = flags };

	return twheel_arm(wheel, &request, previous);
}

static __always_inline int insert(struct twheel *wheel, size_t index, u64 deadline_ns, u64 low_bits,
				  bool one_thread)
{
	if (!one_thread)
		return tw_insert(wheel, index,
				 tw_word_at(&wheel->engine.scale, deadline_ns, low_bits), 0);
	tw_handle_check_thread(wheel);
	return tw_insert(wheel, index, tw_time_bits(wheel, deadline_ns) + low_bits, TW_ONE_THREAD);
}

static noinline int insert_checked(struct twheel *wheel, u64 id, u64 deadline_ns, u32 priority)
{
	int ret = priority < TW_LANES ? tw_permit(wheel, TW_NEED_WORDS) : -EINVAL;

	ret = ret ?: tw_owner_check(wheel, id);
	if (ret == TW_OBJECT_ID)
		return arm_object(wheel,
				  &(struct twheel_request){ .id = id,
							    .time_ns = deadline_ns,
							    .priority = priority },
				  NULL);
	ret = ret ?: tw_make_word(wheel, TWHEEL_ID_INDEX(id));
	if (ret)
		return ret;
	return insert(wheel, TWHEEL_ID_INDEX(id), deadline_ns, low_bits_of(id, priority),
		      wheel->one_thread);
}

static __always_inline bool is_below(const __u64 *limit, u64 index)
{
	/* Pairs with tw_handle_update_limits(): the words' segments are there. */
	return index < smp_load_acquire(limit);
}

int twheel_insert_priority(struct twheel *wheel, uint64_t id, uint64_t deadline_ns,
			   enum twheel_priority priority)
{
	if (unlikely(id != TW_ENGINE_ID(id) || (u32)priority >= TW_LANES ||
		     !is_below(&wheel->local->plain_limit, TWHEEL_ID_INDEX(id))))
		return insert_checked(wheel, id, deadline_ns, priority);
	return insert(wheel, TWHEEL_ID_INDEX(id), deadline_ns, low_bits_of(id, priority), false);
}

int twheel_insert(struct twheel *wheel, uint64_t id, uint64_t deadline_ns)
{
	const u64 low_bits = low_bits_of(0, TWHEEL_PRIORITY_NORMAL);
	const struct tw_local *local = wheel->local;

	if (is_below(&local->plain_limit, id))
		return insert(wheel, id, deadline_ns, low_bits, false);
	if (likely(id < local->one_thread_limit))
		return insert(wheel, id, deadline_ns, low_bits, true);
	return twheel_insert_priority(wheel, id, deadline_ns, TWHEEL_PRIORITY_NORMAL);
}

int twheel_insert_after(struct twheel *wheel, uint64_t id, uint64_t delay_ns)
{
	return twheel_insert(wheel, id, tw_add_or_never(tw_engine_now(&wheel->engine), delay_ns));
}

static int cancel_object(struct twheel *wheel, u32 index)
{
	struct tw_owner *owner = tw_owner_of(wheel, index);
	int ret;

	tw_lock(wheel);
	ret = owner->timer ? tw_object_stop(wheel, owner->timer) : 0;
	tw_unlock(wheel);
	return ret;
}

static noinline int cancel_checked(struct twheel *wheel, u64 id)
{
	/* A process engine's words are a child's own copies, which it may tidy up. */
	int ret = wheel->engine.process ? 0 : tw_permit(wheel, TW_NEED_WORDS);

	ret = ret ?: tw_owner_check(wheel, id);
	if (ret == TW_OBJECT_ID)
		return cancel_object(wheel, TWHEEL_ID_INDEX(id));
	/* No timer can have such an id. */
	if (ret)
		return ret == -ENOENT || ret == -EEXIST ? 0 : ret;
	ret = tw_has_word(wheel, TWHEEL_ID_INDEX(id));
	if (ret <= 0)
		return ret;
	tw_handle_check_thread(wheel);
	return tw_cancel(wheel, TWHEEL_ID_INDEX(id), TWHEEL_ID_TAG(id), wheel->cancel_mask,
			 tw_raw_access(wheel));
}

int twheel_cancel(struct twheel *wheel, uint64_t id)
{
	const struct tw_local *local = wheel->local;

	if (is_below(&local->plain_limit, id))
		return tw_cancel(wheel, id, 0, 0, 0);
	if (unlikely(id >= local->one_thread_limit))
		return cancel_checked(wheel, id);
	tw_handle_check_thread(wheel);
	return tw_cancel(wheel, id, 0, wheel->cancel_mask, TW_ONE_THREAD);
}

int twheel_cancel_all(struct twheel *wheel)
{
	struct twheel_sweep sweep = { 0 };
	int ret = tw_permit(wheel, TW_NEED_RECORDS);

	if (ret)
		return ret;
	tw_lock(wheel);
	wheel->sweeps++;
	tw_objects_set_mode(wheel, wheel->object_mode);
	tw_unlock(wheel);

	ret = tw_ioctl(wheel, TWHEEL_IOC_CANCEL_ALL, &sweep, 0);

	tw_lock(wheel);
	tw_objects_forget_words(wheel);
	wheel->sweeps--;
	tw_unlock(wheel);
	return ret ?: (int)(sweep.armed + sweep.fired);
}
