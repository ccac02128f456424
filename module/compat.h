/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every difference between the kernels that twheel supports, from 6.1 on. Kbuild
 * probes the headers for each TW_HAVE_*. The names are our own, because any kernel
 * may gain the newer ones by a backport.
 */
#ifndef TW_COMPAT_H
#define TW_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/list_lru.h>
#include <linux/mm.h>
#include <linux/shrinker.h>
#include <linux/slab.h>

static inline void tw_vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
#ifdef TW_HAVE_VM_FLAGS_SET
	vm_flags_set(vma, flags);
#else
	vma->vm_flags |= flags;
#endif
}

static inline void tw_hrtimer_setup(struct hrtimer *timer,
				    enum hrtimer_restart (*function)(struct hrtimer *),
				    clockid_t clock, enum hrtimer_mode mode)
{
#ifdef TW_HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, clock, mode);
#else
	hrtimer_init(timer, clock, mode);
	timer->function = function;
#endif
}

typedef unsigned long tw_shrinker_fn(struct shrinker *shrinker, struct shrink_control *control);

/* Return: a registered shrinker that is called for each cgroup and node, or NULL. */
static inline struct shrinker *tw_shrinker_add(const char *name, tw_shrinker_fn *count,
					       tw_shrinker_fn *scan)
{
	const unsigned int flags = SHRINKER_MEMCG_AWARE | SHRINKER_NUMA_AWARE;
#ifdef TW_HAVE_SHRINKER_ALLOC
	struct shrinker *shrinker = shrinker_alloc(flags, "%s", name);
#else
	struct shrinker *shrinker = kzalloc(sizeof(*shrinker), GFP_KERNEL);
#endif

	if (!shrinker)
		return NULL;
	shrinker->count_objects = count;
	shrinker->scan_objects = scan;
#ifdef TW_HAVE_SHRINKER_ALLOC
	shrinker_register(shrinker);
#else
	shrinker->flags = flags;
	shrinker->seeks = DEFAULT_SEEKS;
	if (register_shrinker(shrinker, "%s", name)) {
		kfree(shrinker);
		return NULL;
	}
#endif
	return shrinker;
}

static inline void tw_shrinker_remove(struct shrinker *shrinker)
{
#ifdef TW_HAVE_SHRINKER_ALLOC
	shrinker_free(shrinker);
#else
	unregister_shrinker(shrinker);
	kfree(shrinker);
#endif
}

#ifdef TW_HAVE_LIST_LRU_ADD_OBJ
#define tw_list_lru_add list_lru_add_obj
#define tw_list_lru_del list_lru_del_obj
#else
#define tw_list_lru_add list_lru_add
#define tw_list_lru_del list_lru_del
#endif

#endif /* TW_COMPAT_H */
