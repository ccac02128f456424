// SPDX-License-Identifier: MIT
/*
 * A timer object's life, from init to destroy. It keeps one index throughout. A destroy has
 * the same paths as a start, which start.c lists.
 */
#include "blind.h"
#include "call.h"
#include "inherit.h"

struct twheel *twheel_timer_wheel(const struct twheel_timer *timer)
{
	return tw_object_wheel((const struct tw_timer *)timer);
}

uint64_t twheel_timer_id(const struct twheel_timer *timer)
{
	return twheel_timer_wheel(timer) ? tw_object_id((const struct tw_timer *)timer) : U64_MAX;
}

static __always_inline void bind(struct twheel *wheel, struct tw_timer *timer,
				 twheel_callback *callback, size_t index)
{
	struct tw_owner *owner;

	timer->wheel = wheel;
	timer->word_copy = 0;
	timer->index = (u32)index;
	timer->home = (u32)(uintptr_t)timer;
	timer->low_bits = tw_word_filed(0, TWHEEL_ID(0, TWHEEL_TIMER_TAG), TWHEEL_PRIORITY_NORMAL);
	timer->segment = tw_segment_of(index);
	owner = tw_object_item(&wheel->owners, timer, sizeof(*owner));
	timer->generation = owner->generation;
	owner->called = false;
	owner->restart_undone = false;
	owner->callback = callback;
	WRITE_ONCE(owner->timer, timer);
	tw_owner_set_use(owner, TW_OBJECT);
}

static noinline int init_slowly(struct twheel *wheel, struct tw_timer *timer,
				twheel_callback *callback)
{
	int ret = callback ? tw_permit(wheel, TW_NEED_OWNERS) : -EINVAL;
	size_t index;

	*timer = (struct tw_timer){ 0 };
	if (ret)
		return ret;
	tw_lock(wheel);
	while (!ret && !tw_owner_take_cached(wheel, &index))
		ret = tw_owner_fill_cache(wheel, TW_FREE_CACHE);
	if (!ret)
		bind(wheel, timer, callback, index);
	tw_objects_enter(wheel);
	return tw_unlock_with(wheel, ret);
}

int twheel_timer_init(struct twheel *wheel, struct twheel_timer *timer, twheel_callback *callback)
{
	struct tw_bias *bias = READ_ONCE(wheel->blind_bias);
	size_t index;

	if (unlikely(!callback || !tw_bias_enter(bias)))
		return init_slowly(wheel, tw_timer_of(timer), callback);
	if (unlikely(!tw_owner_take_cached(wheel, &index))) {
		tw_bias_leave(bias);
		return init_slowly(wheel, tw_timer_of(timer), callback);
	}
	bind(wheel, tw_timer_of(timer), callback, index);
	tw_bias_leave(bias);
	return 0;
}

static void set_priority(struct tw_timer *timer, u32 priority)
{
	tw_object_forget_word(timer);
	WRITE_ONCE(timer->low_bits, tw_word_filed(0, tw_object_id(timer), priority));
}

int twheel_timer_adopt(struct twheel *wheel, struct twheel_timer *timer, twheel_callback *callback,
		       uint64_t id)
{
	int ret = TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG && callback ?
			  tw_id_check(id, wheel->engine.limit) :
			  -EINVAL;

	*timer = (struct twheel_timer){ 0 };
	ret = ret ?: tw_permit(wheel, TW_NEED_OWNERS);
	if (ret)
		return ret;
	tw_lock(wheel);
	ret = tw_owner_take(wheel, TWHEEL_ID_INDEX(id));
	if (!ret) {
		u64 word = READ_ONCE(*tw_word_of(wheel, TWHEEL_ID_INDEX(id)));

		bind(wheel, tw_timer_of(timer), callback, TWHEEL_ID_INDEX(id));
		/* A word that is only stopped may have the priority of an earlier object. */
		if (!tw_word_stopped(word) && tw_word_priority(word) < TW_LANES)
			set_priority(tw_timer_of(timer), tw_word_priority(word));
	}
	return tw_unlock_with(wheel, ret);
}

int twheel_timer_set_priority(struct twheel_timer *timer, enum twheel_priority priority)
{
	struct twheel *wheel = (u32)priority < TW_LANES ? tw_object_lock(timer) : NULL;

	if (!wheel)
		return -EINVAL;
	set_priority(tw_timer_of(timer), priority);
	return tw_unlock_with(wheel, 0);
}

