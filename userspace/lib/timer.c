// SPDX-License-Identifier: MIT
/*
 * Timer objects. One keeps its id from init to destroy, so starting and stopping
 * it are the plain operations on a word, and take no lock.
 */
#include "call.h"
#include "guard.h"
#include "arm.h"
#include "registry.h"

#define ANY_INDEX U64_MAX

static struct tw_timer *inside(struct twheel_timer *object)
{
	return (struct tw_timer *)object;
}

static void set_priority(struct tw_timer *timer, u32 priority)
{
	WRITE_ONCE(timer->filed_word, tw_word_filed(0, tw_timer_id(timer), priority));
}

static u32 priority_of(const struct tw_timer *timer)
{
	return tw_word_priority(READ_ONCE(timer->filed_word));
}

static __always_inline void fill_in(struct twheel *wheel, struct tw_ids *ids,
				    struct tw_timer *timer, twheel_callback *callback, size_t index,
				    bool alone)
{
	timer->wheel = wheel;
	timer->callback = callback;
	timer->word = &wheel->words[index];
	timer->index = (u32)index;
	timer->filed_word = tw_word_filed(0, TWHEEL_ID(0, TWHEEL_TIMER_TAG),
					  TWHEEL_PRIORITY_NORMAL);
	timer->marks = TW_UNCALLED;
	timer->alone = alone;
	ids->owners[index] = (uintptr_t)timer;
}

/* Return: the index of @id, or an error. */
static int take_index(struct twheel *wheel, struct tw_ids *ids, u64 id)
{
	int index = id == ANY_INDEX ? tw_ids_take_with_run(wheel) :
				      tw_ids_take(wheel, TWHEEL_ID_INDEX(id));

	if (index < 0 || !tw_guard_add(wheel, index, id == ANY_INDEX ? ids->run_end : index + 1U))
		return index;
	/* Asking gives the run back too. */
	if (tw_ids_in_use(ids, index))
		tw_ids_release(ids, index);
	return -ENOMEM;
}

static noinline int bind_timer(struct twheel *wheel, struct tw_timer *timer,
			       twheel_callback *callback, u64 id)
{
	struct tw_ids *ids;
	int index;

	*timer = (struct tw_timer){ 0 };
	if (!callback)
		return -EINVAL;
	ids = tw_registry_lock(wheel);
	if (!ids)
		return -ENOMEM;
	index = take_index(wheel, ids, id);
	if (index >= 0) {
		fill_in(wheel, ids, timer, callback, index, wheel->alone);
		/* A word that is only stopped has the priority of whoever had the index before. */
		if (id != ANY_INDEX && !tw_word_stopped(READ_ONCE(*timer->word)))
			set_priority(timer, tw_word_priority(READ_ONCE(*timer->word)));
	}
	tw_ids_unlock(ids);
	return index < 0 ? index : 0;
}

/* Return: false, with nothing done, if that needs a search. */
static __always_inline bool bind_at_hand(struct twheel *wheel, struct tw_ids *ids,
					 struct tw_timer *timer, twheel_callback *callback,
					 bool alone)
{
	size_t index;

	if (!tw_ids_take_at_hand(ids, wheel->words, &index))
		return false;
	fill_in(wheel, ids, timer, callback, index, alone);
	return true;
}

static noinline int init_shared(struct twheel *wheel, struct tw_timer *timer,
				twheel_callback *callback, struct tw_ids *ids)
{
	bool bound;

	pthread_mutex_lock(&ids->lock);
	bound = bind_at_hand(wheel, ids, timer, callback, false);
	pthread_mutex_unlock(&ids->lock);
	return bound ? 0 : bind_timer(wheel, timer, callback, ANY_INDEX);
}

int twheel_timer_init(struct twheel *wheel, struct twheel_timer *timer, twheel_callback *callback)
{
	struct tw_ids *ids = tw_ids_of(wheel);

	if (likely(ids && callback)) {
		if (!wheel->alone)
			return init_shared(wheel, inside(timer), callback, ids);
		tw_handle_check_thread(wheel);
		if (bind_at_hand(wheel, ids, inside(timer), callback, true))
			return 0;
	}
	return bind_timer(wheel, inside(timer), callback, ANY_INDEX);
}

