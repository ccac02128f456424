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
	ret = tw_arm(wheel, request, 0, previous, TW_LOCKED);
	tw_unlock(wheel);
	return ret;
}

int twheel_arm(struct twheel *wheel, const struct twheel_request *request,
	       struct twheel_result *previous)
{
	struct twheel_request ours = *request;
	int ret = tw_permit(wheel, TW_NEED_WORDS) ?: tw_owner_check(wheel, request->id);

	tw_handle_check_thread(wheel);
	if (ret < 0 || ret == TW_OBJECT_ID)
		return ret < 0 ? ret : arm_object(wheel, request, previous);
	ours.id = TW_TAGGED_ID(ours.id);
	if (ret != TW_SHARED_ID)
		return tw_arm(wheel, &ours, 0, previous, tw_raw_access(wheel));
	tw_shared_id_restrict(wheel, &ours);
	ret = tw_arm(wheel, &ours, request->id >> 32, previous, tw_raw_access(wheel));
	return ret == -ECANCELED && !twheel_peek(wheel, request->id, NULL) ? -ENOENT : ret;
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
	if (ret > 0)
		return twheel_arm(wheel,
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
	if (unlikely(id != TW_TAGGED_ID(id) || (u32)priority >= TW_LANES ||
		     !is_below(&wheel->local->plain_limit, TWHEEL_ID_INDEX(id))))
		return insert_checked(wheel, id, deadline_ns, priority);
	return insert(wheel, TWHEEL_ID_INDEX(id), deadline_ns, low_bits_of(id, priority), false);
}

/* A silent move keeps the word armed throughout, so it can revive nothing. */
static __always_inline int move_shared(struct twheel *wheel, u64 id, u64 deadline_ns)
{
	const size_t index = TWHEEL_ID_INDEX(id);
	u64 *shared = tw_word_of(wheel, index);
	const u64 old = tw_word_observe(shared);

	if (likely(READ_ONCE(*tw_generation_of(wheel, index)) == (u32)(id >> 32)) &&
	    !tw_map_needs_hint(wheel->engine.map, old) &&
	    tw_word_move(shared, old,
			 tw_word_at(&wheel->engine.scale, deadline_ns,
				    low_bits_of(id, TWHEEL_PRIORITY_NORMAL)),
			 TW_WORD_ROUTE | TWHEEL_WORD_TAG_MASK, false))
		return 1;
	return insert_checked(wheel, id, deadline_ns, TWHEEL_PRIORITY_NORMAL);
}

int twheel_insert(struct twheel *wheel, uint64_t id, uint64_t deadline_ns)
{
	const u64 low_bits = low_bits_of(0, TWHEEL_PRIORITY_NORMAL);
	const struct tw_local *local = wheel->local;

	if (is_below(&local->plain_limit, id))
		return insert(wheel, id, deadline_ns, low_bits, false);
	if (likely(id < local->one_thread_limit))
		return insert(wheel, id, deadline_ns, low_bits, true);
	if (is_below(&local->shared_limit, TWHEEL_ID_INDEX(id)))
		return move_shared(wheel, id, deadline_ns);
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

/* Only a word of 0 frees the index, so none keeps its place. */
static int cancel_shared(struct twheel *wheel, u64 id)
{
	return tw_cancel_slowly(wheel, TWHEEL_ID_INDEX(id), id >> 32, 0, 0);
}

static noinline int cancel_checked(struct twheel *wheel, u64 id)
{
	/* A process engine's words are a child's own copies, which it may tidy up. */
	int ret = wheel->engine.process ? 0 : tw_permit(wheel, TW_NEED_WORDS);

	ret = ret ?: tw_owner_check(wheel, id);
	if (ret == TW_OBJECT_ID)
		return cancel_object(wheel, TWHEEL_ID_INDEX(id));
	if (ret == TW_SHARED_ID)
		return cancel_shared(wheel, id);
	/* No timer of this handle can have such an id. */
	if (ret)
		return ret == -ENOENT || ret == -EEXIST || ret == -ESTALE ? 0 : ret;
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
	if (unlikely(id >= local->one_thread_limit)) {
		if (id != TW_TAGGED_ID(id) && is_below(&local->shared_limit, TWHEEL_ID_INDEX(id)))
			return cancel_shared(wheel, id);
		return cancel_checked(wheel, id);
	}
	tw_handle_check_thread(wheel);
	return tw_cancel(wheel, id, 0, wheel->cancel_mask, TW_ONE_THREAD);
}

int twheel_cancel_all(struct twheel *wheel)
{
	struct twheel_sweep sweep = { 0 };
	int ret = tw_permit(wheel, TW_NEED_ALL_WORDS);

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
