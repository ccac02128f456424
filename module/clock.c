// SPDX-License-Identifier: GPL-2.0-only
/* Reading the clocks other than CLOCK_MONOTONIC, out of the way of the usual one. */
#include "clock.h"
#include "core/wall.h"

u64 tw_clock_read(const struct tw_instance *instance)
{
	u32 flags = instance->table.setup.flags;

	if (flags & TWHEEL_SETUP_BOOTTIME)
		return ktime_get_boottime_ns() + instance->clock_offset_ns;
	return flags & TWHEEL_SETUP_TAI ? ktime_get_clocktai_ns() : ktime_get_real_ns();
}

u64 tw_clock_follow(struct tw_instance *instance)
{
	u64 now_ns = tw_clock_read(instance);

	lockdep_assert_held(&instance->lock);
	if (tw_table_on_wall(&instance->table))
		tw_wall_follow(&instance->table, now_ns, ktime_get_ns());
	return now_ns;
}
