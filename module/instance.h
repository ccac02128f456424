/* SPDX-License-Identifier: GPL-2.0-only */
/* An instance's life, settings and sweeps. All of these may sleep. */
#ifndef TW_INSTANCE_H
#define TW_INSTANCE_H

#include "core/sweep.h"
#include "state.h"

struct tw_instance *tw_instance_open(void);
void tw_instance_close(struct tw_instance *instance);
struct tw_instance *tw_instance_get_next(unsigned long *wheel_id);
void tw_instance_share(struct tw_instance *instance);
int tw_instance_setup(struct tw_instance *instance, struct twheel_setup *setup);
void tw_instance_info(struct tw_instance *instance, struct twheel_info *info);
int tw_instance_sweep(struct tw_instance *instance, struct tw_sweep *sweep);
int tw_instance_stats(struct tw_instance *instance, struct twheel_stats *stats);

/* Before a call that may change any timer's word. */
static inline void tw_instance_admit(struct tw_instance *instance)
{
	if (unlikely(task_tgid(current) != instance->owner.pid))
		tw_instance_share(instance);
}

#endif /* TW_INSTANCE_H */
