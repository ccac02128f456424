/* SPDX-License-Identifier: MIT */
/* The process engine, on a clock that the program moves. */
#ifndef TW_MANUAL_H
#define TW_MANUAL_H

#include "process.h"

extern const struct tw_alarm tw_manual_alarm;

/* Move the clock on by @delay_ns, and further if it is then short of @least_ns. */
void tw_manual_advance(struct tw_engine *engine, u64 delay_ns, u64 least_ns);
/* Step a wall clock, either way. */
void tw_manual_set(struct tw_engine *engine, u64 now_ns);

#endif /* TW_MANUAL_H */
