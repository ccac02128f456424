/* SPDX-License-Identifier: MIT */
/* One dispatch, for a caller that holds the lock. */
#ifndef TW_DISPATCH_H
#define TW_DISPATCH_H

#include "handle.h"

/* Drops the lock. Deliver @given records from the queue, or if that is -1, a batch. */
int tw_dispatch(struct twheel *wheel, u64 until_ns, twheel_handler *handler, void *context,
		int given);

#endif /* TW_DISPATCH_H */
