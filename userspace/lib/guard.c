// SPDX-License-Identifier: MIT
/*
 * Who owns an index is known only under the lock, which a signal handler's insert must
 * not take. So a bitmap that never moves has each index that objects have had, or have
 * had at hand, since a raw id was last given it. Only for those is the lock needed.
 */
#include <stdlib.h>

#include "guard.h"

#define WORD_BITS  64
#define LEAF_WORDS 512
#define LEAF_BITS  (LEAF_WORDS * WORD_BITS)

struct tw_guard {
	u32 count;
	u64 *leaves[];
};

/* NULL if its bits have never been set. */
static u64 *word_of(const struct tw_ids *ids, u32 index)
{
	/* Pairs with make_room(). */
	const struct tw_guard *guard = smp_load_acquire(&ids->objects.guard);
	/* Likewise. */
	u64 *leaf = guard ? smp_load_acquire(&guard->leaves[index / LEAF_BITS]) : NULL;

	return leaf ? &leaf[index % LEAF_BITS / WORD_BITS] : NULL;
}

static u64 *make_room(struct twheel *wheel, struct tw_ids *ids, u32 index)
{
	struct tw_guard *guard = ids->objects.guard;

	if (!guard) {
		u32 count = wheel->engine.limit / LEAF_BITS + 1;

		guard = calloc(1, sizeof(*guard) + count * sizeof(*guard->leaves));
		if (!guard)
			return NULL;
		guard->count = count;
		/* Pairs with word_of(). */
		smp_store_release(&ids->objects.guard, guard);
		tw_handle_guard(wheel);
	}
	/* Pairs with word_of(). */
	smp_store_release(&guard->leaves[index / LEAF_BITS], calloc(LEAF_WORDS, sizeof(u64)));
	return word_of(ids, index);
}

int tw_guard_add(struct twheel *wheel, u32 first, u32 end)
{
	struct tw_ids *ids = tw_ids_of(wheel);

	while (first < end) {
		u32 stop = min(end, round_up(first + 1, WORD_BITS));
		u64 bits = U64_MAX >> (WORD_BITS - (stop - first)) << first % WORD_BITS;
		u64 *word = word_of(ids, first);

		if (!word)
			word = make_room(wheel, ids, first);
		if (!word)
			return -ENOMEM;
		WRITE_ONCE(*word, *word | bits);
		first = stop;
	}
	return 0;
}

void tw_guard_remove(struct tw_ids *ids, u32 index)
{
	u64 *word = word_of(ids, index);

	if (word)
		WRITE_ONCE(*word, *word & ~BIT_ULL(index % WORD_BITS));
}

bool tw_guard_owns(struct twheel *wheel, u32 index)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	const u64 *word = word_of(ids, index);
	bool owned;

	if (likely(!word || !(READ_ONCE(*word) & BIT_ULL(index % WORD_BITS))))
		return false;
	tw_ids_lock(ids);
	owned = tw_ids_timer(ids, TWHEEL_ID(index, TWHEEL_TIMER_TAG));
	tw_ids_unlock(ids);
	return owned;
}

void tw_guard_close(struct tw_ids *ids)
{
	struct tw_guard *guard = ids->objects.guard;

	for (u32 i = 0; guard && i < guard->count; i++)
		free(guard->leaves[i]);
	free(guard);
}
