// SPDX-License-Identifier: MIT
/*
 * Calling a timer object's callback, and waiting for it to return.
 *
 * Finding the object, claiming its record and listing the call are one step
 * under the lock. So whoever holds the lock, and has cancelled the word, finds
 * either the call or the certainty that there will be none. Tags play no part:
 * a stale record can be claimed only if the index's present timer has fired and
 * left the very same word, and then it is as good as that timer's own.
 */
#include <stdlib.h>

#include "call.h"

/* More, and other dispatchers could keep one thread here for ever. */
#define CALLS_IN_A_ROW 2

struct tw_waiter {
	struct tw_waiter *next;
	/* NULL, and off the list, once that has ended. */
	struct tw_call *call;
	pthread_t thread;
	/* Not in the handle, where a forked child's close would wait for this thread. */
	pthread_cond_t call_ended;
	int stopped;
};

/* Periods that will be counted into their timer's next call. */
struct tw_carry {
	struct tw_carry *next;
	struct twheel_expiry missed;
};

/* @record is the timer's present arming. What @sum held of another is void. */
static void add_record(struct twheel_expiry *sum, const struct twheel_expiry *record)
{
	if (sum->count && sum->token == record->token &&
	    tw_word_state(record->token) == TWHEEL_PERIODIC) {
		sum->count += record->count;
		sum->deadline_ns = min(sum->deadline_ns, record->deadline_ns);
	} else {
		*sum = *record;
	}
}

static struct twheel_expiry take_carry(struct tw_ids *ids, u64 id)
{
	struct twheel_expiry missed = { 0 };

	for (struct tw_carry **link = &ids->carries; *link; link = &(*link)->next) {
		struct tw_carry *carry = *link;

		if (carry->missed.id == id) {
			missed = carry->missed;
			*link = carry->next;
			free(carry);
			break;
		}
	}
	return missed;
}

/* Leave a record for a later dispatch. Return: false if there is no memory for that. */
static bool put_off(struct twheel *wheel, const struct twheel_expiry *record)
{
	u32 index = TWHEEL_ID_INDEX(record->id);
	u64 token = record->token;
	struct tw_carry *carry;

	if (tw_word_state(token) == TWHEEL_FIRED) {
		if (tw_word_unfire(&wheel->words[index], token))
			twheel_ioctl_kick(wheel, index);
		return true;
	}
	carry = malloc(sizeof(*carry));
	if (!carry)
		return false;
	*carry = (struct tw_carry){ .next = tw_ids_of(wheel)->carries, .missed = *record };
	tw_ids_of(wheel)->carries = carry;
	return true;
}

/* We stop the timer for them: it could be running again by the time that they wake. */
static void release_waiters(struct twheel *wheel, const struct tw_call *call)
{
	struct tw_ids *ids = tw_ids_of(wheel);

	for (struct tw_waiter **link = &ids->waiters; *link;) {
		struct tw_waiter *waiter = *link;

		if (waiter->call != call) {
			link = &waiter->next;
			continue;
		}
		if (call->timer)
			waiter->stopped = twheel_cancel(wheel, tw_timer_id(call->timer));
		waiter->call = NULL;
		*link = waiter->next;
		pthread_cond_signal(&waiter->call_ended);
	}
}

/* For twheel_timer_destroy_nowait(). If the release closes the wheel, the lock is gone. */
static noinline void finish_destroying(struct twheel *wheel, struct tw_call *call, void *context)
{
	twheel_release *release = call->release;
	struct tw_ids *ids = tw_ids_of(wheel);
	struct tw_timer *timer = call->timer;

	call->release = NULL;
	if (!timer)
		return;
	twheel_cancel(wheel, tw_timer_id(timer));
	tw_callback_drop_carry(ids, timer);
	tw_callback_unbind(ids, timer, call);
	tw_ids_unlock(ids);
	release(context, (struct twheel_timer *)timer);
	if (!wheel->closed)
		tw_ids_lock(ids);
}

