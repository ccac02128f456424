/* SPDX-License-Identifier: MIT */
/* The verdict: what twheel saves a server on this machine, over a timerfd for each timer. */
#ifndef BENCH_VERDICT_H
#define BENCH_VERDICT_H

#include "../trial.h"

/* So that one falls silent. */
#define VERDICT_LEAST_CONNECTIONS 10
/* So that there is a 95% interval for a median. */
#define VERDICT_LEAST_ROUNDS 6

/* The places of the trial's outcomes. */
enum side {
	SIDE_TIMERFD,
	SIDE_DEVICE,
	SIDE_PROCESS,
	SIDES
};

/* The places of each outcome's figures. */
enum metric {
	METRIC_TIMERS_CPU,
	METRIC_LOOP_CPU,
	METRIC_MEMORY,
	METRIC_DESCRIPTORS,
	METRIC_CALLS,
	METRIC_LATENESS,
	METRICS,
};

struct verdict {
	/* Its timers are the connections, and its repeats the rounds. */
	struct trial trial;
	char why_this_size[96];
	uint64_t timeout_ns;
	/* The CPU that each side takes less than timerfd, which may be negative. */
	struct figure saved[SIDES];
	/* What could not be measured, and why; each may be empty. */
	char no_deferred_work[128];
	struct failure no_memory, no_calls;
};

/* Set only the trial's seed, and its timers and repeats if the user chose them. */
void verdict_reach(struct verdict *verdict);

#endif /* BENCH_VERDICT_H */
