// SPDX-License-Identifier: MIT
/*
 * They are kept here, unclaimed, and not put back: the engine's descriptor would
 * stay readable, and a loop that polls it would spin until its clock caught up.
 */
#include <stdlib.h>

#include "core/queue.h"
#include "core/word.h"
#include "held.h"

struct tw_held_record {
	struct twheel_expiry expiry;
	u64 arrival;
};

static const u8 by_urgency[TW_LANES] = {
	TWHEEL_PRIORITY_HIGH,
	TWHEEL_PRIORITY_NORMAL,
	TWHEEL_PRIORITY_LOW,
};

void tw_held_init(struct tw_held *held)
{
	held->first_ns = TWHEEL_NEVER;
	pthread_mutex_init(&held->lock, NULL);
}

void tw_held_destroy(struct tw_held *held)
{
	pthread_mutex_destroy(&held->lock);
	for (u32 priority = 0; priority < TW_LANES; priority++)
		free(held->classes[priority].heap);
}

static bool comes_before(const struct tw_held_record *a, const struct tw_held_record *b)
{
	if (a->expiry.deadline_ns != b->expiry.deadline_ns)
		return a->expiry.deadline_ns < b->expiry.deadline_ns;
	return a->arrival < b->arrival;
}

static void push(struct tw_held *held, const struct twheel_expiry *expiry)
{
	const struct tw_held_record record = { .expiry = *expiry, .arrival = held->arrivals++ };
	struct tw_held_class *class = &held->classes[tw_word_priority(expiry->token)];
	size_t at = class->count++;

	for (; at && comes_before(&record, &class->heap[(at - 1) / 2]); at = (at - 1) / 2)
		class->heap[at] = class->heap[(at - 1) / 2];
	class->heap[at] = record;
}

static struct twheel_expiry pop(struct tw_held_class *class)
{
	struct tw_held_record *heap = class->heap;
	const struct twheel_expiry first = heap[0].expiry;
	const struct tw_held_record last = heap[--class->count];
	size_t at = 0;

	for (size_t child = 1; child < class->count; child = 2 * at + 1) {
		if (child + 1 < class->count && comes_before(&heap[child + 1], &heap[child]))
			child++;
		if (!comes_before(&heap[child], &last))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = last;
	return first;
}

static bool make_room(struct tw_held_class *class, size_t more)
{
	size_t size = 2 * class->count + more;
	struct tw_held_record *heap;

	if (class->count + more <= class->size)
		return true;
	heap = reallocarray(class->heap, size, sizeof(*heap));
	if (!heap)
		return false;
	class->heap = heap;
	class->size = size;
	return true;
}

static bool first_is_ripe(const struct tw_held_class *class, u64 until_ns)
{
	return class->count && class->heap[0].expiry.deadline_ns <= until_ns;
}

static void note_first(struct tw_held *held)
{
	u64 first_ns = TWHEEL_NEVER;

	for (u32 priority = 0; priority < TW_LANES; priority++)
		if (held->classes[priority].count)
			first_ns = min(first_ns, held->classes[priority].heap->expiry.deadline_ns);
	WRITE_ONCE(held->first_ns, first_ns);
}

/* By the engine's rule: the highest, unless a lower one is owed its share. NULL if none is ripe. */
static struct tw_held_class *choose_class(struct tw_held *held, u64 until_ns)
{
	struct tw_held_class *chosen = NULL;

	for (u32 rank = 0; rank < TW_LANES; rank++) {
		struct tw_held_class *class = &held->classes[by_urgency[rank]];

		if (!first_is_ripe(class, until_ns))
			class->passed = 0;
		else if (!chosen || (class->passed++ >= TWHEEL_FAIR_SHARE &&
				     chosen->passed < TWHEEL_FAIR_SHARE))
			chosen = class;
	}
	if (chosen)
		chosen->passed = 0;
	return chosen;
}

/* The engine is read even if a held record is ripe, or it would not signal again. */
static int read_once(struct tw_held *held, struct tw_engine *engine, struct twheel_expiry *records,
		     u32 count, u64 until_ns, bool *more)
{
	bool behind_held = tw_held_any(held) && held->first_ns <= until_ns;
	struct tw_held_class *class;
	u32 ripe = 0;
	int ret = 0;

	/* First, so that a failure loses no record. */
	for (u32 priority = 0; priority < TW_LANES; priority++)
		if (!make_room(&held->classes[priority], count))
			ret = -ENOMEM;
	if (!ret)
		ret = engine->calls->read(engine, records, count);
	for (int i = 0; i < ret; i++) {
		if (behind_held || records[i].deadline_ns > until_ns)
			push(held, &records[i]);
		else
			records[ripe++] = records[i];
	}
	while (behind_held && ripe < count && (class = choose_class(held, until_ns)))
		records[ripe++] = pop(class);
	if (behind_held || (int)ripe < ret)
		note_first(held);
	*more = ret > 0 && !ripe;
	return ripe || ret > 0 ? (int)ripe : ret;
}

/* Read as an engine does, but only records with deadlines up to @until_ns. */
int tw_held_read(struct tw_held *held, struct tw_engine *engine, struct twheel_expiry *records,
		 u32 count, u64 until_ns)
{
	/* A short period that repeats each one it missed has records without end. */
	u64 reads = tw_map_capacity(engine->map) / count + 1;
	int cancel_state, ret;
	bool more;

	/* A thread cancelled in the engine's read would keep the lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&held->lock);
	do {
		ret = read_once(held, engine, records, count, until_ns, &more);
	} while (more && --reads);
	pthread_mutex_unlock(&held->lock);
	pthread_setcancelstate(cancel_state, NULL);
	return ret;
}

bool tw_held_take(struct tw_held *held, u32 priority, struct twheel_expiry *record)
{
	struct tw_held_class *class = &held->classes[priority];
	bool found;

	pthread_mutex_lock(&held->lock);
	found = class->count;
	if (found)
		*record = pop(class);
	note_first(held);
	pthread_mutex_unlock(&held->lock);
	return found;
}

void tw_held_exchange(struct tw_held *held, struct twheel_expiry *record)
{
	struct tw_held_class *class = &held->classes[tw_word_priority(record->token)];

	pthread_mutex_lock(&held->lock);
	if (first_is_ripe(class, record->deadline_ns)) {
		const struct twheel_expiry first = pop(class);

		push(held, record);
		*record = first;
		note_first(held);
	}
	pthread_mutex_unlock(&held->lock);
}
