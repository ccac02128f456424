// SPDX-License-Identifier: MIT
/* The words are in segments that never move. The wheel is only used under the lock, and may. */
#include <linux/mman.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "process-memory.h"
#include "words.h"

/* Indexes to populate in one hold of the lock. They lie in one segment. */
#define POPULATE_STEP 8192U
/* The kernel aligns mappings of such a length, and can then move whole page tables. */
#define PAGE_TABLE_SPAN (2UL << 20)

static bool grow(struct tw_engine *engine, u32 capacity)
{
	struct tw_process *process = engine->process;
	struct tw_table *table = &process->table;
	size_t size = tw_wheel_size(capacity);
	void *wheel = MAP_FAILED;
	struct tw_growth growth;

	if (size > 8 * PAGE_TABLE_SPAN)
		size += -size % PAGE_TABLE_SPAN;
	if (!tw_growth_begin(engine, &engine->words, capacity, &growth))
		wheel = table->wheel ?
				mremap(table->wheel, process->wheel_size, size, MREMAP_MAYMOVE) :
				mmap(NULL, size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (tw_growth_end(engine, &growth, wheel == MAP_FAILED))
		return false;
	process->wheel_size = size;
	if (!table->capacity)
		tw_table_init_wheel(table, wheel, tw_engine_now(engine));
	tw_table_adopt(table, &process->map, wheel, capacity);
	return true;
}

int tw_process_reserve(struct tw_engine *engine, u64 count)
{
	const struct tw_table *table = &engine->process->table;

	if (count > table->setup.limit)
		return -ERANGE;
	/* Near a limit on memory, take nothing in advance. */
	if (count <= table->capacity || grow(engine, tw_table_next_capacity(table, (u32)count)) ||
	    grow(engine, tw_table_least_capacity(table, (u32)count)))
		return 0;
	return -ENOMEM;
}

/* If this fails, pages still come as they are touched. */
static void populate(void *from, size_t size)
{
	size_t into_page = (uintptr_t)from % (size_t)getpagesize();

	madvise((char *)from - into_page, size + into_page, MADV_POPULATE_WRITE);
}

void tw_process_populate(struct tw_engine *engine, u32 count)
{
	struct tw_process *process = engine->process;
	struct tw_table *table = &process->table;

	while (process->populated < count) {
		u32 first = process->populated;
		u32 end = min(min(first + POPULATE_STEP, table->capacity),
			      tw_segment_first_index(tw_segment_of(first) + 1));
		size_t done = first ? tw_wheel_size(first) : 0;

		populate(tw_table_word(table, first), (end - first) * sizeof(u64));
		populate((char *)table->wheel + done, tw_wheel_size(end) - done);
		process->populated = end;
		tw_lock_yield(engine->lock);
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

void tw_process_free(struct tw_engine *engine)
{
	struct tw_table *table = &engine->process->table;

	for (u32 group = 0; group < table->period_groups; group++)
		free(table->periods[group]);
	free(table->periods);
	if (table->wheel)
		munmap(table->wheel, engine->process->wheel_size);
	tw_words_unmap(engine);
	free(engine->process);
}

size_t tw_process_footprint(const struct tw_process *process)
{
	const struct tw_table *table = &process->table;

	return sizeof(*process) + table->capacity * sizeof(u64) + process->wheel_size +
	       table->period_groups * sizeof(void *) +
	       (size_t)process->period_groups_used * TW_PERIOD_GROUP * sizeof(struct tw_period);
}
