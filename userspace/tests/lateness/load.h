/* SPDX-License-Identifier: MIT */
/* A load is what an event loop does to its timers. Playing one times every delivery. */
#ifndef LATENESS_LOAD_H
#define LATENESS_LOAD_H

#include <twheel.h>

#include "../../bench/bench.h"

#define MOST_WHEELS 64
#define MOST_GROUPS 8

/* Timers that are treated alike. Each wheel has its own @count of them. */
struct group {
	uint32_t count;
	enum twheel_priority priority;
	/* All are started at once, for deadlines from @due_ns to @spread_ns later. */
	uint64_t started_ns, due_ns, spread_ns;
	/* Not 0 for periodic timers, which are never changed. */
	uint64_t period_ns;
	/* Each is changed this often, @before_ns ahead of the deadline that it has then. */
	uint32_t changes;
	uint64_t before_ns;
	/* A change moves it by this much, or if that is 0, cancels it. */
	uint64_t moved_by_ns;
	/* All are changed when the first one is. */
	bool together;
	/* The order of the deadlines is not that of the indexes. */
	bool scattered;
};

/* Times count from the moment at which a slot of level @level begins. */
struct load {
	struct twheel_options options;
	uint32_t level;
	uint32_t wheels;
	bool objects;
	/* What the loop spends on other work in each turn, and in each handler. */
	uint64_t work_ns, handler_ns;
	/* No change is made after this, and no later deadline is waited for. */
	uint64_t end_ns;
	uint32_t group_count;
	struct group groups[MOST_GROUPS];
};

/* So that a load's times can lie before the start of that slot. */
#define BOUNDARY (1000 * SEC)

/* Return: whether every timer kept the bound. It prints the one that came closest. */
bool load_play(const struct load *load);
struct load load_draw(enum twheel_engine engine, uint64_t seed, uint32_t most_timers);

#endif /* LATENESS_LOAD_H */
