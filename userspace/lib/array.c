// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "array.h"

/* Below this, copying is quick, and a mapping would be a waste. */
#define MAPPED_BYTES (256UL << 10)
/* The kernel aligns such lengths, and then moves whole page tables. */
#define TABLE_BYTES (2UL << 20)

static void *reallocate(void *array, size_t bytes, size_t wanted)
{
	char *larger = realloc(array, wanted);

	if (larger)
		memset(larger + bytes, 0, wanted - bytes);
	return larger;
}

static void *remap(void *array, size_t bytes, size_t wanted)
{
	void *larger = bytes >= MAPPED_BYTES ? mremap(array, bytes, wanted, MREMAP_MAYMOVE) :
					       mmap(NULL, wanted, PROT_READ | PROT_WRITE,
						    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (larger == MAP_FAILED)
		return NULL;
	if (array && bytes < MAPPED_BYTES) {
		memcpy(larger, array, bytes);
		free(array);
	}
	return larger;
}

void *tw_array_extend(void *array, size_t *bytes, size_t wanted, bool *failed)
{
	void *larger;

	if (wanted <= *bytes)
		return array;
	if (wanted > 4 * TABLE_BYTES)
		wanted += -wanted % TABLE_BYTES;
	larger = wanted < MAPPED_BYTES ? reallocate(array, *bytes, wanted) :
					 remap(array, *bytes, wanted);
	if (!larger) {
		*failed = true;
		return array;
	}
	*bytes = wanted;
	return larger;
}

void tw_array_free(void *array, size_t bytes)
{
	if (bytes < MAPPED_BYTES)
		free(array);
	else
		munmap(array, bytes);
}
