/* SPDX-License-Identifier: MIT */
/*
 * The check that exactly the right timers fired. During a run it only keeps a
 * log, which costs little. So a timer that has fired must not be armed again.
 */
#ifndef BENCH_LEDGER_H
#define BENCH_LEDGER_H

#include "bench.h"

/* The workload keeps each timer's latest deadline here, or 0 if it must not fire. */
extern uint64_t *ledger_deadlines;

void ledger_open(uint32_t timers);

/* Handlers. The first leaves the time to the next ledger_stamp(). */
void ledger_note(uint32_t index);
void ledger_note_time(uint32_t index);
void ledger_stamp(void);
uint32_t ledger_count(void);

/* Ends the program unless @index may fire at @now_ns, given its entry @deadline_ns. */
void ledger_judge(uint32_t index, uint64_t deadline_ns, uint64_t now_ns);

/*
 * Ends the program unless each timer with a deadline fired once and not early,
 * and no other did. @late_ns, unless NULL, gets the lateness of each. The ledger
 * is then empty. Return: how many fired.
 */
uint32_t ledger_verify(uint64_t *late_ns);

#endif /* BENCH_LEDGER_H */
