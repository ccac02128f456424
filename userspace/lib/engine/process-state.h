/* SPDX-License-Identifier: MIT */
/* A wheel inside the process: the core, with a mutex, memory and an alarm. */
#ifndef TW_PROCESS_STATE_H
#define TW_PROCESS_STATE_H

#include <pthread.h>

#include "core/setup.h"
#include "core/wall.h"
#include "engine.h"

#define TW_AT_ONCE 0

/* The descriptor that a wheel signals through. */
struct tw_alarm {
	enum twheel_engine kind;
	/* Returns a descriptor, or sets errno. */
	int (*create)(clockid_t clock);
	void (*set)(int fd, clockid_t clock, u64 alarm_ns);
};

struct tw_process {
	/* Guards all that follows. The alarm's time may be loaded without it. */
	pthread_mutex_t lock;
	struct tw_table table;
	const struct tw_alarm *alarm;
	/* When the descriptor turns readable: TW_AT_ONCE, TWHEEL_NEVER, or a tick. */
	__aligned_u64 alarm_ns;
	/* The sum of the steps of a manual clock, modulo 2^64. */
	u64 manual_steps_ns;

	/* Address space for every index below the limit, so that nothing moves. */
	void *map_space;
	void *wheel_space;
	u32 period_groups_used;

	/* Not under the lock: indexes below this are known to have their pages. */
	u32 populated;
};

/* process-clock.c */
u64 tw_process_follow_wall(struct tw_engine *engine);

/* Read the clock under the lock, and allow for any step. */
static inline u64 tw_process_follow_clock(struct tw_engine *engine)
{
	if (unlikely(engine->flags & TW_WALL_CLOCKS))
		return tw_process_follow_wall(engine);
	return tw_engine_now(engine);
}

/* process-memory.c: under the lock, once anything else can see the wheel. */
int tw_process_map(struct tw_process *process);
int tw_process_reserve(struct tw_engine *engine, u64 count);
int tw_process_reserve_period(struct tw_process *process, u32 index);
void tw_process_unmap(struct tw_process *process);
size_t tw_process_footprint(const struct tw_process *process);
/* This one needs no lock. */
void tw_process_populate(struct tw_process *process, u32 count, u32 capacity);

/* process-ioctl.c: under the lock. */
int tw_process_command(struct tw_engine *engine, unsigned long command, void *argument);

#endif /* TW_PROCESS_STATE_H */
