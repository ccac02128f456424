/* SPDX-License-Identifier: GPL-2.0-only */
/* The file operations of /dev/twheel. private_data is a struct tw_instance. */
#ifndef TW_FILE_H
#define TW_FILE_H

#include <linux/fs.h>
#include <linux/poll.h>

ssize_t tw_read_iter(struct kiocb *iocb, struct iov_iter *to);
__poll_t tw_poll(struct file *file, poll_table *wait);
long tw_ioctl(struct file *file, unsigned int command, unsigned long argument);
int tw_mmap(struct file *file, struct vm_area_struct *vma);
void tw_show_fdinfo(struct seq_file *seq, struct file *file);

#endif /* TW_FILE_H */
