// SPDX-License-Identifier: GPL-2.0-only
/* Mapping the table, the generations or a journal. A fault allocates nothing. */
#include <linux/mm.h>

#include "compat.h"
#include "instance.h"
#include "journal.h"
#include "memory.h"
#include "mmap.h"

#define JOURNAL_PGOFF	  PFN_DOWN(TWHEEL_MAP_JOURNAL)
#define GENERATIONS_PGOFF PFN_DOWN(TWHEEL_MAP_GENERATIONS)

/* The mapping holds the file open, and a page stays until the file is closed. */
static vm_fault_t area_fault(struct vm_fault *vmf)
{
	struct tw_instance *instance = vmf->vma->vm_file->private_data;
	const struct tw_area *area = vmf->vma->vm_private_data;
	pgoff_t number = vmf->pgoff - (area == &instance->map_area ? 0 : GENERATIONS_PGOFF);
	struct page *page = NULL;

	spin_lock_irq(&instance->lock);
	if (number < area->count)
		page = area->pages[array_index_nospec(number, area->count)];
	spin_unlock_irq(&instance->lock);
	if (!page)
		return VM_FAULT_SIGBUS;
	get_page(page);
	vmf->page = page;
	return 0;
}

static const struct vm_operations_struct area_operations = {
	.fault = area_fault,
};

/* Whether @vma is part of the @size bytes from page @first on. */
static bool lies_within(struct vm_area_struct *vma, pgoff_t first, size_t size)
{
	pgoff_t start = vma->vm_pgoff - first;

	return start < PFN_UP(size) && vma_pages(vma) <= PFN_UP(size) - start;
}

static void map_area(struct vm_area_struct *vma, struct tw_area *area)
{
	tw_vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &area_operations;
	vma->vm_private_data = area;
}

static int map_table(struct tw_instance *instance, struct vm_area_struct *vma)
{
	tw_instance_admit(instance);
	/* That is a second handle, even if it is in the same process. */
	if (!vma->vm_pgoff && test_and_set_bit(TW_MAPPED, &instance->sharing))
		tw_instance_share(instance);
	map_area(vma, &instance->map_area);
	return 0;
}

static int map_generations(struct tw_instance *instance, struct vm_area_struct *vma)
{
	size_t pages = vma->vm_pgoff - GENERATIONS_PGOFF + vma_pages(vma);
	int ret = tw_memory_reserve_generations(instance, pages * PAGE_SIZE);

	if (!ret)
		map_area(vma, &instance->generation_area);
	return ret;
}

int tw_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct tw_instance *instance = file->private_data;
	/* A set-up may yet lower it, but faults check for themselves. */
	u32 limit = READ_ONCE(instance->table.setup.limit);

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (lies_within(vma, 0, tw_table_map_size(limit)))
		return tw_memory_reserve(instance, 0) ?: map_table(instance, vma);
	if (lies_within(vma, JOURNAL_PGOFF, sizeof(struct twheel_journal)))
		return tw_memory_reserve(instance, 0) ?: tw_journal_mmap(instance, vma);
	if (lies_within(vma, GENERATIONS_PGOFF, limit * sizeof(u32)))
		return tw_memory_reserve(instance, 0) ?: map_generations(instance, vma);
	return -EINVAL;
}
