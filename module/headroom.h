/* SPDX-License-Identifier: GPL-2.0-only */
/* How much memory the caller's cgroups and the machine can spare. */
#ifndef TW_HEADROOM_H
#define TW_HEADROOM_H

#include <linux/types.h>

size_t tw_headroom(size_t wanted);
bool tw_headroom_make(size_t bytes);

#endif /* TW_HEADROOM_H */
