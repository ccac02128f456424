// SPDX-License-Identifier: GPL-2.0-only
/*
 * Growing a table. Memory is made ready under the setup lock, while timers go on
 * firing, and is swapped in under the wheel's lock only once all of it is there.
 * None is taken until the user's quota and the headroom are known to allow it all.
 * A wheel's footprint is the bytes that it holds, which is what its quota counts.
 */
#include <linux/slab.h>

#include "clock.h"
#include "headroom.h"
#include "memory.h"

#define PERIOD_GROUP_SIZE (TW_PERIOD_GROUP * sizeof(struct tw_period))

/* With a @capacity of 0, only the start of the map is given memory. */
static size_t wheel_size(u32 capacity)
{
	return capacity ? tw_wheel_size(capacity) : 0;
}

/* What growing to @capacity adds to the footprint. */
static size_t table_growth(const struct tw_instance *instance, u32 capacity)
{
	return tw_area_growth(&instance->map_area, tw_table_map_size(capacity)) +
	       tw_area_growth(&instance->wheel_area, wheel_size(capacity));
}

/* What it adds at most on the way, while the old lists of pages are still held. */
static size_t table_peak_growth(const struct tw_instance *instance, u32 capacity)
{
	return tw_area_peak_growth(&instance->map_area, tw_table_map_size(capacity)) +
	       tw_area_peak_growth(&instance->wheel_area, wheel_size(capacity));
}

/* Whether the footprint may grow by @needed bytes, if @scratch more are held on the way. */
static bool make_room(const struct tw_instance *instance, size_t needed, size_t scratch)
{
	if (tw_quota_room(instance->quota, needed) < needed)
		return false;
	return !needed || tw_headroom_make(needed + scratch);
}

/* Return: by how many bytes, up to @wanted, the footprint may grow with no reclaim. */
static size_t room_for(const struct tw_instance *instance, size_t wanted, size_t scratch)
{
	size_t room = tw_headroom(tw_quota_room(instance->quota, wanted) + scratch);

	return room - min(room, scratch);
}

