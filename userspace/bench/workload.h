/* SPDX-License-Identifier: MIT */
/* A workload drives one peer, in a process of its own, and records figures. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "figure.h"
#include "ledger.h"
#include "loop.h"
#include "meter.h"
#include "mode.h"

struct workload {
	const char *name;
	const char *summary;
	void (*run)(void);
	/* NULL stands for every peer that takes any deadline. */
	bool (*suits)(const struct peer *peer);
	uint32_t default_timers;
	/* It ignores --timers; it heeds --threads. */
	bool fixed_size;
	bool threaded;
	/* It has figures from which the empty peer's are subtracted. */
	bool baseline;
	/* It mostly sleeps, so runs that count only their own time can overlap. */
	bool overlaps;
};

/* The run that this process is making. */
struct run {
	const struct peer *peer;
	uint32_t timers;
	unsigned int threads;
	struct modes modes;
	uint64_t random;
	/* Where it stands among overlapping runs, from 0 to under 1. */
	double stagger;
	struct figures *figures;
};

extern struct run run;

extern const struct workload operations_workload, memory_workload, unused_workload;
extern const struct workload keepalive_workload, burst_workload, slow_workload, calls_workload;
extern const struct workload embedded_workload, request_workload, restart_workload, expire_workload;
extern const struct workload churn_workload, mixed_workload, stall_workload;
extern const struct workload spread_workload, moved_workload, boundary_workload;
extern const struct workload crowd_workload, cancelled_workload, lone_workload;
extern const struct workload interval_workload, fine_workload, loaded_workload;
extern const struct workload bad_moved_workload, bad_cancelled_workload, bad_before_workload;
extern const struct workload bad_turns_workload, bad_growth_workload, bad_neighbours_workload;

bool workload_suits_all(const struct peer *peer);

/* Open the ledger, and the loop with the run's peer. */
void workload_open(void (*fired)(uint32_t index));

/*
 * Sleep until a fixed phase of a wheel with 1 ms ticks, from which @span_ns pass
 * without a level-3 boundary; or until @lead_ns before one. Return: the time.
 */
uint64_t workload_start(uint64_t span_ns);
uint64_t workload_start_before_boundary(uint64_t lead_ns);

/* Every index once. Shuffling draws entries @from to @to from those not yet drawn. */
uint32_t *workload_order(void);
void workload_shuffle(uint32_t *order, uint32_t from, uint32_t to);

/* Give every timer a random deadline in the ledger, from @from_ns to @span_ns later. */
void workload_draw_deadlines(uint64_t from_ns, uint64_t span_ns);

/* Work for loop_at(): each timer in order of index, with the ledger's deadline. */
void workload_insert_all(uint64_t now_ns);
void workload_move_all(uint64_t now_ns);
void workload_cancel_all(uint64_t now_ns);

/*
 * Insert every timer in a turn now, and deliver them all; the last is due at
 * @last_ns. Return: the cost of all that followed the inserts.
 */
uint64_t workload_cost_of_delivery(uint64_t last_ns);

/* Verify the ledger, unless the peer is the empty one. */
void workload_verify(void);
/* Verify it, and record how late its timers were, or its only one. */
void workload_record_lateness(void);
void workload_record_lone_lateness(void);

void sort_times(uint64_t *times_ns, size_t count);

void record(const char *metric, enum unit unit, double value);
/* A difference of meter_busy_ns(), divided by @among. */
void record_busy(const char *metric, enum unit unit, uint64_t busy_ns, double among);
/* Mean, percentiles and worst, under names that start with @prefix. Sorts @late_ns. */
void record_percentiles(const char *prefix, uint64_t *late_ns, size_t count);

#endif /* BENCH_WORKLOAD_H */