/* The same after the callback has closed the wheel, which took the timer's id with it. */
static noinline void release_after_close(struct tw_call *call, void *context)
{
	if (!call->release || !call->timer)
		return;
	/* Pairs with twheel_timer_wheel(). */
	smp_store_release(&call->timer->wheel, NULL);
	call->release(context, (struct twheel_timer *)call->timer);
}

/* For a record that has been claimed. If the callback closes the wheel, the lock is gone. */
static __always_inline void call_back(struct twheel *wheel, struct tw_ids *ids,
				      struct tw_call *call, const struct twheel_expiry *record,
				      void *context, bool alone)
{
	struct tw_timer *timer = call->timer;
	twheel_callback *callback = timer->callback;

	timer->marks &= ~TW_UNCALLED;
	if (!alone)
		tw_ids_unlock(ids);
	callback(context, (struct twheel_timer *)timer, record);
	if (!alone && likely(!wheel->closed)) {
		tw_ids_lock(ids);
		if (unlikely(ids->waiters))
			release_waiters(wheel, call);
		if (unlikely(call->release))
			finish_destroying(wheel, call, context);
	} else if (!alone) {
		release_after_close(call, context);
	}
}

/* Go on while @call has a record. Return: @calls, and how many more it made. */
static noinline int call_for_missed(struct twheel *wheel, struct tw_call *call, void *context,
				    int calls)
{
	const u32 generation = wheel->generation;

	while (call->timer && call->missed.count && wheel->generation == generation) {
		const struct twheel_expiry record = call->missed;

		if ((calls >= CALLS_IN_A_ROW && put_off(wheel, &record)) ||
		    !tw_claim(wheel->words, &record, false))
			break;
		calls++;
		call->missed.count = 0;
		call_back(wheel, tw_ids_of(wheel), call, &record, context, false);
	}
	call->missed.count = 0;
	return calls;
}

/* While some other call is under way, or periods are carried. Return: how many calls it made. */
static noinline int call_with_care(struct twheel *wheel, struct tw_call *call,
				   struct tw_timer *timer, const struct twheel_expiry *record,
				   void *context)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	struct tw_call *running = tw_callback_running(ids, timer);

	if (READ_ONCE(*timer->word) != record->token)
		return 0;
	/* A callback never runs beside itself, and a dispatcher never waits. */
	if (running) {
		add_record(&running->missed, record);
		return 0;
	}
	call->timer = timer;
	call->missed = take_carry(ids, record->id);
	add_record(&call->missed, record);
	return call_for_missed(wheel, call, context, 0);
}

static void list(struct tw_ids *ids, struct tw_call *call)
{
	call->next = ids->calls;
	ids->calls = call;
}

static void unlist(struct tw_ids *ids, const struct tw_call *call)
{
	struct tw_call **link = &ids->calls;

	while (*link != call)
		link = &(*link)->next;
	*link = call->next;
}

/* For a raw id, which may have the objects' tag. Return: how many calls it made. */
static noinline int call_handler(struct twheel *wheel, struct tw_call *call,
				 const struct twheel_expiry *record, twheel_handler *handler,
				 void *context)
{
	struct tw_ids *ids = tw_ids_of(wheel);

	if (!tw_claim(wheel->words, record, wheel->alone))
		return 0;
	/* A handler need not return. */
	unlist(ids, call);
	tw_ids_unlock(ids);
	handler(context, record);
	if (!wheel->closed) {
		tw_ids_lock(ids);
		list(ids, call);
	}
	return 1;
}

/* The objects are scattered, so have their cache misses overlap. */
static __always_inline void fetch_objects(const struct tw_ids *ids,
					  const struct twheel_expiry *record,
					  const struct twheel_expiry *end)
{
	for (; record < end; record++)
		if (likely(TWHEEL_ID_INDEX(record->id) < ids->size))
			__builtin_prefetch((void *)ids->owners[TWHEEL_ID_INDEX(record->id)], 1);
}