static int extend_table(struct tw_instance *instance, u32 capacity)
{
	size_t later = tw_area_growth(&instance->wheel_area, wheel_size(capacity));
	struct tw_table *table = &instance->table;
	struct tw_area map, wheel;
	int ret;

	lockdep_assert_held(&instance->setup_lock);
	ret = tw_area_extend(&instance->map_area, tw_table_map_size(capacity), later, &map);
	if (ret)
		return ret;
	ret = tw_area_extend(&instance->wheel_area, wheel_size(capacity), 0, &wheel);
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

static int grow_table(struct tw_instance *instance, u32 capacity)
{
	size_t bytes = table_growth(instance, capacity);
	int ret = tw_quota_charge(instance->quota, bytes);

	if (ret)
		return ret;
	ret = extend_table(instance, capacity);
	if (ret)
		tw_quota_uncharge(instance->quota, bytes);
	return ret;
}

/*
 * Growth beyond what is needed takes at most half of the room that is left. So
 * the steps shrink near a limit, but it is still reached in a few of them.
 */
static int grow_within_room(struct tw_instance *instance, u32 count)
{
	const struct tw_table *table = &instance->table;
	u32 least = tw_table_least_capacity(table, count);
	u32 capacity = tw_table_next_capacity(table, count);
	size_t needed = table_growth(instance, least);
	size_t growth = table_growth(instance, capacity);
	size_t scratch = table_peak_growth(instance, capacity) - growth;
	size_t room;

	if (!make_room(instance, needed, scratch))
		return -ENOMEM;
	room = max(room_for(instance, 2 * growth - needed, scratch), needed);
	while (2 * table_growth(instance, capacity) - needed > room)
		capacity = least + (capacity - least) / 2;
	capacity = tw_table_least_capacity(table, capacity);
	/* Another caller may take the room meanwhile. */
	if (capacity > least && !grow_table(instance, capacity))
		return 0;
	return grow_table(instance, least);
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
	return grow_within_room(instance, count);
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

/* Periods are allocated in groups, as they are used. The directory points to each group. */
static size_t directory_size(u32 index)
{
	return (index / TW_PERIOD_GROUP + 1) * sizeof(struct tw_period *);
}

static int add_period_group(struct tw_instance *instance, u32 index)
{
	struct tw_table *table = &instance->table;
	u32 group = index / TW_PERIOD_GROUP;
	struct tw_period *periods;
	struct tw_area directory;
	int ret;

	periods = kzalloc(PERIOD_GROUP_SIZE, TW_GFP);
	if (!periods)
		return -ENOMEM;
	ret = tw_area_extend(&instance->period_area, directory_size(index), 0, &directory);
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

static int reserve_period(struct tw_instance *instance, u32 index)
{
	const struct tw_area *directory = &instance->period_area;
	const struct tw_table *table = &instance->table;
	size_t bytes, needed, peak;
	u32 least;
	int ret;

	if (index >= table->setup.limit)
		return -ERANGE;
	if (tw_table_period_place(table, index))
		return 0;
	least = tw_table_least_capacity(table, index + 1);
	bytes = PERIOD_GROUP_SIZE + tw_area_growth(directory, directory_size(index));
	needed = bytes + table_growth(instance, least);
	peak = PERIOD_GROUP_SIZE + tw_area_peak_growth(directory, directory_size(index)) +
	       table_peak_growth(instance, least);
	if (!make_room(instance, needed, peak - needed))
		return -ENOMEM;

	ret = tw_quota_charge(instance->quota, bytes);
	if (ret)
		return ret;
	ret = add_period_group(instance, index);
	if (ret)
		tw_quota_uncharge(instance->quota, bytes);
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

static int reserve_generations(struct tw_instance *instance, size_t size)
{
	struct tw_area *area = &instance->generation_area;
	size_t bytes = tw_area_growth(area, size);
	struct tw_area other;
	int ret;

	if (!make_room(instance, bytes, tw_area_peak_growth(area, size) - bytes))
		return -ENOMEM;
	ret = tw_quota_charge(instance->quota, bytes);
	if (ret)
		return ret;
	ret = tw_area_extend(area, size, 0, &other);
	if (ret) {
		tw_quota_uncharge(instance->quota, bytes);
		return ret;
	}
	spin_lock_irq(&instance->lock);
	swap(*area, other);
	instance->table.generations.array = area->base;
	instance->table.generations.count = area->count * (PAGE_SIZE / sizeof(u32));
	spin_unlock_irq(&instance->lock);
	tw_area_drop(&other, area);
	return 0;
}

/* Give memory to the first @size bytes of the generations. */
int tw_memory_reserve_generations(struct tw_instance *instance, size_t size)
{
	bool reserved;
	int ret;

	spin_lock_irq(&instance->lock);
	reserved = !tw_area_growth(&instance->generation_area, size);
	spin_unlock_irq(&instance->lock);
	if (reserved)
		return 0;
	ret = mutex_lock_killable(&instance->setup_lock);
	if (ret)
		return ret;
	ret = reserve_generations(instance, size);
	mutex_unlock(&instance->setup_lock);
	return ret;
}

/* Add @bytes to the footprint, if there is room for the caller to allocate them. */
int tw_memory_charge_journal(struct tw_instance *instance, size_t bytes)
{
	int ret = make_room(instance, bytes, 0) ? tw_quota_charge(instance->quota, bytes) : -ENOMEM;

	if (ret)
		return ret;
	spin_lock_irq(&instance->lock);
	instance->journal_bytes += bytes;
	spin_unlock_irq(&instance->lock);
	return 0;
}

void tw_memory_uncharge_journal(struct tw_instance *instance, size_t bytes)
{
	spin_lock_irq(&instance->lock);
	instance->journal_bytes -= bytes;
	spin_unlock_irq(&instance->lock);
	tw_quota_uncharge(instance->quota, bytes);
}

/* Return: a zeroed instance that counts against the caller's quota, or NULL. */
struct tw_instance *tw_memory_alloc(void)
{
	struct tw_instance *instance;
	struct tw_quota *quota;

	if (!tw_headroom_make(sizeof(*instance)))
		return NULL;
	quota = tw_quota_get();
	if (!quota)
		return NULL;
	if (tw_quota_charge(quota, sizeof(*instance)))
		goto put_quota;
	instance = kzalloc(sizeof(*instance), TW_GFP);
	if (!instance)
		goto uncharge;
	instance->quota = quota;
	return instance;

uncharge:
	tw_quota_uncharge(quota, sizeof(*instance));
put_quota:
	tw_quota_put(quota);
	return NULL;
}

/* Free @instance, and all that it has been given. */
void tw_memory_free(struct tw_instance *instance)
{
	size_t bytes = tw_memory_footprint(instance);

	for (u32 group = 0; group < instance->table.period_groups; group++) {
		kfree(instance->table.periods[group]);
		cond_resched();
	}
	tw_area_free(&instance->generation_area);
	tw_area_free(&instance->period_area);
	tw_area_free(&instance->wheel_area);
	tw_area_free(&instance->map_area);
	tw_quota_uncharge(instance->quota, bytes);
	tw_quota_put(instance->quota);
	kfree(instance);
}

size_t tw_memory_footprint(const struct tw_instance *instance)
{
	return sizeof(*instance) + tw_area_footprint(&instance->map_area) +
	       tw_area_footprint(&instance->wheel_area) +
	       tw_area_footprint(&instance->period_area) +
	       tw_area_footprint(&instance->generation_area) + instance->journal_bytes +
	       instance->period_groups_used * PERIOD_GROUP_SIZE;
}
