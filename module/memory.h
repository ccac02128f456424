/* SPDX-License-Identifier: GPL-2.0-only */
/* An instance's memory. These may sleep, but for the footprint, which needs either lock. */
#ifndef TW_MEMORY_H
#define TW_MEMORY_H

#include "state.h"

struct tw_instance *tw_memory_alloc(void);
int tw_memory_reserve(struct tw_instance *instance, u32 count);
int tw_memory_reserve_period(struct tw_instance *instance, u32 index);
int tw_memory_reserve_generations(struct tw_instance *instance, size_t size);
int tw_memory_charge_journal(struct tw_instance *instance, size_t bytes);
void tw_memory_uncharge_journal(struct tw_instance *instance, size_t bytes);
void tw_memory_free(struct tw_instance *instance);
size_t tw_memory_footprint(const struct tw_instance *instance);

#endif /* TW_MEMORY_H */
