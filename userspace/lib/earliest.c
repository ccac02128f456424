// SPDX-License-Identifier: MIT
/*
 * The search for the earliest deadline. It goes down the tree of bounds.h, to the lowest bound
 * first, passes over each that is no earlier than the best so far, and tightens the others.
 */
#include <stdlib.h>

#include "bounds.h"
#include "object.h"

#define FAN_OUT (1U << TW_BOUND_BITS)

struct search {
	struct twheel *wheel;
	u32 capacity;
	/* Some insert may have bypassed the bounds, so each counts as 0. */
	bool distrust;
	u64 best_ns;
};

/* Look at the words from @first on that share a bound. Return: that bound. */
static u64 search_words(struct search *search, u32 first)
{
	const struct tw_scale *scale = &search->wheel->engine.scale;
	const u32 count = min(search->capacity - first, FAN_OUT);
	const u64 *words = tw_word_of(search->wheel, first);
	u64 earliest = U64_MAX, stopped = U64_MAX, time_ns = TWHEEL_NEVER;

	for (u32 i = 0; i < count; i++) {
		const u64 word = READ_ONCE(words[i]);
		struct twheel_result timer;

		if (tw_word_state(word) == TWHEEL_IDLE) {
			/* A stopped timer may be started again by a move. */
			if (tw_word_stopped(word))
				stopped = min(stopped, word);
		} else if (likely(tw_word_state(word) != TWHEEL_PERIODIC)) {
			earliest = min(earliest, word);
		} else if (twheel_peek(search->wheel, first + i, &timer) < 0) {
			time_ns = 0;
		} else if (timer.state != TWHEEL_IDLE) {
			time_ns = min(time_ns, timer.deadline_ns);
		}
	}
	time_ns = min(time_ns, tw_time_to_ns(scale, tw_word_time(earliest)));
	search->best_ns = min(search->best_ns, time_ns);
	return min(time_ns, tw_time_to_ns(scale, tw_word_time(stopped)));
}

/* Without bounds: look at each word from @first up to @end. */
static void search_all_words(struct search *search, u64 first, u64 end)
{
	for (u64 index = first; index < min(end, search->capacity); index += FAN_OUT)
		search_words(search, (u32)index);
}

/* Return: the place of the lowest of @count @bounds that is not in @done, or @count. */
static u32 lowest_bound(const struct search *search, const u64 *bounds, u32 count, u64 done)
{
	u64 lowest_ns = search->best_ns;
	u32 lowest = count;

	if (search->distrust)
		return hweight64(done);
	for (u32 i = 0; i < count; i++) {
		const u64 bound_ns = READ_ONCE(bounds[i]);

		if (bound_ns < lowest_ns && !(done & BIT_ULL(i))) {
			lowest_ns = bound_ns;
			lowest = i;
		}
	}
	return lowest;
}

/* Search under the bounds of @level from the number @first on. Return: the bound above them. */
/* NOLINTNEXTLINE(misc-no-recursion): it is TW_BOUND_LEVELS deep. */
static u64 search_under(struct search *search, u32 level, u32 first)
{
	const u32 last = (search->capacity - 1) >> (level * TW_BOUND_BITS);
	const u32 count = min(last - first + 1, FAN_OUT);
	u64 *bounds = tw_array_item(&search->wheel->bounds->levels[level - 1], first, sizeof(u64));
	u64 done = 0, bound_ns = TWHEEL_NEVER;

	if (!bounds) {
		search_all_words(search, (u64)first << (level * TW_BOUND_BITS),
				 (u64)(first + count) << (level * TW_BOUND_BITS));
		return 0;
	}
	for (u32 i; (i = lowest_bound(search, bounds, count, done)) < count; done |= BIT_ULL(i)) {
		const u32 below = (first + i) * FAN_OUT;

		/* Pairs with tw_bounds_lower(). An insert from now on leaves 0 here, for good. */
		xchg(&bounds[i], TWHEEL_NEVER);
		cmpxchg64_relaxed(&bounds[i], TWHEEL_NEVER,
				  level > 1 ? search_under(search, level - 1, below) :
					      search_words(search, below));
	}
	for (u32 i = 0; i < count; i++)
		bound_ns = min(bound_ns, READ_ONCE(bounds[i]));
	return bound_ns;
}

static bool make_bounds(struct twheel *wheel)
{
	struct tw_bounds *bounds = calloc(1, sizeof(*bounds));

	/* An object's start has no barrier, but has the lock. */
	tw_lock(wheel);
	/* Pairs with tw_bounds_lower(). */
	smp_store_release(&wheel->bounds, bounds);
	tw_unlock(wheel);
	return bounds;
}

static void search_from_top(struct search *search, struct tw_bounds *bounds)
{
	struct tw_local *local = search->wheel->local;
	const u64 ioctl_inserts = tw_map_ioctl_inserts(search->wheel->engine.map);

	search->distrust = !local->bounds_hold || ioctl_inserts != bounds->ioctl_inserts ||
			   search->capacity != bounds->capacity;
	local->bounds_hold = true;
	bounds->ioctl_inserts = ioctl_inserts;
	bounds->capacity = search->capacity;
	search_under(search, TW_BOUND_LEVELS, 0);
}

/* Return: false if the bounds cannot be used. */
static bool search_bounds(struct search *search)
{
	struct twheel *wheel = search->wheel;
	bool usable;

	/* Other processes and handles do not tell this one of their inserts. */
	if (!tw_handle_is_ours(wheel) || tw_map_is_shared(wheel->engine.map) ||
	    READ_ONCE(wheel->family->shares_words) || tw_has_shared_ids(wheel) ||
	    xchg(&wheel->local->searching, true))
		return false;
	usable = wheel->bounds || make_bounds(wheel);
	if (usable)
		search_from_top(search, wheel->bounds);
	/* Pairs with the exchange above. */
	smp_store_release(&wheel->local->searching, false);
	return usable;
}

uint64_t twheel_earliest(struct twheel *wheel)
{
	struct search search = { .wheel = wheel, .best_ns = TWHEEL_NEVER };

	/* If some words cannot be mapped, err on the early side. */
	if (tw_handle_catch_up(wheel, U64_MAX) < 0)
		return 0;
	search.capacity = tw_capacity(wheel);
	if (search.capacity && !search_bounds(&search))
		search_all_words(&search, 0, search.capacity);
	return search.best_ns;
}
