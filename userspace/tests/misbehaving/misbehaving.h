/* SPDX-License-Identifier: MIT */
/* Clients that misuse a wheel of their own, while a probe uses another. */
#ifndef MISBEHAVING_H
#define MISBEHAVING_H

#include <stdatomic.h>

#include "support.h"

#define PAGE	     4096UL
#define PATIENCE_MS  120000
#define FINEST_TICK  TWHEEL_TICK_MIN_NS
#define RECORD_BYTES sizeof(struct twheel_expiry)

/* Whether times are instruction counts, and so can be asserted on. */
extern bool counted;

/* probe.c */
int probe_start(void **state);
int probe_stop(void **state);
uint64_t probe_take_worst_ns(void);

/* victim.c: a wheel that is about to be misused, with a view of its own mapping. */
struct victim {
	struct twheel *wheel;
	int fd;
	uint32_t capacity;
	size_t map_size;
	uint64_t *map;
};

/* Its flags are random, but the same in each run of the same cases. */
void victim_open(struct victim *victim, uint64_t tick_ns, uint32_t capacity);
void victim_open_with(struct victim *victim, uint64_t tick_ns, uint32_t capacity, uint32_t flags);
void victim_close(struct victim *victim);
void victim_arm_periodic(const struct victim *victim, uint32_t index, uint64_t period_ns);
struct twheel_stats victim_stats(const struct victim *victim);
void assert_wheel_recovers(int fd);

/* Calls @step over and over on other threads, with a random state for each. */
struct load;
struct load *load_start(void (*step)(void *context, uint64_t *random), void *context);
void load_stop(struct load *load);

/* The cases. */
void random_ioctls(void);
void scribbling(void);
void hammering_stopped_words(void);
void forging_journals(void);
void unmapping(void);
void closing(void);
void unread_wheels(void);
void watched_wheels(void);
void watched_timerfds(void);
void busy_watched_wheels(void);
void busy_wheels(void);
void real_time_busy_loop(void);
void stale_wheels(void);
void million_on_one_deadline(void);
void million_cancelled(void);
void million_stopped(void);

#endif /* MISBEHAVING_H */
