/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the kernel keeps of a periodic timer, and the arithmetic on it. */
#ifndef TW_PERIOD_H
#define TW_PERIOD_H

#include "word.h"

/* Periods are allocated in groups, and only where a periodic timer has been. */
#define TW_PERIOD_GROUP 128

struct tw_period {
	u64 deadline_ns;
	u64 period_ns;
	u64 slack_ns;
	/* Matches the word for as long as this arming lasts. */
	u64 serial : 56;
	u64 missed : 7;
	/* It was armed in the past and has not caught up, which is not its reader's fault. */
	u64 backdated : 1;
};

/* When the next record is due, as a word's time. */
static inline u64 tw_period_time(const struct tw_period *period, const struct tw_scale *scale)
{
	return tw_time_with_slack(scale, period->deadline_ns, period->slack_ns);
}

/* How many periods a record read at @now_ns stands for. */
static inline u64 tw_period_count(const struct tw_period *period, u64 now_ns)
{
	if (period->missed != TWHEEL_MISSED_COUNT || now_ns < period->deadline_ns)
		return 1;
	return (now_ns - period->deadline_ns) / period->period_ns + 1;
}

/* Step past a record of @count periods, in phase. */
static inline void tw_period_advance(struct tw_period *period, u64 count)
{
	u64 last = period->deadline_ns + (count - 1) * period->period_ns;

	period->deadline_ns = tw_add_or_never(last, period->period_ns);
}

/* The period advanced at @now_ns, and the next is due already: it was missed. */
static inline void tw_period_miss(struct tw_period *period, u64 now_ns)
{
	if (period->missed == TWHEEL_MISSED_DELAY)
		period->deadline_ns = tw_add_or_never(now_ns, period->period_ns);
}

/* By its tick and not its deadline, as no reader can be sooner than that. */
static inline bool tw_period_due(const struct tw_period *period, const struct tw_scale *scale,
				 u64 now_ns)
{
	return period->deadline_ns <= now_ns &&
	       tw_period_time(period, scale) <= tw_tick_of_clock(scale, now_ns) * scale->tick_units;
}

#endif /* TW_PERIOD_H */
