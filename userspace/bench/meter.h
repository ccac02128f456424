/* SPDX-License-Identifier: MIT */
/* What a run costs, measured from outside the peer. Only differences mean anything. */
#ifndef BENCH_METER_H
#define BENCH_METER_H

#include "bench.h"

/* A nanosecond is one instruction, and idle time is skipped: scripts/vm --counted. */
extern bool meter_counted;
/* Costs are this process's CPU time, which leaves out most work done in interrupts. */
extern bool meter_process_only;
/* How coarse meter_busy_ns() is. */
extern uint64_t meter_step_ns;

/* It counts the process only if that is asked for, or if /proc/stat is hidden. */
void meter_init(bool process_only);

/*
 * Nanoseconds for which CPUs were not idle. Never call it with many hrtimers
 * armed: in the counted guest the kernel lists them, in quadratic time.
 */
uint64_t meter_busy_ns(void);
/* The same for a stretch in which one thread never sleeps; it has no such limit. */
uint64_t meter_running_ns(void);

uint64_t meter_system_calls(void);
/* How often the calling thread has slept. */
uint64_t meter_wakeups(void);
int64_t meter_free_bytes(void);

#endif /* BENCH_METER_H */
