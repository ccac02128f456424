/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a wheel's clock. */
#ifndef TW_CLOCK_H
#define TW_CLOCK_H

#include <linux/ktime.h>

#include "state.h"

/* The two calls below, for any clock but CLOCK_MONOTONIC. */
u64 tw_clock_read(const struct tw_instance *instance);
u64 tw_clock_follow(struct tw_instance *instance);

/* The wheel's clock. Needs either lock. */
static inline u64 tw_instance_now(const struct tw_instance *instance)
{
	if (unlikely(instance->table.setup.flags & TW_CLOCKS))
		return tw_clock_read(instance);
	return ktime_get_ns() + instance->clock_offset_ns;
}

/* The same under the lock, for a caller that goes on to run any pass that the table needs. */
static inline u64 tw_instance_follow_clock(struct tw_instance *instance)
{
	if (unlikely(instance->table.setup.flags & TW_CLOCKS))
		return tw_clock_follow(instance);
	return ktime_get_ns() + instance->clock_offset_ns;
}

#endif /* TW_CLOCK_H */
