// SPDX-License-Identifier: MIT
/*
 * Timer objects. One keeps its index from init to destroy, so starting and stopping it are
 * the plain operations on a word.
 *
 * In a server that word is rarely in the cache, and loading it is most of a timer's cost.
 * So an object has a copy, and the thread that has the lock's bias stores to the word
 * without loading it: a "blind store". The engine's floor says which copies are still true.
 */
#include "call.h"
#include "engine/process.h"
#include "inherit.h"

static struct tw_timer *inside(struct twheel_timer *object)
{
	return (struct tw_timer *)object;
}

struct twheel *twheel_timer_wheel(const struct twheel_timer *timer)
{
	/* Pairs with tw_object_unbind(): whoever finds NULL may free the memory. */
	return smp_load_acquire(&((const struct tw_timer *)timer)->wheel);
}

uint64_t twheel_timer_id(const struct twheel_timer *timer)
{
	return twheel_timer_wheel(timer) ? tw_object_id((const struct tw_timer *)timer) : U64_MAX;
}

static __always_inline int unlock_with(struct twheel *wheel, int ret)
{
	tw_unlock(wheel);
	return ret;
}

/* An object that was moved, as by realloc(), goes on at its new address. So does a copy. */
static bool follow_move(struct twheel *wheel, struct tw_timer *timer)
{
	struct tw_owner *owner = tw_owner_of(wheel, timer->index);

	if (tw_owner_use(owner) != TW_OBJECT || owner->generation != timer->generation)
		return false;
	/* The original may still be there, and would trust its own fields. */
	tw_objects_set_mode(wheel, TW_CHECKED);
	WRITE_ONCE(owner->timer, timer);
	WRITE_ONCE(timer->home, (u32)(uintptr_t)timer);
	return true;
}

/* Return: its wheel, with the lock held; or NULL if it is not a live object. */
static struct twheel *lock_timer(const struct twheel_timer *object)
{
	struct twheel *wheel = twheel_timer_wheel(object);
	struct tw_timer *timer = (struct tw_timer *)object;

	if (!wheel)
		return NULL;
	tw_lock(wheel);
	if (twheel_timer_wheel(object) == wheel &&
	    ((tw_object_at_home(timer) && wheel->object_mode != TW_CHECKED) ||
	     follow_move(wheel, timer)))
		return wheel;
	tw_unlock(wheel);
	return NULL;
}

/* The same, for a call that a child of fork() may not make. */
static int lock_to_change(struct twheel_timer *object, struct twheel **wheel)
{
	int ret = twheel_timer_wheel(object) ? tw_permit(inside(object)->wheel, TW_NEED_OWNERS) : 0;

	if (ret)
		return ret;
	*wheel = lock_timer(object);
	if (!*wheel)
		return -EINVAL;
	tw_objects_enter(*wheel);
	return 0;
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
	return unlock_with(wheel, ret);
}

int twheel_timer_init(struct twheel *wheel, struct twheel_timer *timer, twheel_callback *callback)
{
	struct tw_bias *bias = READ_ONCE(wheel->blind_bias);
	size_t index;

	if (unlikely(!callback || !tw_bias_enter(bias)))
		return init_slowly(wheel, inside(timer), callback);
	if (unlikely(!tw_owner_take_cached(wheel, &index))) {
		tw_bias_leave(bias);
		return init_slowly(wheel, inside(timer), callback);
	}
	bind(wheel, inside(timer), callback, index);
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

		bind(wheel, inside(timer), callback, TWHEEL_ID_INDEX(id));
		/* A word that is only stopped may have the priority of an earlier object. */
		if (!tw_word_stopped(word))
			set_priority(inside(timer), tw_word_priority(word));
	}
	return unlock_with(wheel, ret);
}

int twheel_timer_set_priority(struct twheel_timer *timer, enum twheel_priority priority)
{
	struct twheel *wheel = (u32)priority < TW_LANES ? lock_timer(timer) : NULL;

	if (!wheel)
		return -EINVAL;
	set_priority(inside(timer), priority);
	return unlock_with(wheel, 0);
}

/* What a call that may store blind has found out. */
struct blind {
	struct twheel *wheel;
	struct tw_bias *bias;
	const __u64 *floor;
	/* The object's copy of its word. */
	u64 old;
};

/*
 * Return: true if this thread seems to have the bias. If the copy is then at or above the
 * floor, it does have the lock. If not, has_lock() tells.
 */
