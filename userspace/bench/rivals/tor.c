// SPDX-License-Identifier: MIT
/* William Ahern's timeout.c, a hierarchical wheel, compiled in as Tor does it. */
#define TIMEOUT_PUBLIC static
#define TIMEOUT_DISABLE_CALLBACKS
#define TIMEOUT_DISABLE_INTERVALS
#define TIMEOUT_DISABLE_RELATIVE_ACCESS
#include <ext/timeouts/timeout.c> /* NOLINT(bugprone-suspicious-include) */
/* Its own, for its self-test. */
#undef check

struct node {
	struct timeout timeout;
};

static struct timeouts wheel;

static inline void node_init(struct node *node)
{
	timeout_init(&node->timeout, TIMEOUT_ABS);
}

static inline void node_add(struct node *node, uint64_t when_ms)
{
	timeouts_add(&wheel, &node->timeout, when_ms);
}

static inline void node_remove(struct node *node)
{
	timeouts_del(&wheel, &node->timeout);
}

#include "lazy.h"

static void tor_open(const struct peer_setup *setup)
{
	connections_open(setup->timers);
	timeouts_init(&wheel, TIMEOUT_mHZ);
}

static void catch_up(uint64_t now_ns)
{
	uint64_t now_ms = now_ns / MSEC;
	struct timeout *timeout;

	if (now_ms != timeouts_get_curtime(&wheel))
		timeouts_update(&wheel, now_ms);
	while ((timeout = timeouts_get(&wheel)))
		lazy_expire((struct node *)timeout, now_ms);
}

static void tor_wait(void)
{
	timeout_t delay_ms = timeouts_timeout(&wheel);

	if (delay_ms == ~TIMEOUT_C(0))
		loop_poll(LOOP_FOREVER, NULL);
	else
		loop_poll((timeouts_get_curtime(&wheel) + delay_ms) * MSEC, NULL);
	catch_up(clock_now());
}

static const struct peer tor = {
	.name = "tor",
	.summary = "Tor's timeout.c, a timing wheel, with lazy re-arm",
	.open = tor_open,
	LAZY_OPERATIONS,
	.wait = tor_wait,
	.begin = catch_up,
};

PEER(tor);
