// SPDX-License-Identifier: MIT
/* Looking at timers without changing them. */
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
