/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The core's primitives, in the kernel. user.h has the same for a process. */
#ifndef TW_KERNEL_H
#define TW_KERNEL_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/overflow.h>
#include <linux/prefetch.h>
#include <linux/string.h>
#include <linux/time.h>
#include <linux/types.h>

#define TW_IN_KERNEL true
/* The type of a table's words. */
#define TW_WORDS u64 *

static __always_inline u64 *tw_word_in(u64 *words, size_t index)
{
	return &words[index];
}

struct tw_generations {
	const u32 *array;
	size_t count;
};

/* NULL if @index has no generation. */
static inline const u32 *tw_generation_in(const struct tw_generations *generations, size_t index)
{
	if (index >= generations->count)
		return NULL;
	return &generations->array[array_index_nospec(index, generations->count)];
}

#endif /* TW_KERNEL_H */
