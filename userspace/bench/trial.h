/* SPDX-License-Identifier: MIT */
/* A trial is one workload at one size: each peer's runs, and their summary. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "child.h"
#include "workload.h"

#define MOST_PEERS   40
#define MOST_REPEATS 99

struct outcome {
	const struct peer *peer;
	/* It has one or the other. */
	struct figures figures;
	struct failure failure;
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

/* Fill in the outcomes, whose peers are set. */
void trial_run(struct trial *trial);
/* NULL if no peer has figures. */
const struct outcome *trial_first_measured(const struct trial *trial);

#endif /* BENCH_TRIAL_H */
