/* SPDX-License-Identifier: MIT */
/* Letting timers of a higher priority pass the rest of a batch. */
#ifndef TW_URGENT_H
#define TW_URGENT_H

#include "core/queue.h"
#include "handle.h"

/* Zeroed, it looks at once. */
struct tw_lookout {
	/* When to ask the engine again. */
	u64 since_ns, wait_ns;
	/* A tick has come since the batch was read, and since the engine was last asked. */
	bool aged, stale;
	/* The last look found nothing to go before a record of this priority. */
	bool clear;
	u32 priority;
	/* Records read since one of the batch's own had its turn. */
	u32 passed;
};

/* A wheel of normal timers alone needs no lookout. */
static inline bool tw_urgent_possible(const struct twheel *wheel)
{
	return unlikely(tw_wake_waiting(wheel->engine.map) || READ_ONCE(wheel->has_high));
}

/* A step back wraps round, and so counts too. */
static inline bool tw_urgent_tick_came(const struct tw_lookout *lookout, u64 now_ns)
{
	return now_ns - lookout->since_ns >= lookout->wait_ns;
}

/* For a batch that has just been read. */
struct tw_lookout tw_urgent_begin(const struct twheel *wheel);
/* Before each record is taken from @rest: put a more urgent one at its front, if one is due. */
void tw_urgent_fetch(struct twheel *wheel, struct tw_rest *rest, struct tw_lookout *lookout);

#endif /* TW_URGENT_H */
