/* SPDX-License-Identifier: MIT */
/* Waiting for a wheel's descriptor, up to a time on the wheel's clock. */
#ifndef TW_DEADLINE_H
#define TW_DEADLINE_H

#include "engine/engine.h"

/* A handle has a list of these, which starts as NULL. */
struct tw_deadline;

/* Return: 1 if the descriptor has an event, or 0, which may be before the deadline. */
int tw_deadline_poll(struct tw_deadline **list, const struct tw_engine *engine, u64 now_ns,
		     u64 deadline_ns);
void tw_deadline_close(struct tw_deadline **list);

/* @ns on the caller's clock. It is capped first, so that no offset carries "never" to the past. */
static inline u64 tw_deadline_ns(const struct tw_engine *engine, u64 ns)
{
	return min(ns, U64_MAX / 2) - (u64)engine->clock_offset_ns;
}

#endif /* TW_DEADLINE_H */
