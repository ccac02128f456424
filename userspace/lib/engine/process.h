/* SPDX-License-Identifier: MIT */
/* The engine inside the process: the module's core, a mutex and a timerfd. */
#ifndef TW_PROCESS_H
#define TW_PROCESS_H

#include <pthread.h>

#include "core/table.h"
#include "handle.h"

struct tw_process {
	/* Guards all that follows. The two times may be loaded without it. */
	pthread_mutex_t lock;
	struct tw_table table;
	/* When the descriptor turns readable: 0 for now, TWHEEL_NEVER, or a tick. */
	__aligned_u64 alarm_ns;
	__aligned_u64 manual_ns;

	/* Address space for every index below the limit, so that nothing moves. */
	void *map_space;
	void *wheel_space;
	u32 period_groups_used;

	/* Not under the lock: indexes below this are known to have their pages. */
	u32 populated;
};

/* process.c */
void tw_process_lock(struct twheel *wheel);
void tw_process_unlock(struct twheel *wheel);

/* process-memory.c: under the lock, once anything else can see the wheel. */
int tw_process_map(struct tw_process *process);
int tw_process_reserve(struct twheel *wheel, u64 count);
int tw_process_reserve_period(struct tw_process *process, u32 index);
void tw_process_unmap(struct tw_process *process);
size_t tw_process_footprint(const struct tw_process *process);

/* process-ioctl.c */
int tw_process_ioctl(struct twheel *wheel, unsigned long command, void *argument);

#endif /* TW_PROCESS_H */
