/* SPDX-License-Identifier: MIT */
/* Calls whose work grows with the table, made by another thread than the one that dispatches. */
#ifndef LATENESS_CALLS_H
#define LATENESS_CALLS_H

#include <twheel.h>

enum long_call {
	CALL_ALLOC_AFTER_DESTROYS,
	CALL_ALLOC_PAST_NAMED_IDS,
	CALL_GET_STATS,
	CALL_EARLIEST,
	CALL_REDELIVER,
	CALL_RESERVE,
	CALL_COUNT,
};

/* Return: the worst lateness of a timer that is due on each tick during the call. */
uint64_t lateness_during(enum twheel_engine engine, enum long_call call, uint32_t timers);

#endif /* LATENESS_CALLS_H */
