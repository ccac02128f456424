/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TW_BALLOON_H
#define TW_BALLOON_H

struct mem_cgroup;

#ifdef CONFIG_MEMCG

int tw_balloon_module_init(void);
void tw_balloon_module_exit(void);
void tw_balloon_run(struct mem_cgroup *memcg, long pages);

#else

static inline int tw_balloon_module_init(void)
{
	return 0;
}

static inline void tw_balloon_module_exit(void)
{
}

#endif /* CONFIG_MEMCG */

#endif /* TW_BALLOON_H */
