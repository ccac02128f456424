/* SPDX-License-Identifier: MIT */
/* Zeroed arrays that grow without being copied or cleared, as a dispatcher may be waiting. */
#ifndef TW_ARRAY_H
#define TW_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

/* Return: @array, perhaps moved, with *@bytes at least @wanted; or as it was with *@failed set. */
void *tw_array_extend(void *array, size_t *bytes, size_t wanted, bool *failed);
void tw_array_free(void *array, size_t bytes);

#endif /* TW_ARRAY_H */
