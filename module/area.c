// SPDX-License-Identifier: GPL-2.0-only
/*
 * A view is one mapping of an area's pages in the kernel. An area grows by making
 * a second view, with more pages after the old ones. Nothing is copied, so the old
 * view stays in use until its owner swaps the two, and the pages that userspace
 * has mapped stay where they are. All of this may sleep.
 */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "area.h"
#include "headroom.h"

/* Pages taken between checks of the headroom: few, as many callers may be taking them. */
#define PAGES_PER_CHECK 32

/* One page, which every wheel starts with, needs no vmap() and so no TLB flush later. */
static void *map_pages(struct page **pages, unsigned int count)
{
	void *base;

	if (count == 1)
		return page_address(pages[0]);
	base = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	/* Neither vmap() nor the vunmap() of the old view yields, so do it between them. */
	cond_resched();
	return base;
}

/* Others take memory too, so give up as soon as the rest no longer fits. */
static bool fill_view(struct tw_area *view, unsigned int count, size_t later)
{
	for (; view->count < count; view->count++) {
		if (fatal_signal_pending(current))
			return false;
		if (view->count % PAGES_PER_CHECK == PAGES_PER_CHECK - 1 &&
		    !tw_headroom_make((count - view->count) * PAGE_SIZE + later))
			return false;
		view->pages[view->count] = alloc_page(TW_GFP | __GFP_ZERO);
		if (!view->pages[view->count])
			return false;
		cond_resched();
	}
	return true;
}

/*
 * Make a second view of @area, of at least @size bytes. Drop one of the two.
 * The caller has found headroom for this, and for the bytes that it needs @later.
 */
int tw_area_extend(const struct tw_area *area, size_t size, size_t later, struct tw_area *extended)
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

	if (fill_view(&view, count, later))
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
