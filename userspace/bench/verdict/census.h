/* SPDX-License-Identifier: MIT */
/* What run.peer's timers take besides CPU. Each count needs a process of its own. */
#ifndef BENCH_CENSUS_H
#define BENCH_CENSUS_H

#include "server.h"

#define CENSUS_SAMPLES 15

struct census {
	double bytes[CENSUS_SAMPLES];
	double descriptors, calls;
};

/* These two are with every timer armed. */
void census_descriptors(struct census *census);
void census_memory(struct census *census);
/* In the server's job, without its sockets. */
void census_calls(struct census *census, uint64_t wave_ns);

#endif /* BENCH_CENSUS_H */
