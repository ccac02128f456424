/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * From the wheel to the reader. A record tells of one expiry. A read has two halves: it
 * collects records, which takes due timers out of the wheel, and once they have been copied
 * it commits them, which fires their words.
 */
#ifndef TW_DELIVERY_H
#define TW_DELIVERY_H

#include "table.h"

#define TW_RUN_RECORDS 32

/* A run: records of one priority that have been collected, and not yet committed. */
struct tw_run {
	struct twheel_expiry records[TW_RUN_RECORDS];
	u32 count;
	u32 priority;
	/* A bit for each lower priority that has a timer due, and is being passed over. */
	u32 passing;
	/* If they all fire, nothing else was due. */
	bool last;
	/* There are none, as a lane is behind, and a lower one has work that waits for it. */
	bool blocked;
	/* The clock reading that the records were counted at. */
	u64 now_ns;
	/*
	 * For the statistics of lateness. A span is a series of records that came due
	 * together. Each record that starts one has a bit in @spans, and that moment in
	 * @due_ns.
	 */
	u64 spans;
	u64 due_ns[TW_RUN_RECORDS + 1];
};

bool tw_delivery_collect(struct tw_table *table, u64 now_ns, u32 most, struct tw_run *run);
u32 tw_delivery_commit(struct tw_table *table, const struct tw_run *run, u32 copied);

/*
 * How many times in a row a read may use up its budget and find no record. With nothing to
 * return yet, enough to cascade every timer through every level, so that a timer whose tick
 * has come is always found. With records to return, few, so that they are not held up; unless
 * a lane is blocked, which could be so at every read.
 */
static inline u32 tw_delivery_patience(const struct tw_table *table, bool hurry)
{
	return 8 + (hurry ? 0 : table->capacity / TW_RINGS);
}

/*
 * A whole read is a loop of tw_read_collect(), a copy of the run to the reader, and
 * tw_read_commit(). No word changes before the commit, so the lock may be dropped
 * for the copy, and one that faults loses nothing. A pass must follow the loop.
 */
struct tw_read {
	/* One reading of the clock for all, so that there is an end to what is due. */
	u64 now_ns;
	size_t room;
	size_t done;
	u32 fruitless;
	struct tw_run run;
};

static inline void tw_read_begin(struct tw_read *read, u64 now_ns, size_t room)
{
	read->now_ns = now_ns;
	read->room = room;
	read->done = 0;
	read->fruitless = 0;
	read->run.blocked = false;
}

/* Return: whether there is a run to copy, which may be empty. */
static inline bool tw_read_collect(struct tw_table *table, struct tw_read *read)
{
	return read->done < read->room &&
	       read->fruitless <= tw_delivery_patience(table, read->done && !read->run.blocked) &&
	       tw_delivery_collect(table, read->now_ns,
				   min_t(size_t, read->room - read->done, TW_RUN_RECORDS),
				   &read->run);
}

/* Return: how many of the @copied records fired. The next run overwrites the others. */
static inline u32 tw_read_commit(struct tw_table *table, struct tw_read *read, u32 copied)
{
	u32 fired = read->run.count ? tw_delivery_commit(table, &read->run, copied) : 0;

	read->done += fired;
	if (fired && read->run.last && fired == read->run.count)
		read->room = read->done;
	read->fruitless = fired ? 0 : read->fruitless + 1;
	return fired;
}

#endif /* TW_DELIVERY_H */
