// SPDX-License-Identifier: MIT
/*
 * Starting and stopping a timer object. Each public function is below its helpers, and takes
 * the first of these paths that applies:
 *
 *	_blind		this thread has the lock's bias, and the object a true copy of its word
 *	_from_table	it has the bias, and has to load the word
 *	_lock_free	threads or processes share the wheel, so the word is exchanged
 *	_slowly		take the lock, and check everything
 */
#include "blind.h"
#include "bounds.h"
#include "call.h"
#include "engine/process.h"
#include "inherit.h"

/* tw_object_lock(), for a call that a child of fork() may not make. */
static int lock_to_change(struct twheel_timer *object, struct twheel **wheel)
{
	int ret = tw_object_wheel(tw_timer_of(object)) ?
			  tw_permit(tw_timer_of(object)->wheel, TW_NEED_OWNERS) :
			  0;

	if (ret)
		return ret;
	*wheel = tw_object_lock(object);
	if (!*wheel)
		return -EINVAL;
	tw_objects_enter(*wheel);
	return 0;
}

/* A blind store was overtaken by the floor, so the engine may have dropped the timer. */
static noinline int repair(struct tw_timer *timer, struct tw_floor *floor, u64 old)
{
	tw_object_forget_word(timer);
	tw_refile(timer->wheel, timer->index);
	tw_blind_end(&(struct tw_blind){ .floor = floor }, true);
	return tw_unlock_with(timer->wheel, (int)(old & TW_WORD_WAITING));
}

/* Drops the lock. Return: whether the timer was armed. */
static __always_inline int store_blind(const struct tw_blind *blind, struct tw_timer *timer,
				       u64 word, u64 copy, bool device)
{
	if (!tw_blind_store(blind, timer, word, device))
		return repair(timer, blind->floor, blind->old);
	WRITE_ONCE(timer->word_copy, copy);
	tw_blind_end(blind, device);
	tw_bias_leave(blind->bias);
	return (int)(blind->old & TW_WORD_WAITING);
}

/* Drops the lock. After a slow start: update the copy and the bounds, and run any pass needed. */
static noinline int finish_start(struct tw_timer *timer, u64 word, int ret)
{
	struct twheel *wheel = timer->wheel;

	WRITE_ONCE(timer->word_copy, likely(ret >= 0) ? word : 0);
	tw_bounds_note(wheel, timer->index, word);
	if (wheel->engine.process && tw_process_needs_plan(wheel->engine.process))
		wheel->engine.calls->poll(&wheel->engine);
	if (tw_map_is_shared(wheel->engine.map))
		tw_objects_enter(wheel);
	/* The last call of its callback may have been left by a jump. */
	if (wheel->calls && TW_STACK_POSITION > wheel->calls->frame)
		tw_call_running(wheel, timer->index);
	return tw_unlock_with(wheel, ret);
}

/* Drops the lock. The general case, with no shortcut. */
static noinline int start_locked(struct tw_timer *timer, u64 word)
{
	struct twheel *wheel = timer->wheel;

	if (tw_handle_superseded(wheel))
		return tw_unlock_with(wheel, -ESTALE);
	return finish_start(timer, word,
			    tw_object_access(wheel) & TW_SOLE_WRITER ?
				    tw_insert(wheel, timer->index, word,
					      TW_LOCKED | TW_SOLE_WRITER) :
				    tw_insert(wheel, timer->index, word, TW_LOCKED));
}

static noinline int start_slowly(struct twheel_timer *timer, u64 deadline_ns)
{
	struct twheel *wheel;
	int ret = lock_to_change(timer, &wheel);

	if (ret)
		return ret;
	return start_locked(tw_timer_of(timer),
			    tw_time_bits(wheel, deadline_ns) + tw_timer_of(timer)->low_bits);
}

static __always_inline int keep_copy(struct tw_timer *timer, u64 word, struct tw_bias *bias)
{
	WRITE_ONCE(timer->word_copy, word);
	tw_bias_leave(bias);
	return 0;
}

/* Drops the lock. The word is 0, and the process engine has found the slot for @word. */
static noinline int link_new(struct tw_timer *timer, u64 word, struct twheel *wheel,
			     struct tw_bias *bias, u64 *shared)
{
	struct tw_process *process = wheel->engine.process;

	if (!tw_process_link(process, timer->index, shared, word))
		return start_locked(timer, word);
	if (tw_process_needs_plan(process) || unlikely(wheel->calls) || tw_has_bounds(wheel))
		return finish_start(timer, word, 0);
	return keep_copy(timer, word, bias);
}

static noinline int find_slot_and_link(struct tw_timer *timer, u64 word, struct twheel *wheel,
				       struct tw_bias *bias, u64 *shared)
{
	if (!tw_process_find_slot(wheel->engine.process, word))
		return start_locked(timer, word);
	return link_new(timer, word, wheel, bias, shared);
}

/* Drops the lock. The word is 0, on the device. */
static noinline int announce_new(struct tw_timer *timer, u64 word, struct twheel *wheel,
				 struct tw_bias *bias, u64 *shared)
{
	int ret;

	if (unlikely(tw_map_is_shared(wheel->engine.map)))
		return start_locked(timer, word);
	ret = tw_insert_into_empty(wheel, timer->index, word, TW_LOCKED, shared);
	if (unlikely(ret || timer->wheel->calls))
		return finish_start(timer, word, ret);
	return keep_copy(timer, word, bias);
}

