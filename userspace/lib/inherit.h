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
	/* To change every timer. */
	TW_NEED_ALL_WORDS,
	/* To read records, or make shared ids. */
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
/* Drop the records that have been read, and the marks of those that are running. */
void tw_forget_records(struct twheel *wheel);
/* Under the lock: the wheel is now this process's. */
void tw_take_over(struct twheel *wheel);

/* Whether this child shares the wheel's raw ids and records, and tw_inherit() has no more to do. */
static __always_inline bool tw_has_joined(const struct twheel *wheel)
{
	/* Pairs with tw_inherit(). */
	return smp_load_acquire(&wheel->local->joined) && !READ_ONCE(wheel->engine.map->owner);
}

/*
 * Not under the lock. Return: 0 if this handle may do what it needs to; or -ECHILD, or as
 * tw_handle_check_owner(). Whether it may have its first object is decided when it takes it.
 */
static __always_inline int tw_permit(struct twheel *wheel, enum tw_need need)
{
	int ret = tw_handle_is_ours(wheel) || (need != TW_NEED_OWNERS && tw_has_joined(wheel)) ?
			  0 :
			  tw_inherit(wheel, need);

	if (ret || need == TW_NEED_WORDS)
		return ret;
	ret = tw_handle_check_owner(wheel);
	return ret == -EBUSY && need != TW_NEED_RECORDS ? 0 : ret;
}

#endif /* TW_INHERIT_H */
