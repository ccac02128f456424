/* SPDX-License-Identifier: MIT */
/* Between the engine and the pending queue. All of this is under the lock. */
#ifndef TW_FILL_H
#define TW_FILL_H

#include "batch.h"

/* Read up to @count records into the queue. Return: how many, or an error. */
int tw_fill(const struct tw_batch *batch, int count);
/* The map's word of waiting priorities was true at @now_ns. */
void tw_fill_note_poll(struct tw_batch *batch, u64 now_ns);
void tw_fill_higher(struct tw_batch *batch);
/*
 * Leave the queue to the next dispatch. The descriptor signals if that is needed, or @again.
 * A @direct_reader reads the descriptor itself, so its records go back to the engine.
 */
void tw_fill_finish(struct twheel *wheel, u64 until_ns, bool again, bool direct_reader);

/* Records later than this are held back. After a step back, so is one that was due. */
static __always_inline u64 tw_cutoff_ns(const struct twheel *wheel, u64 until_ns)
{
	return tw_engine_on_wall(&wheel->engine) ? min(until_ns, tw_engine_now(&wheel->engine)) :
						   until_ns;
}

#endif /* TW_FILL_H */
