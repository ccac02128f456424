// SPDX-License-Identifier: MIT
/*
 * A handler may wait for a timer that is further on in its own batch, or never return.
 * So the handle has a copy of each batch, where the thread's next call finds it. That
 * call changes the handle's turn, which tells the first to go by the copy too.
 */
#include <pthread.h>
#include <stdlib.h>

#include "rest.h"

/* Each record that goes to the front outranks the last. */
#define ROOM_IN_FRONT 2
/*
 * For the fair turns that the engine gives while others pass. When it is used up no
 * more pass, so that a batch has an end. It lasts while up to 48 pass each of 128.
 */
#define ROOM_BEHIND 384

static uintptr_t self(void)
{
	return (uintptr_t)pthread_self();
}

static __always_inline bool acquire(struct tw_rest *rest, uintptr_t owner)
{
	return READ_ONCE(rest->owner) == owner &&
	       __sync_bool_compare_and_swap(&rest->owner, owner, self());
}

static size_t first_untouched(const struct tw_rest *rest)
{
	size_t bytes = (uintptr_t)rest->reached - (uintptr_t)rest->batch;

	return rest->first + (rest->batch ? bytes / sizeof(*rest->batch) + 1 : 0);
}

/* Unless the batch is @stopped, whoever is going through it has to be told. */
static struct tw_rest *find_own(struct tw_rests *rests, const struct twheel_expiry *stopped)
{
	struct tw_rest *rest = tw_rest_list(rests);

	while (rest && (READ_ONCE(rest->owner) == TW_REST_FREE || READ_ONCE(rest->owner) != self()))
		rest = rest->next;
	if (!rest || !rest->batch)
		return rest;
	if (rest->batch != stopped)
		tw_rest_end_turn(rests);
	rest->first = first_untouched(rest);
	rest->batch = NULL;
	if (rest->first < rest->end)
		return rest;
	tw_rest_end(rest);
	return NULL;
}

void tw_rest_stop(struct tw_rests *rests, const struct twheel_expiry *batch)
{
	find_own(rests, batch);
}

static struct tw_rest *make(struct tw_rests *rests)
{
	struct tw_rest *rest = calloc(1, sizeof(*rest));

	if (!rest)
		return NULL;
	rest->owner = self();
	do {
		rest->next = READ_ONCE(rests->list);
	} while (!__sync_bool_compare_and_swap(&rests->list, rest->next, rest));
	return rest;
}

static noinline struct tw_rest *find_free(struct tw_rests *rests)
{
	struct tw_rest *rest = tw_rest_list(rests);

	if (find_own(rests, NULL))
		return NULL;
	while (rest && !acquire(rest, TW_REST_FREE))
		rest = rest->next;
	return rest ? rest : make(rests);
}

/* Return: false, with @rest ended, if there is no memory. */
static noinline bool grow(struct tw_rest *rest, size_t size)
{
	free(rest->records);
	rest->records = reallocarray(NULL, size, sizeof(*rest->records));
	rest->size = rest->records ? size : 0;
	if (rest->records)
		return true;
	tw_rest_end(rest);
	return false;
}

struct tw_rest *tw_rest_begin(struct tw_rests *rests, const struct twheel_expiry *records,
			      size_t count)
{
	size_t size = ROOM_IN_FRONT + count + ROOM_BEHIND;
	struct tw_rest *rest = tw_rest_list(rests);

	/* Most handles have one, which is free. */
	if (unlikely(!rest || rest->next || !acquire(rest, TW_REST_FREE)))
		rest = find_free(rests);
	if (unlikely(!rest || (rest->size < size && !grow(rest, size))))
		return NULL;
	rest->first = ROOM_IN_FRONT;
	rest->end = ROOM_IN_FRONT + count;
	rest->batch = NULL;
	memcpy(rest->records + ROOM_IN_FRONT, records, count * sizeof(*records));
	return rest;
}

struct tw_rest *tw_rest_find(struct tw_rests *rests, u64 until_ns)
{
	struct tw_rest *rest = find_own(rests, NULL);

	if (rest)
		return rest;
	for (rest = tw_rest_list(rests); rest; rest = rest->next)
		if (READ_ONCE(rest->first_ns) <= until_ns && acquire(rest, TW_REST_LEFT))
			break;
	return rest;
}

bool tw_rest_take(struct tw_rest *rest, u64 until_ns, struct twheel_expiry *record)
{
	struct twheel_expiry *front = &rest->records[rest->first];
	size_t passed = 0;

	while (front[passed].deadline_ns > until_ns)
		if (rest->first + ++passed == rest->end)
			return false;
	*record = front[passed];
	if (passed)
		memmove(front + 1, front, passed * sizeof(*front));
	if (++rest->first == rest->end)
		tw_rest_end(rest);
	return true;
}

void tw_rest_leave(struct tw_rest *rest)
{
	u64 first_ns = TWHEEL_NEVER - 1;

	for (size_t i = rest->first; i < rest->end; i++)
		first_ns = min(first_ns, rest->records[i].deadline_ns);
	WRITE_ONCE(rest->first_ns, first_ns);
	/* Pairs with acquire() and tw_rest_search_first(). */
	smp_store_release(&rest->owner, TW_REST_LEFT);
}

u32 tw_rest_outranked_by(const struct tw_rest *rest)
{
	u32 higher = BIT(TWHEEL_PRIORITY_HIGH) | BIT(TWHEEL_PRIORITY_NORMAL);

	for (size_t i = rest->first; i < rest->end; i++) {
		u32 priority = tw_word_priority(rest->records[i].token);

		if (priority == TWHEEL_PRIORITY_HIGH)
			return 0;
		higher &= ~BIT(priority);
	}
	return higher;
}

bool tw_rest_add(struct tw_rest *rest, const struct twheel_expiry *record)
{
	const u32 priority = tw_word_priority(record->token);
	struct twheel_expiry *place = &rest->records[rest->end];

	if (tw_rest_outranked_by(rest) & BIT(priority)) {
		rest->records[--rest->first] = *record;
		return true;
	}
	/* Behind the low ones it would keep each later normal one there too. Not all are low. */
	if (priority == TWHEEL_PRIORITY_NORMAL)
		for (; tw_word_priority(place[-1].token) == TWHEEL_PRIORITY_LOW; place--)
			*place = place[-1];
	*place = *record;
	rest->end++;
	return false;
}

u64 tw_rest_search_first(const struct tw_rests *rests)
{
	u64 first_ns = TWHEEL_NEVER;

	for (const struct tw_rest *rest = tw_rest_list(rests); rest; rest = rest->next) {
		/* Pairs with tw_rest_leave(). */
		uintptr_t owner = smp_load_acquire(&rest->owner);

		if (owner == TW_REST_LEFT)
			first_ns = min(first_ns, READ_ONCE(rest->first_ns));
		else if (owner == self() && first_untouched(rest) < rest->end)
			return 0;
	}
	return first_ns;
}

void tw_rest_forget(struct tw_rests *rests)
{
	for (struct tw_rest *rest = rests->list; rest; rest = rest->next)
		tw_rest_end(rest);
	tw_rest_end_turn(rests);
}

void tw_rest_close(struct tw_rests *rests)
{
	while (rests->list) {
		struct tw_rest *rest = rests->list;

		rests->list = rest->next;
		free(rest->records);
		free(rest);
	}
	tw_rest_end_turn(rests);
}
