/* SPDX-License-Identifier: MIT */
/* Records that have been read, and wait for a loop's cached clock to reach their deadlines. */
#ifndef TW_HELD_H
#define TW_HELD_H

#include <pthread.h>

#include "engine/engine.h"

struct tw_held {
	/* The earliest deadline, or TWHEEL_NEVER. It may be loaded without the lock. */
	__aligned_u64 first_ns;
	pthread_mutex_t lock;
	/* A heap, by deadline and then by arrival. */
	struct tw_held_record *heap;
	size_t count, size;
	u64 arrivals;
};

void tw_held_init(struct tw_held *held);
void tw_held_destroy(struct tw_held *held);
int tw_held_read(struct tw_held *held, struct tw_engine *engine, struct twheel_expiry *records,
		 u32 count, u64 until_ns);

/* With no other thread about. */
static inline void tw_held_forget(struct tw_held *held)
{
	held->count = 0;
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
