// SPDX-License-Identifier: MIT
/* Changing a word, and telling the engine: by an announcement, a hint or a kick. */
#include "arm.h"
#include "bounds.h"
#include "core/request.h"
#include "engine/process.h"
#include "generation.h"
#include "journal.h"

/* Not a result: the word had changed. */
#define RETRY 2

static int kick(struct twheel *wheel, u64 entry, enum tw_access access)
{
	return tw_ioctl(wheel, TWHEEL_IOC_KICK, &entry, access);
}

static __always_inline bool enqueue(struct twheel_map *map, u64 entry)
{
	return likely(tw_queue_put_at_tail(map, entry)) || tw_queue_put(map, entry);
}

void tw_refile(struct twheel *wheel, u64 entry)
{
	if (kick(wheel, entry, TW_LOCKED))
		enqueue(wheel->engine.map, entry);
}

/* The change stands, whether or not the engine hears of it. */
static noinline void hint(struct twheel *wheel, u64 entry, enum tw_access access)
{
	/* In a child of fork(), a kick would set the parent's timerfd. */
	if (!enqueue(wheel->engine.map, TWHEEL_QUEUE_HINT | entry) &&
	    (!wheel->engine.process || tw_handle_is_ours(wheel)))
		kick(wheel, TWHEEL_QUEUE_HINT | entry, access);
}

/*
 * Kick for @word, which has replaced @old. If that is refused, put @old back, so that a
 * failed call has changed nothing. The engine still has the old timer no later than its
 * deadline. But if the new one has fired or been changed meanwhile, the call did its job.
 */
static noinline int kick_or_undo(struct twheel *wheel, size_t index, u64 old, u64 word,
				 enum tw_access access)
{
	const u64 restored = tw_word_stopped(old) ? 0 : old & ~TWHEEL_WORD_FILED;
	u64 *shared = tw_word_of(wheel, index);
	int ret = kick(wheel, index, access);

	/* The engine will meet the index by the old deadline, and read the new word then. */
	if (tw_word_state(old) == TWHEEL_ARMED && tw_word_time(old) <= tw_word_time(word))
		return 1;
	for (u64 seen; ret && ((seen = READ_ONCE(*shared)) | TWHEEL_WORD_FILED) == word;) {
		if (!tw_word_replace(shared, seen, restored))
			continue;
		tw_bounds_note(wheel, index, restored);
		if (restored & TW_WORD_WAITING)
			enqueue(wheel->engine.map, index);
		return ret;
	}
	return tw_word_state(old) != TWHEEL_IDLE;
}

/* Only the caller can tell a timer armed in the past from one that waited in the queue. */
static noinline bool is_past(const struct twheel *wheel, u64 word)
{
	return tw_time_to_ns(&wheel->engine.scale, tw_word_time(word)) <=
	       tw_engine_now(&wheel->engine);
}

static __always_inline bool is_high(u64 word)
{
	return word & tw_word(0, 0, 0, TWHEEL_PRIORITY_HIGH);
}

/* Whether an announcement of @word is not enough. */
static bool needs_kick(const struct twheel *wheel, u64 word)
{
	const u64 wake = tw_wake_time(wheel->engine.map);

	/* A dispatch that is under way has to learn that the wheel now has high timers. */
	return tw_word_time(word) < wake || (!wake && is_past(wheel, word)) ||
	       (is_high(word) && !tw_wake_waiting(wheel->engine.map));
}

static noinline int announce_slowly(struct twheel *wheel, size_t index, u64 old, u64 word,
				    enum tw_access access, u32 *inserting)
{
	int ret = tw_word_state(old) != TWHEEL_IDLE;

	tw_bounds_note(wheel, index, word);
	if (!((access & TW_QUEUED) || tw_queue_put(wheel->engine.map, index)) ||
	    needs_kick(wheel, word))
		ret = kick_or_undo(wheel, index, old, word, access);
	tw_journal_end_insert(inserting);
	return ret;
}

/* End an insert: tell the engine of @word, which has replaced @old. Return: as twheel_insert(). */
static __always_inline int announce(struct twheel *wheel, size_t index, u64 old, u64 word,
				    enum tw_access access, u32 *inserting)
{
	struct twheel_map *map = wheel->engine.map;

	if (tw_has_bounds(wheel) || unlikely(!tw_queue_put_at_tail(map, index)))
		return announce_slowly(wheel, index, old, word, access, inserting);
	/* If this is false, no kick is needed. Subtracting 1 makes it true for a wake time of 0. */
	if (unlikely(tw_wake_time(map) - 1 >= tw_word_time(word) || is_high(word)))
		return announce_slowly(wheel, index, old, word, access | TW_QUEUED, inserting);
	tw_journal_end_insert(inserting);
	return tw_word_state(old) != TWHEEL_IDLE;
}

/* One attempt to put @word in place of @old. Return: as twheel_insert(), or RETRY. */
static __always_inline int replace(struct twheel *wheel, size_t index, u64 *shared, u64 old,
				   u64 word, enum tw_access access)
{
	const bool sole_writer = access & TW_SOLE_WRITER;
	struct tw_process *process = wheel->engine.process;
	u32 *inserting;

	if (old && tw_word_move(shared, old, word, TW_WORD_PLACE, false)) {
		if (tw_map_needs_hint(wheel->engine.map, old))
			hint(wheel, index, access);
		return (int)(old & TW_WORD_WAITING);
	}
	if (sole_writer && process &&
	    (tw_process_has_slot(process, word) || tw_process_find_slot(process, word)) &&
	    tw_process_link(process, index, shared, word)) {
		tw_bounds_note(wheel, index, word);
		if (tw_process_needs_plan(process))
			wheel->engine.calls->poll(&wheel->engine);
		return tw_word_state(old) != TWHEEL_IDLE;
	}
	inserting = tw_journal_begin_insert(wheel);
	if (likely(tw_word_arm(shared, old, word, sole_writer)))
		return announce(wheel, index, old, word, access, inserting);
	tw_journal_end_insert(inserting);
	return RETRY;
}

