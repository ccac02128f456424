/* SPDX-License-Identifier: MIT */
/*
 * Lazy re-arm over any queue of milliseconds: a timer that is stopped or moved
 * later keeps its place, and is looked at again when that place comes up.
 *
 * The including file defines struct node and the queue's functions first, so that
 * they are inlined: node_init(), node_add() and node_remove(), which takes any node.
 */
#ifndef BENCH_LAZY_H
#define BENCH_LAZY_H

#include "../connection.h"
#include "../loop.h"

#define LAZY_NEVER UINT64_MAX

struct lazy_timer {
	struct node node;
	uint64_t deadline_ns;
	/* The deadline that gave it its place, or LAZY_NEVER if it has none. */
	uint64_t queued_ns;
};

CONNECTION_HOLDS(struct lazy_timer);

static inline void lazy_queue(struct lazy_timer *timer)
{
	timer->queued_ns = timer->deadline_ns;
	node_add(&timer->node, divide_up(timer->deadline_ns, MSEC));
}

static int lazy_insert(uint32_t index, uint64_t deadline_ns)
{
	struct lazy_timer *timer = connection_timer(index);

	node_init(&timer->node);
	timer->deadline_ns = deadline_ns;
	lazy_queue(timer);
	return 0;
}

/* Out of line, so that the common case saves no registers. */
static __attribute__((__noinline__)) int lazy_requeue(struct lazy_timer *timer)
{
	node_remove(&timer->node);
	lazy_queue(timer);
	return 0;
}

static int lazy_start(uint32_t index, uint64_t deadline_ns)
{
	struct lazy_timer *timer = connection_timer(index);

	timer->deadline_ns = deadline_ns;
	return deadline_ns < timer->queued_ns ? lazy_requeue(timer) : 0;
}

static int lazy_stop(uint32_t index)
{
	struct lazy_timer *timer = connection_timer(index);

	timer->deadline_ns = LAZY_NEVER;
	return 0;
}

/* This cannot be lazy: the connection's memory is about to be freed. */
static int lazy_destroy(uint32_t index)
{
	node_remove(connection_timer(index));
	return 0;
}

/* For a node whose place has come up, and that has left the queue. */
static inline void lazy_expire(struct node *node, uint64_t now_ms)
{
	struct lazy_timer *timer = (struct lazy_timer *)node;

	if (timer->deadline_ns <= now_ms * MSEC)
		loop_fired(connection_index(timer));
	else if (timer->deadline_ns == LAZY_NEVER)
		timer->queued_ns = LAZY_NEVER;
	else
		lazy_queue(timer);
}

#define LAZY_OPERATIONS                                                                       \
	.insert = lazy_insert, .move = lazy_start, .cancel = lazy_destroy, .stop = lazy_stop, \
	.start = lazy_start

#endif /* BENCH_LAZY_H */
