/* SPDX-License-Identifier: GPL-2.0-only */
/* A wheel's lines in /proc/PID/fdinfo. */
#ifndef TW_FDINFO_H
#define TW_FDINFO_H

#include <linux/fs.h>

void tw_show_fdinfo(struct seq_file *seq, struct file *file);

#endif /* TW_FDINFO_H */