/* A callback restarts its timer before its call ends, so this sees one or the other. */
int twheel_timer_active(const struct twheel_timer *timer)
{
	struct twheel *wheel = tw_object_lock(timer);
	bool armed;
	u32 index;
	u64 word;

	if (!wheel)
		return 0;
	index = ((const struct tw_timer *)timer)->index;
	if (tw_call_running(wheel, index))
		return tw_unlock_with(wheel, 1);
	word = READ_ONCE(*tw_word_of(wheel, index));
	/* With no call here, a mark is that of a predecessor, whose call may be repeated. */
	armed = tw_word_holds(word, TWHEEL_ID(0, TWHEEL_TIMER_TAG)) || tw_word_marked(word);
	return tw_unlock_with(wheel, armed && !tw_owner_of(wheel, index)->cancel_owed);
}

/*
 * Stop @timer, and wait until no other thread is in its callback. If it is destroyed
 * meanwhile, it is not touched again, and *@live is false. Return: as twheel_timer_stop_wait().
 */
static int stop_and_wait(struct twheel *wheel, struct tw_timer *timer, bool *live)
{
	const u32 index = timer->index, generation = timer->generation;
	struct tw_owner *owner = tw_owner_of(wheel, index);
	int stopped = 0, ret = 0;

	while (!ret) {
		struct tw_call *call = tw_call_running(wheel, index);

		*live = owner->generation == generation;
		if (!*live)
			break;
		stopped |= tw_object_stop(wheel, owner->timer) | owner->restart_undone;
		owner->restart_undone = false;
		if (!call)
			tw_owner_unmark(wheel, index);
		if (!call || tw_call_is_this_threads(call))
			break;
		ret = tw_call_await(wheel, call);
	}
	return ret ?: stopped;
}

int twheel_timer_stop_wait(struct twheel_timer *timer)
{
	struct twheel *wheel = tw_object_lock(timer);
	bool live;

	return wheel ? tw_unlock_with(wheel, stop_and_wait(wheel, tw_timer_of(timer), &live)) : 0;
}

/* No other thread is in its callback. */
static __always_inline int destroy_now(struct twheel *wheel, struct tw_timer *timer,
				       struct tw_call *call)
{
	if (call) {
		/* The callback may free the memory at once, so any release is void. */
		call->release = NULL;
		tw_call_returned(wheel, call);
	}
	return tw_object_destroy(wheel, timer);
}

/* Drops the lock. Sets *@never_called only if it is this call that destroys the timer. */
static noinline int destroy_locked(struct twheel *wheel, struct tw_timer *timer, bool *never_called)
{
	const u32 index = timer->index;
	bool live = true;
	int ret = tw_call_find(wheel, index) ? stop_and_wait(wheel, timer, &live) : 0;

	if (ret >= 0 && live) {
		if (never_called)
			*never_called = !tw_owner_of(wheel, index)->called;
		ret |= destroy_now(wheel, timer, tw_call_find(wheel, index));
	}
	return tw_unlock_with(wheel, ret);
}

static noinline int destroy_slowly(struct twheel_timer *timer, bool *never_called)
{
	struct twheel *wheel = tw_object_lock(timer);

	if (!wheel)
		return 0;
	tw_objects_enter(wheel);
	return destroy_locked(wheel, tw_timer_of(timer), never_called);
}

static noinline int recycle_and_leave(struct twheel *wheel, u32 index, struct tw_bias *bias,
				      int ret)
{
	tw_owner_recycle(wheel, index);
	tw_bias_leave(bias);
	return ret;
}

/* Drops the lock. The word is idle. */
static __always_inline int unbind_and_leave(struct twheel *wheel, struct tw_bias *bias,
					    struct tw_timer *timer, int ret)
{
	struct tw_owner *owner = tw_object_item(&wheel->owners, timer, sizeof(*owner));
	const u32 index = timer->index;

	tw_object_unbind(timer, owner);
	if (unlikely(wheel->free_count == TW_FREE_CACHE))
		return recycle_and_leave(wheel, index, bias, ret);
	wheel->free_cache[wheel->free_count++] = index;
	tw_bias_leave(bias);
	return ret;
}

