/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TW_HEADROOM_H
#define TW_HEADROOM_H

#include <linux/types.h>

size_t tw_headroom(size_t wanted);

static inline bool tw_headroom_has(size_t bytes)
{
	return tw_headroom(bytes) == bytes;
}

#endif /* TW_HEADROOM_H */