/* The object has no good copy of its word. It is new, has fired, or is stopped on the device. */
static noinline int start_from_table(struct tw_timer *timer, u64 deadline_ns, struct twheel *wheel,
				     struct tw_bias *bias)
{
	const struct tw_process *process;
	u64 word, old, *shared;

	if (!tw_blind_has_lock(bias))
		return start_slowly((struct twheel_timer *)timer, deadline_ns);
	word = tw_time_bits(wheel, deadline_ns) + timer->low_bits;
	shared = tw_object_word(wheel, timer);
	old = READ_ONCE(*shared);
	process = wheel->engine.process;
	if (!old && process)
		return tw_process_has_slot(process, word) ?
			       link_new(timer, word, wheel, bias, shared) :
			       find_slot_and_link(timer, word, wheel, bias, shared);
	if (!old)
		return announce_new(timer, word, wheel, bias, shared);
	/* On the device this needs its exchange: the interrupt may be letting go of the place. */
	if ((old & TW_WORD_WAITING) || tw_map_below_floor(wheel->engine.map, old) ||
	    !tw_word_move(shared, old, word, TW_WORD_PLACE, process))
		return start_locked(timer, word);
	return keep_copy(timer, word, bias);
}

static __always_inline bool is_lock_free(const struct twheel *wheel, const struct tw_timer *timer)
{
	return wheel && READ_ONCE(wheel->local->lock_free) && tw_object_at_home(timer) &&
	       !tw_handle_superseded(wheel);
}

static noinline int start_lock_free(struct tw_timer *timer, u64 deadline_ns, struct twheel *wheel)
{
	if (!is_lock_free(wheel, timer))
		return start_slowly((struct twheel_timer *)timer, deadline_ns);
	return tw_insert(wheel, timer->index,
			 tw_word_at(&wheel->engine.scale, deadline_ns, READ_ONCE(timer->low_bits)),
			 0);
}

static __always_inline int start_blind(struct tw_blind *blind, struct tw_timer *timer,
				       u64 deadline_ns, bool device)
{
	u64 word;

	if (!tw_blind_check_copy(blind, timer, device))
		return start_from_table(timer, deadline_ns, blind->wheel, blind->bias);
	word = tw_time_bits(blind->wheel, deadline_ns) + timer->low_bits;
	if (likely(word >= blind->old))
		return store_blind(blind, timer, word, word, device);
	tw_blind_end(blind, device);
	return start_locked(timer, word);
}

int twheel_timer_start(struct twheel_timer *timer, uint64_t deadline_ns)
{
	struct tw_timer *object = tw_timer_of(timer);
	struct tw_blind blind;

	if (!tw_blind_begin(&blind, object))
		return start_lock_free(object, deadline_ns, blind.wheel);
	return blind.wheel->engine.process ? start_blind(&blind, object, deadline_ns, false) :
					     start_blind(&blind, object, deadline_ns, true);
}

int twheel_timer_start_after(struct twheel_timer *timer, uint64_t delay_ns)
{
	struct twheel *wheel = tw_object_wheel(tw_timer_of(timer));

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
	ours.id = tw_object_id(tw_timer_of(timer));
	ours.priority = tw_word_priority(tw_timer_of(timer)->low_bits);
	tw_object_forget_word(tw_timer_of(timer));
	return tw_unlock_with(wheel, tw_arm(wheel, &ours, 0, previous, tw_object_access(wheel)));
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

static noinline int stop_slowly(struct twheel_timer *timer)
{
	struct twheel *wheel = tw_object_lock(timer);

	if (!wheel)
		return 0;
	tw_objects_enter(wheel);
	return tw_unlock_with(wheel, tw_object_stop(wheel, tw_timer_of(timer)));
}

static noinline int stop_lock_free(struct tw_timer *timer, struct twheel *wheel)
{
	if (!is_lock_free(wheel, timer))
		return stop_slowly((struct twheel_timer *)timer);
	return tw_cancel(wheel, timer->index, TWHEEL_TIMER_TAG, TW_KEEP_PLACE, 0);
}

static noinline int stop_from_table(struct tw_timer *timer, struct twheel *wheel,
				    struct tw_bias *bias)
{
	if (!tw_blind_has_lock(bias))
		return stop_slowly((struct twheel_timer *)timer);
	/* Such as one that has just fired. */
	if (!(READ_ONCE(*tw_object_word(wheel, timer)) &
	      (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED)))
		return keep_copy(timer, 0, bias);
	return tw_unlock_with(wheel, tw_object_stop(wheel, timer));
}

static __always_inline int stop_blind(struct tw_blind *blind, struct tw_timer *timer, bool device)
{
	u64 word;

	if (!tw_blind_check_copy(blind, timer, device))
		return stop_from_table(timer, blind->wheel, blind->bias);
	word = blind->old & TW_KEEP_PLACE;
	/* The module's interrupt may let go of a stopped word, so no copy of that stays true. */
	return store_blind(blind, timer, word, device ? 0 : word, device);
}

int twheel_timer_stop(struct twheel_timer *timer)
{
	struct tw_timer *object = tw_timer_of(timer);
	struct tw_blind blind;

	if (!tw_blind_begin(&blind, object))
		return stop_lock_free(object, blind.wheel);
	return blind.wheel->engine.process ? stop_blind(&blind, object, false) :
					     stop_blind(&blind, object, true);
}
