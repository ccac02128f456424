// SPDX-License-Identifier: MIT
/* Taking each record from the pending queue, claiming it, and calling its callback or handler. */
#include "deliver.h"
#include "call.h"
#include "fill.h"
#include "journal.h"

static noinline void after_call_ended(struct tw_batch *batch)
{
	if (READ_ONCE(batch->call->serial) == batch->serial + TW_CLOSED_WITH_RELEASE) {
		struct tw_call *call = batch->call;

		batch->call = NULL;
		tw_call_release_after_close(call);
	}
	batch->call = NULL;
}

/* The call has been ended, or the callback has forked and the rest is the parent's. */
static noinline void give_up(struct tw_batch *batch)
{
	if (batch->call->serial == batch->serial)
		tw_call_end(batch->wheel, batch->call);
	tw_unlock(batch->wheel);
	batch->call = NULL;
}

/* After the program's code: take the lock again. Return: false if the dispatch is over. */
static __always_inline bool resume(struct tw_batch *batch, struct twheel *wheel,
				   struct tw_call *call)
{
	const u64 serial = batch->serial;
	struct tw_local *local;

	if (unlikely(READ_ONCE(call->serial) != serial)) {
		after_call_ended(batch);
		return false;
	}
	local = wheel->local;
	tw_lock_take(&local->lock);
	if (likely(call->serial == serial && READ_ONCE(local->pid) == batch->pid))
		return true;
	give_up(batch);
	return false;
}

/* For twheel_timer_destroy_nowait(). @from is this dispatch's call, or one that has ended. */
static noinline bool release(struct tw_batch *batch, struct tw_call *from)
{
	struct twheel_timer *timer = (struct twheel_timer *)from->destroyed;
	twheel_release *function = from->release;
	struct twheel *wheel = batch->wheel;
	void *context = from->context;

	from->release = NULL;
	if (from != batch->call)
		tw_call_end(wheel, from);
	tw_unlock(wheel);
	function(context, timer);
	return resume(batch, wheel, batch->call);
}

/* Return: false if the dispatch is over. */
static noinline bool follow_up(struct tw_batch *batch)
{
	struct tw_call *call = batch->call;

	/* One more call at once, and no more, or other threads could keep this one here. */
	if (call->deferred.count) {
		batch->budget = batch->repeated ? 0 : batch->budget + 1;
		batch->repeated = true;
	}
	tw_call_returned(batch->wheel, call);
	return !call->release || release(batch, call);
}

/*
 * A callback never runs in two threads at once, and a dispatch never waits for one.
 * Return: true if the callback is running already, so that @record is not delivered now.
 */
static noinline bool defer_if_running(struct twheel *wheel, const struct twheel_expiry *record)
{
	const u32 index = TWHEEL_ID_INDEX(record->id);
	struct tw_call *running = tw_call_find(wheel, index);

	if (!running)
		return false;
	if (READ_ONCE(*tw_word_of(wheel, index)) == tw_word_claimable(record->token)) {
		tw_call_defer(wheel, running, record);
		tw_call_end_if_over(wheel, running, 0);
	}
	return true;
}

/* Another process may have grown the table. Return: false, and end the batch, if that fails. */
static noinline bool find_word(struct tw_batch *batch, const struct twheel_expiry *record)
{
	const u32 index = TWHEEL_ID_INDEX(record->id);
	int ret = tw_has_word(batch->wheel, index);

	if (ret > 0)
		ret = tw_has_generation(batch->wheel, index) ?: ret;
	if (ret > 0)
		return true;
	tw_pending_put_back(&batch->wheel->pending, record);
	batch->error = ret ?: -EIO;
	batch->budget = 0;
	return false;
}

static noinline bool claim_period(struct twheel *wheel, struct tw_call *call,
				  const struct twheel_expiry *record)
{
	struct twheel_expiry *entry = tw_journal_find(wheel, record);

	if (!tw_word_claim(tw_word_of(wheel, TWHEEL_ID_INDEX(record->id)), record->token, 0, false))
		return false;
	if (entry) {
		entry->token |= TWHEEL_TOKEN_REPEATED;
		call->mark = entry->token;
		call->marked = &entry->token;
	}
	return true;
}

/* Claim @record, and leave the mark by which it comes again if this process dies. */
static __always_inline bool claim(struct twheel *wheel, struct tw_call *call,
				  const struct twheel_expiry *record)
{
	u64 *shared = tw_word_of(wheel, TWHEEL_ID_INDEX(record->id));
	const u64 key = READ_ONCE(wheel->key);
	u64 running;

	if (!key)
		return tw_word_claim(shared, record->token, 0, wheel->one_thread);
	if (unlikely(record->token & TW_WORD_WAITING))
		return claim_period(wheel, call, record);
	running = tw_word_running(record->token, key);
	if (!tw_word_claim(shared, record->token, running, wheel->one_thread))
		return false;
	if (unlikely(wheel->calls->next))
		tw_calls_drop_marks_on(wheel, shared);
	call->mark = running;
	call->marked = shared;
	return true;
}