static __always_inline int deliver_all(struct twheel *wheel, const struct twheel_expiry **reached,
				       const struct twheel_expiry *end, twheel_handler *handler,
				       void *context, bool alone)
{
	const u32 generation = wheel->generation, turn = READ_ONCE(wheel->rests.turn);
	const struct twheel_expiry *record = *reached;
	struct tw_call call = { .thread = pthread_self() };
	struct tw_ids *ids = tw_ids_of(wheel);
	int calls = 0;

	tw_ids_lock(ids);
	fetch_objects(ids, record, end);
	/* One call serves the whole batch, and has a timer only while that is being called. */
	list(ids, &call);
	do {
		struct tw_timer *timer = tw_ids_timer(ids, record->id);

		*reached = record;
		if (unlikely(!timer)) {
			calls += call_handler(wheel, &call, record, handler, context);
		} else if (unlikely(ids->calls->next || ids->carries)) {
			calls += call_with_care(wheel, &call, timer, record, context);
		} else if (tw_word_claim(timer->word, record->token, alone)) {
			call.timer = timer;
			call_back(wheel, ids, &call, record, context, alone);
			calls++;
			if (unlikely(call.missed.count) && wheel->generation == generation)
				calls += call_for_missed(wheel, &call, context, 1) - 1;
		}
		call.timer = NULL;
	} while (++record < end && likely(READ_ONCE(wheel->rests.turn) == turn));
	if (unlikely(wheel->closed))
		return calls;
	unlist(ids, &call);
	tw_ids_unlock(ids);
	return calls;
}

int tw_callback_deliver(struct twheel *wheel, const struct twheel_expiry **reached,
			const struct twheel_expiry *end, twheel_handler *handler, void *context)
{
	if (wheel->alone)
		return deliver_all(wheel, reached, end, handler, context, true);
	return deliver_all(wheel, reached, end, handler, context, false);
}

/* Whether @call is this thread's, or waits, through any chain of others, for one that is. */
static bool depends_on_us(const struct tw_ids *ids, const struct tw_call *call)
{
	while (!pthread_equal(call->thread, pthread_self())) {
		const struct tw_waiter *waiter = ids->waiters;

		while (waiter && !pthread_equal(waiter->thread, call->thread))
			waiter = waiter->next;
		if (!waiter)
			return false;
		call = waiter->call;
	}
	return true;
}

/* Return: 1 if the callback left its timer armed. It has been stopped. */
static int wait_for(struct tw_ids *ids, struct tw_call *call)
{
	struct tw_waiter waiter = { .next = ids->waiters, .call = call, .thread = pthread_self() };
	int cancel_state;

	pthread_cond_init(&waiter.call_ended, NULL);
	ids->waiters = &waiter;
	/* A cancelled thread would leave its stack on the list. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (waiter.call)
		pthread_cond_wait(&waiter.call_ended, &ids->lock);
	pthread_setcancelstate(cancel_state, NULL);
	pthread_cond_destroy(&waiter.call_ended);
	return waiter.stopped;
}

/*
 * Stop @timer, and wait until no other thread is in its callback. If that
 * destroys it, it is not touched again. Return: as twheel_timer_stop_wait().
 */
int tw_callback_quiesce(struct twheel *wheel, struct tw_timer *timer)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	u64 id = tw_timer_id(timer);
	int stopped = 0;

	while (tw_ids_timer(ids, id) == timer) {
		struct tw_call *call = tw_callback_running(ids, timer);

		stopped |= twheel_cancel(wheel, id);
		if (!call || pthread_equal(call->thread, pthread_self()))
			break;
		if (depends_on_us(ids, call))
			return -EDEADLK;
		stopped |= wait_for(ids, call);
	}
	return stopped;
}

void tw_callback_drop_carry(struct tw_ids *ids, const struct tw_timer *timer)
{
	take_carry(ids, tw_timer_id(timer));
}

void tw_callback_close(struct tw_ids *ids)
{
	while (ids->carries)
		take_carry(ids, ids->carries->missed.id);
}
