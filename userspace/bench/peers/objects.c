// SPDX-License-Identifier: MIT
/* twheel's timer objects, each embedded in its connection. */
#include "../connection.h"
#include "twheel.h"

CONNECTION_HOLDS(struct twheel_timer);

static struct twheel *wheel;

static void on_timer(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	check(twheel_timer_destroy(timer), "twheel_timer_destroy");
	loop_fired(connection_index(timer));
}

static int object_insert(uint32_t index, uint64_t deadline_ns)
{
	struct twheel_timer *timer = connection_timer(index);

	return twheel_timer_init(wheel, timer, on_timer) ?: twheel_timer_start(timer, deadline_ns);
}

static int object_start(uint32_t index, uint64_t deadline_ns)
{
	return twheel_timer_start(connection_timer(index), deadline_ns);
}

static int object_stop(uint32_t index)
{
	return twheel_timer_stop(connection_timer(index));
}

static int object_destroy(uint32_t index)
{
	return twheel_timer_destroy(connection_timer(index));
}

/* Every connection has had a timer, and they have closed in random order. */
static void objects_scatter(uint32_t timers)
{
	uint32_t *open = allocate(timers, sizeof(*open));
	uint64_t random = timers;

	for (uint32_t index = 0; index < timers; index++) {
		open[index] = index;
		check(twheel_timer_init(wheel, connection_timer(index), on_timer),
		      "twheel_timer_init");
	}
	for (uint32_t left = timers; left; left--) {
		uint32_t *drawn = &open[random_below(&random, left)];

		check(object_destroy(*drawn), "twheel_timer_destroy");
		*drawn = open[left - 1];
	}
	free(open);
}

static void objects_open(const struct peer_setup *setup, enum twheel_engine engine, uint32_t flags)
{
	connections_open(setup->timers);
	wheel = wheel_open(setup, engine, flags);
}

static void device_open(const struct peer_setup *setup)
{
	objects_open(setup, TWHEEL_ENGINE_DEVICE, 0);
}

static void device_flags_open(const struct peer_setup *setup)
{
	objects_open(setup, TWHEEL_ENGINE_DEVICE, BOTH_FLAGS);
}

static void process_open(const struct peer_setup *setup)
{
	objects_open(setup, TWHEEL_ENGINE_PROCESS, 0);
}

static void process_flags_open(const struct peer_setup *setup)
{
	objects_open(setup, TWHEEL_ENGINE_PROCESS, BOTH_FLAGS);
}

#define OBJECT_OPERATIONS                                                        \
	.insert = object_insert, .move = object_start, .cancel = object_destroy, \
	.stop = object_stop, .start = object_start, .scatter = objects_scatter,  \
	.embedded_bytes = sizeof(struct twheel_timer), .wait = wheel_wait

static const struct peer device = {
	.name = "objects",
	.summary = "timer objects on the device",
	.open = device_open,
	OBJECT_OPERATIONS,
};

PEER(device);

static const struct peer device_flags = {
	.name = "objects-flags",
	.summary = "the same, in any order and for one thread",
	.open = device_flags_open,
	OBJECT_OPERATIONS,
};

PEER(device_flags);

static const struct peer process = {
	.name = "objects-process",
	.summary = "timer objects on the process engine",
	.open = process_open,
	OBJECT_OPERATIONS,
};

PEER(process);

static const struct peer process_flags = {
	.name = "objects-process-flags",
	.summary = "the same, in any order and for one thread",
	.open = process_flags_open,
	OBJECT_OPERATIONS,
};

PEER(process_flags);
