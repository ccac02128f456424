/* SPDX-License-Identifier: MIT */
/* A trial is one workload at one size: each peer's runs, and their summary. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "workload.h"

#define MOST_PEERS   32
#define MOST_REPEATS 99

struct outcome {
	const struct peer *peer;
	/* Over the repeats, figure by figure. */
	struct figures median, least, most;
};

struct trial {
	const struct workload *workload;
	uint32_t timers;
	unsigned int threads;
	unsigned int repeats;
	struct modes modes;
	uint64_t seed;
	bool progress;

	unsigned int peers;
	struct outcome outcomes[MOST_PEERS];
};

/* Fill in the outcomes, whose peers are set. A run that fails ends the program. */
void trial_run(struct trial *trial);

#endif /* BENCH_TRIAL_H */
