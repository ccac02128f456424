/* SPDX-License-Identifier: MIT */
/*
 * The verdict's job: an epoll loop with an idle timeout for each connection, kept by
 * run.peer. Traffic comes in twelve waves, each with a request on every connection, in a
 * new random order. The first starts the timer, ten move it, and the last ends it. One
 * connection in ten falls silent halfway, and its timer fires.
 */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

#include "../workload.h"

#define SERVER_WAVES	     12
#define SERVER_TIMEOUT_WAVES 5
#define SERVER_SILENT_EVERY  10

struct server_plan {
	uint64_t wave_ns;
	/* All the CPU's work, or NULL. */
	uint64_t (*busy_ns)(void);
	/* Requests go straight to the timers, and no socket is used. */
	bool dry;
};

struct server_costs {
	/* The clients' work is in neither. */
	double process_ns, busy_ns;
	double clients_ns, elapsed_ns;
};

/* @late_ns gets the lateness of each silent connection's timer. */
struct server_costs server_run(const struct server_plan *plan, uint64_t *late_ns);

#endif /* BENCH_SERVER_H */