static __always_inline bool try_blind(struct blind *blind, struct twheel_timer *timer)
{
	blind->wheel = twheel_timer_wheel(timer);
	if (unlikely(!blind->wheel) || !tw_object_at_home(inside(timer)))
		return false;
	blind->bias = READ_ONCE(blind->wheel->blind_bias);
	if (!tw_bias_try(blind->bias))
		return false;
	blind->floor = READ_ONCE(blind->bias->floor);
	blind->old = READ_ONCE(inside(timer)->word_copy);
	return true;
}

static __always_inline bool below_floor(const struct blind *blind)
{
	/* Each use follows a barrier(). The load is plain so that it can be part of the test. */
	return unlikely(blind->old < data_race(*blind->floor));
}

static __always_inline bool has_lock(struct tw_bias *bias)
{
	if (likely(READ_ONCE(bias->floor) != &tw_all_ones))
		return true;
	tw_bias_leave(bias);
	return false;
}

/* A blind store was overtaken by the floor, so the engine may have dropped the timer. */
static noinline int repair(struct tw_timer *timer, u64 old)
{
	tw_object_forget_word(timer);
	tw_refile(timer->wheel, timer->index);
	return unlock_with(timer->wheel, (int)(old & TW_WORD_WAITING));
}

/* Drops the lock. Return: whether the timer was armed. */
static __always_inline int store_blind(const struct blind *blind, struct tw_timer *timer, u64 word,
				       u64 copy)
{
	WRITE_ONCE(*tw_object_word(blind->wheel, timer), word);
	WRITE_ONCE(timer->word_copy, copy);
	/* The module's barrier on every CPU, as the wheel becomes shared, makes this a full one. */
	barrier();
	if (below_floor(blind))
		return repair(timer, blind->old);
	tw_bias_leave(blind->bias);
	return (int)(blind->old & TW_WORD_WAITING);
}

/* Drops the lock. */
static noinline int finish_start(struct tw_timer *timer, u64 word, int ret)
{
	struct twheel *wheel = timer->wheel;

	WRITE_ONCE(timer->word_copy, likely(ret >= 0) ? word : 0);
	if (wheel->engine.process && tw_process_needs_plan(wheel->engine.process))
		wheel->engine.calls->poll(&wheel->engine);
	if (tw_map_is_shared(wheel->engine.map))
		tw_objects_enter(wheel);
	/* The last call of its callback may have been left by a jump. */
	if (wheel->calls && TW_STACK_POSITION > wheel->calls->frame)
		tw_call_running(wheel, timer->index);
	return unlock_with(wheel, ret);
}

/* Drops the lock. */
static noinline int start_locked(struct tw_timer *timer, u64 word)
{
	struct twheel *wheel = timer->wheel;

	return finish_start(timer, word,
			    tw_object_access(wheel) & TW_SOLE_WRITER ?
				    tw_insert(wheel, timer->index, word,
					      TW_LOCKED | TW_SOLE_WRITER) :
				    tw_insert(wheel, timer->index, word, TW_LOCKED));
}

static noinline int start_carefully(struct twheel_timer *timer, u64 deadline_ns)
{
	struct twheel *wheel;
	int ret = lock_to_change(timer, &wheel);

	return ret   ?:
		       start_locked(inside(timer),
				    tw_time_bits(wheel, deadline_ns) + inside(timer)->low_bits);
}

static __always_inline int keep_copy(struct tw_timer *timer, u64 word, struct tw_bias *bias)
{
	WRITE_ONCE(timer->word_copy, word);
	tw_bias_leave(bias);
	return 0;
}

/* Drops the lock. The process engine has found the slot for @word. */
static noinline int link_new(struct tw_timer *timer, u64 word, struct twheel *wheel,
			     struct tw_bias *bias)
{
	struct tw_process *process = wheel->engine.process;
	u64 *shared = tw_object_word(wheel, timer);

	if (READ_ONCE(*shared) || !tw_process_link(process, timer->index, shared, word))
		return start_locked(timer, word);
	if (tw_process_needs_plan(process) || unlikely(wheel->calls))
		return finish_start(timer, word, 0);
	return keep_copy(timer, word, bias);
}

static noinline int find_slot_and_link(struct tw_timer *timer, u64 word, struct twheel *wheel,
				       struct tw_bias *bias)
{
	if (!tw_process_find_slot(wheel->engine.process, word))
		return start_locked(timer, word);
	return link_new(timer, word, wheel, bias);
}

/* The object has no good copy of its word. It is new, has fired, or is stopped on the device. */
static noinline int start_loading(struct tw_timer *timer, u64 deadline_ns, struct twheel *wheel,
				  struct tw_bias *bias)
{
	u64 word, old, *shared;

