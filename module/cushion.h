/* SPDX-License-Identifier: GPL-2.0-only */
/* The cushion is the pages that a wheel leaves free under a limit. */
#ifndef TW_CUSHION_H
#define TW_CUSHION_H

#include <linux/memcontrol.h>
#include <linux/sizes.h>

static inline long tw_cushion_of(long limit)
{
	return min_t(long, limit / 32, SZ_64M / PAGE_SIZE);
}

#ifdef CONFIG_MEMCG
/* Whether a charge would be put to sleep. A busy cgroup is often a little above memory.high. */
static inline bool tw_cgroup_is_throttled(struct mem_cgroup *memcg)
{
	for (; memcg; memcg = parent_mem_cgroup(memcg)) {
		long high = READ_ONCE(memcg->memory.high);

		if (page_counter_read(&memcg->memory) > high + tw_cushion_of(high) ||
		    page_counter_read(&memcg->swap) > READ_ONCE(memcg->swap.high))
			return true;
	}
	return false;
}
#endif

#endif /* TW_CUSHION_H */
