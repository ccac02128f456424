/* SPDX-License-Identifier: GPL-2.0-only */
/* ioctl() of /dev/twheel. */
#ifndef TW_IOCTL_H
#define TW_IOCTL_H

#include <linux/fs.h>

long tw_ioctl(struct file *file, unsigned int command, unsigned long argument);

#endif /* TW_IOCTL_H */
