// SPDX-License-Identifier: GPL-2.0-only
/* Uses freed memory on purpose, to show that KASAN sees it. */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/slab.h>

static bool in_kernel;
module_param(in_kernel, bool, 0);
MODULE_PARM_DESC(in_kernel, "Leave the use to the kernel's hrtimer code");

static int __init freed_init(void)
{
	struct hrtimer *timer = kzalloc(sizeof(*timer), GFP_KERNEL);
	struct hrtimer *stale = timer;

	if (!timer)
		return -ENOMEM;
	OPTIMIZER_HIDE_VAR(stale);
	kfree(timer);
	return in_kernel ? hrtimer_active(stale) : stale->is_soft;
}
module_init(freed_init);

MODULE_DESCRIPTION("A deliberate use after free, for twheel's tests");
MODULE_LICENSE("GPL");
