// SPDX-License-Identifier: MIT
/* Looking at timers without changing them. */
#include "core/request.h"
#include "engine/process.h"
#include "owner.h"

/* @id is the engine's. Return: whether @word is its timer. */
static int describe(struct twheel *wheel, u64 id, u64 word, struct twheel_result *timer)
{
	const struct tw_scale *scale = &wheel->engine.scale;
	const u64 now_tick = tw_tick_of_clock(scale, tw_engine_now(&wheel->engine));

	/* Only the engine knows a periodic timer's deadline. */
	if (tw_word_state(word) != TWHEEL_PERIODIC) {
		tw_word_describe(scale, word, now_tick, timer);
	} else if (wheel->engine.process) {
		tw_lock(wheel);
		tw_process_describe(&wheel->engine, TWHEEL_ID_INDEX(id), now_tick, timer);
		tw_unlock(wheel);
	} else {
		struct twheel_lookup lookup = { .id = id };
		int ret = tw_ioctl(wheel, TWHEEL_IOC_QUERY, &lookup, 0);

		*timer = lookup.result;
		if (ret)
			return ret;
	}
	if (timer->state == TWHEEL_IDLE || timer->tag != TWHEEL_ID_TAG(id))
		return 0;
	timer->flags |= TWHEEL_RESULT_APPLIED;
	return 1;
}

int twheel_peek(struct twheel *wheel, uint64_t id, struct twheel_result *timer)
{
	const int check = tw_owner_check(wheel, id);
	int ret = check == -EINVAL || check == -ERANGE || check == -ENOMEM ?
			  check :
			  tw_has_word(wheel, TWHEEL_ID_INDEX(id));
	u64 word;

	if (ret < 0)
		return ret;
	word = ret ? READ_ONCE(*tw_word_of(wheel, TWHEEL_ID_INDEX(id))) : 0;
	ret = timer ? describe(wheel, TW_TAGGED_ID(id), word, timer) : tw_word_holds(word, id);
	if (ret <= 0 || check >= 0)
		return ret;
	/* Only the tag is the same. */
	if (timer)
		timer->flags &= ~TWHEEL_RESULT_APPLIED;
	return 0;
}

int twheel_next(struct twheel *wheel, uint64_t *cursor, uint64_t *id, struct twheel_result *timer)
{
	int ret;

	while ((ret = tw_has_word(wheel, *cursor)) > 0) {
		u64 index = (*cursor)++;
		u64 word = READ_ONCE(*tw_word_of(wheel, index));

		if (tw_word_state(word) == TWHEEL_IDLE)
			continue;
		*id = tw_full_id(wheel, TWHEEL_ID(index, tw_word_tag(word)));
		ret = timer ? describe(wheel, TW_TAGGED_ID(*id), word, timer) : 1;
		if (ret)
			break;
	}
	return ret;
}

uint64_t twheel_due_at(struct twheel *wheel)
{
	return min(tw_wake_next(wheel->engine.map), READ_ONCE(wheel->pending.first_ns));
}

int twheel_due(const struct twheel *wheel)
{
	const struct tw_engine *engine = &wheel->engine;
	const u64 first_ns = READ_ONCE(wheel->pending.first_ns);

	/* Only a step back can make a record that has been read too early to deliver. */
	if (unlikely(first_ns != TWHEEL_NEVER) &&
	    (!tw_engine_on_wall(engine) || first_ns <= tw_engine_now(engine)))
		return 1;
	if (engine->process)
		return tw_process_due(engine);
	return tw_wake_ready(engine->map) || READ_ONCE(engine->signal) == TW_SIGNAL_NOW;
}
