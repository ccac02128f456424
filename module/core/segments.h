/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * How a process stores an array that has an item for each index. Threads use such an
 * array without a lock, so it may never move, and reserving its whole range would waste
 * address space. So it is made of segments, each twice as long as the one before.
 */
#ifndef TW_SEGMENTS_H
#define TW_SEGMENTS_H

#include <stddef.h>
#include <stdint.h>

/* Segment n has 2^n items. The lowest has a page of words, and the highest passes any limit. */
#define TW_FIRST_SEGMENT 9
#define TW_SEGMENTS	 27

struct tw_segments {
	/* Where index 0 would be if the segment reached back to it, or 0 if it is absent. */
	uintptr_t origins[TW_SEGMENTS];
	/* Its first item. A leak checker can follow this, unlike the origin. */
	void *starts[TW_SEGMENTS];
};

static inline size_t tw_segment_of(size_t index)
{
	return (unsigned int)__builtin_clzll(index + (1U << TW_FIRST_SEGMENT)) ^ 63;
}

static inline size_t tw_segment_length(size_t segment)
{
	return (size_t)1 << segment;
}

static inline size_t tw_segment_first_index(size_t segment)
{
	return tw_segment_length(segment) - tw_segment_length(TW_FIRST_SEGMENT);
}

/* The segment of @index is present. */
static inline void *tw_segments_item(const struct tw_segments *array, size_t index, size_t size)
{
	return (void *)(__atomic_load_n(&array->origins[tw_segment_of(index)], __ATOMIC_RELAXED) +
			index * size);
}

/* The same, or NULL if it is absent. */
static inline void *tw_segments_find(const struct tw_segments *array, size_t index, size_t size)
{
	/* Pairs with tw_segments_add(). */
	uintptr_t origin = __atomic_load_n(&array->origins[tw_segment_of(index)], __ATOMIC_ACQUIRE);

	return origin ? (void *)(origin + index * size) : NULL;
}

/* Return: the segment's start, which is not @start if another thread added one first. */
static inline void *tw_segments_add(struct tw_segments *array, size_t segment, void *start,
				    size_t size)
{
	void *first = __sync_val_compare_and_swap(&array->starts[segment], NULL, start) ?: start;

	/* Pairs with tw_segments_find(). */
	__atomic_store_n(&array->origins[segment],
			 (uintptr_t)first - tw_segment_first_index(segment) * size,
			 __ATOMIC_RELEASE);
	return first;
}

#endif /* TW_SEGMENTS_H */
