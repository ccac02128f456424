// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module can start reclaim only by allocating. A balloon is pages that are
 * allocated for that alone, and then freed. It gets nobody killed, because it
 * pops, which frees its pages, as soon as anyone's reclaim is about to give up.
 */
#include <linux/list_lru.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "balloon.h"
#include "compat.h"
#include "cushion.h"
#include "gfp.h"

struct balloon {
	struct mem_cgroup *memcg;
	struct list_head pages;
	bool popped;
	struct list_head node;
	struct list_head lru_node;
};

/* The lock also guards each balloon's pages and popped. */
static LIST_HEAD(balloons);
static DEFINE_SPINLOCK(balloons_lock);

/* Return: a balloon of @memcg that is not yet both popped and empty. */
static struct balloon *find_balloon(struct mem_cgroup *memcg)
{
	struct balloon *balloon;

	lockdep_assert_held(&balloons_lock);
	list_for_each_entry(balloon, &balloons, node)
		if (balloon->memcg == memcg && (!balloon->popped || !list_empty(&balloon->pages)))
			return balloon;
	return NULL;
}

/* This drops the lock for a moment, in which the owner of @balloon may free it. */
static void free_one_page(struct balloon *balloon)
{
	struct page *page = list_first_entry_or_null(&balloon->pages, struct page, lru);

	balloon->popped = true;
	if (page) {
		list_del(&page->lru);
		__free_page(page);
	}
	spin_unlock(&balloons_lock);
	cond_resched();
	spin_lock(&balloons_lock);
}

/* A page at a time, so that a second caller helps, and does not wait for the first. */
static unsigned long pop_balloons(struct shrinker *shrinker, struct shrink_control *control)
{
	struct balloon *balloon;
	unsigned long freed = 0;

	spin_lock(&balloons_lock);
	for (; (balloon = find_balloon(control->memcg)); freed++)
		free_one_page(balloon);
	spin_unlock(&balloons_lock);
	return freed;
}

/* Reclaim scans count >> priority objects, so a count of 1 is scanned only in its last round. */
static unsigned long count_balloons(struct shrinker *shrinker, struct shrink_control *control)
{
	bool found;

	spin_lock(&balloons_lock);
	found = find_balloon(control->memcg);
	spin_unlock(&balloons_lock);
	return found;
}

static struct shrinker *shrinker;
/* A cgroup's reclaim calls a shrinker only if that has a list_lru with an object of the cgroup. */
static struct list_lru balloon_lru;

int tw_balloon_module_init(void)
{
	int ret;

	shrinker = tw_shrinker_add("twheel", count_balloons, pop_balloons);
	if (!shrinker)
		return -ENOMEM;
	ret = list_lru_init_memcg(&balloon_lru, shrinker);
	if (ret)
		tw_shrinker_remove(shrinker);
	return ret;
}

void tw_balloon_module_exit(void)
{
	tw_shrinker_remove(shrinker);
	list_lru_destroy(&balloon_lru);
}

static bool inflate(struct balloon *balloon)
{
	struct page *page;
	bool charged, popped;

	/* A cgroup that has been removed passes its charges on to its parent. */
	if (fatal_signal_pending(current) || css_is_dying(&balloon->memcg->css) ||
	    tw_cgroup_is_throttled(balloon->memcg))
		return false;
	/* Give up before a neighbour does: up to Linux 6.6, reclaim may have to skip shrinkers. */
	page = alloc_page((TW_GFP & ~__GFP_RETRY_MAYFAIL) | __GFP_NORETRY);
	if (!page)
		return false;
	charged = PageMemcgKmem(page);
	spin_lock(&balloons_lock);
	list_add(&page->lru, &balloon->pages);
	popped = balloon->popped;
	spin_unlock(&balloons_lock);
	/* With cgroup.memory=nokmem the page is not charged, and more would reclaim nothing. */
	return !popped && charged;
}

/* Have the kernel reclaim until @pages are free under the limit of @memcg, if it can. */
void tw_balloon_run(struct mem_cgroup *memcg, long pages)
{
	/* Charged to the limit's own cgroup, a balloon is behind no child's memory.min. */
	struct mem_cgroup *before = set_active_memcg(memcg);
	/* This is kzalloc(), but it also makes the cgroup's list in the list_lru. */
	struct kmem_cache *cache =
		kmalloc_caches[KMALLOC_CGROUP][kmalloc_index(sizeof(struct balloon))];
	struct balloon *balloon = kmem_cache_alloc_lru(cache, &balloon_lru, TW_GFP | __GFP_ZERO);

	if (!balloon)
		goto out;
	balloon->memcg = memcg;
	INIT_LIST_HEAD(&balloon->pages);
	INIT_LIST_HEAD(&balloon->lru_node);
	spin_lock(&balloons_lock);
	list_add(&balloon->node, &balloons);
	spin_unlock(&balloons_lock);
	tw_list_lru_add(&balloon_lru, &balloon->lru_node);

	while (pages-- > 0 && inflate(balloon))
		cond_resched();

	spin_lock(&balloons_lock);
	while (!list_empty(&balloon->pages))
		free_one_page(balloon);
	list_del(&balloon->node);
	spin_unlock(&balloons_lock);
	tw_list_lru_del(&balloon_lru, &balloon->lru_node);
	kfree(balloon);
out:
	set_active_memcg(before);
}
