/* SPDX-License-Identifier: MIT */
/* Mapping words and generations, a segment at a time: from the device, or as anonymous memory. */
#ifndef TW_WORDS_H
#define TW_WORDS_H

#include "engine.h"

/* Segments that have been mapped, and that nobody else sees yet. */
struct tw_growth {
	void *starts[TW_SEGMENTS];
};

/* Map what @count words lack. Whatever it returns, tw_words_finish() has to follow. */
int tw_words_map(const struct tw_engine *engine, u64 count, struct tw_growth *growth);
/* Put them to use if @error is 0, and otherwise give them back. Return: @error. */
int tw_words_finish(struct tw_engine *engine, const struct tw_growth *growth, int error);
/* Map what @count generations lack. */
int tw_generations_map(struct tw_engine *engine, u64 count);
/* The generations too. */
void tw_words_unmap(struct tw_engine *engine);

#endif /* TW_WORDS_H */