int twheel_timer_adopt(struct twheel *wheel, struct twheel_timer *timer, twheel_callback *callback,
		       uint64_t id)
{
	int ret = TWHEEL_ID_TAG(id) == TWHEEL_TIMER_TAG ? tw_id_check(id, wheel->engine.limit) :
							  -EINVAL;

	*timer = (struct twheel_timer){ 0 };
	return ret ? ret : bind_timer(wheel, inside(timer), callback, id);
}

struct twheel *twheel_timer_wheel(const struct twheel_timer *timer)
{
	/* Pairs with tw_callback_unbind(): whoever finds NULL may free the memory. */
	return smp_load_acquire(&((const struct tw_timer *)timer)->wheel);
}

uint64_t twheel_timer_id(const struct twheel_timer *timer)
{
	return twheel_timer_wheel(timer) ? tw_timer_id((const struct tw_timer *)timer) : U64_MAX;
}

int twheel_timer_set_priority(struct twheel_timer *timer, enum twheel_priority priority)
{
	if (!twheel_timer_wheel(timer) || (u32)priority > TWHEEL_PRIORITY_LOW)
		return -EINVAL;
	tw_handle_note_priority(inside(timer)->wheel, priority);
	set_priority(inside(timer), priority);
	return 0;
}

int twheel_timer_start(struct twheel_timer *timer, uint64_t deadline_ns)
{
	struct tw_timer *inner = inside(timer);
	struct twheel *wheel;

	if (inner->alone)
		return tw_mapped_store_alone(inner->wheel, inner->word, deadline_ns,
					     inner->filed_word);
	wheel = twheel_timer_wheel(timer);
	if (unlikely(!wheel))
		return -EINVAL;
	return tw_mapped_store(wheel, inner->index, deadline_ns, READ_ONCE(inner->filed_word));
}

int twheel_timer_start_after(struct twheel_timer *timer, uint64_t delay_ns)
{
	struct twheel *wheel = twheel_timer_wheel(timer);

	if (unlikely(!wheel))
		return -EINVAL;
	return twheel_timer_start(timer, tw_add_or_never(twheel_now(wheel), delay_ns));
}

int twheel_timer_arm(struct twheel_timer *timer, const struct twheel_request *request,
		     struct twheel_result *previous)
{
	struct twheel *wheel = twheel_timer_wheel(timer);
	struct twheel_request ours = *request;

	if (!wheel || request->id || request->priority || (request->flags & TWHEEL_FIRED_IS_IDLE))
		return -EINVAL;
	ours.id = tw_timer_id(inside(timer));
	ours.priority = priority_of(inside(timer));
	return twheel_arm(wheel, &ours, previous);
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

static __always_inline int stop(struct twheel *wheel, struct tw_timer *timer, bool alone)
{
	const u64 id = TWHEEL_ID(0, TWHEEL_TIMER_TAG);

	if (alone)
		return tw_mapped_clear_alone(wheel, timer->word, id);
	if (!wheel->kept)
		return tw_mapped_clear(wheel, wheel->words, timer->word, id, 0, false);
	return tw_mapped_clear(wheel, wheel->words, timer->word, id, TW_KEEP_PLACE, false);
}

int twheel_timer_stop(struct twheel_timer *timer)
{
	struct tw_timer *inner = inside(timer);
	struct twheel *wheel;

	if (inner->alone)
		return stop(inner->wheel, inner, true);
	wheel = twheel_timer_wheel(timer);
	return wheel ? stop(wheel, inner, false) : 0;
}

/* Return: its wheel, with the lock held; or NULL if it is not initialised. */
static __always_inline struct twheel *lock_timer(const struct twheel_timer *timer)
{
	struct twheel *wheel = twheel_timer_wheel(timer);

	if (!wheel)
		return NULL;
	tw_ids_lock(tw_ids_of(wheel));
	if (twheel_timer_wheel(timer) == wheel)
		return wheel;
	tw_ids_unlock(tw_ids_of(wheel));
	return NULL;
}

/* A callback restarts its timer before its call is unlisted, so we see one or the other. */
int twheel_timer_active(const struct twheel_timer *timer)
{
	const struct tw_timer *inner = (const struct tw_timer *)timer;
	struct twheel *wheel = lock_timer(timer);
	bool active;

	if (!wheel)
		return 0;
	active = tw_callback_running(tw_ids_of(wheel), inner) ||
		 tw_word_holds(READ_ONCE(*inner->word), tw_timer_id(inner));
	tw_ids_unlock(tw_ids_of(wheel));
	return active;
}

int twheel_timer_stop_wait(struct twheel_timer *timer)
{
	struct twheel *wheel = lock_timer(timer);
	int ret;

	if (!wheel)
		return 0;
	ret = tw_callback_quiesce(wheel, inside(timer));
	tw_ids_unlock(tw_ids_of(wheel));
	return ret;
}

/* Drops the lock. Sets *@never_called only if it is this call that destroys the timer. */
static noinline int destroy_locked(struct twheel *wheel, struct tw_timer *timer, bool *never_called)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	u32 index = timer->index;
	int ret = tw_callback_quiesce(wheel, timer);

