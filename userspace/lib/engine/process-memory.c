// SPDX-License-Identifier: MIT
/* The process engine's memory: address space up front, and pages as it grows. */
#include <linux/mman.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process-state.h"

/* Indexes for one call: about a page, and few enough not to keep mprotect() waiting. */
#define POPULATE_LEAST 512U
#define POPULATE_MOST  65536U

/* EAGAIN stands for RLIMIT_MEMLOCK, as it does when the device is mapped. */
static int take_space(void **space, size_t size)
{
	void *taken = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (taken == MAP_FAILED)
		return errno == EAGAIN ? -EAGAIN : -ENOMEM;
	*space = taken;
	return 0;
}

static bool make_usable(void *space, size_t size)
{
	return !mprotect(space, size, PROT_READ | PROT_WRITE);
}

/* On failure the caller still calls tw_process_unmap(). */
int tw_process_map(struct tw_process *process)
{
	struct tw_table *table = &process->table;
	int ret = take_space(&process->map_space, tw_table_map_size(table->setup.limit));

	if (!ret)
		ret = take_space(&process->wheel_space, tw_wheel_size(table->setup.limit));
	if (ret)
		return ret;
	if (!make_usable(process->map_space, tw_table_map_size(0)))
		return -ENOMEM;
	tw_queue_init(process->map_space);
	tw_table_adopt(table, process->map_space, NULL, 0);
	return 0;
}

/* What is writable counts against RLIMIT_DATA, so half of a growth is not kept. */
static bool make_room(struct tw_process *process, u32 capacity)
{
	size_t kept = round_up(tw_table_map_size(process->table.capacity), (size_t)getpagesize());
	size_t size = tw_table_map_size(capacity);

	if (!make_usable(process->map_space, size))
		return false;
	if (make_usable(process->wheel_space, tw_wheel_size(capacity)))
		return true;
	if (size > kept)
		mprotect((char *)process->map_space + kept, size - kept, PROT_NONE);
	return false;
}

int tw_process_reserve(struct tw_engine *engine, u64 count)
{
	struct tw_process *process = engine->process;
	struct tw_table *table = &process->table;
	u32 capacity, least;

	if (count > table->setup.limit)
		return -ERANGE;
	if (count <= table->capacity)
		return 0;
	capacity = tw_table_next_capacity(table, (u32)count);
	least = tw_table_least_capacity(table, (u32)count);
	/* Near a limit, take less in advance. */
	for (u32 ahead = capacity - least; !make_room(process, capacity);) {
		if (capacity == least)
			return -ENOMEM;
		ahead /= 4;
		capacity = tw_table_least_capacity(table, least + ahead);
	}
	if (!table->capacity)
		tw_table_init_wheel(table, process->wheel_space, tw_engine_now(engine));
	tw_table_adopt(table, process->map_space, process->wheel_space, capacity);
	return 0;
}

/* @space starts on a page, and its first @to bytes are usable. */
static void populate(char *space, size_t from, size_t to)
{
	from -= from % (size_t)getpagesize();
	madvise(space + from, to - from, MADV_POPULATE_WRITE);
}

/*
 * Take the page faults of @count reserved indexes now. This changes no contents,
 * so it needs no lock, and a race only repeats a step. If it fails, pages still
 * come as they are touched.
 */
void tw_process_populate(struct tw_process *process, u32 count, u32 capacity)
{
	u32 last = min_t(u32, round_up(count, POPULATE_LEAST), capacity);
	u32 done = READ_ONCE(process->populated);

	while (done < last) {
		u32 end = min(last, done + POPULATE_MOST);

		populate(process->map_space, tw_table_map_size(done), tw_table_map_size(end));
		populate(process->wheel_space, tw_wheel_size(done), tw_wheel_size(end));
		done = end;
		WRITE_ONCE(process->populated, done);
	}
}

int tw_process_reserve_period(struct tw_process *process, u32 index)
{
	struct tw_table *table = &process->table;
	u32 group = index / TW_PERIOD_GROUP;

	if (group >= table->period_groups) {
		u32 groups = max(group + 1, 2 * table->period_groups);
		struct tw_period **periods = reallocarray(table->periods, groups, sizeof(void *));

		if (!periods)
			return -ENOMEM;
		table->periods = periods;
		while (table->period_groups < groups)
			periods[table->period_groups++] = NULL;
	}
	if (table->periods[group])
		return 0;
	table->periods[group] = calloc(TW_PERIOD_GROUP, sizeof(struct tw_period));
	if (!table->periods[group])
		return -ENOMEM;
	process->period_groups_used++;
	return 0;
}

void tw_process_unmap(struct tw_process *process)
{
	struct tw_table *table = &process->table;

	for (u32 group = 0; group < table->period_groups; group++)
		free(table->periods[group]);
	free(table->periods);
	if (process->wheel_space)
		munmap(process->wheel_space, tw_wheel_size(table->setup.limit));
	if (process->map_space)
		munmap(process->map_space, tw_table_map_size(table->setup.limit));
}

size_t tw_process_footprint(const struct tw_process *process)
{
	const struct tw_table *table = &process->table;

	return sizeof(*process) + tw_table_map_size(table->capacity) +
	       (table->capacity ? tw_wheel_size(table->capacity) : 0) +
	       table->period_groups * sizeof(void *) +
	       (size_t)process->period_groups_used * TW_PERIOD_GROUP * sizeof(struct tw_period);
}
