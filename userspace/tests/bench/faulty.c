// SPDX-License-Identifier: MIT
/* Peers that each get something wrong, to show that the benchmark notices. */
#include "../../bench/loop.h"

/* It is kept by the keep-alive workload, and the next one is cancelled. */
#define VICTIM 30

static const struct peer *sound;
static void (*workload_fired)(uint32_t index);

static void sound_open(const struct peer_setup *setup)
{
	sound = peer_find("heap");
	sound->open(setup);
	workload_fired = loop_fired;
}

static int sound_set(uint32_t index, uint64_t deadline_ns)
{
	return sound->move(index, deadline_ns);
}

static int sound_cancel(uint32_t index)
{
	return sound->cancel(index);
}

static int sound_insert_shared(uint32_t index, uint64_t deadline_ns, unsigned int priority)
{
	return sound_set(index, deadline_ns);
}

static void sound_wait(void)
{
	sound->wait();
}

static void fire_none(uint32_t index)
{
	if (index != VICTIM)
		workload_fired(index);
}

static void losing_open(const struct peer_setup *setup)
{
	sound_open(setup);
	loop_fired = fire_none;
}

static void fire_twice(uint32_t index)
{
	workload_fired(index);
	workload_fired(index);
}

static void doubling_open(const struct peer_setup *setup)
{
	sound_open(setup);
	loop_fired = fire_twice;
}

static int hasty_move(uint32_t index, uint64_t deadline_ns)
{
	return sound_set(index, deadline_ns - (index == VICTIM ? 2 * MSEC : 0));
}

static int deaf_cancel(uint32_t index)
{
	return index == VICTIM + 1 ? 1 : sound_cancel(index);
}

#define FAULTY(variable, its_open, its_move, its_cancel)              \
	static const struct peer variable = { .name = #variable,      \
					      .summary = "faulty",    \
					      .open = (its_open),     \
					      .insert = sound_set,    \
					      .move = (its_move),     \
					      .cancel = (its_cancel), \
					      .wait = sound_wait,     \
					      .insert_shared = sound_insert_shared }

FAULTY(losing, losing_open, sound_set, sound_cancel);
FAULTY(doubling, doubling_open, sound_set, sound_cancel);
FAULTY(hasty, sound_open, hasty_move, sound_cancel);
FAULTY(deaf, sound_open, sound_set, deaf_cancel);

PEER(losing);
PEER(doubling);
PEER(hasty);
PEER(deaf);
