/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Insert, cancel and query, as the ioctls ask for them. */
#ifndef TW_REQUEST_H
#define TW_REQUEST_H

#include "table.h"

/* The most requests to apply in one hold of the lock. */
#define TW_REQUESTS_PER_STEP 16

#define TW_CONDITIONS (TWHEEL_IF_ARMED | TWHEEL_IF_IDLE | TWHEEL_IF_EARLIER | TWHEEL_IF_LATER)

u32 tw_request_apply(struct tw_table *table, const struct twheel_request *requests,
		     struct twheel_result *results, u32 count, u64 now_ns);
int tw_request_claim(struct tw_table *table, const struct twheel_expiry *record);
void tw_request_describe(const struct tw_table *table, u32 index, u64 word, u64 now_tick,
			 struct twheel_result *result);

/* The library's mapped path uses what follows, too. */

static inline int tw_insert_check(const struct twheel_request *request, u32 limit)
{
	u32 flags = request->flags;

	if (request->op != TWHEEL_OP_INSERT || request->reserved || request->priority >= TW_LANES ||
	    request->missed > (request->period_ns ? TWHEEL_MISSED_DELAY : 0))
		return -EINVAL;
	if (flags && ((flags & ~(TWHEEL_RELATIVE | TW_CONDITIONS | TWHEEL_FIRED_IS_IDLE)) ||
		      ((flags & TWHEEL_IF_ARMED) && (flags & TWHEEL_IF_IDLE)) ||
		      ((flags & TWHEEL_IF_EARLIER) && (flags & TWHEEL_IF_LATER))))
		return -EINVAL;
	return tw_id_check(request->id, limit);
}

/* Whether @word is no timer at all, as @request sees it. */
static inline bool tw_insert_sees_idle(const struct twheel_request *request, u64 word)
{
	enum twheel_state state = tw_word_state(word);

	return state == TWHEEL_IDLE ||
	       (state == TWHEEL_FIRED && (request->flags & TWHEEL_FIRED_IS_IDLE));
}

/* Whether @request, for @time, may replace @word, whose timer is for @old_time. */
static inline bool tw_insert_allowed(const struct twheel_request *request, u64 time, u64 word,
				     u64 old_time)
{
	u32 flags = request->flags;

	if (tw_insert_sees_idle(request, word))
		return !(flags & TWHEEL_IF_ARMED);
	if ((flags & TWHEEL_IF_IDLE) ||
	    ((flags & TWHEEL_IF_ARMED) && !tw_word_holds(word, request->id)))
		return false;
	if (flags & TWHEEL_IF_EARLIER)
		return time < old_time;
	return !(flags & TWHEEL_IF_LATER) || time > old_time;
}

/* All that a word says by itself, which is all there is of a one-shot timer. */
static inline void tw_word_describe(const struct tw_scale *scale, u64 word, u64 now_tick,
				    struct twheel_result *result)
{
	*result = (struct twheel_result){ .state = tw_word_state(word) };
	if (result->state == TWHEEL_IDLE)
		return;
	result->tag = tw_word_tag(word);
	result->priority = tw_word_priority(word);
	if (result->state == TWHEEL_ARMED && tw_word_time(word) <= now_tick * scale->tick_units)
		result->flags = TWHEEL_RESULT_DUE;
	result->deadline_ns = tw_time_to_ns(scale, tw_word_time(word));
}

#endif /* TW_REQUEST_H */
