/* SPDX-License-Identifier: MIT */
/* Records that have been read, and wait for a loop's cached clock to reach their deadlines. */
#ifndef TW_HELD_H
#define TW_HELD_H

#include <pthread.h>

#include "core/wheel.h"
#include "engine/engine.h"

/* The records of one priority: a heap, by deadline and then by arrival. */
struct tw_held_class {
	struct tw_held_record *heap;
	size_t count, size;
	/* Records that have passed it while it had a ripe one. */
	u32 passed;
};

struct tw_held {
	/* The earliest deadline, or TWHEEL_NEVER. It may be loaded without the lock. */
	__aligned_u64 first_ns;
	pthread_mutex_t lock;
	struct tw_held_class classes[TW_LANES];
	u64 arrivals;
};

void tw_held_init(struct tw_held *held);
void tw_held_destroy(struct tw_held *held);
int tw_held_read(struct tw_held *held, struct tw_engine *engine, struct twheel_expiry *records,
		 u32 count, u64 until_ns);
/* The first record of @priority, whatever its deadline. */
bool tw_held_take(struct tw_held *held, u32 priority, struct twheel_expiry *record);
/* If a record should go before @record, which is fresh from the engine, swap the two. */
void tw_held_exchange(struct tw_held *held, struct twheel_expiry *record);

/* With no other thread about. */
static inline void tw_held_forget(struct tw_held *held)
{
	for (u32 priority = 0; priority < TW_LANES; priority++)
		held->classes[priority].count = 0;
	held->first_ns = TWHEEL_NEVER;
}

static inline bool tw_held_any(const struct tw_held *held)
{
	return unlikely(READ_ONCE(held->first_ns) != TWHEEL_NEVER);
}

static inline u64 tw_held_first(const struct tw_held *held)
{
	return READ_ONCE(held->first_ns);
}

#endif /* TW_HELD_H */
