// SPDX-License-Identifier: MIT
#include "mode.h"

static const struct peer *inner;
static struct peer outer;

/*
 * In a tight loop a processor runs ahead, and overlaps one connection's cache misses
 * with the next one's. This is more instructions than it can have in flight.
 */
__attribute__((__noinline__)) void mode_other_work(void)
{
	asm volatile(".rept 600\n\tnop\n\t.endr" ::: "memory");
}

static int then_work(int result)
{
	mode_other_work();
	return result;
}

static int spaced_insert(uint32_t index, uint64_t deadline_ns)
{
	mode_other_work();
	return then_work(inner->insert(index, deadline_ns));
}

static int spaced_move(uint32_t index, uint64_t deadline_ns)
{
	mode_other_work();
	return then_work(inner->move(index, deadline_ns));
}

static int spaced_cancel(uint32_t index)
{
	mode_other_work();
	return then_work(inner->cancel(index));
}

/* A stop and the start that follows it are one operation, with nothing between. */
static int spaced_stop(uint32_t index)
{
	mode_other_work();
	return (inner->stop ?: inner->cancel)(index);
}

static int spaced_start(uint32_t index, uint64_t deadline_ns)
{
	return then_work((inner->start ?: inner->insert)(index, deadline_ns));
}

static int spaced_insert_shared(uint32_t index, uint64_t deadline_ns, unsigned int priority)
{
	mode_other_work();
	return then_work(inner->insert_shared(index, deadline_ns, priority));
}

static void scattered_open(const struct peer_setup *setup)
{
	inner->open(setup);
	inner->scatter(setup->timers);
}

const struct peer *mode_apply(const struct peer *peer, struct modes modes)
{
	inner = peer;
	outer = *peer;
	if (modes.scattered && peer->scatter)
		outer.open = scattered_open;
	if (modes.spaced) {
		outer.insert = spaced_insert;
		outer.move = spaced_move;
		outer.cancel = spaced_cancel;
		outer.stop = spaced_stop;
		outer.start = spaced_start;
		outer.insert_shared = peer->insert_shared ? spaced_insert_shared : NULL;
	}
	return &outer;
}
