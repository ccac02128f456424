/* SPDX-License-Identifier: MIT */
/* What the event-loop examples do with their wheel: three timers, 100 ms apart. */
#ifndef COUNTDOWN_H
#define COUNTDOWN_H

#include "example.h"

struct countdown {
	struct twheel *wheel;
	uint64_t start_ns;
	int left;
};

static inline struct countdown countdown_start(const char *name)
{
	struct countdown countdown = { .wheel = open_wheel(name), .left = 3 };

	countdown.start_ns = twheel_now(countdown.wheel);
	for (int id = 1; id <= countdown.left; id++)
		check(twheel_insert(countdown.wheel, id, countdown.start_ns + id * 100 * MSEC),
		      "twheel_insert");
	return countdown;
}

static inline void countdown_step(void *context, const struct twheel_expiry *expiry)
{
	struct countdown *countdown = context;

	printf("timer %llu fired after %llu ms\n", expiry->id,
	       (twheel_now(countdown->wheel) - countdown->start_ns) / MSEC);
	countdown->left--;
}

#endif /* COUNTDOWN_H */
