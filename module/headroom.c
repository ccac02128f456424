// SPDX-License-Identifier: GPL-2.0-only
/*
 * How much memory the caller can take without harm to anyone.
 *
 * An allocation fails only when nothing is left, and by then a neighbour's page
 * fault calls the OOM killer. Above memory.high it does not fail, but sleeps for
 * seconds. So a wheel asks here first, and stops a cushion short of each limit:
 * that of the caller's cgroup, of each cgroup above it, and of the machine.
 *
 * In a cgroup, only free memory and page cache count as room. Reclaim may find
 * more, in slab or by swapping, but no counter says how much. So when the room is
 * short we have the kernel reclaim, by inflating a balloon, and then count again.
 * The machine's room is only estimated: a balloon there would raise the zones'
 * watermarks and strand pages on per-CPU lists, which uses up the cushion.
 *
 * Sizes are in pages, and signed so that a shortfall can be one. Counters are read
 * without their locks.
 */
#include <linux/cgroup.h>
#include <linux/jiffies.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/swap.h>

#include "balloon.h"
#include "cushion.h"
#include "headroom.h"
#include "quota.h"

/* Despite the name, this includes the inodes and dentries of open files and sockets. */
static long reclaimable_slab(void)
{
	return global_node_page_state_pages(NR_SLAB_RECLAIMABLE_B) +
	       global_node_page_state(NR_KERNEL_MISC_RECLAIMABLE);
}

/* Return: the machine's room, if @protected pages of its page cache cannot be reclaimed. */
static long machine_room(long protected)
{
	/* Each socket, pipe or tmpfs file also has at least as much unreclaimable slab. */
	long slab = reclaimable_slab() - global_node_page_state_pages(NR_SLAB_UNRECLAIMABLE_B);
	long free = 0, file = 0, anon = 0;
	int node;

	for_each_node_state(node, N_MEMORY) {
		/* A wheel's pages cannot be moved, so the higher zones are closed to it. */
		for (int i = 0; i <= ZONE_NORMAL; i++) {
			struct zone *zone = &NODE_DATA(node)->node_zones[i];
			long kept = high_wmark_pages(zone) + zone->lowmem_reserve[ZONE_NORMAL] +
				    zone_page_state(zone, NR_FREE_CMA_PAGES);

			free += max_t(long, zone_page_state(zone, NR_FREE_PAGES) - kept, 0);
			file += zone_page_state(zone, NR_ZONE_INACTIVE_FILE) +
				zone_page_state(zone, NR_ZONE_ACTIVE_FILE);
			anon += zone_page_state(zone, NR_ZONE_INACTIVE_ANON) +
				zone_page_state(zone, NR_ZONE_ACTIVE_ANON);
		}
	}
	return free + max(file - protected, 0L) + max(slab, 0L) +
	       min(anon, get_nr_swap_pages()) / 2 - tw_cushion_of(totalram_pages());
}

#ifdef CONFIG_MEMCG

/* What is on the LRU lists of a cgroup and its descendants. */
struct census {
	long file;
	long anon;
	/* The part of file that memory.min keeps from the machine's reclaim. */
	long protected;
};

/* The state of one cgroup's limit. */
struct gauge {
	long cushion;
	long free;
	/* Page cache that reclaim is sure to give up. */
	long cache;
	/* The most that reclaim could find beside that. */
	long doubtful;
};

static long room_of(const struct gauge *gauge)
{
	return gauge->free + gauge->cache - gauge->cushion;
}

/* The multi-generational LRU counts apart from the plain one, and either may be in use. */
static long zone_lru_pages(struct lruvec *lruvec, int zone, bool file)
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

static long lru_pages(struct mem_cgroup *memcg, bool file)
{
	long pages = 0;
	int node;

	for_each_node_state(node, N_MEMORY)
		for (int zone = 0; zone < MAX_NR_ZONES; zone++)
			pages += zone_lru_pages(&memcg->nodeinfo[node]->lruvec, zone, file);
	return pages;
}

/* Reclaim leaves the memory.min in force in emin. Until it has, assume that all is inherited. */
static long effective_min(struct mem_cgroup *memcg)
{
	unsigned long pages = READ_ONCE(memcg->memory.emin);

	if (pages)
		return max(pages, READ_ONCE(memcg->memory.min));
	for (; memcg; memcg = parent_mem_cgroup(memcg))
		pages = max(pages, READ_ONCE(memcg->memory.min));
	return pages;
}

