/* SPDX-License-Identifier: MIT */
/* Delivering the pending queue. All of this is under the lock. */
#ifndef TW_DISPATCH_H
#define TW_DISPATCH_H

#include "handle.h"

/* Drops the lock. Deliver @given records from the queue, or if that is -1, a batch. */
int tw_dispatch(struct twheel *wheel, u64 until_ns, twheel_handler *handler, void *context,
		int given);
/*
 * Leave the queue to the next dispatch. The descriptor signals if that is needed, or @again.
 * With @silent, the program reads the descriptor itself, so the records go back there.
 */
void tw_dispatch_finish(struct twheel *wheel, u64 until_ns, bool again, bool silent);

/* Records later than this are held back. After a step back, so is one that was due. */
static __always_inline u64 tw_ripe_until(const struct twheel *wheel, u64 until_ns)
{
	return tw_engine_on_wall(&wheel->engine) ? min(until_ns, tw_engine_now(&wheel->engine)) :
						   until_ns;
}

#endif /* TW_DISPATCH_H */
