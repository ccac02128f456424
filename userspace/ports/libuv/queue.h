/* SPDX-License-Identifier: MIT */
/* The timers that are due, in libuv's order: by deadline, and then by their last start. */
#ifndef PORT_LIBUV_QUEUE_H
#define PORT_LIBUV_QUEUE_H

#include <stdbool.h>
#include <uv.h>

/* What a timer keeps in place of its node in the heap. */
struct node {
	/* In a ring through the queue's head. @next is NULL outside the queue. */
	struct node *next, *previous;
	/* The timer's id on the wheel. */
	uint32_t index;
};

_Static_assert(sizeof(struct node) <= sizeof(((uv_timer_t *)0)->node), "the ABI is fixed");

static inline struct node *node_of(uv_timer_t *timer)
{
	return (struct node *)&timer->node;
}

static inline uv_timer_t *timer_of(struct node *node)
{
	return (uv_timer_t *)((char *)node - offsetof(uv_timer_t, node));
}

static inline void queue_init(struct node *queue)
{
	queue->next = queue;
	queue->previous = queue;
}

static inline uv_timer_t *queue_first(const struct node *queue)
{
	return queue->next == queue ? NULL : timer_of(queue->next);
}

static inline bool queue_holds(const struct node *node)
{
	return node->next;
}

static inline void queue_remove(struct node *node)
{
	node->previous->next = node->next;
	node->next->previous = node->previous;
	node->next = NULL;
}

/* Put @node, which is in no queue, after @before. */
static inline void queue_insert(struct node *before, struct node *node)
{
	node->previous = before;
	node->next = before->next;
	node->next->previous = node;
	before->next = node;
}

/* Add @chain: any nodes, in any order, linked by @next and ending in NULL. */
void queue_add(struct node *queue, struct node *chain);

#endif /* PORT_LIBUV_QUEUE_H */
