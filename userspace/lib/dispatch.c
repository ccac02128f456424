// SPDX-License-Identifier: MIT
/*
 * The reader's loop: fill the pending queue from the engine, and deliver what is there. A
 * dispatch inside a callback, another thread, and the next dispatch after a callback that
 * never returned all find the same queue.
 */
#include "dispatch.h"
#include "call.h"
#include "deliver.h"
#include "fill.h"
#include "inherit.h"
#include "journal.h"

/* Set aside on the stack, so that a callback's frames are well below any caller's. */
#define STACK_GAP 4096

/* Records that were left in the queue go first. Return: whether the engine has been read. */
static bool deliver_batch(struct tw_batch *batch)
{
	struct twheel *wheel = batch->wheel;
	int reads = 0, ret;

	for (;;) {
		if (wheel->pending.count > 1)
			tw_engine_signal(&wheel->engine, TW_SIGNAL_SOON);
		if (wheel->pending.count && (!tw_deliver_pending(batch) || batch->error))
			return reads;
		if (batch->delivered && (reads || batch->budget <= 0))
			return reads;
		/* All that it took had been cancelled. */
		if (batch->budget <= 0) {
			batch->budget = TW_BATCH_RECORDS;
			continue;
		}
		if (reads == TW_HELD_BACK_MAX / TW_BATCH_RECORDS)
			return reads;
		/* More would only be held back too, until the caller reads its clock. */
		if (wheel->pending.count >= TW_HELD_BACK_MAX &&
		    batch->until_ns < tw_engine_now(&wheel->engine))
			return reads || !batch->delivered;
		ret = tw_fill(batch, batch->budget);
		reads++;
		if (ret <= 0) {
			batch->error = ret;
			return true;
		}
		if (unlikely(tw_wake_waiting(wheel->engine.map)))
			tw_fill_note_poll(batch, tw_engine_now(&wheel->engine));
	}
}

/*
 * Another handle has adopted the timers, and so gets the records. But not while a callback
 * runs, or it would get that one's record too, and repeat it.
 */
static noinline void hand_over_records(struct twheel *wheel)
{
	if (tw_calls_have_marks(wheel))
		return;
	tw_forget_records(wheel);
	tw_journal_give_up(wheel);
}

static void end_unwound(struct tw_batch *batch)
{
	if (unlikely(batch->call))
		tw_deliver_unwind(batch);
}

static void ignore(void *context, const struct twheel_expiry *expiry)
{
}

/* A dispatch inside a callback takes what it was not given from the one that it is in. */
static void choose_handler(struct tw_call *call, twheel_handler *handler, void *context)
{
	const struct tw_call *outer = call->next;

	while (outer &&
	       !(outer->thread == call->thread && outer->handler && outer->frame > call->frame))
		outer = outer->next;
	call->handler = handler ? handler : outer ? outer->handler : ignore;
	call->handler_context = handler || !outer ? context : outer->handler_context;
	call->context = context || !outer ? context : outer->context;
}

noinline int tw_dispatch(struct twheel *wheel, u64 until_ns, twheel_handler *handler, void *context,
			 int given)
{
	char *gap = __builtin_alloca(STACK_GAP);
	struct tw_batch batch __attribute__((__cleanup__(end_unwound))) = {
		.wheel = wheel,
		.call = tw_call_begin(wheel, TW_STACK_POSITION, (uintptr_t)gap),
		.pid = wheel->local->pid,
		.until_ns = until_ns,
		.direct_reader = given >= 0 && !wheel->reads_records && !wheel->engine.process,
		.budget = given < 0 ? TW_BATCH_RECORDS : given,
	};
	bool read = true;

	if (unlikely(!batch.call)) {
		tw_unlock(wheel);
		return -ENOMEM;
	}
	batch.serial = batch.call->serial;
	choose_handler(batch.call, handler, context);
	if (wheel->has_owners)
		tw_objects_enter(wheel);
	if (tw_deliver_releases(&batch)) {
		if (given < 0)
			read = deliver_batch(&batch);
		else
			tw_deliver_pending(&batch);
	}
	if (likely(batch.call)) {
		tw_call_end(wheel, batch.call);
		batch.call = NULL;
		/* This may have been the answer to the engine's only signal. */
		tw_fill_finish(wheel, until_ns, !read, batch.direct_reader);
		if (unlikely(batch.error == -ESTALE))
			hand_over_records(wheel);
		tw_unlock(wheel);
	}
	return batch.delivered ?: batch.error;
}

int twheel_dispatch_until(struct twheel *wheel, uint64_t now_ns, twheel_handler *handler,
			  void *context)
{
	int ret = tw_permit(wheel, TW_NEED_RECORDS);

	if (ret && ret != -ESTALE)
		return ret;
	tw_lock(wheel);
	if (likely(!ret))
		return tw_dispatch(wheel, now_ns, handler, context, -1);
	hand_over_records(wheel);
	return tw_unlock_with(wheel, ret);
}

int twheel_dispatch(struct twheel *wheel, twheel_handler *handler, void *context)
{
	return twheel_dispatch_until(wheel, TWHEEL_NEVER, handler, context);
}
