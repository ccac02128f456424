/* SPDX-License-Identifier: MIT */
/* Mapping words and generations, a segment at a time: from the device, or as anonymous memory. */
#ifndef TW_WORDS_H
#define TW_WORDS_H

#include "engine.h"

/* Segments that have been mapped, and that nobody else sees yet. */
struct tw_growth {
	struct tw_segments *array;
	void *starts[TW_SEGMENTS];
};

/* Map what @count of the engine's words or generations lack. tw_growth_end() has to follow. */
int tw_growth_begin(const struct tw_engine *engine, struct tw_segments *array, u64 count,
		    struct tw_growth *growth);
/* Put them to use if @error is 0, and otherwise give them back. Return: @error. */
int tw_growth_end(const struct tw_engine *engine, const struct tw_growth *growth, int error);
/* The generations too. */
void tw_words_unmap(const struct tw_engine *engine);

static inline int tw_grow(const struct tw_engine *engine, struct tw_segments *array, u64 count)
{
	struct tw_growth growth;

	return tw_growth_end(engine, &growth, tw_growth_begin(engine, array, count, &growth));
}

#endif /* TW_WORDS_H */
