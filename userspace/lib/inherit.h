/* SPDX-License-Identifier: MIT */
/*
 * A handle that a child has inherited by fork(). Raw ids on the device are shared. All else
 * stays the parent's for as long as that lives and keeps the handle open: the child may
 * only tidy up, which does not touch the wheel. After that, the child takes the handle over.
 */
#ifndef TW_INHERIT_H
#define TW_INHERIT_H

#include "handle.h"

enum tw_need {
	/* To change raw timers. */
	TW_NEED_WORDS,
	/* To read records, or change every timer. */
	TW_NEED_RECORDS,
	/* To use allocated ids or objects. */
	TW_NEED_OWNERS,
};

/* For a handle that is this process's. NULL if there is no memory. */
struct tw_family *tw_family_create(void);
void tw_family_free(struct tw_family *family);
int tw_inherit(struct twheel *wheel, enum tw_need need);
/* Fill in the struct tw_local, if this is the first call in this process. */
void tw_notice_process(struct twheel *wheel);
/* Under the lock: the wheel is now this process's. */
void tw_take_over(struct twheel *wheel);

/* Not under the lock. Return: 0 if this process may do what it needs to, or else -ECHILD. */
static __always_inline int tw_permit(struct twheel *wheel, enum tw_need need)
{
	return tw_handle_is_ours(wheel) ? 0 : tw_inherit(wheel, need);
}

#endif /* TW_INHERIT_H */