noinline int tw_insert_slowly(struct twheel *wheel, size_t index, u64 word, enum tw_access access)
{
	u64 *shared = tw_word_of(wheel, index);
	int ret;

	do {
		ret = replace(wheel, index, shared, READ_ONCE(*shared), word, access);
	} while (unlikely(ret == RETRY));
	return ret;
}

/* Most new timers come this way. It makes only tail calls, and so saves no registers. */
int tw_insert_into_empty(struct twheel *wheel, size_t index, u64 word, enum tw_access access,
			 u64 *shared)
{
	struct tw_journal *journal = &wheel->local->journal;
	u32 *inserting = NULL;

	if (tw_journal_is_inserter(journal))
		inserting = tw_journal_count_insert(journal);
	else if (!READ_ONCE(journal->unsure))
		return tw_insert_slowly(wheel, index, word, access);
	if (likely(tw_word_arm(shared, 0, word, false)))
		return announce(wheel, index, 0, word, access, inserting);
	tw_journal_end_insert(inserting);
	return tw_insert_slowly(wheel, index, word, access);
}

int tw_cancel_slowly(struct twheel *wheel, size_t index, u32 generation, u64 mask,
		     enum tw_access access)
{
	u64 *shared = tw_word_of(wheel, index);
	u64 old;

	do {
		old = tw_word_observe(shared);
		if (!tw_word_holds(old, TWHEEL_ID(0, generation)) ||
		    tw_generation_is_stale(wheel, index, generation))
			return 0;
	} while (!tw_word_cancel(shared, old, mask, access & TW_SOLE_WRITER));
	if (tw_map_needs_hint(wheel->engine.map, old) && (old & TW_WORD_WAITING))
		hint(wheel, TWHEEL_QUEUE_IF_IDLE | index, access);
	return 1;
}

int tw_make_word_for(struct twheel *wheel, const struct twheel_request *request)
{
	if (wheel->engine.process || tw_insert_check(request, wheel->engine.limit) ||
	    (request->flags & TWHEEL_IF_ARMED))
		return 0;
	return tw_make_word(wheel, TWHEEL_ID_INDEX(request->id));
}

static int arm_by_ioctl(struct twheel *wheel, const struct twheel_request *request, u32 generation,
			struct twheel_result *previous, enum tw_access access)
{
	struct twheel_insertion insertion = { .request = *request };
	int ret;

	insertion.request.id |= (u64)generation << 32;
	do {
		ret = tw_ioctl(wheel, TWHEEL_IOC_INSERT, &insertion, access);
	} while (ret == -EAGAIN);
	if (ret)
		return ret;
	if (previous)
		*previous = insertion.result;
	if (!(insertion.result.flags & TWHEEL_RESULT_APPLIED))
		return -ECANCELED;
	return !tw_insert_sees_idle(request, insertion.result.state);
}

int tw_arm(struct twheel *wheel, const struct twheel_request *request, u32 generation,
	   struct twheel_result *previous, enum tw_access access)
{
	const struct tw_scale *scale = &wheel->engine.scale;
	const u32 index = TWHEEL_ID_INDEX(request->id);
	int ret = tw_insert_check(request, wheel->engine.limit);
	u64 deadline_ns = request->time_ns;
	u64 time, old, *shared;

	if (ret)
		return ret;
	if (request->period_ns || tw_has_word(wheel, index) <= 0) {
		ret = tw_make_word_for(wheel, request);
		return ret ?: arm_by_ioctl(wheel, request, generation, previous, access);
	}
	if (request->flags & TWHEEL_RELATIVE)
		deadline_ns = tw_add_or_never(tw_engine_now(&wheel->engine), deadline_ns);
	time = tw_time_with_slack(scale, deadline_ns, request->slack_ns);
	shared = tw_word_of(wheel, index);

	do {
		bool allowed;

		old = tw_word_observe(shared);
		if (tw_generation_is_stale(wheel, index, generation))
			return -ENOENT;
		allowed = tw_insert_allowed(request, time, old, tw_word_time(old));
		/*
		 * Only the engine knows a periodic timer's deadline. And a caller that is
		 * refused will rely on the old timer, so the engine must know of that.
		 */
		if (tw_word_state(old) == TWHEEL_PERIODIC || (!allowed && tw_word_unfiled(old)))
			return arm_by_ioctl(wheel, request, generation, previous, access);
		ret = allowed ?
			      replace(wheel, index, shared, old,
				      tw_word_filed(time, request->id, request->priority), access) :
			      -ECANCELED;
	} while (ret == RETRY);

	if (previous && (ret >= 0 || ret == -ECANCELED)) {
		tw_word_describe(scale, old, tw_tick_of_clock(scale, tw_engine_now(&wheel->engine)),
				 previous);
		previous->flags |= ret >= 0 ? TWHEEL_RESULT_APPLIED : 0;
	}
	return ret > 0 && tw_insert_sees_idle(request, old) ? 0 : ret;
}

void tw_unfire(struct twheel *wheel, const struct twheel_expiry *record)
{
	u32 index = TWHEEL_ID_INDEX(record->id);
	u32 *inserting = tw_journal_begin_insert(wheel);

	if (tw_has_word(wheel, index) > 0 &&
	    tw_word_unfire(tw_word_of(wheel, index), record->token))
		tw_refile(wheel, index);
	tw_journal_end_insert(inserting);
}
