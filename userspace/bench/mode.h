/* SPDX-License-Identifier: MIT */
/* Modes make any workload more like a server. Every peer of a trial gets the same ones. */
#ifndef BENCH_MODE_H
#define BENCH_MODE_H

#include "peer.h"

struct modes {
	/* Other work surrounds each operation. */
	bool spaced;
	/* A peer that allocates indexes has its free ones in random order. */
	bool scattered;
};

/* Return: a peer that is @peer in these modes. There is one such peer for a process. */
const struct peer *mode_apply(const struct peer *peer, struct modes modes);

/* What the spaced mode does on each side of an operation. */
void mode_other_work(void);

#endif /* BENCH_MODE_H */
