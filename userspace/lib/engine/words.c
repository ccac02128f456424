// SPDX-License-Identifier: MIT
/* None of this takes a lock, as a signal handler's insert may need it. */
#include <sys/mman.h>
#include <unistd.h>

#include "words.h"

static_assert(sizeof(struct twheel_map) == sizeof(u64) << TW_FIRST_SEGMENT,
	      "each segment starts at a power of two in the device's file");

static size_t offset_of(size_t segment)
{
	return sizeof(u64) << segment;
}

/* The last one ends at the limit. */
static size_t length_of(const struct tw_engine *engine, size_t segment)
{
	return min(tw_segment_length(segment), engine->limit - tw_segment_first_index(segment));
}

static void *map_range(const struct tw_engine *engine, size_t offset, size_t size)
{
	if (engine->process)
		return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, engine->fd, (off_t)offset);
}

/* Where pages are large, the device's first segments are in the page that has the map. */
static bool is_in_map(const struct tw_engine *engine, size_t segment)
{
	return !engine->process && offset_of(segment) < (size_t)getpagesize();
}

static void *map_segment(const struct tw_engine *engine, size_t segment)
{
	if (is_in_map(engine, segment))
		return (char *)engine->map + offset_of(segment);
	return map_range(engine, offset_of(segment), length_of(engine, segment) * sizeof(u64));
}

static void unmap_segment(const struct tw_engine *engine, size_t segment, void *start)
{
	if (start && !is_in_map(engine, segment))
		munmap(start, length_of(engine, segment) * sizeof(u64));
}

int tw_words_map(const struct tw_engine *engine, u64 count, struct tw_growth *growth)
{
	*growth = (struct tw_growth){ 0 };
	for (size_t segment = TW_FIRST_SEGMENT; tw_segment_first_index(segment) < count;
	     segment++) {
		void *start = tw_segments_find(&engine->words, tw_segment_first_index(segment), 0) ?
				      NULL :
				      map_segment(engine, segment);

		if (start == MAP_FAILED)
			return tw_mmap_error();
		growth->starts[segment] = start;
	}
	return 0;
}

int tw_words_finish(struct tw_engine *engine, const struct tw_growth *growth, int error)
{
	for (size_t segment = TW_FIRST_SEGMENT; segment < TW_SEGMENTS; segment++) {
		void *start = growth->starts[segment];

		if (start && (error || tw_segments_add(&engine->words, segment, start,
						       sizeof(u64)) != start))
			unmap_segment(engine, segment, start);
	}
	return error;
}

/* A segment of generations does not start on a page. */
static void unmap_generations(const struct tw_engine *engine, size_t segment, char *start)
{
	const size_t into_page = (uintptr_t)start % (size_t)getpagesize();

	if (start)
		munmap(start - into_page, into_page + length_of(engine, segment) * sizeof(u32));
}

int tw_generations_map(struct tw_engine *engine, u64 count)
{
	for (size_t segment = TW_FIRST_SEGMENT; tw_segment_first_index(segment) < count;
	     segment++) {
		const size_t offset = tw_segment_first_index(segment) * sizeof(u32);
		const size_t into_page = offset % (size_t)getpagesize();
		char *start;

		if (tw_segments_find(&engine->generations, tw_segment_first_index(segment), 0))
			continue;
		start = map_range(engine, TWHEEL_MAP_GENERATIONS + offset - into_page,
				  into_page + length_of(engine, segment) * sizeof(u32));
		if (start == MAP_FAILED)
			return tw_mmap_error();
		start += into_page;
		if (tw_segments_add(&engine->generations, segment, start, sizeof(u32)) != start)
			unmap_generations(engine, segment, start);
	}
	return 0;
}

void tw_words_unmap(struct tw_engine *engine)
{
	for (size_t segment = TW_FIRST_SEGMENT; segment < TW_SEGMENTS; segment++) {
		unmap_segment(engine, segment, engine->words.starts[segment]);
		unmap_generations(engine, segment, engine->generations.starts[segment]);
	}
}
