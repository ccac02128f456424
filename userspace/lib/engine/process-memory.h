/* SPDX-License-Identifier: MIT */
/* The process engine's memory. */
#ifndef TW_PROCESS_MEMORY_H
#define TW_PROCESS_MEMORY_H

#include "engine.h"
#include "process-state.h"

int tw_process_reserve(struct tw_engine *engine, u64 count);
int tw_process_reserve_period(struct tw_process *process, u32 index);
/* Take the page faults of @count reserved indexes now. */
void tw_process_populate(struct tw_engine *engine, u32 count);
void tw_process_free(struct tw_engine *engine);
size_t tw_process_footprint(const struct tw_process *process);

#endif /* TW_PROCESS_MEMORY_H */
