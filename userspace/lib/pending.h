/* SPDX-License-Identifier: MIT */
/*
 * The pending queue: records that have been read from the engine and not yet delivered.
 * It has a list for each priority. Whoever takes a record names a time, @until_ns, and those
 * with later deadlines are held back. All of it is under the handle's lock.
 */
#ifndef TW_PENDING_H
#define TW_PENDING_H

#include "core/wheel.h"
#include "core/word.h"

struct tw_pending_list {
	/* The records from @first to @end are queued, in memory from @start to @limit. */
	struct twheel_expiry *first, *end, *start, *limit;
	/* Records of higher priority that have been taken while this one waited. */
	u32 passed;
};

struct tw_pending {
	struct tw_pending_list lists[TW_LANES];
	u32 count;
	/* Records that tw_call_defer() has, and will put back. Each list keeps room for them. */
	u32 deferred;
	/* The last twheel_read() left records here, so what it took is older than these. */
	bool read_in_part;
	/* No later than any deadline here, or TWHEEL_NEVER if empty. Loaded without the lock. */
	__aligned_u64 first_ns;
};

bool tw_pending_make_room(struct tw_pending *pending, size_t count);
void tw_pending_clear(struct tw_pending *pending);
void tw_pending_free(struct tw_pending *pending);
/* Given room. Those later than @until_ns are kept in order of deadline. */
void tw_pending_add(struct tw_pending *pending, const struct twheel_expiry *records, size_t count,
		    u64 until_ns);
/* Return a record that was taken to the front of its list. */
void tw_pending_put_back(struct tw_pending *pending, const struct twheel_expiry *record);
void tw_pending_remove(struct tw_pending *pending, struct tw_pending_list *list,
		       struct twheel_expiry *record);
/* The next record, by the engine's rule of priority. @waiting is as in the map. */
bool tw_pending_take(struct tw_pending *pending, u64 until_ns, u64 waiting,
		     struct twheel_expiry *record);
/* Whether the highest priority that has records has all of them held back. */
bool tw_pending_top_is_held_back(const struct tw_pending *pending, u64 until_ns);
/* Make @first_ns exact. */
void tw_pending_update_first(struct tw_pending *pending);

/* A read that lands here needs no copy in tw_pending_add(), if its records are the usual ones. */
static inline struct twheel_expiry *tw_pending_space(struct tw_pending *pending)
{
	return pending->lists[TWHEEL_PRIORITY_NORMAL].end;
}

/* tw_pending_add() to an empty queue, of normal records that were read there, none held back. */
static inline void tw_pending_add_usual(struct tw_pending *pending, size_t count)
{
	pending->lists[TWHEEL_PRIORITY_NORMAL].end += count;
	pending->read_in_part = false;
	pending->count = count;
	WRITE_ONCE(pending->first_ns, 0);
}

static inline bool tw_pending_list_empty(const struct tw_pending_list *list)
{
	return list->first == list->end;
}

/* A bit for each priority that is higher than all in the queue. */
static inline u32 tw_pending_outranked_by(const struct tw_pending *pending)
{
	if (!tw_pending_list_empty(&pending->lists[TWHEEL_PRIORITY_HIGH]))
		return 0;
	if (!tw_pending_list_empty(&pending->lists[TWHEEL_PRIORITY_NORMAL]))
		return BIT(TWHEEL_PRIORITY_HIGH);
	return BIT(TWHEEL_PRIORITY_HIGH) | BIT(TWHEEL_PRIORITY_NORMAL);
}

/* How many records have one of the @priorities, which has a bit for each. */
static inline int tw_pending_count_of(const struct tw_pending *pending, u32 priorities)
{
	int count = 0;

	for (u32 priority = 0; priority < TW_LANES; priority++)
		if (priorities & BIT(priority))
			count += (int)(pending->lists[priority].end -
				       pending->lists[priority].first);
	return count;
}

/* tw_pending_take(), if the wheel has only normal timers and the first is not held back. */
static __always_inline bool tw_pending_take_first(struct tw_pending *pending, u64 until_ns,
						  struct twheel_expiry *record)
{
	struct tw_pending_list *list = &pending->lists[TWHEEL_PRIORITY_NORMAL];

	if (unlikely(tw_pending_list_empty(list) || list->first->deadline_ns > until_ns))
		return false;
	*record = *list->first++;
	pending->count--;
	return true;
}

#endif /* TW_PENDING_H */
