/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every difference between the kernels that twheel supports, from 6.1 on. Kbuild
 * probes the headers for each TW_HAVE_*. The names are our own, because any kernel
 * may gain the newer ones by a backport.
 */
#ifndef TW_COMPAT_H
#define TW_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>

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

#endif /* TW_COMPAT_H */
