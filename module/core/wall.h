/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a table needs on a clock that can be set. No other table calls any of this. */
#ifndef TW_WALL_H
#define TW_WALL_H

#include "delivery.h"

void tw_wall_follow(struct tw_table *table, u64 now_ns, u64 steady_ns);
u32 tw_wall_confirm(const struct tw_table *table, struct tw_read *read, u64 now_ns, u32 copied);

#endif /* TW_WALL_H */
