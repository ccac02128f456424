// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A table's settings and size. */
#include "setup.h"

/* A page of words, on most machines. */
#define CAPACITY_STEP 512

/*
 * The time allowed for precascading one timer. It is many times what that takes, which
 * leaves room for cache misses and for pauses between passes.
 */
#define PRECASCADE_US_PER_TIMER 2

#define LEAST_TICK_UNITS (TWHEEL_TICK_MIN_NS / NSEC_PER_USEC)

#define KNOWN_FLAGS (TW_CLOCKS | TWHEEL_SETUP_ANY_ORDER | TWHEEL_SETUP_ONE_THREAD)

static_assert(sizeof(struct twheel_map) == TWHEEL_MAP_WORDS, "the words follow the map");
static_assert(TWHEEL_WORD_TIME_NEVER / LEAST_TICK_UNITS < TW_TICK_MAX,
	      "the outer rings reach past every deadline");
static_assert(TWHEEL_WALL_TICK_MIN_NS / TWHEEL_WALL_UNIT_NS == LEAST_TICK_UNITS,
	      "and do on a wall clock");
static_assert(TW_PER_MICROSECOND % (TWHEEL_WALL_UNIT_NS / NSEC_PER_USEC) == 0,
	      "tw_divide() is as exact in either unit");

/* Check what a caller asked for, and fill in the defaults. */
int tw_setup_resolve(struct twheel_setup *setup)
{
	size_t length = strnlen(setup->name, sizeof(setup->name));
	u64 unit_ns = tw_unit_ns(setup->flags);
	u32 clocks = setup->flags & TW_CLOCKS;

	if ((setup->flags & ~KNOWN_FLAGS) || (clocks & (clocks - 1)) || setup->reserved[0] ||
	    setup->reserved[1])
		return -EINVAL;
	if (!setup->tick_ns)
		setup->tick_ns = TWHEEL_TICK_DEFAULT_NS;
	if (setup->tick_ns < LEAST_TICK_UNITS * unit_ns || setup->tick_ns > TWHEEL_TICK_MAX_NS ||
	    setup->tick_ns % unit_ns)
		return -EDOM;
	if (!setup->limit)
		setup->limit = TWHEEL_LIMIT_DEFAULT;
	if (setup->limit > TWHEEL_LIMIT_MAX)
		return -EOVERFLOW;
	if (length == sizeof(setup->name))
		return -ENAMETOOLONG;
	memset(setup->name + length, 0, sizeof(setup->name) - length);
	return 0;
}

/*
 * Apply a resolved @setup to a table that has no memory yet. The clock never
 * reads less than @origin_ns. Ticks fall on multiples of their length.
 */
void tw_table_configure(struct tw_table *table, const struct twheel_setup *setup, u64 origin_ns)
{
	table->setup = *setup;
	table->scale = tw_scale_of(setup, origin_ns - origin_ns % setup->tick_ns);
	table->budget = TW_BUDGET;
	/* These may be of another clock. */
	table->now_ns = 0;
	table->now_tick = 0;
	table->wall = (struct tw_wall){ 0 };
	WRITE_ONCE(table->wake, TWHEEL_WORD_TIME_NEVER);
}

/* Apply a resolved @setup to a table whose settings are frozen. */
int tw_table_rename(struct tw_table *table, const struct twheel_setup *setup)
{
	if (setup->tick_ns != table->setup.tick_ns || setup->limit != table->setup.limit ||
	    setup->flags != table->setup.flags)
		return -EBUSY;
	memcpy(table->setup.name, setup->name, sizeof(setup->name));
	return 0;
}

void tw_table_info(const struct tw_table *table, u64 now_ns, struct twheel_info *info)
{
	u64 map_feature = tw_table_on_wall(table) ? 0 : TWHEEL_FEATURE_MAP;

	*info = (struct twheel_info){
		.setup = table->setup,
		.features = TWHEEL_FEATURE_CORE | map_feature | TWHEEL_FEATURE_ANY_ORDER |
			    TWHEEL_FEATURE_ONE_THREAD | TWHEEL_FEATURE_NEXT |
			    TWHEEL_FEATURE_HORIZON | TWHEEL_FEATURE_WAITING | TWHEEL_FEATURE_WALL,
		.protocol = TWHEEL_PROTOCOL,
		.now_ns = now_ns,
		.epoch_ns = table->scale.epoch_ns,
		.map_size = tw_table_map_size(table->setup.limit),
		.capacity = table->capacity,
		.wheel_id = table->wheel_id,
	};
}

/* The smallest capacity that holds @count indexes. */
u32 tw_table_least_capacity(const struct tw_table *table, u32 count)
{
	return min_t(u32, round_up(count, CAPACITY_STEP), table->setup.limit);
}

/* Growing by a quarter keeps both the total work and the waste in proportion. */
u32 tw_table_next_capacity(const struct tw_table *table, u32 count)
{
	return tw_table_least_capacity(table, max(count, table->capacity + table->capacity / 4));
}

/* Needs no lock, as nobody sees @wheel yet. */
void tw_table_init_wheel(const struct tw_table *table, struct tw_wheel *wheel, u64 now_ns)
{
	/* A step back from this reading would go unnoticed. */
	u64 tick = tw_table_on_wall(table) ? 0 : tw_tick_of_clock(&table->scale, now_ns);

	tw_wheel_init(wheel, tick,
		      (u32)table->setup.tick_ns / NSEC_PER_USEC / PRECASCADE_US_PER_TIMER);
}

/* Switch to memory that holds what the old did, and zeroes up to @capacity. */
void tw_table_adopt(struct tw_table *table, struct twheel_map *map, struct tw_wheel *wheel,
		    u32 capacity)
{
	table->map = map;
#ifdef __KERNEL__
	table->words = (u64 *)(map + 1);
#endif
	table->wheel = wheel;
	table->capacity = capacity;
	if (table->floor)
		tw_map_set_floor(map, table->floor_word);
	tw_map_set_capacity(map, capacity);
}
