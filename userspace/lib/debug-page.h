/* SPDX-License-Identifier: MIT */
/* Showing twheelctl where a handle's objects and labels are. */
#ifndef TW_SIGN_H
#define TW_SIGN_H

#include "ids.h"

/* It may fail, which only twheelctl will notice. */
void tw_sign_post(const struct twheel *wheel, struct tw_ids *ids);
void tw_sign_remove(struct tw_ids *ids);

#endif /* TW_SIGN_H */
