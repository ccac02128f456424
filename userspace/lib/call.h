/* SPDX-License-Identifier: MIT */
/* Calling a timer object's callback, and waiting for it to return. */
#ifndef TW_CALLBACK_H
#define TW_CALLBACK_H

#include "ids.h"
#include "object.h"

/* It is on the dispatcher's stack and not in the object, which the callback may free. */
struct tw_call {
	struct tw_call *next;
	/* NULL once the callback has destroyed it. */
	struct tw_timer *timer;
	pthread_t thread;
	/* What other dispatchers have read meanwhile, unclaimed. Nothing if the count is 0. */
	struct twheel_expiry missed;
	/* Unless NULL, the timer is destroyed when the callback returns, and given to this. */
	twheel_release *release;
};

/* These two take the lock themselves, or need none. */
int tw_callback_deliver(struct twheel *wheel, const struct twheel_expiry **reached,
			const struct twheel_expiry *end, twheel_handler *handler, void *context);
void tw_callback_close(struct tw_ids *ids);

/* The rest are called under the lock, which the first may drop. */
int tw_callback_quiesce(struct twheel *wheel, struct tw_timer *timer);
void tw_callback_drop_carry(struct tw_ids *ids, const struct tw_timer *timer);

static __always_inline struct tw_call *tw_callback_running(const struct tw_ids *ids,
							   const struct tw_timer *timer)
{
	struct tw_call *call = ids->calls;

	while (unlikely(call) && call->timer != timer)
		call = call->next;
	return call;
}

/* @timer has been stopped. If it is being called, @call is that, and this thread's. */
static __always_inline void tw_callback_unbind(struct tw_ids *ids, struct tw_timer *timer,
					       struct tw_call *call)
{
	if (call)
		call->timer = NULL;
	tw_ids_add_spare(ids, timer->index);
	/* Pairs with twheel_timer_wheel(). */
	smp_store_release(&timer->wheel, NULL);
}

#endif /* TW_CALLBACK_H */
