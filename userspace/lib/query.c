// SPDX-License-Identifier: MIT
/* Looking at timers without changing them. */
#include "core/queue.h"
#include "core/request.h"
#include "handle.h"

static int describe(struct twheel *wheel, u64 id, u64 word, struct twheel_result *timer)
{
	/* Only the engine knows a periodic timer's deadline. */
	if (tw_word_state(word) == TWHEEL_PERIODIC) {
		int ret = twheel_ioctl_query(wheel, id, timer);

		return ret ? ret : !!(timer->flags & TWHEEL_RESULT_APPLIED);
	}
	tw_word_describe(&wheel->scale, word, tw_tick_of_clock(&wheel->scale, twheel_now(wheel)),
			 timer);
	if (!tw_word_holds(word, id))
		return 0;
	timer->flags |= TWHEEL_RESULT_APPLIED;
	return 1;
}

int twheel_peek(struct twheel *wheel, uint64_t id, struct twheel_result *timer)
{
	int ret = tw_id_check(id, wheel->engine.limit);
	u64 word = 0;

	if (ret)
		return ret;
	if (tw_handle_covers(wheel, TWHEEL_ID_INDEX(id)))
		word = READ_ONCE(wheel->words[TWHEEL_ID_INDEX(id)]);
	return timer ? describe(wheel, id, word, timer) : tw_word_holds(word, id);
}

int twheel_next(struct twheel *wheel, uint64_t *cursor, uint64_t *id, struct twheel_result *timer)
{
	u64 capacity = tw_handle_refresh(wheel);

	while (*cursor < capacity) {
		u64 index = (*cursor)++;
		u64 word = READ_ONCE(wheel->words[index]);
		int ret;

		if (tw_word_state(word) == TWHEEL_IDLE)
			continue;
		*id = TWHEEL_ID(index, tw_word_tag(word));
		ret = timer ? describe(wheel, *id, word, timer) : 1;
		if (ret)
			return ret;
	}
	return 0;
}

/* Of the words that have any of the bits in @states. */
static u64 earliest_of(struct twheel *wheel, u64 states)
{
	const u64 *end = wheel->words + tw_handle_refresh(wheel);
	u64 period_ns = TWHEEL_NEVER;
	u64 earliest = U64_MAX;

	for (const u64 *shared = wheel->words; shared < end; shared++) {
		u64 word = READ_ONCE(*shared);
		struct twheel_result timer;

		if (!(word & states))
			continue;
		if (likely(tw_word_state(word) != TWHEEL_PERIODIC))
			earliest = min(earliest, word);
		else if (describe(wheel, TWHEEL_ID(shared - wheel->words, tw_word_tag(word)), word,
				  &timer) > 0)
			period_ns = min(period_ns, timer.deadline_ns);
	}
	return min(period_ns, tw_time_to_ns(&wheel->scale, tw_word_time(earliest)));
}

uint64_t twheel_earliest(struct twheel *wheel)
{
	return earliest_of(wheel, TWHEEL_WORD_STATE_MASK);
}

/* A module that does not publish the time has only its wake time to go by. */
static noinline u64 next_by_wake_time(struct twheel *wheel)
{
	const struct tw_scale *scale = &wheel->scale;
	u64 time = tw_wake_time(wheel->engine.map);

	if (!time)
		return 0;
	/* That is also what it says during each pass. */
	if (time >= TWHEEL_WORD_TIME_NEVER)
		time = tw_time_from_ns(scale, earliest_of(wheel, TW_WORD_WAITING));
	return tw_time_to_ns(scale, tw_tick_of_time(scale, time) * scale->tick_units);
}

uint64_t twheel_due_at(struct twheel *wheel)
{
	u64 next_ns = likely(wheel->engine.features & TWHEEL_FEATURE_NEXT) ?
			      tw_wake_next(wheel->engine.map) :
			      next_by_wake_time(wheel);

	return min(min(next_ns, tw_held_first(&wheel->held)), tw_rest_first(&wheel->rests));
}
