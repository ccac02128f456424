// SPDX-License-Identifier: MIT
/* Timer objects that last as long as the wheel, so that a cancel is only a stop. */
#include "twheel.h"

static struct twheel *wheel;
static struct twheel_timer *timers;
static uint8_t *priorities;

static void on_timer(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	loop_fired(timer - timers);
}

static void kept_open(const struct peer_setup *setup)
{
	timers = allocate(setup->timers, sizeof(*timers));
	priorities = allocate(setup->timers, sizeof(*priorities));
	wheel = wheel_open(setup, TWHEEL_ENGINE_DEVICE, 0);
	for (uint32_t index = 0; index < setup->timers; index++)
		check(twheel_timer_init(wheel, &timers[index], on_timer), "twheel_timer_init");
}

static int start(uint32_t index, uint64_t deadline_ns)
{
	return twheel_timer_start(&timers[index], deadline_ns);
}

static int start_with_priority(uint32_t index, uint64_t deadline_ns, unsigned int priority)
{
	if (priorities[index] != priority) {
		priorities[index] = priority;
		check(twheel_timer_set_priority(&timers[index], priority), "setting a priority");
	}
	return start(index, deadline_ns);
}

static int stop(uint32_t index)
{
	return twheel_timer_stop(&timers[index]);
}

static const struct peer kept = {
	.name = "kept-objects",
	.summary = "timer objects on the device, stopped and never destroyed",
	.open = kept_open,
	.insert = start,
	.move = start,
	.cancel = stop,
	.insert_shared = start_with_priority,
	.wait = wheel_wait,
};

PEER(kept);