	if (!has_lock(bias))
		return start_carefully((struct twheel_timer *)timer, deadline_ns);
	word = tw_time_bits(wheel, deadline_ns) + timer->low_bits;
	if (wheel->engine.process)
		return word == wheel->engine.process->linked_word ?
			       link_new(timer, word, wheel, bias) :
			       find_slot_and_link(timer, word, wheel, bias);
	shared = tw_object_word(wheel, timer);
	old = READ_ONCE(*shared);
	if (!tw_word_stopped(old) || tw_map_below_floor(wheel->engine.map, old) ||
	    !tw_word_move(shared, old, word, TW_WORD_PLACE, false))
		return start_locked(timer, word);
	return keep_copy(timer, word, bias);
}

static __always_inline bool is_lock_free(const struct twheel *wheel, const struct tw_timer *timer)
{
	return wheel && READ_ONCE(wheel->local->lock_free) && tw_object_at_home(timer);
}

static noinline int start_unbiased(struct tw_timer *timer, u64 deadline_ns, struct twheel *wheel)
{
	if (!is_lock_free(wheel, timer))
		return start_carefully((struct twheel_timer *)timer, deadline_ns);
	return tw_insert(wheel, timer->index,
			 tw_word_at(&wheel->engine.scale, deadline_ns, READ_ONCE(timer->low_bits)),
			 0);
}

int twheel_timer_start(struct twheel_timer *timer, uint64_t deadline_ns)
{
	struct blind blind;
	u64 word;

	if (!try_blind(&blind, timer))
		return start_unbiased(inside(timer), deadline_ns, blind.wheel);
	if (below_floor(&blind))
		return start_loading(inside(timer), deadline_ns, blind.wheel, blind.bias);
	word = tw_time_bits(blind.wheel, deadline_ns) + inside(timer)->low_bits;
	if (unlikely(word < blind.old))
		return start_locked(inside(timer), word);
	return store_blind(&blind, inside(timer), word, word);
}

int twheel_timer_start_after(struct twheel_timer *timer, uint64_t delay_ns)
{
	struct twheel *wheel = twheel_timer_wheel(timer);

	if (unlikely(!wheel))
		return -EINVAL;
	return twheel_timer_start(timer, tw_add_or_never(tw_engine_now(&wheel->engine), delay_ns));
}

int twheel_timer_arm(struct twheel_timer *timer, const struct twheel_request *request,
		     struct twheel_result *previous)
{
	struct twheel_request ours = *request;
	struct twheel *wheel;
	int ret = request->id || request->priority || (request->flags & TWHEEL_FIRED_IS_IDLE) ?
			  -EINVAL :
			  lock_to_change(timer, &wheel);

	if (ret)
		return ret;
	ours.id = tw_object_id(inside(timer));
	ours.priority = tw_word_priority(inside(timer)->low_bits);
	tw_object_forget_word(inside(timer));
	return unlock_with(wheel, tw_arm(wheel, &ours, previous, tw_object_access(wheel)));
}

int twheel_timer_start_every(struct twheel_timer *timer, uint64_t period_ns)
{
	const struct twheel_request request = {
		.time_ns = period_ns,
		.period_ns = period_ns,
		.flags = TWHEEL_RELATIVE,
	};

	return period_ns ? twheel_timer_arm(timer, &request, NULL) : -EINVAL;
}

static noinline int stop_carefully(struct twheel_timer *timer)
{
	struct twheel *wheel = lock_timer(timer);

	if (!wheel)
		return 0;
	tw_objects_enter(wheel);
	return unlock_with(wheel, tw_object_stop(wheel, inside(timer)));
}

static noinline int stop_unbiased(struct tw_timer *timer, struct twheel *wheel)
{
	if (!is_lock_free(wheel, timer))
		return stop_carefully((struct twheel_timer *)timer);
	return tw_cancel(wheel, timer->index, TWHEEL_TIMER_TAG, TW_KEEP_PLACE, 0);
}

static noinline int stop_loading(struct tw_timer *timer, struct twheel *wheel, struct tw_bias *bias)
{
	if (!has_lock(bias))
		return stop_carefully((struct twheel_timer *)timer);
	return unlock_with(wheel, tw_object_stop(wheel, timer));
}

int twheel_timer_stop(struct twheel_timer *timer)
{
	struct blind blind;
	u64 word;

	if (!try_blind(&blind, timer))
		return stop_unbiased(inside(timer), blind.wheel);
	if (below_floor(&blind))
		return stop_loading(inside(timer), blind.wheel, blind.bias);
	word = blind.old & TW_KEEP_PLACE;
	return store_blind(&blind, inside(timer), word, word & blind.wheel->stopped_copy_mask);
}

