/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A table's settings and size. Its owner supplies the memory. */
#ifndef TW_SETUP_H
#define TW_SETUP_H

#include "table.h"

int tw_setup_resolve(struct twheel_setup *setup);
void tw_table_configure(struct tw_table *table, const struct twheel_setup *setup, u64 origin_ns);
int tw_table_rename(struct tw_table *table, const struct twheel_setup *setup);
void tw_table_info(const struct tw_table *table, u64 now_ns, struct twheel_info *info);

u32 tw_table_least_capacity(const struct tw_table *table, u32 count);
u32 tw_table_next_capacity(const struct tw_table *table, u32 count);
void tw_table_init_wheel(const struct tw_table *table, struct tw_wheel *wheel, u64 now_ns);
void tw_table_adopt(struct tw_table *table, struct twheel_map *map, struct tw_wheel *wheel,
		    u32 capacity);

static inline clockid_t tw_setup_clock(const struct twheel_setup *setup)
{
	if (setup->flags & TWHEEL_SETUP_REALTIME)
		return CLOCK_REALTIME;
	if (setup->flags & TWHEEL_SETUP_TAI)
		return CLOCK_TAI;
	return setup->flags & TWHEEL_SETUP_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

static inline size_t tw_table_map_size(u32 capacity)
{
	return TWHEEL_MAP_WORDS + (size_t)capacity * sizeof(u64);
}

#endif /* TW_SETUP_H */
