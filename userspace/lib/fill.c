// SPDX-License-Identifier: MIT
/* Reading records into the pending queue, and giving back those that cannot stay there. */
#include "fill.h"
#include "call.h"
#include "journal.h"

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

int tw_fill(const struct tw_batch *batch, int count)
{
	struct twheel *wheel = batch->wheel;
	struct twheel_expiry *records;
	int ret;

	if (!tw_pending_make_room(&wheel->pending, count))
		return -ENOMEM;
	records = tw_pending_space(&wheel->pending);
	tw_calls_restart_journal(wheel);
	count = tw_journal_read(wheel, records, count, !batch->direct_reader);
	if (count <= 0)
		return count;
	if (wheel->has_owners)
		prefetch_objects(wheel, records, count);
	if (batch->until_ns == TWHEEL_NEVER && !wheel->pending.count &&
	    !tw_wake_waiting(wheel->engine.map))
		tw_pending_add_usual(&wheel->pending, count);
	else
		tw_pending_add(&wheel->pending, records, count, batch->until_ns);
	/* Another handle may have made or adopted objects since this one asked. */
	ret = tw_handle_check_owner(wheel);
	if (likely(!ret))
		return count;
	return_to_engine(wheel, 0);
	return tw_handle_is_ours(wheel) ? ret : -ECHILD;
}

void tw_fill_note_poll(struct tw_batch *batch, u64 now_ns)
{
	const struct tw_scale *scale = &batch->wheel->engine.scale;
	u64 next_time = (tw_tick_of_clock(scale, now_ns) + 1) * scale->tick_units;

	batch->polled_ns = now_ns;
	batch->poll_lasts_ns = tw_time_to_ns(scale, next_time) - now_ns;
}

/*
 * Fetch a timer that has come due and outranks all in the queue. While records wait, an
 * engine does not follow the clock, so it is asked once in each tick that a batch lasts.
 */
void tw_fill_higher(struct tw_batch *batch)
{
	struct twheel *wheel = batch->wheel;
	struct tw_engine *engine = &wheel->engine;
	const u32 higher = tw_pending_outranked_by(&wheel->pending);
	u64 now_ns;

	if (!higher)
		return;
	now_ns = tw_engine_now(engine);
	/* A step back wraps round, and so counts too. */
	if (now_ns - batch->polled_ns >= batch->poll_lasts_ns) {
		engine->calls->poll(engine);
		tw_fill_note_poll(batch, now_ns);
	}
	/* The engine may first give each lower priority its fair turn. */
	for (u32 tries = 0; tries < TW_LANES; tries++) {
		/* Lower ones follow the higher, so read several only deep into a flood. */
		const int most = wheel->pending.count < 2 * TW_BATCH_RECORDS ?
					 batch->flood / 4 + 1 :
					 1;
		int count;

		if (!(tw_wake_waiting(engine->map) & higher) ||
		    wheel->pending.count >= 2 * TW_HELD_BACK_MAX ||
		    tw_fill(batch, min(most, TW_BATCH_RECORDS)) <= 0)
			break;
		tw_engine_signal(engine, TW_SIGNAL_SOON);
		count = tw_pending_count_of(&wheel->pending, higher);
		batch->budget += count;
		batch->flood = tw_wake_waiting(engine->map) & higher ? batch->flood + count : 0;
		if (count)
			break;
	}
}

void tw_fill_finish(struct twheel *wheel, u64 until_ns, bool again, bool direct_reader)
{
	struct tw_pending *pending = &wheel->pending;

	if (unlikely(pending->count) && direct_reader)
		return_to_engine(wheel, 0);
	else if (unlikely(pending->count) && tw_engine_on_wall(&wheel->engine))
		return_to_engine(wheel, tw_add_or_never(tw_engine_now(&wheel->engine), 1));
	tw_pending_update_first(pending);
	if (unlikely(pending->count) && !direct_reader)
		again |= pending->first_ns <= tw_cutoff_ns(wheel, until_ns);
	tw_engine_signal(&wheel->engine, again ? TW_SIGNAL_NOW : TW_SIGNAL_NONE);
	/* Another handle has the signal's slot. The engine signals for what it is given back. */
	if (unlikely(again) && !wheel->engine.process && !wheel->engine.has_slot) {
		return_to_engine(wheel, 0);
		tw_pending_update_first(pending);
	}
}
