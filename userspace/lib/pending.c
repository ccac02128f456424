// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "pending.h"

/* A list that one huge call has grown beyond this shrinks again. */
#define RECORDS_KEPT 4096

static size_t length_of(const struct tw_pending_list *list)
{
	return list->end - list->first;
}

static void move_to(struct tw_pending_list *list, struct twheel_expiry *first)
{
	size_t length = length_of(list);

	if (length)
		memmove(first, list->first, length * sizeof(*first));
	list->first = first;
	list->end = first + length;
}

static noinline bool resize(struct tw_pending_list *list, size_t size)
{
	struct twheel_expiry *old = list->start, *start = reallocarray(NULL, size, sizeof(*start));

	if (!start)
		return false;
	move_to(list, start);
	list->start = start;
	list->limit = start + size;
	free(old);
	return true;
}

bool tw_pending_make_room(struct tw_pending *pending, size_t count)
{
	for (struct tw_pending_list *list = pending->lists; list < pending->lists + TW_LANES;
	     list++) {
		size_t wanted = length_of(list) + count + pending->deferred;
		size_t size = list->limit - list->start;

		if (unlikely(size < wanted || size > max(2 * wanted, RECORDS_KEPT)) &&
		    !resize(list, wanted + length_of(list) / 2) && size < wanted)
			return false;
		if ((size_t)(list->limit - list->end) < count)
			move_to(list, list->start);
	}
	return true;
}

void tw_pending_clear(struct tw_pending *pending)
{
	for (u32 priority = 0; priority < TW_LANES; priority++)
		pending->lists[priority].first = pending->lists[priority].end;
	pending->count = 0;
	pending->deferred = 0;
	WRITE_ONCE(pending->first_ns, TWHEEL_NEVER);
}

void tw_pending_free(struct tw_pending *pending)
{
	for (u32 priority = 0; priority < TW_LANES; priority++)
		free(pending->lists[priority].start);
}

static struct tw_pending_list *list_for(struct tw_pending *pending,
					const struct twheel_expiry *record)
{
	return &pending->lists[tw_word_priority(record->token)];
}

/* By value, as the original may lie where the list is about to grow. */
static noinline void insert(struct tw_pending *pending, struct twheel_expiry record, u64 until_ns)
{
	struct tw_pending_list *list = list_for(pending, &record);
	u64 later_ns = max(until_ns, record.deadline_ns);
	struct twheel_expiry *place = list->end++;

	for (; place > list->first && place[-1].deadline_ns > later_ns; place--)
		*place = place[-1];
	*place = record;
}

void tw_pending_add(struct tw_pending *pending, const struct twheel_expiry *records, size_t count,
		    u64 until_ns)
{
	struct tw_pending_list *normal = &pending->lists[TWHEEL_PRIORITY_NORMAL];
	const struct twheel_expiry *end = records + count;

	if (records == normal->end && tw_pending_list_empty(normal)) {
		while (records < end && !tw_word_priority(records->token) &&
		       records->deadline_ns <= until_ns)
			records++;
		normal->end += records - normal->end;
	}
	for (; records < end; records++)
		insert(pending, *records, until_ns);
	pending->read_in_part &= !!pending->count;
	pending->count += count;
	WRITE_ONCE(pending->first_ns, pending->count ? 0 : TWHEEL_NEVER);
}

void tw_pending_put_back(struct tw_pending *pending, const struct twheel_expiry *record)
{
	struct tw_pending_list *list = list_for(pending, record);

	if (list->first == list->start)
		move_to(list, list->limit - length_of(list));
	*--list->first = *record;
	pending->count++;
	WRITE_ONCE(pending->first_ns, 0);
}

void tw_pending_remove(struct tw_pending *pending, struct tw_pending_list *list,
		       struct twheel_expiry *record)
{
	for (; record > list->first; record--)
		*record = record[-1];
	list->first++;
	pending->count--;
}

static struct twheel_expiry *first_within(const struct tw_pending_list *list, u64 until_ns)
{
	for (struct twheel_expiry *record = list->first; record < list->end; record++)
		if (record->deadline_ns <= until_ns)
			return record;
	return NULL;
}

bool tw_pending_take(struct tw_pending *pending, u64 until_ns, u64 waiting,
		     struct twheel_expiry *record)
{
	struct tw_pending_list *chosen = NULL;
	struct twheel_expiry *found = NULL;

	for (u32 rank = 0; rank < TW_LANES; rank++) {
		struct tw_pending_list *list = &pending->lists[tw_priority_at(rank)];
		struct twheel_expiry *first = first_within(list, until_ns);

		/* A priority that waits in the engine is being passed just the same. */
		if (!first && !(found && (waiting & TWHEEL_WAITING(tw_priority_at(rank))))) {
			list->passed = 0;
		} else if (!found || (list->passed++ >= TWHEEL_FAIR_SHARE && first &&
				      chosen->passed < TWHEEL_FAIR_SHARE)) {
			chosen = list;
			found = first;
		}
	}
	if (!found)
		return false;
	chosen->passed = 0;
	*record = *found;
	tw_pending_remove(pending, chosen, found);
	return true;
}

bool tw_pending_top_is_held_back(const struct tw_pending *pending, u64 until_ns)
{
	for (u32 rank = 0; rank < TW_LANES; rank++)
		if (!tw_pending_list_empty(&pending->lists[tw_priority_at(rank)]))
			return !first_within(&pending->lists[tw_priority_at(rank)], until_ns);
	return false;
}

void tw_pending_update_first(struct tw_pending *pending)
{
	u64 first_ns = pending->count ? TWHEEL_NEVER - 1 : TWHEEL_NEVER;

	for (u32 priority = 0; pending->count && priority < TW_LANES; priority++) {
		const struct tw_pending_list *list = &pending->lists[priority];

		for (const struct twheel_expiry *record = list->first; record < list->end; record++)
			first_ns = min(first_ns, record->deadline_ns);
	}
	WRITE_ONCE(pending->first_ns, first_ns);
}
