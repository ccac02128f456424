/* SPDX-License-Identifier: GPL-2.0-only */
/* mmap() of /dev/twheel. */
#ifndef TW_MMAP_H
#define TW_MMAP_H

#include <linux/fs.h>

int tw_mmap(struct file *file, struct vm_area_struct *vma);

#endif /* TW_MMAP_H */
