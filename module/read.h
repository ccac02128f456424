/* SPDX-License-Identifier: GPL-2.0-only */
/* read() and poll() of /dev/twheel. */
#ifndef TW_READ_H
#define TW_READ_H

#include <linux/fs.h>
#include <linux/poll.h>

ssize_t tw_read_iter(struct kiocb *iocb, struct iov_iter *to);
__poll_t tw_poll(struct file *file, poll_table *wait);

#endif /* TW_READ_H */
