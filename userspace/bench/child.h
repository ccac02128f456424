/* SPDX-License-Identifier: MIT */
/* Every run is made in a child process, so one that fails costs no other. */
#ifndef BENCH_CHILD_H
#define BENCH_CHILD_H

#include <sys/types.h>

#include "bench.h"

/* Why a peer has no figures. */
struct failure {
	/* Empty if nothing failed. */
	char reason[512];
	/* The run went wrong. Otherwise this machine, build or user cannot make it. */
	bool fault;
};

struct child {
	pid_t pid;
	/* What it has written to stderr. */
	int messages;
};

/* Fork. Return: true in the child, which dies with its parent. */
bool child_start(struct child *child);
/* Wait for its end. Return: whether it succeeded; if not, @failure says why. */
bool child_finish(struct child *child, struct failure *failure);

/* Zeroed memory that later children share with this process. */
void *child_share(size_t size);

#endif /* BENCH_CHILD_H */
