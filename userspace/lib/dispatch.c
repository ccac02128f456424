// SPDX-License-Identifier: MIT
/*
 * The reader's side. A dispatch fills the pending queue from the engine, and then takes
 * each record, claims it and makes the call. A dispatch inside a callback, another thread,
 * and the next dispatch after a callback that never returned all find the same queue.
 */
#include "dispatch.h"
#include "call.h"
#include "inherit.h"
#include "journal.h"

/* Enough to spread the system call thin, and soon enough back to the sockets. */
#define BATCH TWHEEL_JOURNAL_RECORDS
/* A dispatch that finds nothing to deliver stops reading when this many are held back. */
#define HELD_BACK_MAX (8 * BATCH)
/* Set aside on the stack, so that a callback's frames are well below any caller's. */
#define STACK_GAP 4096

struct dispatch {
	struct twheel *wheel;
	/* NULL once it has been ended. The lock is then not held, and the wheel may be gone. */
	struct tw_call *call;
	u64 serial;
	pid_t pid;
	u64 until_ns;
	/* The program reads the descriptor itself, and would find nothing behind a signal. */
	bool silent;
	/* How many more records it may take. */
	int budget;
	/* A timer came due again while its callback ran. */
	bool repeated;
	int delivered;
	int error;
	/* How many records in a row have passed the batch, with more of them due. */
	int flood;
	/* The engine last said which priorities wait at this time, which holds for so long. */
	u64 polled_ns, poll_lasts_ns;
};

/* Give one-shot timers later than @until_ns back to the engine. A period cannot be. */
static noinline void return_to_engine(struct twheel *wheel, u64 until_ns)
{
	for (u32 priority = 0; priority < TW_LANES; priority++) {
		struct tw_pending_list *list = &wheel->pending.lists[priority];

		for (struct twheel_expiry *record = list->first; record < list->end; record++) {
			if (record->deadline_ns < until_ns ||
			    tw_word_state(record->token) != TWHEEL_FIRED)
				continue;
			tw_unfire(wheel, record);
			tw_pending_remove(&wheel->pending, list, record);
		}
	}
}

/* Owners and objects are scattered, so have their cache misses overlap. */
static void prefetch_objects(const struct twheel *wheel, const struct twheel_expiry *records,
			     int count)
{
	for (const struct twheel_expiry *record = records; record < records + count; record++) {
		const struct tw_owner *owner = tw_owner_find(wheel, TWHEEL_ID_INDEX(record->id));

		if (likely(owner))
			__builtin_prefetch(owner->timer, 1);
	}
}

/* Read up to @count records into the pending queue. Return: how many, or an error. */
static int fill(const struct dispatch *dispatch, int count)
{
	struct twheel *wheel = dispatch->wheel;
	struct twheel_expiry *records;
	int ret;

	if (!tw_pending_make_room(&wheel->pending, count))
		return -ENOMEM;
	records = tw_pending_space(&wheel->pending);
	tw_calls_restart_journal(wheel);
	count = tw_journal_read(wheel, records, count, !dispatch->silent);
	if (count <= 0)
		return count;
	if (wheel->has_owners)
		prefetch_objects(wheel, records, count);
	if (dispatch->until_ns == TWHEEL_NEVER && !wheel->pending.count &&
	    !tw_wake_waiting(wheel->engine.map))
		tw_pending_add_usual(&wheel->pending, count);
	else
		tw_pending_add(&wheel->pending, records, count, dispatch->until_ns);
	/* Another handle may have made or adopted objects since this one asked. */
	ret = tw_handle_check_owner(wheel);
	if (likely(!ret))
		return count;
	return_to_engine(wheel, 0);
	return tw_handle_is_ours(wheel) ? ret : -ECHILD;
}

static void note_poll(struct dispatch *dispatch, u64 now_ns)
{
	const struct tw_scale *scale = &dispatch->wheel->engine.scale;
	u64 next_time = (tw_tick_of_clock(scale, now_ns) + 1) * scale->tick_units;

	dispatch->polled_ns = now_ns;
	dispatch->poll_lasts_ns = tw_time_to_ns(scale, next_time) - now_ns;
}

/*
 * Fetch a timer that has come due and outranks all in the queue. While records wait, an
 * engine does not follow the clock, so it is asked once in each tick that a batch lasts.
 */
