/* SPDX-License-Identifier: MIT */
/*
 * The time that one CPU has to spare. A process of the lowest priority spins there, and
 * adds up the time in which nothing interrupted it. All the rest went to other work,
 * interrupts and kernel threads included. That takes no rights, and depends on none of
 * the kernel's accounting, which differs between versions and mostly counts in ticks.
 */
#ifndef BENCH_SPARE_H
#define BENCH_SPARE_H

#include "../bench.h"

/* Keep this process and its children on one CPU, and spin there. Return: success. */
bool spare_start(void);
void spare_stop(void);
/* Nanoseconds that were not spare. Only differences mean anything. */
uint64_t spare_busy_ns(void);

#endif /* BENCH_SPARE_H */
