/* SPDX-License-Identifier: MIT */
/*
 * Every insert and cancel: the producer's side of the protocol in linux/twheel.h.
 * The callers have checked the id, and its index has a word.
 */
#ifndef TW_ARM_H
#define TW_ARM_H

#include "handle.h"

int tw_insert_slowly(struct twheel *wheel, size_t index, u64 word, enum tw_access access);
/* The same, if the word at @shared has just been seen to be 0. Not for a sole writer. */
int tw_insert_into_empty(struct twheel *wheel, size_t index, u64 word, enum tw_access access,
			 u64 *shared);
/* @generation is a tag, or the whole upper half of a shared id. */
int tw_cancel_slowly(struct twheel *wheel, size_t index, u32 generation, u64 mask,
		     enum tw_access access);
/*
 * Before a request goes to the device: map its word, or its timer could be neither cancelled
 * nor claimed. A request that the device will refuse needs none.
 */
int tw_make_word_for(struct twheel *wheel, const struct twheel_request *request);
/* As twheel_arm(). The index need not have a word yet. @generation is a shared id's, or 0. */
int tw_arm(struct twheel *wheel, const struct twheel_request *request, u32 generation,
	   struct twheel_result *previous, enum tw_access access);
/* Under the lock: have the engine act on a queue @entry now, or if it refuses, at its next pass. */
void tw_refile(struct twheel *wheel, u64 entry);
/* Under the lock: have the engine deliver a one-shot timer's @record again. */
void tw_unfire(struct twheel *wheel, const struct twheel_expiry *record);

/*
 * Arm a one-shot timer. @word has the filed bit. Return: as twheel_insert().
 * What servers do most is move a timer later, which the engine need not hear of.
 */
static __always_inline int tw_insert(struct twheel *wheel, size_t index, u64 word,
				     enum tw_access access)
{
	const bool sole_writer = access & TW_SOLE_WRITER;
	u64 *shared = tw_word_of(wheel, index);
	u64 old = READ_ONCE(*shared);

	if (!tw_map_needs_hint(wheel->engine.map, old) &&
	    tw_word_move(shared, old, word, sole_writer ? wheel->move_mask : TW_WORD_ROUTE,
			 sole_writer))
		return sole_writer ? (int)(old & TW_WORD_WAITING) : 1;
	if (!old && !sole_writer)
		return tw_insert_into_empty(wheel, index, word, access, shared);
	return tw_insert_slowly(wheel, index, word, access);
}

/* Cancel a timer that has @tag. Of a filed word, keep @mask. Return: as twheel_cancel(). */
static __always_inline int tw_cancel(struct twheel *wheel, size_t index, u8 tag, u64 mask,
				     enum tw_access access)
{
	const u32 judged_by = TWHEEL_WORD_TAG_MASK | TWHEEL_WORD_STATE_MASK |
			      (__builtin_constant_p(mask) && !mask ? 0 : TWHEEL_WORD_FILED);
	u64 *shared = tw_word_of(wheel, index);
	u64 old = READ_ONCE(*shared);

	if (likely((old & judged_by) == (tw_word_filed(0, TWHEEL_ID(0, tag), 0) & judged_by)) &&
	    !tw_map_needs_hint(wheel->engine.map, old) &&
	    likely(tw_word_change(shared, old, old & mask, access & TW_SOLE_WRITER)))
		return 1;
	return tw_cancel_slowly(wheel, index, tag, mask, access);
}

#endif /* TW_ARM_H */