static void preempt(struct dispatch *dispatch)
{
	struct twheel *wheel = dispatch->wheel;
	struct tw_engine *engine = &wheel->engine;
	const u32 higher = tw_pending_outranked_by(&wheel->pending);
	u64 now_ns;

	if (!higher)
		return;
	now_ns = tw_engine_now(engine);
	/* A step back wraps round, and so counts too. */
	if (now_ns - dispatch->polled_ns >= dispatch->poll_lasts_ns) {
		engine->calls->poll(engine);
		note_poll(dispatch, now_ns);
	}
	/* The engine may first give each lower priority its fair turn. */
	for (u32 tries = 0; tries < TW_LANES; tries++) {
		/* Lower ones follow the higher, so read several only deep into a flood. */
		const int most = wheel->pending.count < 2 * BATCH ? dispatch->flood / 4 + 1 : 1;
		int count;

		if (!(tw_wake_waiting(engine->map) & higher) ||
		    wheel->pending.count >= 2 * HELD_BACK_MAX ||
		    fill(dispatch, min(most, BATCH)) <= 0)
			break;
		tw_engine_signal(engine, TW_SIGNAL_SOON);
		count = tw_pending_count_of(&wheel->pending, higher);
		dispatch->budget += count;
		dispatch->flood = tw_wake_waiting(engine->map) & higher ? dispatch->flood + count :
									  0;
		if (count)
			break;
	}
}

static noinline bool take_slowly(struct dispatch *dispatch, struct twheel_expiry *record)
{
	struct twheel *wheel = dispatch->wheel;
	struct tw_pending *pending = &wheel->pending;
	u64 until_ns;

	if (!pending->count)
		return false;
	if (tw_wake_waiting(wheel->engine.map))
		preempt(dispatch);
	until_ns = tw_ripe_until(wheel, dispatch->until_ns);
	/* What should go next may be waiting only for the caller to read its clock. */
	if (dispatch->delivered && dispatch->until_ns != TWHEEL_NEVER &&
	    tw_pending_top_is_held(pending, until_ns))
		return false;
	return tw_pending_take(pending, until_ns, tw_wake_waiting(wheel->engine.map), record);
}

static noinline void after_losing_call(struct dispatch *dispatch)
{
	if (READ_ONCE(dispatch->call->serial) == dispatch->serial + TW_CLOSED_WITH_RELEASE) {
		struct tw_call *call = dispatch->call;

		dispatch->call = NULL;
		tw_call_release_after_close(call);
	}
	dispatch->call = NULL;
}

/* The call has been ended, or the callback has forked and the rest is the parent's. */
static noinline void give_up(struct dispatch *dispatch)
{
	if (dispatch->call->serial == dispatch->serial)
		tw_call_end(dispatch->wheel, dispatch->call);
	tw_unlock(dispatch->wheel);
	dispatch->call = NULL;
}

/* After the program's code: take the lock again. Return: false if the dispatch is over. */
static __always_inline bool resume(struct dispatch *dispatch, struct twheel *wheel,
				   struct tw_call *call)
{
	const u64 serial = dispatch->serial;
	struct tw_local *local;

	if (unlikely(READ_ONCE(call->serial) != serial)) {
		after_losing_call(dispatch);
		return false;
	}
	local = wheel->local;
	tw_lock_take(&local->lock);
	if (likely(call->serial == serial && READ_ONCE(local->pid) == dispatch->pid))
		return true;
	give_up(dispatch);
	return false;
}

/* For twheel_timer_destroy_nowait(). @from is this dispatch's call, or one that has ended. */
static noinline bool release(struct dispatch *dispatch, struct tw_call *from)
{
	struct twheel_timer *timer = (struct twheel_timer *)from->destroyed;
	twheel_release *function = from->release;
	struct twheel *wheel = dispatch->wheel;
	void *context = from->context;

	from->release = NULL;
	if (from != dispatch->call)
		tw_call_end(wheel, from);
	tw_unlock(wheel);
	function(context, timer);
	return resume(dispatch, wheel, dispatch->call);
}

/* Return: false if the dispatch is over. */
static noinline bool run_sequel(struct dispatch *dispatch)
{
	struct tw_call *call = dispatch->call;

	/* One more call at once, and no more, or other threads could keep this one here. */
	if (call->missed.count) {
		dispatch->budget = dispatch->repeated ? 0 : dispatch->budget + 1;
		dispatch->repeated = true;
	}
	tw_call_returned(dispatch->wheel, call);
	return !call->release || release(dispatch, call);
}

