/* SPDX-License-Identifier: MIT */
/* The engine inside the process. */
#ifndef TW_PROCESS_H
#define TW_PROCESS_H

#include "process-state.h"

extern const struct tw_alarm tw_timerfd_alarm;

/* Fills in a zeroed @engine, and @info. On failure it leaves nothing to undo. */
int tw_process_open(struct tw_engine *engine, const struct tw_alarm *alarm,
		    struct twheel_setup *setup, struct twheel_info *info);
void tw_process_lock(struct tw_engine *engine);
void tw_process_unlock(struct tw_engine *engine);
/* Under the lock. */
void tw_process_pass(struct tw_engine *engine, bool after_read);

static inline u64 tw_process_alarm(const struct tw_engine *engine)
{
	return READ_ONCE(engine->process->alarm_ns);
}

#endif /* TW_PROCESS_H */
