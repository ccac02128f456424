// SPDX-License-Identifier: GPL-2.0-only
/*
 * An area grows by mapping its pages again, with more after them. Nothing is
 * copied, so the old view stays in use until its owner swaps the two, and the
 * pages that userspace has mapped stay where they are. All of this may sleep.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "area.h"

/* Every wheel starts with one page, and each vmap() leaves vmalloc some purging to do. */
static void *map_pages(struct page **pages, unsigned int count)
{
	return count == 1 ? page_address(pages[0]) : vmap(pages, count, VM_MAP, PAGE_KERNEL);
}

/* Make a second view of @area, of at least @size bytes. Drop one of the two. */
int tw_area_extend(const struct tw_area *area, size_t size, struct tw_area *extended)
{
	unsigned int count = DIV_ROUND_UP(size, PAGE_SIZE);
	struct tw_area view = {};

	*extended = *area;
	if (count <= area->count)
		return 0;

	view.pages = kvmalloc_array(count, sizeof(*view.pages), TW_GFP);
	if (!view.pages)
		return -ENOMEM;
	for (; view.count < area->count; view.count++)
		view.pages[view.count] = area->pages[view.count];

	for (; view.count < count && !fatal_signal_pending(current); view.count++) {
		view.pages[view.count] = alloc_page(TW_GFP | __GFP_ZERO);
		if (!view.pages[view.count])
			break;
		cond_resched();
	}
	if (view.count == count)
		view.base = map_pages(view.pages, count);
	if (!view.base) {
		tw_area_drop(&view, area);
		return -ENOMEM;
	}
	*extended = view;
	return 0;
}

/* Free what @view does not share with @kept. */
void tw_area_drop(struct tw_area *view, const struct tw_area *kept)
{
	if (view->pages == kept->pages)
		return;
	if (view->count > 1)
		vunmap(view->base);
	for (unsigned int i = kept->count; i < view->count; i++) {
		put_page(view->pages[i]);
		cond_resched();
	}
	kvfree(view->pages);
}

void tw_area_free(struct tw_area *area)
{
	const struct tw_area nothing = {};

	tw_area_drop(area, &nothing);
}