/* A callback never runs beside itself, and a dispatch never waits. Return: true if put off. */
static noinline bool put_off(struct twheel *wheel, const struct twheel_expiry *record)
{
	const u32 index = TWHEEL_ID_INDEX(record->id);
	struct tw_call *running = tw_call_find(wheel, index);

	if (!running)
		return false;
	if (READ_ONCE(*tw_word_of(wheel, index)) == tw_word_claimable(record->token)) {
		tw_call_add_missed(wheel, running, record);
		tw_call_end_if_over(wheel, running, 0);
	}
	return true;
}

/* Another process may have grown the table. Return: false, and end the batch, if that fails. */
static noinline bool find_word(struct dispatch *dispatch, const struct twheel_expiry *record)
{
	const u32 index = TWHEEL_ID_INDEX(record->id);
	int ret = tw_has_word(dispatch->wheel, index);

	if (ret > 0)
		ret = tw_has_generation(dispatch->wheel, index) ?: ret;
	if (ret > 0)
		return true;
	tw_pending_put_back(&dispatch->wheel->pending, record);
	dispatch->error = ret ?: -EIO;
	dispatch->budget = 0;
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
static __always_inline bool deliver(struct dispatch *dispatch, struct twheel *wheel,
				    struct tw_call *call, struct twheel_expiry *record)
{
	const u32 index = TWHEEL_ID_INDEX(record->id);
	struct tw_owner *owner = tw_owner_find(wheel, index);

	if (tw_owner_is_object(owner, record->id)) {
		struct twheel_timer *timer = (struct twheel_timer *)owner->timer;
		twheel_callback *callback = owner->callback;

		if ((unlikely(wheel->calls->next) && put_off(wheel, record)) ||
		    !claim(wheel, call, record))
			return true;
		owner->called = true;
		call->index = index;
		dispatch->delivered++;
		tw_unlock(wheel);
		callback(call->context, timer, record);
	} else if (tw_has_shared_ids(wheel)) {
		if (!find_word(dispatch, record) || !claim(wheel, call, record))
			return true;
		dispatch->delivered++;
		handle_shared_id(wheel, call, record);
	} else {
		if ((unlikely(index >= tw_capacity(wheel)) && !find_word(dispatch, record)) ||
		    !claim(wheel, call, record))
			return true;
		record->id = tw_owner_full_id(owner, record->id);
		dispatch->delivered++;
		tw_unlock(wheel);
		call->handler(call->handler_context, record);
	}
	if (!resume(dispatch, wheel, call))
		return false;
	if (unlikely(call->has_sequel))
		return run_sequel(dispatch);
	tw_call_unmark(wheel, call);
	call->index = TW_NO_INDEX;
	return true;
}

/* Deliver ripe records from the queue, within the budget. Return: false if the dispatch is over. */
static bool deliver_pending(struct dispatch *dispatch)
{
	struct twheel *wheel = dispatch->wheel;
	struct tw_pending *pending = &wheel->pending;
	/* Unless this is 0, the queue's first record may not be the next. */
	const __u64 *unusual = tw_engine_on_wall(&wheel->engine) ? &tw_no_floor.word :
								   &wheel->engine.map->waiting;
	struct tw_call *call = dispatch->call;
	struct twheel_expiry record;

	for (; dispatch->budget > 0; dispatch->budget--) {
		if (tw_handle_superseded(wheel) && wheel->owner_key) {
			dispatch->error = -ESTALE;
			break;
		}
		if ((unlikely(READ_ONCE(*unusual)) ||
		     !tw_pending_take_first(pending, dispatch->until_ns, &record)) &&
		    !take_slowly(dispatch, &record))
			break;
		if (unlikely(!pending->count)) {
			WRITE_ONCE(pending->first_ns, TWHEEL_NEVER);
			tw_engine_signal(&wheel->engine, TW_SIGNAL_NONE);
		}
		if (!deliver(dispatch, wheel, call, &record))
			return false;
	}
	return true;
}

/* Records that were left in the queue go first. Return: whether the engine has been read. */
static bool deliver_batch(struct dispatch *dispatch)
{
	struct twheel *wheel = dispatch->wheel;
	int reads = 0, ret;

	for (;;) {
		if (wheel->pending.count > 1)
			tw_engine_signal(&wheel->engine, TW_SIGNAL_SOON);
		if (wheel->pending.count && (!deliver_pending(dispatch) || dispatch->error))
			return reads;
		if (dispatch->delivered && (reads || dispatch->budget <= 0))
			return reads;
		/* All that it took had been cancelled. */
		if (dispatch->budget <= 0) {
			dispatch->budget = BATCH;
			continue;
		}
		if (reads == HELD_BACK_MAX / BATCH)
			return reads;
		/* More would only be held back too, until the caller reads its clock. */
		if (wheel->pending.count >= HELD_BACK_MAX &&
		    dispatch->until_ns < tw_engine_now(&wheel->engine))
			return reads || !dispatch->delivered;
		ret = fill(dispatch, dispatch->budget);
		reads++;
		if (ret <= 0) {
			dispatch->error = ret;
			return true;
		}
		if (unlikely(tw_wake_waiting(wheel->engine.map)))
			note_poll(dispatch, tw_engine_now(&wheel->engine));
	}
}

void tw_dispatch_finish(struct twheel *wheel, u64 until_ns, bool again, bool silent)
{
	struct tw_pending *pending = &wheel->pending;

	if (unlikely(pending->count) && silent)
		return_to_engine(wheel, 0);
	else if (unlikely(pending->count) && tw_engine_on_wall(&wheel->engine))
		return_to_engine(wheel, tw_add_or_never(tw_engine_now(&wheel->engine), 1));
	tw_pending_update_first(pending);
	if (unlikely(pending->count) && !silent)
		again |= pending->first_ns <= tw_ripe_until(wheel, until_ns);
	tw_engine_signal(&wheel->engine, again ? TW_SIGNAL_NOW : TW_SIGNAL_NONE);
	/* Another handle has the signal's slot. The engine signals for what it is given back. */
	if (unlikely(again) && !wheel->engine.process && !wheel->engine.has_slot) {
		return_to_engine(wheel, 0);
		tw_pending_update_first(pending);
	}
}

/* The successor has the timers, and so gets the records. A running callback's would repeat. */
static noinline void hand_over_records(struct twheel *wheel)
{
	if (tw_calls_have_marks(wheel))
		return;
	tw_forget_records(wheel);
	tw_journal_give_up(wheel);
}

/* Runs if a callback throws, or its thread is cancelled or exits. */
static void end_unwound(struct dispatch *dispatch)
{
	struct tw_call *call = dispatch->call;

	if (likely(!call) || !resume(dispatch, dispatch->wheel, call))
		return;
	tw_call_end(dispatch->wheel, call);
	tw_dispatch_finish(dispatch->wheel, dispatch->until_ns, call->release, dispatch->silent);
	tw_unlock(dispatch->wheel);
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

/* Return: false if the dispatch is over. */
static bool make_owed_releases(struct dispatch *dispatch)
{
	for (struct tw_call *call = dispatch->call->next; call;) {
		if (call->thread || !call->release)
			call = call->next;
		else if (release(dispatch, call))
			call = dispatch->wheel->calls;
		else
			return false;
	}
	return true;
}

noinline int tw_dispatch(struct twheel *wheel, u64 until_ns, twheel_handler *handler, void *context,
			 int given)
{
	char *gap = __builtin_alloca(STACK_GAP);
	struct dispatch dispatch __attribute__((__cleanup__(end_unwound))) = {
		.wheel = wheel,
		.call = tw_call_begin(wheel, TW_STACK_POSITION, (uintptr_t)gap),
		.pid = wheel->local->pid,
		.until_ns = until_ns,
		.silent = given >= 0 && !wheel->reads_records && !wheel->engine.process,
		.budget = given < 0 ? BATCH : given,
	};
	bool read = true;

	if (unlikely(!dispatch.call)) {
		tw_unlock(wheel);
		return -ENOMEM;
	}
	dispatch.serial = dispatch.call->serial;
	choose_handler(dispatch.call, handler, context);
	if (wheel->has_owners)
		tw_objects_enter(wheel);
	if (make_owed_releases(&dispatch)) {
		if (given < 0)
			read = deliver_batch(&dispatch);
		else
			deliver_pending(&dispatch);
	}
	if (likely(dispatch.call)) {
		tw_call_end(wheel, dispatch.call);
		dispatch.call = NULL;
		/* This may have been the answer to the engine's only signal. */
		tw_dispatch_finish(wheel, until_ns, !read, dispatch.silent);
		if (unlikely(dispatch.error == -ESTALE))
			hand_over_records(wheel);
		tw_unlock(wheel);
	}
	return dispatch.delivered ?: dispatch.error;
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
