// SPDX-License-Identifier: GPL-2.0-only
/* Loses memory on purpose, to show that the search for leaks can find some. */
#include <linux/module.h>
#include <linux/slab.h>

/* Several, as a stale copy of an address on some stack would hide one. */
static void *blocks[8];

static int __init leak_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		WRITE_ONCE(blocks[i], kzalloc(100, GFP_KERNEL));
	return 0;
}

static void __exit leak_exit(void)
{
}

module_init(leak_init);
module_exit(leak_exit);

MODULE_DESCRIPTION("A deliberate leak, for twheel's tests");
MODULE_LICENSE("GPL");
