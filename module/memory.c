// SPDX-License-Identifier: GPL-2.0-only
/*
 * Growing a table. Memory is made ready under the setup lock, while timers go on
 * firing, and is swapped in under the wheel's lock only once all of it is there.
 */
#include <linux/slab.h>

#include "instance.h"

#define PERIOD_GROUP_SIZE (TW_PERIOD_GROUP * sizeof(struct tw_period))

/* With a @capacity of 0, only the start of the map is given memory. */
static int grow_table(struct tw_instance *instance, u32 capacity)
{
	struct tw_table *table = &instance->table;
	struct tw_area map, wheel;
	int ret;

	lockdep_assert_held(&instance->setup_lock);
	ret = tw_area_extend(&instance->map_area, tw_table_map_size(capacity), &map);
	if (ret)
		return ret;
	ret = tw_area_extend(&instance->wheel_area, capacity ? tw_wheel_size(capacity) : 0, &wheel);
	if (!ret) {
		if (!tw_instance_frozen(instance))
			tw_queue_init(map.base);
		if (capacity && !table->capacity)
			tw_table_init_wheel(table, wheel.base, tw_instance_now(instance));

		spin_lock_irq(&instance->lock);
		swap(instance->map_area, map);
		swap(instance->wheel_area, wheel);
		tw_table_adopt(table, instance->map_area.base, instance->wheel_area.base, capacity);
		spin_unlock_irq(&instance->lock);
	}
	tw_area_drop(&wheel, &instance->wheel_area);
	tw_area_drop(&map, &instance->map_area);
	return ret;
}

/* Needs either lock. */
static bool is_reserved(const struct tw_instance *instance, u32 count)
{
	return count <= instance->table.capacity && tw_instance_frozen(instance);
}

static int reserve(struct tw_instance *instance, u32 count)
{
	struct tw_table *table = &instance->table;

	if (count > table->setup.limit)
		return -ERANGE;
	if (is_reserved(instance, count))
		return 0;
	return grow_table(instance, tw_table_next_capacity(table, count));
}

/* Give memory to the indexes below @count, and freeze the settings. */
int tw_memory_reserve(struct tw_instance *instance, u32 count)
{
	bool reserved;
	int ret;

	/* mmap() holds mmap_lock, so it should not wait for another caller's growth. */
	spin_lock_irq(&instance->lock);
	reserved = is_reserved(instance, count);
	spin_unlock_irq(&instance->lock);
	if (reserved)
		return 0;
	ret = mutex_lock_killable(&instance->setup_lock);
	if (ret)
		return ret;
	ret = reserve(instance, count);
	mutex_unlock(&instance->setup_lock);
	return ret;
}

static int reserve_period(struct tw_instance *instance, u32 index)
{
	struct tw_table *table = &instance->table;
	u32 group = index / TW_PERIOD_GROUP;
	struct tw_period *periods;
	struct tw_area directory;
	int ret;

	if (index >= table->setup.limit)
		return -ERANGE;
	if (tw_table_period_place(table, index))
		return 0;
	periods = kzalloc(PERIOD_GROUP_SIZE, TW_GFP);
	if (!periods)
		return -ENOMEM;
	ret = tw_area_extend(&instance->period_area, (group + 1) * sizeof(periods), &directory);
	/* Last, because it freezes the settings, which a failure must not. */
	if (!ret)
		ret = reserve(instance, index + 1);
	if (!ret) {
		spin_lock_irq(&instance->lock);
		swap(instance->period_area, directory);
		table->periods = instance->period_area.base;
		table->period_groups = max(table->period_groups, group + 1);
		table->periods[group] = periods;
		instance->period_groups_used++;
		spin_unlock_irq(&instance->lock);
	} else {
		kfree(periods);
	}
	tw_area_drop(&directory, &instance->period_area);
	return ret;
}

/* Give memory to a periodic timer at @index, and freeze the settings. */
int tw_memory_reserve_period(struct tw_instance *instance, u32 index)
{
	int ret = mutex_lock_killable(&instance->setup_lock);

	if (ret)
		return ret;
	ret = reserve_period(instance, index);
	mutex_unlock(&instance->setup_lock);
	return ret;
}

void tw_memory_free(struct tw_instance *instance)
{
	for (u32 group = 0; group < instance->table.period_groups; group++) {
		kfree(instance->table.periods[group]);
		cond_resched();
	}
	tw_area_free(&instance->period_area);
	tw_area_free(&instance->wheel_area);
	tw_area_free(&instance->map_area);
}

size_t tw_memory_footprint(const struct tw_instance *instance)
{
	return sizeof(*instance) + tw_area_footprint(&instance->map_area) +
	       tw_area_footprint(&instance->wheel_area) +
	       tw_area_footprint(&instance->period_area) +
	       instance->period_groups_used * PERIOD_GROUP_SIZE;
}
