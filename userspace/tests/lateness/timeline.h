/* SPDX-License-Identifier: MIT */
/*
 * What a loop did and when. It is judged against the bound of docs/promises.md afterwards,
 * so that the judging delays no timer.
 */
#ifndef LATENESS_TIMELINE_H
#define LATENESS_TIMELINE_H

#include <twheel.h>

#include "../../bench/bench.h"

void timeline_begin(uint64_t tick_ns, uint32_t wheels);
/* A turn begins as a poll returns so many @events, and ends as the next poll is called. */
void timeline_begin_turn(uint64_t now_ns, uint32_t events);
void timeline_end_turn(uint64_t now_ns);
void timeline_begin_dispatch(uint32_t wheel, uint64_t now_ns);
void timeline_end_dispatch(uint64_t now_ns);
/* A handler has begun, for a timer whose lateness counts from @since_ns. */
void timeline_deliver(enum twheel_priority priority, uint64_t since_ns, uint64_t now_ns);
void timeline_handler_took(uint64_t time_ns);
/* Print the worst delivery, and its time after @origin_ns. Return: whether all kept the bound. */
bool timeline_judge(uint64_t origin_ns);

/* Two ticks, of which the second counts as at least half a millisecond. */
static inline uint64_t two_ticks(uint64_t tick_ns)
{
	return tick_ns + (tick_ns > 500 * USEC ? tick_ns : 500 * USEC);
}

#endif /* LATENESS_TIMELINE_H */
