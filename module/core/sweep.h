/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sweep visits every index, in steps short enough to run under the lock. */
#ifndef TW_SWEEP_H
#define TW_SWEEP_H

#include "table.h"

enum tw_sweep_job {
	/* Changes nothing, so an observer may run it. */
	TW_SWEEP_COUNT,
	TW_SWEEP_CANCEL,
	TW_SWEEP_REDELIVER,
	/* Finish the inserts of a process that has died. No step is ever repeated. */
	TW_SWEEP_RECOVER,
};

/* Start with all but the job and the key zeroed. */
struct tw_sweep {
	enum tw_sweep_job job;
	/* For TW_SWEEP_RECOVER: that of the process's journal. */
	u64 key;
	u32 next_index;
	u64 armed;
	u64 due;
	u64 fired;
};

bool tw_sweep_step(struct tw_table *table, struct tw_sweep *sweep, u64 now_ns);
void tw_sweep_stats(const struct tw_table *table, const struct tw_sweep *count,
		    struct twheel_stats *stats);

#endif /* TW_SWEEP_H */
