/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* From the wheel to the reader: the pass, and the two halves of a read. */
#ifndef TW_DELIVERY_H
#define TW_DELIVERY_H

#include "table.h"

/* The most timers that one pass, or one tw_delivery_note(), looks at. */
#define TW_BUDGET 512

#define TW_RUN_RECORDS 32

/* Records of one priority, out of the wheel but not yet fired. */
struct tw_run {
	struct twheel_expiry records[TW_RUN_RECORDS];
	u32 count;
	u32 priority;
	/* A bit for each lower priority that is waiting meanwhile. */
	u32 passing;
	/* The clock reading that the records were counted at. */
	u64 now_ns;
};

u64 tw_delivery_pass(struct tw_table *table, u64 now_ns);
bool tw_delivery_note(struct tw_table *table, u64 now_ns, u32 most, struct tw_run *run);
u32 tw_delivery_commit(struct tw_table *table, const struct tw_run *run, u32 copied);

/*
 * How many fruitless steps a read should take. With nothing to return, enough
 * to lower every timer through every level: a timer whose tick has come is then
 * always found. With records in hand, few, so that they are not held up.
 */
static inline u32 tw_delivery_patience(const struct tw_table *table, bool has_records)
{
	return 8 + (has_records ? 0 : table->capacity / TW_RINGS);
}

#endif /* TW_DELIVERY_H */
