// SPDX-License-Identifier: MIT
/*
 * nginx's red-black tree, used as nginx does: a move is a deletion and an insertion.
 * nginx ignores a move of under 300 ms. That fires early, and is left out.
 */
#include "../connection.h"
#include "../loop.h"

/* All that the tree takes from the headers that need nginx's configure. */
#define _NGX_CONFIG_H_INCLUDED_
#define _NGX_CORE_H_INCLUDED_
#define ngx_inline inline
#define ngx_int_t  intptr_t
#define ngx_uint_t uintptr_t
#include <ngx_rbtree.h>

#include <ngx_rbtree.c> /* NOLINT(bugprone-suspicious-include) */

CONNECTION_HOLDS(ngx_rbtree_node_t);

static ngx_rbtree_t tree;
static ngx_rbtree_node_t sentinel;

static void nginx_open(const struct peer_setup *setup)
{
	connections_open(setup->timers);
	ngx_rbtree_init(&tree, &sentinel, ngx_rbtree_insert_timer_value);
}

static int nginx_insert(uint32_t index, uint64_t deadline_ns)
{
	ngx_rbtree_node_t *node = connection_timer(index);

	node->key = divide_up(deadline_ns, MSEC);
	ngx_rbtree_insert(&tree, node);
	return 0;
}

static int nginx_cancel(uint32_t index)
{
	ngx_rbtree_delete(&tree, connection_timer(index));
	return 0;
}

static int nginx_move(uint32_t index, uint64_t deadline_ns)
{
	nginx_cancel(index);
	return nginx_insert(index, deadline_ns);
}

static ngx_rbtree_node_t *earliest(void)
{
	return tree.root == &sentinel ? NULL : ngx_rbtree_min(tree.root, &sentinel);
}

static void nginx_wait(void)
{
	ngx_rbtree_node_t *node = earliest();
	uint64_t now_ms;

	loop_poll(node ? node->key * MSEC : LOOP_FOREVER, NULL);
	now_ms = clock_now() / MSEC;
	while ((node = earliest()) && node->key <= now_ms) {
		ngx_rbtree_delete(&tree, node);
		loop_fired(connection_index(node));
	}
}

static const struct peer nginx = {
	.name = "nginx",
	.summary = "nginx's red-black tree",
	.open = nginx_open,
	.insert = nginx_insert,
	.move = nginx_move,
	.cancel = nginx_cancel,
	.wait = nginx_wait,
};

PEER(nginx);
