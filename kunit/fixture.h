/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A table on a clock that the test sets, with stand-ins for its owner, a producer
 * and a reader. Its epoch is 0 and its tick 1 ms. Its memory has the exact size
 * that the core asks for, so that KASAN sees any access beyond it.
 */
#ifndef TW_FIXTURE_H
#define TW_FIXTURE_H

#include <kunit/test.h>

#include "core/delivery.h"
#include "core/pass.h"
#include "core/request.h"
#include "core/setup.h"

#define CAPACITY 2048U
#define LIMIT	 (4 * CAPACITY)

/* A tick, as a word's time and on the clock. */
#define TICK_US(tick) (1000ULL * (tick))
#define TICK_NS(tick) (1000000ULL * (tick))

struct fixture {
	struct tw_table table;
	u64 now_ns;
};

static inline struct tw_table *table_of(struct kunit *test)
{
	return &((struct fixture *)test->priv)->table;
}

static inline u64 *clock_of(struct kunit *test)
{
	return &((struct fixture *)test->priv)->now_ns;
}

static inline u64 armed_for(u64 tick)
{
	return tw_word(TWHEEL_ARMED, TICK_US(tick), 0, TWHEEL_PRIORITY_NORMAL);
}

int fixture_init(struct kunit *test);
void grow_to(struct kunit *test, u32 capacity);
u64 pass_at(struct kunit *test, u64 tick);

struct twheel_result submit(struct kunit *test, const struct twheel_request *request);
void insert_run(struct kunit *test, u32 first, u32 count, u64 tick, enum twheel_priority priority);

static inline void insert_at(struct kunit *test, u32 index, u64 tick)
{
	insert_run(test, index, 1, tick, TWHEEL_PRIORITY_NORMAL);
}

void enqueue(struct kunit *test, u64 entry);
void announce_at(struct kunit *test, u32 index, u64 tick);
void move_silently(struct kunit *test, u32 index, u64 tick);

bool read_one(struct kunit *test, struct twheel_expiry *record);
void expect_run(struct kunit *test, u32 first, u32 count);
void expect_nothing_due(struct kunit *test);

#endif /* TW_FIXTURE_H */
