/* SPDX-License-Identifier: MIT */
/* Keeping raw ids off the indexes of timer objects. */
#ifndef TW_GUARD_H
#define TW_GUARD_H

#include "ids.h"

/* Under the lock. Objects may take the indexes from @first up to @end. */
int tw_guard_add(struct twheel *wheel, u32 first, u32 end);
/* Under the lock. The index has gone to a raw id. */
void tw_guard_remove(struct tw_ids *ids, u32 index);

/* These two take the lock themselves, or need none. */
bool tw_guard_owns(struct twheel *wheel, u32 index);
void tw_guard_close(struct tw_ids *ids);

#endif /* TW_GUARD_H */