/* A callback restarts its timer before its call ends, so this sees one or the other. */
int twheel_timer_active(const struct twheel_timer *timer)
{
	struct twheel *wheel = lock_timer(timer);
	bool armed;
	u32 index;

	if (!wheel)
		return 0;
	index = ((const struct tw_timer *)timer)->index;
	if (tw_call_running(wheel, index))
		return unlock_with(wheel, 1);
	armed = tw_word_holds(READ_ONCE(*tw_word_of(wheel, index)), TWHEEL_ID(0, TWHEEL_TIMER_TAG));
	return unlock_with(wheel, armed && !tw_owner_of(wheel, index)->cancel_owed);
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
		if (!call || tw_call_is_this_threads(call))
			break;
		ret = tw_call_await(wheel, call);
	}
	return ret ?: stopped;
}

int twheel_timer_stop_wait(struct twheel_timer *timer)
{
	struct twheel *wheel = lock_timer(timer);
	bool live;

	return wheel ? unlock_with(wheel, stop_and_wait(wheel, inside(timer), &live)) : 0;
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
	return unlock_with(wheel, ret);
}

static noinline int destroy_carefully(struct twheel_timer *timer, bool *never_called)
{
	struct twheel *wheel = lock_timer(timer);

	if (!wheel)
		return 0;
	tw_objects_enter(wheel);
	return destroy_locked(wheel, inside(timer), never_called);
}

static noinline int recycle_and_leave(struct twheel *wheel, u32 index, struct tw_bias *bias,
				      int ret)
{
	tw_owner_recycle(wheel, index);
	tw_bias_leave(bias);
	return ret;
}

/* Drops the lock. Store @word, and end the object's life. */
static __always_inline int destroy_with(struct twheel *wheel, struct tw_bias *bias,
					struct tw_timer *timer, u64 word, int ret)
{
	struct tw_owner *owner = tw_object_item(&wheel->owners, timer, sizeof(*owner));
	const u32 index = timer->index;

	WRITE_ONCE(*tw_object_word(wheel, timer), word);
	tw_object_unbind(timer, owner);
	if (unlikely(wheel->free_count == TW_FREE_CACHE))
		return recycle_and_leave(wheel, index, bias, ret);
	wheel->free_cache[wheel->free_count++] = index;
	tw_bias_leave(bias);
	return ret;
}

/* The common case here is a callback that destroys its own object, whose word is 0. */
static noinline int destroy_loading(struct tw_timer *timer, struct twheel *wheel,
				    struct tw_bias *bias)
{
	struct tw_call *call;

	if (!has_lock(bias))
		return destroy_carefully((struct twheel_timer *)timer, NULL);
	call = tw_call_find(wheel, timer->index);
	if (READ_ONCE(*tw_object_word(wheel, timer)) ||
	    (call && (call->has_sequel || !tw_call_is_this_threads(call))))
		return destroy_locked(wheel, timer, NULL);
	if (call)
		call->index = TW_NO_INDEX;
	return destroy_with(wheel, bias, timer, 0, 0);
}

int twheel_timer_destroy(struct twheel_timer *timer)
{
	struct blind blind;

	if (!try_blind(&blind, timer))
		return destroy_carefully(timer, NULL);
	if (below_floor(&blind) || unlikely(blind.wheel->calls))
		return destroy_loading(inside(timer), blind.wheel, blind.bias);
	/* On the device this is 0, which needs no place in the wheel, and so no second look. */
	return destroy_with(blind.wheel, blind.bias, inside(timer),
			    blind.old & blind.wheel->blind_destroy_mask,
			    (int)(blind.old & TW_WORD_WAITING));
}

static void keep_memory(void *context, struct twheel_timer *timer)
{
}

int twheel_timer_destroy_nowait(struct twheel_timer *timer, twheel_release *release)
{
	struct twheel *wheel = lock_timer(timer);
	struct tw_call *call;

	if (!wheel)
		return 0;
	call = tw_call_running(wheel, inside(timer)->index);
	if (!call || tw_call_is_this_threads(call))
		return unlock_with(wheel, twheel_timer_wheel(timer) ?
						  destroy_now(wheel, inside(timer), call) :
						  0);
	tw_object_stop(wheel, inside(timer));
	call->release = release ? release : keep_memory;
	call->has_sequel = true;
	return unlock_with(wheel, -EINPROGRESS);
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
	int ret = destroy_carefully(timer, &never_called);

	return ret < 0 ? ret : never_called;
}
