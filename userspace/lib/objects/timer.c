// SPDX-License-Identifier: MIT
/*
 * Timer objects. One keeps its id from init to destroy, so starting and stopping
 * it are the plain operations on a word, and take no lock.
 */
#include "callback.h"
#include "mapped.h"
#include "registry.h"

#define LOWEST_FREE U64_MAX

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

static int bind_timer(struct twheel *wheel, struct tw_timer *timer, twheel_callback *callback,
		      u64 id)
{
	struct tw_ids *ids;
	int index;

	if (!callback)
		return -EINVAL;
	ids = tw_registry_lock(wheel);
	if (!ids)
		return -ENOMEM;
	index = id == LOWEST_FREE ? tw_ids_take_lowest(wheel) :
				    tw_ids_take(wheel, TWHEEL_ID_INDEX(id));
	if (index >= 0) {
		*timer = (struct tw_timer){
			.wheel = wheel,
			.callback = callback,
			.index = index,
		};
		set_priority(timer, tw_word_priority(READ_ONCE(wheel->words[index])));
		ids->timers[index] = timer;
	}
	tw_ids_unlock(ids);
	return index < 0 ? index : 0;
}

int twheel_timer_init(struct twheel *wheel, struct twheel_timer *timer, twheel_callback *callback)
{
	*timer = (struct twheel_timer){ 0 };
	return bind_timer(wheel, inside(timer), callback, LOWEST_FREE);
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
	/* Pairs with unbind_timer(): whoever finds NULL may free the memory. */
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
	set_priority(inside(timer), priority);
	return 0;
}

int twheel_timer_start(struct twheel_timer *timer, uint64_t deadline_ns)
{
	struct twheel *wheel = twheel_timer_wheel(timer);

	if (unlikely(!wheel))
		return -EINVAL;
	return tw_mapped_store(wheel, inside(timer)->index,
			       tw_word_at(&wheel->scale, deadline_ns,
					  READ_ONCE(inside(timer)->filed_word)));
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

int twheel_timer_stop(struct twheel_timer *timer)
{
	struct twheel *wheel = twheel_timer_wheel(timer);

	return wheel ? twheel_cancel(wheel, tw_timer_id(inside(timer))) : 0;
}

/* Return: its wheel, with the lock held; or NULL if it is not initialised. */
static struct twheel *lock_timer(const struct twheel_timer *timer)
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
		 tw_word_holds(READ_ONCE(wheel->words[inner->index]), tw_timer_id(inner));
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

static void unbind_timer(struct tw_ids *ids, struct tw_timer *timer)
{
	tw_callback_forget(ids, timer);
	tw_ids_release(ids, timer->index);
	/* Pairs with twheel_timer_wheel(). */
	smp_store_release(&timer->wheel, NULL);
}

/* Sets *@never_called only if it is this call that destroys the timer. */
static int destroy(struct twheel_timer *object, bool *never_called)
{
	struct twheel *wheel = lock_timer(object);
	struct tw_timer *timer = inside(object);
	u64 id;
	int ret;

	if (!wheel)
		return 0;
	id = tw_timer_id(timer);
	ret = tw_callback_quiesce(wheel, timer);
	if (ret >= 0 && tw_ids_timer(tw_ids_of(wheel), id) == timer) {
		*never_called = !timer->called;
		unbind_timer(tw_ids_of(wheel), timer);
	}
	tw_ids_unlock(tw_ids_of(wheel));
	return ret;
}

int twheel_timer_destroy(struct twheel_timer *timer)
{
	bool never_called;

	return destroy(timer, &never_called);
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
	int ret = destroy(timer, &never_called);

	return ret < 0 ? ret : never_called;
}
