// SPDX-License-Identifier: MIT
/* The baseline: the same loop, calls and waits, and no timers. */
#include "../loop.h"

static void empty_open(const struct peer_setup *setup)
{
}

static int empty_set(uint32_t index, uint64_t deadline_ns)
{
	return 0;
}

static int empty_cancel(uint32_t index)
{
	return 0;
}

static void empty_wait(void)
{
	loop_poll(LOOP_FOREVER, NULL);
}

const struct peer empty_peer = {
	.name = "empty",
	.empty = true,
	.open = empty_open,
	.insert = empty_set,
	.move = empty_set,
	.cancel = empty_cancel,
	.wait = empty_wait,
};
