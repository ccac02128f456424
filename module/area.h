/* SPDX-License-Identifier: GPL-2.0-only */
/* Zeroed memory that is charged, contiguous to the kernel, and able to grow. */
#ifndef TW_AREA_H
#define TW_AREA_H

#include <linux/gfp.h>
#include <linux/mm_types.h>

/* At its cgroup's limit, a caller gets ENOMEM instead of the OOM killer. */
#define TW_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* All zeroes is an empty area. */
struct tw_area {
	void *base;
	struct page **pages;
	unsigned int count;
};

int tw_area_extend(const struct tw_area *area, size_t size, struct tw_area *extended);
void tw_area_drop(struct tw_area *view, const struct tw_area *kept);
void tw_area_free(struct tw_area *area);

static inline size_t tw_area_footprint(const struct tw_area *area)
{
	return area->count * (PAGE_SIZE + sizeof(*area->pages));
}

#endif /* TW_AREA_H */
