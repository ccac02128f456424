// SPDX-License-Identifier: MIT
#include "object.h"

/* A wheel that changes hands more often than this in such a time is really shared. */
#define HANDOVERS_MAX	 64
#define HANDOVERS_NS	 10000000000ULL
#define OBJECTS_PER_HOLD 1024

struct tw_bias tw_no_bias;
TW_FAST_TLS __thread struct twheel *tw_last_wheel = (struct twheel *)&tw_no_bias;

void tw_objects_set_mode(struct twheel *wheel, enum tw_object_mode mode)
{
	struct tw_lock *lock = &wheel->local->lock;
	const bool ours = tw_handle_is_ours(wheel);
	const bool blind = ours && mode == TW_BLIND && !wheel->sweeps && !lock->held_by_mutex;

	wheel->object_mode = mode;
	WRITE_ONCE(wheel->local->lock_free, ours && mode == TW_LOCK_FREE);
	WRITE_ONCE(wheel->blind_bias, blind ? lock->bias : &tw_no_bias);
}

void tw_objects_choose_mode(struct twheel *wheel)
{
	bool shared = tw_map_is_shared(wheel->engine.map) ||
		      (tw_handle_is_ours(wheel) && !READ_ONCE(wheel->local->lock.may_bias));

	if (wheel->last_thread != tw_this_thread() && !wheel->one_thread) {
		const u32 period = (u32)(tw_clock_ns(CLOCK_MONOTONIC) / HANDOVERS_NS);

		if (period != wheel->handover_period)
			wheel->handovers = 0;
		wheel->handover_period = period;
		wheel->last_thread = tw_this_thread();
		shared |= ++wheel->handovers > HANDOVERS_MAX;
	}
	tw_objects_set_mode(wheel, shared ? TW_LOCK_FREE : TW_BLIND);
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

struct twheel *tw_object_lock(const struct twheel_timer *object)
{
	struct tw_timer *timer = (struct tw_timer *)object;
	struct twheel *wheel = tw_object_wheel(timer);

	if (!wheel)
		return NULL;
	tw_lock(wheel);
	if (tw_object_wheel(timer) == wheel &&
	    ((tw_object_at_home(timer) && wheel->object_mode != TW_CHECKED) ||
	     follow_move(wheel, timer)))
		return wheel;
	tw_unlock(wheel);
	return NULL;
}

void tw_objects_forget_words(struct twheel *wheel)
{
	for (u32 index = 0; index < wheel->in_use.size; index++) {
		tw_object_forget_word_at(wheel, index);
		if (index % OBJECTS_PER_HOLD == OBJECTS_PER_HOLD - 1 && wheel->sweeps)
			tw_lock_yield(&wheel->local->lock);
	}
}

/* Not so in a forked child, or once a successor has adopted them. */
static bool has_its_timers(const struct twheel *wheel)
{
	return tw_handle_is_ours(wheel) && !tw_handle_superseded(wheel);
}

int tw_owner_cancel(struct twheel *wheel, u32 index, u8 tag, u64 mask)
{
	struct tw_owner *owner;
	bool armed;

	if (has_its_timers(wheel))
		return tw_cancel(wheel, index, tag, mask,
				 tag == TWHEEL_TIMER_TAG ? tw_object_access(wheel) :
							   TW_LOCKED | tw_raw_access(wheel));
	/* The timer is the successor's. */
	if (tw_handle_is_ours(wheel))
		return 0;
	/* The timer is still the parent's. */
	owner = tw_owner_of(wheel, index);
	armed = !owner->cancel_owed &&
		tw_word_holds(READ_ONCE(*tw_word_of(wheel, index)), TWHEEL_ID(0, tag));
	owner->cancel_owed = true;
	return armed;
}

void tw_owner_unmark(struct twheel *wheel, u32 index)
{
	u64 *shared = tw_word_of(wheel, index);
	u64 word = READ_ONCE(*shared);

	if (tw_word_marked(word) && has_its_timers(wheel))
		tw_word_unmark(shared, word, false);
}

int tw_object_destroy(struct twheel *wheel, struct tw_timer *timer)
{
	int ret = tw_owner_cancel(wheel, timer->index, TWHEEL_TIMER_TAG, wheel->destroy_mask);

	if (has_its_timers(wheel)) {
		u64 *shared = tw_object_word(wheel, timer);
		u64 word = READ_ONCE(*shared);

		/* The next timer here is a new one, and may not inherit a stopped one's place. */
		if (tw_word_stopped(word) && tw_word_tag(word))
			tw_word_cancel(shared, word, wheel->destroy_mask, false);
		tw_owner_unmark(wheel, timer->index);
		tw_owner_recycle(wheel, timer->index);
	}
	tw_object_unbind(timer, tw_owner_of(wheel, timer->index));
	return ret;
}
