// SPDX-License-Identifier: MIT
/* None of this takes a lock, as a signal handler's insert may need it. */
#include <sys/mman.h>
#include <unistd.h>

#include "words.h"

static_assert(sizeof(struct twheel_map) == sizeof(u64) << TW_FIRST_SEGMENT,
	      "segments of words start at powers of two, so none crosses the first page's end");

/* Where a segment lies in the device's file. */
struct extent {
	size_t offset, size;
	/* It need not start on a page. */
	size_t into_page;
};

static size_t item_size(const struct tw_engine *engine, const struct tw_segments *array)
{
	return array == &engine->words ? sizeof(u64) : sizeof(u32);
}

/* The last segment ends at the limit. */
static struct extent extent_of(const struct tw_engine *engine, const struct tw_segments *array,
			       size_t segment)
{
	const size_t first = tw_segment_first_index(segment), size = item_size(engine, array);
	const size_t offset = first * size +
			      (array == &engine->words ? TWHEEL_MAP_WORDS : TWHEEL_MAP_GENERATIONS);

	return (struct extent){
		.offset = offset,
		.size = min(tw_segment_length(segment), engine->limit - first) * size,
		.into_page = offset % (size_t)getpagesize(),
	};
}

/* Where pages are large, the device's first words are in the page that has the map. */
static bool is_in_map(const struct tw_engine *engine, struct extent extent)
{
	return !engine->process && extent.offset == extent.into_page;
}

static void *map_extent(const struct tw_engine *engine, struct extent extent)
{
	const size_t size = extent.into_page + extent.size;
	char *page = (char *)engine->map;

	if (engine->process)
		page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	else if (!is_in_map(engine, extent))
		page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, engine->fd,
			    (off_t)(extent.offset - extent.into_page));
	return page == MAP_FAILED ? page : page + extent.into_page;
}

static void unmap_extent(const struct tw_engine *engine, struct extent extent, char *start)
{
	if (start && !is_in_map(engine, extent))
		munmap(start - extent.into_page, extent.into_page + extent.size);
}

int tw_growth_begin(const struct tw_engine *engine, struct tw_segments *array, u64 count,
		    struct tw_growth *growth)
{
	*growth = (struct tw_growth){ .array = array };
	for (size_t segment = TW_FIRST_SEGMENT; tw_segment_first_index(segment) < count;
	     segment++) {
		void *start = tw_segments_find(array, tw_segment_first_index(segment), 0) ?
				      NULL :
				      map_extent(engine, extent_of(engine, array, segment));

		if (start == MAP_FAILED)
			return tw_mmap_error();
		growth->starts[segment] = start;
	}
	return 0;
}

int tw_growth_end(const struct tw_engine *engine, const struct tw_growth *growth, int error)
{
	struct tw_segments *array = growth->array;

	for (size_t segment = TW_FIRST_SEGMENT; segment < TW_SEGMENTS; segment++) {
		void *start = growth->starts[segment];

		if (start && (error || tw_segments_add(array, segment, start,
						       item_size(engine, array)) != start))
			unmap_extent(engine, extent_of(engine, array, segment), start);
	}
	return error;
}

void tw_words_unmap(const struct tw_engine *engine)
{
	for (size_t segment = TW_FIRST_SEGMENT; segment < TW_SEGMENTS; segment++) {
		unmap_extent(engine, extent_of(engine, &engine->words, segment),
			     engine->words.starts[segment]);
		unmap_extent(engine, extent_of(engine, &engine->generations, segment),
			     engine->generations.starts[segment]);
	}
}