/* A module cannot read the sums behind memory.stat. This stops at @enough file pages. */
static struct census take_census(struct mem_cgroup *top, long enough)
{
	struct cgroup_subsys_state *css;
	struct census census = {};

	rcu_read_lock();
	css_for_each_descendant_pre(css, &top->css) {
		struct mem_cgroup *memcg = mem_cgroup_from_css(css);
		long file = lru_pages(memcg, true), anon = lru_pages(memcg, false);

		census.file += file;
		census.anon += anon;
		census.protected += clamp(effective_min(memcg) - anon, 0L, file);
		if (census.file >= enough)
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

static long limit_of(struct page_counter *counter)
{
	return min(READ_ONCE(counter->max), READ_ONCE(counter->high));
}

/* All that memory.min protects below @memcg, cache or not, and inherited or not. */
static long protected_below(struct mem_cgroup *memcg)
{
	return atomic_long_read(&memcg->memory.children_min_usage);
}

/* Once there is room for @wanted, the rest goes uncounted. */
static struct gauge measure(struct mem_cgroup *memcg, long wanted)
{
	long limit = limit_of(&memcg->memory), used = page_counter_read(&memcg->memory);
	struct gauge gauge = { .cushion = tw_cushion_of(limit), .free = limit - used };
	long protected = protected_below(memcg), kernel;
	struct census census;

	/* Cgroup v1 limits the sum of memory and swap, and v2 puts to sleep above swap.high. */
	if (!cgroup_subsys_on_dfl(memory_cgrp_subsys))
		gauge.free = min_t(long, gauge.free,
				   READ_ONCE(memcg->memsw.max) - page_counter_read(&memcg->memsw));
	else if (page_counter_read(&memcg->swap) > READ_ONCE(memcg->swap.high))
		return (struct gauge){};
	if (room_of(&gauge) >= wanted)
		return gauge;

	census = take_census(memcg, wanted - room_of(&gauge) + protected);
	kernel = used - census.file - census.anon;
	/* Do not take a cgroup to its limit for the first time, only to find wheels there. */
	if (READ_ONCE(memcg->memory.watermark) + MEMCG_CHARGE_BATCH < limit)
		kernel -= PFN_UP(tw_quota_total());
	gauge.cache = max(census.file - protected, 0L);
	gauge.doubtful = census.file - gauge.cache + clamp(kernel, 0L, reclaimable_slab()) +
			 min(census.anon, get_nr_swap_pages());
	return gauge;
}

/*
 * What reclaim has lately failed to free under a limit. Without this, a program
 * that keeps trying would pay for a balloon at each refusal. Two limits that
 * share a slot only cost each other more balloons.
 */
static struct failure {
	u64 serial_nr;
	u64 expires;
	long pinned;
} failures[64];
static DEFINE_SPINLOCK(failures_lock);

#define FAILURE_JIFFIES (10 * HZ)
#define RECLAIM_ROUNDS	8

static struct failure *failure_of(struct mem_cgroup *memcg)
{
	return &failures[(u32)memcg->css.serial_nr % ARRAY_SIZE(failures)];
}

static void note_failure(struct mem_cgroup *memcg, long pinned)
{
	u64 expires = get_jiffies_64() + FAILURE_JIFFIES;

	spin_lock(&failures_lock);
	*failure_of(memcg) = (struct failure){ memcg->css.serial_nr, expires, pinned };
	spin_unlock(&failures_lock);
}

static long known_pinned(struct mem_cgroup *memcg)
{
	const struct failure *failure = failure_of(memcg);
	long pinned = 0;

	spin_lock(&failures_lock);
	if (failure->serial_nr == memcg->css.serial_nr && time_is_after_jiffies64(failure->expires))
		pinned = failure->pinned;
	spin_unlock(&failures_lock);
	return pinned;
}

/* Return: whether there is now room for @needed under the limit of @memcg. */
static bool reclaim(struct mem_cgroup *memcg, long needed)
{
	struct gauge gauge = measure(memcg, needed);
	bool progress = true;

	for (int round = 0; room_of(&gauge) < needed; round++) {
		long free = gauge.free, swap = get_nr_swap_pages();

		if (fatal_signal_pending(current))
			return false;
		if (!progress || round == RECLAIM_ROUNDS) {
			note_failure(memcg, gauge.doubtful);
			return false;
		}
		/* The second cushion is so that the next growth finds room. */
		tw_balloon_run(memcg, needed + 2 * gauge.cushion);
		gauge = measure(memcg, needed);
		if (room_of(&gauge) < needed) {
			/* Reclaimed dentries and inodes are freed only after a grace period. */
			rcu_barrier();
			gauge = measure(memcg, needed);
		}
		/* Pages on their way to swap are not free yet, but the next round finds them so. */
		progress = gauge.free > free + gauge.cushion / 2 || get_nr_swap_pages() < swap;
	}
	return true;
}

/* Reclaim under the @levels nearest limits, outermost first, so that a balloon meets no other. */
static bool reclaim_inwards(struct mem_cgroup *own, int levels, long needed)
{
	bool enough = true;

	while (enough && levels--) {
		struct mem_cgroup *memcg = own;

		for (int level = 0; level < levels; level++)
			memcg = parent_mem_cgroup(memcg);
		enough = reclaim(memcg, needed);
	}
	return enough;
}

/* Look at every limit first, so that nothing is reclaimed for a request that cannot fit. */
static bool make_cgroup_room(struct mem_cgroup *own, long needed)
{
	int level = 0, outermost = 0;

	for (struct mem_cgroup *memcg = own; memcg; memcg = parent_mem_cgroup(memcg)) {
		struct gauge gauge = measure(memcg, needed);
		long shortfall = needed - room_of(&gauge);

		level++;
		if (shortfall <= 0)
			continue;
		/* Ask for a cushion more, as some kernel memory is always pinned. */
		if (gauge.doubtful - known_pinned(memcg) < shortfall + gauge.cushion ||
		    tw_cgroup_is_throttled(memcg))
			return false;
		outermost = level;
	}
	return !outermost || reclaim_inwards(own, outermost, needed);
}

static long cgroup_room(struct mem_cgroup *memcg, long wanted)
{
	for (; memcg; memcg = parent_mem_cgroup(memcg)) {
		struct gauge gauge = measure(memcg, wanted);

		wanted = min(wanted, room_of(&gauge));
	}
	return wanted;
}

/* The census is slow, so it is taken only if the worst case leaves less than @wanted. */
static long unprotected_machine_room(struct mem_cgroup *memcg, long wanted)
{
	long protected, room;

	if (!memcg)
		return machine_room(0);
	while (parent_mem_cgroup(memcg))
		memcg = parent_mem_cgroup(memcg);
	protected = protected_below(memcg);
	room = machine_room(protected);
	if (room >= wanted || !protected)
		return room;
	return machine_room(min(protected, take_census(memcg, LONG_MAX).protected));
}

/* Return: how many of @wanted pages are there. With @make it is all, after reclaim, or none. */
static long find_room(long wanted, bool make)
{
	struct mem_cgroup *own = NULL;
	long room;

	/* Kernel memory is charged to the task's cgroup, which need not be that of its mm. */
	if (!mem_cgroup_disabled())
		own = mem_cgroup_from_css(task_get_css(current, memory_cgrp_id));
	room = min(wanted, unprotected_machine_room(own, wanted));
	if (!make)
		room = cgroup_room(own, room);
	else if (room < wanted || !make_cgroup_room(own, wanted))
		room = 0;
	mem_cgroup_put(own);
	return room;
}

#else

static long find_room(long wanted, bool make)
{
	return min(wanted, machine_room(0));
}

#endif /* CONFIG_MEMCG */

/* Return: whether the caller can take @bytes, after reclaim if need be. May sleep. */
bool tw_headroom_make(size_t bytes)
{
	return find_room(PFN_UP(bytes), true) == PFN_UP(bytes);
}

/* Return: how many of @wanted bytes the caller can take as things are. May sleep. */
size_t tw_headroom(size_t wanted)
{
	long pages = find_room(PFN_UP(wanted), false);

	return pages > 0 ? min_t(size_t, wanted, pages * PAGE_SIZE) : 0;
}
