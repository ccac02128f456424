/* SPDX-License-Identifier: MIT */
/* Joining ids and timer objects to a handle. */
#ifndef TW_REGISTRY_H
#define TW_REGISTRY_H

#include "ids.h"

/* Return: the handle's ids, locked; or NULL if there was no memory to make them. */
struct tw_ids *tw_registry_lock(struct twheel *wheel);

#endif /* TW_REGISTRY_H */
