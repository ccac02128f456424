/* SPDX-License-Identifier: MIT */
/*
 * What makes a wheel late if anything does. Each day opens a wheel, times probes on it,
 * and ends the program if a timer is early, lost or not due. The tests play them too.
 */
#ifndef BENCH_BAD_DAY_H
#define BENCH_BAD_DAY_H

#include <twheel.h>

#include "bench.h"

struct day {
	struct twheel_options options;
	uint32_t timers;
	/* How long the loop is away between two looks at the wheel. */
	uint64_t turn_ns;
	uint64_t random;

	/* Results. Lateness counts from the deadline, or from a later change to a crowd. */
	uint64_t late_ns;
	uint64_t dispatch_ns;
	/* How long it took to move or cancel the crowd. */
	uint64_t change_ns;
};

enum crowd_fate {
	CROWD_LIVE,
	CROWD_MOVED,
	CROWD_CANCELLED,
};

/* Times are on CLOCK_MONOTONIC. */
struct crowd {
	uint64_t inserted_ns;
	/* Its deadlines are drawn from @due_ns to @spread_ns later. */
	uint64_t due_ns, spread_ns;
	/* It is moved by @moved_by_ns, or cancelled, from @changed_ns on. */
	enum crowd_fate fate;
	uint64_t changed_ns, moved_by_ns;
	/* The probe is inserted behind it, and has to be the first timer to fire. */
	uint64_t probe_ns;
	enum twheel_priority priority, probe_priority;
};

void bad_day_crowd(struct day *day, const struct crowd *crowd);
/* 30 s timeouts, each moved every 10 s, from 40 s before @boundary_ns until 10 s after. */
void bad_day_boundary(struct day *day, uint64_t boundary_ns);
/* Another thread makes as many timer objects. */
void bad_day_growth(struct day *day);
/* As many other wheels, which nobody reads, come due with the probe. */
void bad_day_neighbours(struct day *day);

#endif /* BENCH_BAD_DAY_H */
