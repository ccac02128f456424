// SPDX-License-Identifier: MIT
/* HAProxy's elastic binary tree, with 32-bit keys and lazy re-arm as in its scheduler. */
#include <import/eb32tree.h>
#include <src/ebtree.c> /* NOLINT(bugprone-suspicious-include) */

struct node {
	struct eb32_node eb;
};

static struct eb_root tree;
/* Keys count from here, and no run lasts the 49 days in which they would wrap. */
static uint64_t origin_ms;

static inline void node_init(struct node *node)
{
	node->eb.node.leaf_p = NULL;
}

static inline void node_add(struct node *node, uint64_t when_ms)
{
	node->eb.key = when_ms - origin_ms;
	__eb32_insert(&tree, &node->eb);
}

static inline void node_remove(struct node *node)
{
	__eb32_delete(&node->eb);
}

#include "lazy.h"

static void haproxy_open(const struct peer_setup *setup)
{
	connections_open(setup->timers);
	origin_ms = clock_now() / MSEC;
}

static void haproxy_wait(void)
{
	struct eb32_node *first = eb32_first(&tree);
	uint64_t now_ms;

	loop_poll(first ? (origin_ms + first->key) * MSEC : LOOP_FOREVER, NULL);
	now_ms = clock_now() / MSEC;
	/* Stepping is cheaper than descending again, and what is put back is not yet due. */
	for (first = eb32_first(&tree); first && first->key <= now_ms - origin_ms;) {
		struct node *node = (struct node *)first;

		first = eb32_next(first);
		node_remove(node);
		lazy_expire(node, now_ms);
	}
}

static const struct peer haproxy = {
	.name = "haproxy",
	.summary = "HAProxy's ebtree, with lazy re-arm",
	.open = haproxy_open,
	LAZY_OPERATIONS,
	.wait = haproxy_wait,
};

PEER(haproxy);
