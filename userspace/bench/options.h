/* SPDX-License-Identifier: MIT */
/* The command line. See twheel-bench(1). */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "trial.h"

#define EXIT_USAGE 2

/* No item is in it twice. */
struct list {
	unsigned int count;
	union item {
		const struct workload *workload;
		const struct peer *peer;
		uintptr_t number;
	} items[MOST_PEERS];
};

struct options {
	/* No workload stands for the verdict, and no size for each workload's own. */
	struct list workloads, peers, timers, threads;
	/* The peers that were asked for by name. */
	struct list named;
	/* 0 if it was not given. */
	unsigned int repeats;
	uint64_t seed;
	struct modes modes;
	const struct peer *against;
	bool process_time, json, progress;
};

/* Ends the program for wrong usage, and for --help and the like. */
void options_parse(struct options *options, int argc, char **argv);
bool options_name(const struct options *options, const struct peer *peer);

#endif /* BENCH_OPTIONS_H */