	if (ret >= 0 && tw_ids_timer_at(ids, index) == timer) {
		if (never_called)
			*never_called = timer->marks & TW_UNCALLED;
		tw_callback_drop_carry(ids, timer);
		if (timer->alone)
			timer->alone = false;
		tw_callback_unbind(ids, timer, tw_callback_running(ids, timer));
	}
	tw_ids_unlock(ids);
	return ret;
}

/* There is nearly never anyone to wait for. */
static noinline int destroy_shared(struct twheel_timer *object)
{
	struct twheel *wheel = lock_timer(object);
	struct tw_timer *timer = inside(object);
	struct tw_call *call;
	struct tw_ids *ids;
	int ret;

	if (!wheel)
		return 0;
	ids = tw_ids_of(wheel);
	call = tw_callback_running(ids, timer);
	if (unlikely(ids->carries || (call && !pthread_equal(call->thread, pthread_self()))))
		return destroy_locked(wheel, timer, NULL);
	ret = stop(wheel, timer, false);
	tw_callback_unbind(ids, timer, call);
	tw_ids_unlock(ids);
	return ret;
}

int twheel_timer_destroy(struct twheel_timer *timer)
{
	struct tw_timer *inner = inside(timer);
	struct twheel *wheel;
	struct tw_ids *ids;

	if (!inner->alone)
		return destroy_shared(timer);
	wheel = inner->wheel;
	ids = tw_ids_of(wheel);
	if (unlikely(ids->carries))
		return destroy_locked(wheel, inner, NULL);
	inner->alone = false;
	tw_callback_unbind(ids, inner, tw_callback_running(ids, inner));
	return stop(wheel, inner, true);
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
	call = tw_callback_running(tw_ids_of(wheel), inside(timer));
	if (!call || pthread_equal(call->thread, pthread_self()))
		return destroy_locked(wheel, inside(timer), NULL);
	stop(wheel, inside(timer), false);
	call->release = release ? release : keep_memory;
	tw_ids_unlock(tw_ids_of(wheel));
	return -EINPROGRESS;
}

struct twheel_timer *twheel_timer_next(struct twheel *wheel, uint64_t *cursor)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	struct tw_timer *timer = NULL;

	if (!ids)
		return NULL;
	tw_ids_lock(ids);
	while (!timer && *cursor < ids->size)
		timer = tw_ids_timer_at(ids, (*cursor)++);
	tw_ids_unlock(ids);
	return (struct twheel_timer *)timer;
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
	struct twheel *wheel = lock_timer(timer);
	int ret = wheel ? destroy_locked(wheel, inside(timer), &never_called) : 0;

	return ret < 0 ? ret : never_called;
}
