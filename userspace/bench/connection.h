/* SPDX-License-Identifier: MIT */
/* A server's connections, one for each index. A peer may embed its timers in them. */
#ifndef BENCH_CONNECTION_H
#define BENCH_CONNECTION_H

#include <stddef.h>

#include "bench.h"

struct connection {
	uint64_t events;
	/* In the cache line that the server touches anyway. */
	uint64_t timer[7];
	char rest[192];
};

_Static_assert(sizeof(struct connection) == 256, "the size is part of the workloads");

extern struct connection *connections;

/* Whichever of the workload and the peer comes second finds them made. */
void connections_open(uint32_t count);

/* The server's own work on a connection. */
static inline void connection_touch(uint32_t index)
{
	connections[index].events++;
}

/* A handler: ledger_note(), after that work. */
void connection_fired(uint32_t index);

static inline void *connection_timer(uint32_t index)
{
	return connections[index].timer;
}

static inline uint32_t connection_index(const void *timer)
{
	return (size_t)((const char *)timer - (const char *)connections) / sizeof(*connections);
}

#define CONNECTION_HOLDS(type) \
	_Static_assert(sizeof(type) <= sizeof(connections->timer), #type " is too large")

#endif /* BENCH_CONNECTION_H */
