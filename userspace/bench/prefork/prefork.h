/* SPDX-License-Identifier: MIT */
/* Ways for a server's worker processes to share their sessions' timeouts. */
#ifndef BENCH_PREFORK_H
#define BENCH_PREFORK_H

#include "../bench.h"

#define WORKERS 4

/* Any worker makes any call. An id's low half is an index below the number of sessions. */
struct store {
	const char *name;
	/* Before the workers are forked. */
	void (*create)(uint32_t sessions);
	uint64_t (*open)(uint64_t deadline_ns);
	/* Both are refused if the session has ended, even if its index is in use again. */
	bool (*extend)(uint64_t id, uint64_t deadline_ns);
	bool (*close)(uint64_t id);
	/* Once in each turn of each worker's loop. */
	void (*expire)(int worker, uint64_t now_ns, void (*handler)(uint64_t id));
};

extern const struct store wheel_store, heap_store, lazy_heap_store, scan_store;

/* Zeroed, and shared with the processes that are forked later. */
void *allocate_shared(size_t count, size_t size);

#endif /* BENCH_PREFORK_H */
