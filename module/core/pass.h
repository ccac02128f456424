/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A pass is one bounded piece of the wheel's own work, with no reader. */
#ifndef TW_PASS_H
#define TW_PASS_H

#include "table.h"

u64 tw_pass_run(struct tw_table *table, u64 now_ns);

#endif /* TW_PASS_H */
