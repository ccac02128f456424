// SPDX-License-Identifier: MIT
/*
 * Handing out shared ids. An index is free if its word is 0, so there is no list for a death
 * to spoil. The search goes round and round the indexes below a bound, which is raised only
 * after a lap that found few free. That keeps them dense, at a constant cost for each id.
 */
#include "arm.h"
#include "generation.h"
#include "inherit.h"
#include "journal.h"

/* The bound is raised if a lap found no more than one index in so many to be free. */
#define CROWDED	     16
#define LEAST_GROWTH 64
/* The map's @id_search is the next index, and above it how many this lap has found. */
#define ONE_FOUND BIT_ULL(32)

/* Only once the memory is there, so that other processes need only map it. */
static int raise_bound(struct twheel *wheel, u64 bound)
{
	const u64 higher = min(bound + bound / 8 + LEAST_GROWTH, wheel->engine.limit);
	int ret = bound < higher ? tw_generations_grow(wheel, higher) : -ENOSPC;

	/* Pairs with tw_id_bound(). */
	if (!ret)
		try_cmpxchg64(&wheel->engine.map->id_bound, &bound, higher);
	return ret;
}

static u64 first_free(const struct twheel *wheel, u64 index, u64 bound)
{
	while (index < bound && READ_ONCE(*tw_word_of(wheel, index)))
		index++;
	return index;
}

/* Find an index that is free, and that no other search is given in this lap. */
static int find_index(struct twheel *wheel, u32 *found)
{
	struct twheel_map *map = wheel->engine.map;

	for (int laps = 0, refusal = 0;;) {
		u64 search = READ_ONCE(map->id_search), count = search / ONE_FOUND, index;
		const u64 bound = tw_id_bound(wheel);
		int ret = bound ? tw_has_generation(wheel, (u32)bound - 1) : 1;

		if (ret <= 0)
			return ret ?: -EIO;
		index = first_free(wheel, search % ONE_FOUND, bound);
		if (index < bound) {
			*found = (u32)index;
			if (try_cmpxchg64(&map->id_search, &search,
					  (count + 1) * ONE_FOUND + index + 1))
				return 0;
			continue;
		}
		if (count <= bound / CROWDED && !refusal) {
			refusal = raise_bound(wheel, bound);
			if (!refusal)
				continue;
		}
		if (laps && refusal)
			return refusal;
		laps += try_cmpxchg64(&map->id_search, &search, 0);
	}
}

/* No tag is 0, as that of a plain index is, or an object's. */
static u32 next_generation(u32 generation)
{
	do {
		generation = max(generation + 1, TW_FIRST_GENERATION);
	} while (!(u8)generation || (u8)generation == TWHEEL_TIMER_TAG);
	return generation;
}

/* Return: 0; 1 if @index was not free after all; or an error. */
static int arm_new(struct twheel *wheel, u32 index, u64 deadline_ns, uint64_t *id)
{
	const u64 taken = tw_word_taken(READ_ONCE(wheel->key));
	u32 *latest = tw_generation_of(wheel, index);
	u64 *shared = tw_word_of(wheel, index);
	u64 new_id;
	int ret;

	if (!tw_word_replace(shared, 0, taken))
		return 1;
	new_id = (u64)next_generation(READ_ONCE(*latest)) << 32 | index;
	WRITE_ONCE(*latest, (u32)(new_id >> 32));
	ret = tw_insert_slowly(wheel, index,
			       tw_word_at(&wheel->engine.scale, deadline_ns,
					  tw_word_filed(0, new_id, TWHEEL_PRIORITY_NORMAL)),
			       tw_raw_access(wheel));
	if (ret < 0) {
		tw_word_unmark(shared, taken, false);
		return ret;
	}
	*id = new_id;
	return 0;
}

int twheel_insert_new(struct twheel *wheel, uint64_t deadline_ns, uint64_t *id)
{
	int ret = tw_permit(wheel, TW_NEED_RECORDS);
	u32 index, *inserting;

	if (!ret && unlikely(!tw_journal_is_open(wheel)))
		ret = tw_journal_open(wheel);
	if (ret || READ_ONCE(wheel->has_owners))
		return ret ?: -EBUSY;
	tw_handle_check_thread(wheel);
	do {
		ret = find_index(wheel, &index);
		if (ret)
			break;
		inserting = tw_journal_begin_insert(wheel);
		ret = arm_new(wheel, index, deadline_ns, id);
		tw_journal_end_insert(inserting);
	} while (ret > 0);
	return ret;
}
