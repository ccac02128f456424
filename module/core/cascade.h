/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Moving a slot's timers down a level, each to where its word now says. */
#ifndef TW_CASCADE_H
#define TW_CASCADE_H

#include "table.h"

int tw_cascade_slot(struct tw_table *table, u32 priority, const struct tw_slot *slot, int budget);

#endif /* TW_CASCADE_H */
