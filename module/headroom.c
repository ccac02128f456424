// SPDX-License-Identifier: GPL-2.0-only
/*
 * How much memory the caller can take without harm to anyone.
 *
 * The allocator refuses only when nothing is left, and from then until the pages
 * are given back, any page fault under the same limit calls the OOM killer. So
 * a wheel asks here first, and stops a cushion short of each limit. The answer
 * is an estimate, from counters that are read without their locks.
 */
#include <linux/cgroup.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/swap.h>

#include "headroom.h"
#include "quota.h"

/* All figures are in pages, and signed so that a shortfall can be one. */
static long cushion_of(long limit)
{
	return min_t(long, limit / 32, SZ_64M / PAGE_SIZE);
}

/*
 * The inode and dentry of a socket, a pipe or a tmpfs file count as reclaimable,
 * and are not. Each comes with at least as much slab that does not count so.
 */
static long pinned_slab(void)
{
	return min(global_node_page_state_pages(NR_SLAB_RECLAIMABLE_B),
		   global_node_page_state_pages(NR_SLAB_UNRECLAIMABLE_B));
}

static long machine_headroom(void)
{
	long anon = global_node_page_state(NR_INACTIVE_ANON) +
		    global_node_page_state(NR_ACTIVE_ANON);

	return si_mem_available() - pinned_slab() + min(anon, get_nr_swap_pages()) / 2 -
	       cushion_of(totalram_pages());
}

#ifdef CONFIG_MEMCG

/* What is on the LRU lists of a cgroup and its descendants. */
struct census {
	long all;
	long anon;
	/* Page cache that no memory.min protects. */
	long cache;
};

/* The multi-generational LRU counts apart from the plain one, and either may be in use. */
static long evictable_pages(struct lruvec *lruvec, int zone, bool file)
{
	enum lru_list lru = file ? LRU_INACTIVE_FILE : LRU_INACTIVE_ANON;
	long plain = mem_cgroup_get_zone_lru_size(lruvec, lru, zone) +
		     mem_cgroup_get_zone_lru_size(lruvec, lru + LRU_ACTIVE, zone);
	long generations = 0;

#ifdef CONFIG_LRU_GEN
	for (int gen = 0; gen < MAX_NR_GENS; gen++)
		generations += READ_ONCE(lruvec->lrugen.nr_pages[gen][file][zone]);
#endif
	return max(plain, generations);
}

static void count_cgroup(struct census *census, struct mem_cgroup *memcg, long protected)
{
	long anon = 0, file = 0, locked = 0;
	int node;

	for_each_node_state(node, N_MEMORY) {
		struct lruvec *lruvec = &memcg->nodeinfo[node]->lruvec;

		for (int zone = 0; zone < MAX_NR_ZONES; zone++) {
			anon += evictable_pages(lruvec, zone, false);
			file += evictable_pages(lruvec, zone, true);
			locked += mem_cgroup_get_zone_lru_size(lruvec, LRU_UNEVICTABLE, zone);
		}
	}
	census->all += anon + file + locked;
	census->anon += anon;
	census->cache += clamp(anon + file - protected, 0L, file);
}

/* The sums behind memory.stat are not exported. This stops once it has @enough cache. */
static struct census take_census(struct mem_cgroup *top, long enough)
{
	struct cgroup_subsys_state *css;
	struct census census = {};

	rcu_read_lock();
	css_for_each_descendant_pre(css, &top->css) {
		struct mem_cgroup *memcg = mem_cgroup_from_css(css);

		/* Nothing protects a cgroup from its own limit. */
		count_cgroup(&census, memcg, memcg == top ? 0 : READ_ONCE(memcg->memory.min));
		if (census.cache >= enough)
			break;
		if (need_resched() && css_tryget(css)) {
			rcu_read_unlock();
			cond_resched();
			rcu_read_lock();
			css_put(css);
		}
	}
	rcu_read_unlock();
	return census;
}

static long margin_of(struct page_counter *counter)
{
	return READ_ONCE(counter->max) - page_counter_read(counter);
}

static long swap_margin(struct mem_cgroup *memcg)
{
	long margin = get_nr_swap_pages();

	for (; memcg; memcg = parent_mem_cgroup(memcg))
		margin = min(margin, margin_of(&memcg->swap));
	return margin;
}

/* Swappiness is not exported, and at 0 a cgroup's limit swaps nothing. So ask for proof. */
static bool has_swapped(struct mem_cgroup *memcg)
{
	if (cgroup_subsys_on_dfl(memory_cgrp_subsys))
		return page_counter_read(&memcg->swap);
	return page_counter_read(&memcg->memsw) > page_counter_read(&memcg->memory);
}

/*
 * Dentries and inodes can be reclaimed too, but a module cannot tell them from
 * the rest of a cgroup's kernel memory: it only knows how many the machine has.
 * A cgroup that seems to have plenty of those, or plenty to swap, and has
 * outlived being full, is likely to be living off them.
 */
static bool lives_off_reclaim(struct mem_cgroup *memcg, const struct census *census, long swap)
{
	long limit = READ_ONCE(memcg->memory.max);
	long kernel = page_counter_read(&memcg->memory) - census->all - PFN_UP(tw_quota_total());
	long machine = global_node_page_state_pages(NR_SLAB_RECLAIMABLE_B) - pinned_slab();
	long caches = max(min(kernel, machine), 0L);
	long swappable = has_swapped(memcg) ? min(census->anon, swap) : 0;

	return READ_ONCE(memcg->memory.watermark) + MEMCG_CHARGE_BATCH >= limit &&
	       caches + swappable >= 4 * cushion_of(limit);
}

/* Under the limit of @memcg, which is @own or an ancestor. Any answer from @wanted up is yes. */
static long limit_headroom(struct mem_cgroup *memcg, struct mem_cgroup *own, long wanted)
{
	long cushion = cushion_of(READ_ONCE(memcg->memory.max));
	long room = margin_of(&memcg->memory) - cushion;
	struct census census;

	if (room >= wanted)
		return room;
	census = take_census(memcg, wanted - room);
	room += census.cache;
	/* A guess backs only a small step, which is soon given back if it was wrong. */
	if (room < min(wanted, cushion) && lives_off_reclaim(memcg, &census, swap_margin(own)))
		return cushion;
	return room;
}

/* Kernel memory is charged to the task's cgroup, which need not be that of its mm. */
static long cgroup_headroom(long wanted)
{
	struct mem_cgroup *own;

	if (mem_cgroup_disabled())
		return wanted;
	own = mem_cgroup_from_css(task_get_css(current, memory_cgrp_id));
	for (struct mem_cgroup *memcg = own; memcg && wanted > 0; memcg = parent_mem_cgroup(memcg))
		wanted = min(wanted, limit_headroom(memcg, own, wanted));
	mem_cgroup_put(own);
	return wanted;
}

#else

static long cgroup_headroom(long wanted)
{
	return wanted;
}

#endif /* CONFIG_MEMCG */

/* Return: how many of @wanted bytes the machine and the caller's cgroups can spare. May sleep. */
size_t tw_headroom(size_t wanted)
{
	long pages = cgroup_headroom(min_t(long, PFN_UP(wanted), machine_headroom()));

	return pages > 0 ? min_t(size_t, wanted, pages * PAGE_SIZE) : 0;
}
