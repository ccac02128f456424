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

/* Take the lock, if this thread may make blind stores. Return: the bias to leave, or NULL. */
static __always_inline struct tw_bias *enter_blind(const struct twheel *wheel)
{
	struct tw_bias *bias = READ_ONCE(wheel->blind_bias);

	return tw_bias_enter(bias) ? bias : NULL;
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
	struct tw_owner *owner = tw_owner_of(wheel, index);

	timer->wheel = wheel;
	timer->word_copy = 0;
	timer->index = (u32)index;
	timer->generation = owner->generation;
	timer->home = (u32)(uintptr_t)timer;
	timer->low_bits = tw_word_filed(0, TWHEEL_ID(0, TWHEEL_TIMER_TAG), TWHEEL_PRIORITY_NORMAL);
	timer->segment = tw_segment_of(index);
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
	struct tw_bias *bias = likely(callback) ? enter_blind(wheel) : NULL;
	size_t index;

	if (unlikely(!bias))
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
	timer->word_copy = 0;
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

/* A blind store was overtaken by the floor, so the engine may have dropped the timer. */
static noinline int repair(struct twheel *wheel, struct tw_timer *timer, int ret)
{
	timer->word_copy = 0;
	tw_kick(wheel, timer->index, TW_LOCKED);
	return unlock_with(wheel, ret);
}

/* Put @word in place of @old, which was the object's copy. Return: whether that was armed. */
static __always_inline int store_blind(struct twheel *wheel, struct tw_bias *bias,
				       struct tw_timer *timer, u64 old, u64 word)
{
	const struct twheel_map *map = wheel->engine.map;

	WRITE_ONCE(*tw_object_word(wheel, timer), word);
	timer->word_copy = word;
	/* The module's barrier on every CPU, as the wheel becomes shared, makes this a full one. */
	barrier();
	if (tw_map_below_floor(map, old))
		return repair(wheel, timer, (int)(old & TW_WORD_WAITING));
	tw_bias_leave(bias);
	return (int)(old & TW_WORD_WAITING);
}

/* Drops the lock. */
static noinline int start_locked(struct twheel *wheel, struct tw_timer *timer, u64 word)
{
	int ret = tw_object_access(wheel) & TW_SOLE_WRITER ?
			  tw_insert(wheel, timer->index, word, TW_LOCKED | TW_SOLE_WRITER) :
			  tw_insert(wheel, timer->index, word, TW_LOCKED);

	timer->word_copy = likely(ret >= 0) ? word : 0;
	/* The last call of its callback may have been left by a jump. */
	if (unlikely(wheel->calls))
		tw_call_running(wheel, timer->index);
	if (tw_map_below_floor(wheel->engine.map, U64_MAX - 1))
		tw_objects_enter(wheel);
	return unlock_with(wheel, ret);
}

/* The module's interrupt may be letting go of a stopped word, which a store would miss. */
static noinline int restart_on_device(struct twheel *wheel, struct tw_timer *timer, u64 word)
{
	if (unlikely(!tw_word_replace(tw_object_word(wheel, timer), timer->word_copy, word)))
		return start_locked(wheel, timer, word);
	timer->word_copy = word;
	return unlock_with(wheel, 0);
}

static __always_inline bool is_lock_free(const struct twheel *wheel, const struct tw_timer *timer)
{
	return wheel && READ_ONCE(wheel->local->lock_free) && tw_object_at_home(timer);
}

static noinline int start_carefully(struct twheel_timer *timer, u64 deadline_ns)
{
	struct twheel *wheel;
	int ret = lock_to_change(timer, &wheel);

	return ret   ?:
		       start_locked(wheel, inside(timer),
				    tw_time_bits(wheel, deadline_ns) + inside(timer)->low_bits);
}

static noinline int start_unbiased(struct tw_timer *timer, u64 deadline_ns, struct twheel *wheel)
{
	if (!is_lock_free(wheel, timer))
		return start_carefully((struct twheel_timer *)timer, deadline_ns);
	return tw_insert(wheel, timer->index,
			 tw_word_at(&wheel->engine.scale, deadline_ns, READ_ONCE(timer->low_bits)),
			 0);
}

int twheel_timer_start(struct twheel_timer *object, uint64_t deadline_ns)
{
	struct twheel *wheel = twheel_timer_wheel(object);
	struct tw_timer *timer = inside(object);
	struct tw_bias *bias = likely(wheel) && tw_object_at_home(timer) ? enter_blind(wheel) :
									   NULL;
	u64 old, word;

	if (unlikely(!bias))
		return start_unbiased(timer, deadline_ns, wheel);
	old = timer->word_copy;
	word = tw_time_bits(wheel, deadline_ns) + timer->low_bits;
	if (tw_map_below_floor(wheel->engine.map, old) || unlikely(word < old))
		return start_locked(wheel, timer, word);
	if (unlikely(~old & wheel->move_mask & TW_WORD_WAITING))
		return restart_on_device(wheel, timer, word);
	return store_blind(wheel, bias, timer, old, word);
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
	inside(timer)->word_copy = 0;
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

/* Drops the lock. */
static noinline int stop_locked(struct twheel *wheel, struct tw_timer *timer)
{
	return unlock_with(wheel, tw_object_stop(wheel, timer));
}

int twheel_timer_stop(struct twheel_timer *object)
{
	struct twheel *wheel = twheel_timer_wheel(object);
	struct tw_timer *timer = inside(object);
	struct tw_bias *bias = likely(wheel) && tw_object_at_home(timer) ? enter_blind(wheel) :
									   NULL;
	u64 old;

	if (unlikely(!bias))
		return stop_unbiased(timer, wheel);
	old = timer->word_copy;
	if (tw_map_below_floor(wheel->engine.map, old) || unlikely(!(old & TW_WORD_WAITING)))
		return stop_locked(wheel, timer);
	return store_blind(wheel, bias, timer, old, old & TW_KEEP_PLACE);
}

/* A callback restarts its timer before its call ends, so this sees one or the other. */
int twheel_timer_active(const struct twheel_timer *object)
{
	const struct tw_timer *timer = (const struct tw_timer *)object;
	struct twheel *wheel = lock_timer(object);
	u32 index;

	if (!wheel)
		return 0;
	index = timer->index;
	return unlock_with(wheel, tw_call_running(wheel, index) ||
					  (!tw_owner_of(wheel, index)->cancel_owed &&
					   tw_word_holds(READ_ONCE(*tw_word_of(wheel, index)),
							 TWHEEL_ID(0, TWHEEL_TIMER_TAG))));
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

/* Drops the lock. A callback that destroys its own object is the common case here. */
static noinline int destroy_biased(struct twheel *wheel, struct tw_timer *timer)
{
	struct tw_call *call = tw_call_find(wheel, timer->index);

	if (call && !tw_call_is_this_threads(call))
		return destroy_locked(wheel, timer, NULL);
	return unlock_with(wheel, destroy_now(wheel, timer, call));
}

int twheel_timer_destroy(struct twheel_timer *object)
{
	struct twheel *wheel = twheel_timer_wheel(object);
	struct tw_timer *timer = inside(object);
	struct tw_bias *bias = likely(wheel) && tw_object_at_home(timer) ? enter_blind(wheel) :
									   NULL;
	u64 old;

	if (unlikely(!bias))
		return destroy_carefully(object, NULL);
	old = timer->word_copy;
	if (tw_map_below_floor(wheel->engine.map, old) || unlikely(wheel->calls))
		return destroy_biased(wheel, timer);
	/* A word of 0 needs no place in the wheel, so this store needs no second look. */
	WRITE_ONCE(*tw_object_word(wheel, timer),
		   old & TW_DESTROY_MASK(wheel) & (wheel->engine.process ? U64_MAX : 0));
	tw_owner_recycle(wheel, timer->index);
	tw_object_unbind(wheel, timer);
	tw_bias_leave(bias);
	return (int)(old & TW_WORD_WAITING);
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
