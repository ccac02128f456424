/* SPDX-License-Identifier: MIT */
/* The process engine's clock, its passes, and the descriptor that asks for the next one. */
#ifndef TW_PROCESS_ALARM_H
#define TW_PROCESS_ALARM_H

#include "engine.h"
#include "process-state.h"

/* Return: a descriptor for tw_alarm_set(), or a negative errno. */
int tw_alarm_create(const struct tw_engine *engine);
int tw_alarm_set(struct tw_engine *engine, u64 alarm_ns);
/* Set it for the next pass or signal. With @again, signal anew if it has rung already. */
int tw_alarm_update(struct tw_engine *engine, bool again);

/* Read the clock, and allow for any step. */
u64 tw_process_now(struct tw_engine *engine);
/* Do the work that is due, and update the alarm. */
int tw_process_pass(struct tw_engine *engine, bool after_read);

#endif /* TW_PROCESS_ALARM_H */
