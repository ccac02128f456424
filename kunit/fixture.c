// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "fixture.h"

static void *allocate(struct kunit *test, size_t size)
{
	void *memory = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memory;
}

/* The old memory is freed, so that a pointer into it is caught. */
void grow_to(struct kunit *test, u32 capacity)
{
	struct twheel_map *map = allocate(test, tw_table_map_size(capacity));
	struct tw_wheel *wheel = allocate(test, tw_wheel_size(capacity));
	struct tw_table *table = table_of(test);

	if (table->capacity) {
		memcpy(map, table->map, tw_table_map_size(table->capacity));
		memcpy(wheel, table->wheel, tw_wheel_size(table->capacity));
		kunit_kfree(test, table->map);
		kunit_kfree(test, table->wheel);
	} else {
		tw_queue_init(map);
		tw_table_init_wheel(table, wheel, *clock_of(test));
	}
	tw_table_adopt(table, map, wheel, capacity);
}

/* Only the first group of indexes can hold periodic timers. */
int fixture_init(struct kunit *test)
{
	struct twheel_setup setup = { .limit = LIMIT };
	struct tw_table *table;

	test->priv = allocate(test, sizeof(struct fixture));
	table = table_of(test);
	KUNIT_ASSERT_EQ(test, tw_setup_resolve(&setup), 0);
	tw_table_configure(table, &setup, 0);
	grow_to(test, CAPACITY);
	table->periods = allocate(test, sizeof(*table->periods));
	table->periods[0] = allocate(test, TW_PERIOD_GROUP * sizeof(struct tw_period));
	table->period_groups = 1;
	return 0;
}

/* Set the clock and run one pass. Return: when it wants the next. */
u64 pass_at(struct kunit *test, u64 tick)
{
	*clock_of(test) = TICK_NS(tick);
	return tw_pass_run(table_of(test), *clock_of(test));
}

/* The first half of an ioctl: the test runs the pass, if it wants one. */
struct twheel_result submit(struct kunit *test, const struct twheel_request *request)
{
	struct twheel_result result;
	u32 done = tw_request_apply(table_of(test), request, &result, 1, *clock_of(test));

	KUNIT_ASSERT_EQ(test, done, 1);
	KUNIT_ASSERT_EQ(test, result.error, 0);
	return result;
}

void insert_run(struct kunit *test, u32 first, u32 count, u64 tick, enum twheel_priority priority)
{
	struct twheel_request request = { .time_ns = TICK_NS(tick), .priority = priority };

	for (request.id = first; request.id < first + count; request.id++)
		submit(test, &request);
}

/* Fill the first free entry of the queue, which must have one. */
void enqueue(struct kunit *test, u64 entry)
{
	struct twheel_map *map = table_of(test)->map;
	u64 position = max(map->head, map->tail);
	u64 *place = &map->queue[position % TWHEEL_QUEUE_SIZE];

	KUNIT_ASSERT_EQ(test, *place, TWHEEL_QUEUE_FREE(position));
	*place = entry;
	map->tail = position + 1;
}

/* A mapped insert, up to its kick. */
void announce_at(struct kunit *test, u32 index, u64 tick)
{
	table_of(test)->words[index] = armed_for(tick);
	enqueue(test, index);
}

void move_silently(struct kunit *test, u32 index, u64 tick)
{
	u64 *word = &table_of(test)->words[index];

	KUNIT_ASSERT_TRUE(test, *word & TWHEEL_WORD_FILED);
	*word = armed_for(tick) | TWHEEL_WORD_FILED;
}

/* Collect and commit up to @most records, with no more patience than read() has. */
static u32 read_run(struct kunit *test, u32 most, struct tw_run *run)
{
	struct tw_table *table = table_of(test);

	for (u32 step = 0; tw_delivery_collect(table, *clock_of(test), most, run); step++) {
		if (run->count) {
			KUNIT_ASSERT_EQ(test, tw_delivery_commit(table, run, run->count),
					run->count);
			return run->count;
		}
		KUNIT_ASSERT_LT(test, step, tw_delivery_patience(table, false));
	}
	return 0;
}

bool read_one(struct kunit *test, struct twheel_expiry *record)
{
	struct tw_run run;

	if (!read_run(test, 1, &run))
		return false;
	*record = run.records[0];
	return true;
}

/* The next records are of these consecutive indexes, and none is early. */
void expect_run(struct kunit *test, u32 first, u32 count)
{
	struct tw_run run;

	for (u32 index = first, end = first + count; index < end;) {
		KUNIT_ASSERT_NE_MSG(test, read_run(test, end - index, &run), 0,
				    "timer %u is not due", index);
		for (u32 i = 0; i < run.count; i++, index++) {
			KUNIT_ASSERT_EQ(test, run.records[i].id, index);
			KUNIT_ASSERT_LE(test, run.records[i].deadline_ns, *clock_of(test));
		}
	}
}

void expect_nothing_due(struct kunit *test)
{
	struct twheel_expiry record = {};

	KUNIT_ASSERT_FALSE_MSG(test, read_one(test, &record), "timer %llu is due", record.id);
}

MODULE_DESCRIPTION("KUnit tests for the core of twheel");
MODULE_LICENSE("GPL");
