/* SPDX-License-Identifier: MIT */
/*
 * Programs that are already compiled rely on every number that is pinned. So add
 * pins with each addition to a header, and never change one.
 */
#ifndef ABI_PIN_H
#define ABI_PIN_H

#include <assert.h>
#include <stddef.h>

#define VALUE(name, value) static_assert((name) == (value), #name " has changed")

#define SIZE(type, size) VALUE(sizeof(struct type), size)

/* With padding forbidden by -Wpadded, the offsets fix each member's size too. */
#define OFFSET(type, member, offset) VALUE(offsetof(struct type, member), offset)

#endif /* ABI_PIN_H */
