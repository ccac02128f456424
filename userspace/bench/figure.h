/* SPDX-License-Identifier: MIT */
/* A figure is one measured quantity, with how far it can be trusted. */
#ifndef BENCH_FIGURE_H
#define BENCH_FIGURE_H

#include "bench.h"

#define MOST_FIGURES 20

enum unit {
	/* Instructions or nanoseconds, from which the empty peer's are subtracted. */
	UNIT_COST,
	/* System calls, likewise. */
	UNIT_CALLS,
	UNIT_BYTES,
	UNIT_MICROSECONDS,
	UNIT_PERCENT,
	UNIT_COUNT,
};

struct figure {
	char metric[24];
	enum unit unit;
	/* NAN if it could not be measured. A difference may be negative. */
	double value;
	/* Over the repeats. */
	double least, most;
	/* How far off the value may be, either way. */
	double noise;
};

struct figures {
	unsigned int count;
	struct figure items[MOST_FIGURES];
};

/* Make it the median of @values, which get sorted, and add what they show to its noise. */
void figure_summarise(struct figure *figure, double *values, unsigned int count);

/* It cannot be told from nothing. */
static inline bool figure_is_noise(const struct figure *figure)
{
	return figure->value < 0 || (figure->noise > 0 && figure->value <= figure->noise);
}

/* A value below zero is off by at least that much. */
static inline double figure_noise_shown(const struct figure *figure)
{
	return figure->noise > -figure->value ? figure->noise : -figure->value;
}

#endif /* BENCH_FIGURE_H */
