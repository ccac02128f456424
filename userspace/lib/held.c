// SPDX-License-Identifier: MIT
/*
 * They are kept here, unclaimed, and not put back: the engine's descriptor would
 * stay readable, and a loop that polls it would spin until its clock caught up.
 */
#include <stdlib.h>

#include "core/queue.h"
#include "held.h"

struct tw_held_record {
	struct twheel_expiry expiry;
	u64 arrival;
};

void tw_held_init(struct tw_held *held)
{
	held->first_ns = TWHEEL_NEVER;
	pthread_mutex_init(&held->lock, NULL);
}

void tw_held_destroy(struct tw_held *held)
{
	pthread_mutex_destroy(&held->lock);
	free(held->heap);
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
	size_t at = held->count++;

	for (; at && comes_before(&record, &held->heap[(at - 1) / 2]); at = (at - 1) / 2)
		held->heap[at] = held->heap[(at - 1) / 2];
	held->heap[at] = record;
}

static struct twheel_expiry pop(struct tw_held *held)
{
	struct tw_held_record *heap = held->heap;
	const struct twheel_expiry first = heap[0].expiry;
	const struct tw_held_record last = heap[--held->count];
	size_t at = 0;

	for (size_t child = 1; child < held->count; child = 2 * at + 1) {
		if (child + 1 < held->count && comes_before(&heap[child + 1], &heap[child]))
			child++;
		if (!comes_before(&heap[child], &last))
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = last;
	return first;
}

static bool make_room(struct tw_held *held, size_t more)
{
	size_t size = 2 * held->count + more;
	struct tw_held_record *heap;

	if (held->count + more <= held->size)
		return true;
	heap = reallocarray(held->heap, size, sizeof(*heap));
	if (!heap)
		return false;
	held->heap = heap;
	held->size = size;
	return true;
}

static bool first_is_ripe(const struct tw_held *held, u64 until_ns)
{
	return held->count && held->heap[0].expiry.deadline_ns <= until_ns;
}

/* The engine is read even if a held record is ripe, or it would not signal again. */
static int read_once(struct tw_held *held, struct tw_engine *engine, struct twheel_expiry *records,
		     u32 count, u64 until_ns, bool *more)
{
	/* First, so that a failure loses no record. */
	int ret = make_room(held, count) ? engine->calls->read(engine, records, count) : -ENOMEM;
	bool behind_held = first_is_ripe(held, until_ns);
	u32 ripe = 0;

	for (int i = 0; i < ret; i++) {
		if (behind_held || records[i].deadline_ns > until_ns)
			push(held, &records[i]);
		else
			records[ripe++] = records[i];
	}
	while (ripe < count && first_is_ripe(held, until_ns))
		records[ripe++] = pop(held);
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
	WRITE_ONCE(held->first_ns, held->count ? held->heap[0].expiry.deadline_ns : TWHEEL_NEVER);
	pthread_mutex_unlock(&held->lock);
	pthread_setcancelstate(cancel_state, NULL);
	return ret;
}
