/* SPDX-License-Identifier: MIT */
/* One dispatch, for a caller that holds the lock. */
#ifndef TW_DISPATCH_H
#define TW_DISPATCH_H

#include "handle.h"

/* Drops the lock. @given is how many records the caller has queued, or -1 to read a batch. */
int tw_dispatch(struct twheel *wheel, u64 until_ns, twheel_handler *handler, void *context,
		int given);

#endif /* TW_DISPATCH_H */
