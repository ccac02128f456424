// SPDX-License-Identifier: GPL-2.0-only
/* Any part of the table below the limit can be mapped. A fault allocates nothing. */
#include <linux/mm.h>

#include "compat.h"
#include "instance.h"
#include "memory.h"
#include "mmap.h"

/* The mapping holds the file open, and a page stays until the file is closed. */
static vm_fault_t map_fault(struct vm_fault *vmf)
{
	struct tw_instance *instance = vmf->vma->vm_file->private_data;
	struct page *page = NULL;

	spin_lock_irq(&instance->lock);
	if (vmf->pgoff < instance->map_area.count)
		page = instance->map_area
			       .pages[array_index_nospec(vmf->pgoff, instance->map_area.count)];
	spin_unlock_irq(&instance->lock);
	if (!page)
		return VM_FAULT_SIGBUS;
	get_page(page);
	vmf->page = page;
	return 0;
}

static const struct vm_operations_struct map_operations = {
	.fault = map_fault,
};

int tw_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct tw_instance *instance = file->private_data;
	size_t map_size = tw_table_map_size(READ_ONCE(instance->table.setup.limit));
	size_t pages = PFN_UP(map_size);
	int ret;

	/* A set-up may yet lower the limit, but faults check for themselves. */
	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff >= pages ||
	    vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
	ret = tw_memory_reserve(instance, 0);
	if (ret)
		return ret;
	tw_instance_admit(instance);
	/* That is a second handle, even if it is in the same process. */
	if (!vma->vm_pgoff && test_and_set_bit(TW_MAPPED, &instance->sharing))
		tw_instance_share(instance);
	tw_vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &map_operations;
	return 0;
}
