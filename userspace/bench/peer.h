/* SPDX-License-Identifier: MIT */
/*
 * A peer is one way to keep timers. Every run has a process of its own, so a
 * peer keeps its state in static variables and is never closed.
 */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "bench.h"

struct peer_setup {
	/* Indexes are below this. */
	uint32_t timers;
	/* For the peers that have a tick; 0 is their default of 1 ms. */
	uint64_t tick_ns;
	/* The delay that all timers share, or 0 if they differ. */
	uint64_t timeout_ns;
};

/*
 * Deadlines are absolute, on CLOCK_MONOTONIC. Operations return a negative errno
 * value on failure. They are called only inside loop_turn(), unless the peer has
 * insert_shared().
 */
struct peer {
	const char *name;
	const char *summary;
	/* For one that this build lacks, and that has only a name: how to get it. */
	const char *missing;
	/* The size of its timer, if that is embedded in the connection. */
	size_t embedded_bytes;
	/* Beyond this many timers a run takes too long to be of use; 0 for no limit. */
	uint32_t most;
	/* It keeps no timers, so none fires: see empty_peer. */
	bool empty;
	/* It works only where peer_setup has a timeout_ns. */
	bool one_timeout;
	/* Each timer is one of the kernel's, which matters to meter_busy_ns(). */
	bool hrtimer_each;
	/* For twheel's own workloads: the wheel that it stands for, or NULL. */
	const struct twheel_options *wheel;

	void (*open)(const struct peer_setup *setup);
	/*
	 * Arm an idle timer, move an armed one, stop an armed one. An embedded timer is
	 * created by insert(), and destroyed by cancel() or when it fires.
	 */
	int (*insert)(uint32_t index, uint64_t deadline_ns);
	int (*move)(uint32_t index, uint64_t deadline_ns);
	int (*cancel)(uint32_t index);
	/*
	 * Run the event loop once: block, then call loop_fired() for timers that are
	 * due, and loop_turn() if loop_pacer is readable.
	 */
	void (*wait)(void);

	/* The rest are optional. These two are called at each end of a turn. */
	void (*begin)(uint64_t now_ns);
	void (*flush)(void);
	/* Stop an armed timer without destroying it, and start it again. */
	int (*stop)(uint32_t index);
	int (*start)(uint32_t index, uint64_t deadline_ns);
	/* After open(): leave its own free indexes in random order, as a long life would. */
	void (*scatter)(uint32_t timers);
	/* The timer fires once for each period, however late. */
	int (*insert_periodic)(uint32_t index, uint64_t deadline_ns, uint64_t period_ns);
	/*
	 * Insert from any thread, with an enum twheel_priority. cancel() must then be
	 * as safe, take any timer, and return whether it stopped it.
	 */
	int (*insert_shared)(uint32_t index, uint64_t deadline_ns, unsigned int priority);
};

/* The linker gathers the peers, so leaving a file out of the build is enough. */
#define PEER(variable)                                   \
	static const struct peer *const variable##_entry \
		__attribute__((__used__, __section__("bench_peers"))) = &(variable)

extern const struct peer *const first_peer[] __asm__("__start_bench_peers");
extern const struct peer *const end_of_peers[] __asm__("__stop_bench_peers");

/* Its operations do nothing: a run with it costs what the workload itself does. */
extern const struct peer empty_peer;

/* NULL if no build has such a peer. */
const struct peer *peer_find(const char *name);
/* Those of this build, in order of name; NULL after the last. */
const struct peer *peer_after(const struct peer *previous);

#endif /* BENCH_PEER_H */
