/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TW_GFP_H
#define TW_GFP_H

#include <linux/gfp.h>

/* At its cgroup's limit, a caller gets ENOMEM instead of the OOM killer. */
#define TW_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

#endif /* TW_GFP_H */