/* Drops the lock. The mark keeps the index, and so its generation, until the handler returns. */
static noinline void handle_shared_id(struct twheel *wheel, struct tw_call *call,
				      struct twheel_expiry *record)
{
	const struct tw_handling outer = tw_handling;

	record->id = tw_shared_id_in_full(wheel, record->id);
	tw_handling = (struct tw_handling){ call->mark ? call->marked : NULL, call->mark };
	tw_unlock(wheel);
	call->handler(call->handler_context, record);
	tw_handling = outer;
}

/*
 * Finding the object, claiming its record and noting the call are one step under the lock.
 * So whoever holds the lock, and has cancelled the word, finds either the call or the
 * certainty that there will be none. Return: false if the dispatch is over.
 */
static __always_inline bool deliver(struct tw_batch *batch, struct twheel *wheel,
				    struct tw_call *call, struct twheel_expiry *record)
{
	const u32 index = TWHEEL_ID_INDEX(record->id);
	struct tw_owner *owner = tw_owner_find(wheel, index);

	if (tw_owner_is_object(owner, record->id)) {
		struct twheel_timer *timer = (struct twheel_timer *)owner->timer;
		twheel_callback *callback = owner->callback;

		if ((unlikely(wheel->calls->next) && defer_if_running(wheel, record)) ||
		    !claim(wheel, call, record))
			return true;
		owner->called = true;
		call->index = index;
		batch->delivered++;
		tw_unlock(wheel);
		callback(call->context, timer, record);
	} else if (tw_has_shared_ids(wheel)) {
		if (!find_word(batch, record) || !claim(wheel, call, record))
			return true;
		batch->delivered++;
		handle_shared_id(wheel, call, record);
	} else {
		if ((unlikely(index >= tw_capacity(wheel)) && !find_word(batch, record)) ||
		    !claim(wheel, call, record))
			return true;
		record->id = tw_owner_full_id(owner, record->id);
		batch->delivered++;
		tw_unlock(wheel);
		call->handler(call->handler_context, record);
	}
	if (!resume(batch, wheel, call))
		return false;
	if (unlikely(call->has_follow_up))
		return follow_up(batch);
	tw_call_unmark(wheel, call);
	call->index = TW_NO_INDEX;
	return true;
}

static noinline bool take_slowly(struct tw_batch *batch, struct twheel_expiry *record)
{
	struct twheel *wheel = batch->wheel;
	struct tw_pending *pending = &wheel->pending;
	u64 until_ns;

	if (!pending->count)
		return false;
	if (tw_wake_waiting(wheel->engine.map))
		tw_fill_higher(batch);
	until_ns = tw_cutoff_ns(wheel, batch->until_ns);
	/* What should go next may be waiting only for the caller to read its clock. */
	if (batch->delivered && batch->until_ns != TWHEEL_NEVER &&
	    tw_pending_top_is_held_back(pending, until_ns))
		return false;
	return tw_pending_take(pending, until_ns, tw_wake_waiting(wheel->engine.map), record);
}

bool tw_deliver_pending(struct tw_batch *batch)
{
	struct twheel *wheel = batch->wheel;
	struct tw_pending *pending = &wheel->pending;
	/* Unless this is 0, the queue's first record may not be the next. */
	const __u64 *unusual = tw_engine_on_wall(&wheel->engine) ? &tw_no_floor.word :
								   &wheel->engine.map->waiting;
	struct tw_call *call = batch->call;
	struct twheel_expiry record;

	for (; batch->budget > 0; batch->budget--) {
		if (tw_handle_superseded(wheel) && wheel->owner_key) {
			batch->error = -ESTALE;
			break;
		}
		if ((unlikely(READ_ONCE(*unusual)) ||
		     !tw_pending_take_first(pending, batch->until_ns, &record)) &&
		    !take_slowly(batch, &record))
			break;
		if (unlikely(!pending->count)) {
			WRITE_ONCE(pending->first_ns, TWHEEL_NEVER);
			tw_engine_signal(&wheel->engine, TW_SIGNAL_NONE);
		}
		if (!deliver(batch, wheel, call, &record))
			return false;
	}
	return true;
}

bool tw_deliver_releases(struct tw_batch *batch)
{
	for (struct tw_call *call = batch->call->next; call;) {
		if (call->thread || !call->release)
			call = call->next;
		else if (release(batch, call))
			call = batch->wheel->calls;
		else
			return false;
	}
	return true;
}

void tw_deliver_unwind(struct tw_batch *batch)
{
	struct tw_call *call = batch->call;

	if (!resume(batch, batch->wheel, call))
		return;
	tw_call_end(batch->wheel, call);
	tw_fill_finish(batch->wheel, batch->until_ns, call->release, batch->direct_reader);
	tw_unlock(batch->wheel);
}
