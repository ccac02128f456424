/* SPDX-License-Identifier: MIT */
/* The page by which twheelctl finds a handle's callbacks and labels. */
#ifndef TW_DEBUG_PAGE_H
#define TW_DEBUG_PAGE_H

#include "handle.h"

/* Under the lock. If it fails, twheelctl only knows less. */
void tw_debug_page_post(struct twheel *wheel);
void tw_debug_page_remove(struct twheel *wheel);

#endif /* TW_DEBUG_PAGE_H */