/* The common case here is a callback that destroys its own object, whose word is idle. */
static noinline int destroy_from_table(struct tw_timer *timer, struct twheel *wheel,
				       struct tw_bias *bias)
{
	struct tw_call *call;

	if (!tw_blind_has_lock(bias))
		return destroy_slowly((struct twheel_timer *)timer, NULL);
	call = tw_call_find(wheel, timer->index);
	if (READ_ONCE(*tw_object_word(wheel, timer)) != (call ? call->mark : 0) ||
	    (call && (call->has_follow_up || !tw_call_is_this_threads(call))))
		return destroy_locked(wheel, timer, NULL);
	if (call) {
		tw_call_unmark(wheel, call);
		call->index = TW_NO_INDEX;
	}
	return unbind_and_leave(wheel, bias, timer, 0);
}

/* The engine may have dropped the timer meanwhile, so leave no claim to its place. */
static noinline int repair_and_unbind(struct tw_timer *timer, struct tw_bias *bias,
				      struct tw_floor *floor, int ret)
{
	tw_refile(timer->wheel, timer->index);
	tw_blind_end(&(struct tw_blind){ .floor = floor }, true);
	return unbind_and_leave(timer->wheel, bias, timer, ret);
}

static __always_inline int destroy_blind(struct tw_blind *blind, struct tw_timer *timer,
					 bool device)
{
	struct twheel *wheel = blind->wheel;
	int ret;

	if (!tw_blind_check_copy(blind, timer, device))
		return destroy_from_table(timer, wheel, blind->bias);
	if (unlikely(wheel->calls)) {
		tw_blind_end(blind, device);
		return destroy_from_table(timer, wheel, blind->bias);
	}
	ret = (int)(blind->old & TW_WORD_WAITING);
	if (!tw_blind_store(blind, timer, blind->old & wheel->destroy_mask, device))
		return repair_and_unbind(timer, blind->bias, blind->floor, ret);
	tw_blind_end(blind, device);
	return unbind_and_leave(wheel, blind->bias, timer, ret);
}

int twheel_timer_destroy(struct twheel_timer *timer)
{
	struct tw_timer *object = tw_timer_of(timer);
	struct tw_blind blind;

	if (!tw_blind_begin(&blind, object))
		return destroy_slowly(timer, NULL);
	return blind.wheel->engine.process ? destroy_blind(&blind, object, false) :
					     destroy_blind(&blind, object, true);
}

static void keep_memory(void *context, struct twheel_timer *timer)
{
}

int twheel_timer_destroy_nowait(struct twheel_timer *timer, twheel_release *release)
{
	struct twheel *wheel = tw_object_lock(timer);
	struct tw_call *call;

	if (!wheel)
		return 0;
	call = tw_call_running(wheel, tw_timer_of(timer)->index);
	if (!call || tw_call_is_this_threads(call))
		return tw_unlock_with(wheel, twheel_timer_wheel(timer) ?
						     destroy_now(wheel, tw_timer_of(timer), call) :
						     0);
	tw_object_stop(wheel, tw_timer_of(timer));
	call->release = release ? release : keep_memory;
	call->has_follow_up = true;
	return tw_unlock_with(wheel, -EINPROGRESS);
}

struct twheel_timer *twheel_timer_next(struct twheel *wheel, uint64_t *cursor)
{
	while (READ_ONCE(wheel->has_owners) && *cursor < tw_capacity(wheel)) {
		const struct tw_owner *owner = tw_owner_find(wheel, (*cursor)++);
		struct tw_timer *timer = tw_owner_use(owner) == TW_OBJECT ?
						 READ_ONCE(owner->timer) :
						 NULL;

		if (timer)
			return (struct twheel_timer *)timer;
	}
	return NULL;
}

int twheel_timeout_begin(struct twheel *wheel, struct twheel_timer *timer,
			 twheel_callback *callback, uint64_t delay_ns)
{
	int ret = twheel_timer_init(wheel, timer, callback);

	if (!ret)
		ret = twheel_timer_start_after(timer, delay_ns);
	if (ret < 0)
		twheel_timer_destroy(timer);
	return ret;
}

int twheel_timeout_end(struct twheel_timer *timer)
{
	/* Not whether it was stopped: after twheel_cancel_all() nobody would win. */
	bool never_called = false;
	int ret = destroy_slowly(timer, &never_called);

	return ret < 0 ? ret : never_called;
}
