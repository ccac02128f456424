/* SPDX-License-Identifier: GPL-2.0-only */
/* An area is zeroed pages, charged to a cgroup, that the kernel sees as one growing array. */
#ifndef TW_AREA_H
#define TW_AREA_H

#include <linux/mm_types.h>

#include "gfp.h"

/* All zeroes is an empty area. */
struct tw_area {
	void *base;
	struct page **pages;
	unsigned int count;
};

int tw_area_extend(const struct tw_area *area, size_t size, size_t later, struct tw_area *extended);
void tw_area_drop(struct tw_area *view, const struct tw_area *kept);
void tw_area_free(struct tw_area *area);

/* What extending @area to @size adds to its footprint. */
static inline size_t tw_area_growth(const struct tw_area *area, size_t size)
{
	size_t count = max_t(size_t, DIV_ROUND_UP(size, PAGE_SIZE), area->count);

	return (count - area->count) * (PAGE_SIZE + sizeof(*area->pages));
}

/* What it adds until the old view is dropped, as each view has its own list of pages. */
static inline size_t tw_area_peak_growth(const struct tw_area *area, size_t size)
{
	size_t growth = tw_area_growth(area, size);

	return growth ? growth + area->count * sizeof(*area->pages) : 0;
}

static inline size_t tw_area_footprint(const struct tw_area *area)
{
	return area->count * (PAGE_SIZE + sizeof(*area->pages));
}

#endif /* TW_AREA_H */
