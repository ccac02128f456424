/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TW_BALLOON_H
#define TW_BALLOON_H

#include <linux/types.h>

struct mem_cgroup;

/* Balloons may be run between a get that returns true and its put. All three may sleep. */
bool tw_balloons_get(void);
void tw_balloons_put(void);
void tw_balloon_run(struct mem_cgroup *memcg, long pages);

#endif /* TW_BALLOON_H */
