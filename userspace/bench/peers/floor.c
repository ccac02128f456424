// SPDX-License-Identifier: MIT
/*
 * The least that this design can cost: the module's wheel, bare, in one thread.
 * Moves and cancels are lazy. It has no atomics, checks, tags or priorities, and
 * cascades a slot in one go when it is due.
 */
#include "core/wheel.h"
#include "../loop.h"

static struct tw_wheel *wheel;
static struct tw_lane *lane;
/* 0 for a timer that is not armed, though it may still be in the wheel. */
static uint64_t *deadlines;

static void floor_open(const struct peer_setup *setup)
{
	wheel = allocate(1, tw_wheel_size(setup->timers));
	deadlines = allocate(setup->timers, sizeof(*deadlines));
	tw_wheel_init(wheel, clock_now() / MSEC, UINT32_MAX);
	lane = wheel->lanes;
}

static int floor_insert(uint32_t index, uint64_t deadline_ns)
{
	deadlines[index] = deadline_ns;
	tw_wheel_remove(wheel, index);
	tw_wheel_add(wheel, lane, index, max(divide_up(deadline_ns, MSEC), lane->cursor + 1));
	return 0;
}

static int floor_move(uint32_t index, uint64_t deadline_ns)
{
	if (unlikely(deadline_ns < deadlines[index]))
		return floor_insert(index, deadline_ns);
	deadlines[index] = deadline_ns;
	return 0;
}

static int floor_cancel(uint32_t index)
{
	deadlines[index] = 0;
	return 0;
}

static void cascade(const struct tw_slot slot)
{
	/* Copies, which the compiler need not load again after each store. */
	struct tw_wheel *const bare = wheel;
	const uint64_t *const times = deadlines;
	uint32_t index;

	while (tw_wheel_take(bare, &slot, &index)) {
		uint64_t tick;

		if (!times[index])
			continue;
		tick = divide_up(times[index], MSEC);
		if (tw_slot_spans(&slot, tick))
			tw_wheel_cascade(bare, &slot, index, tick);
		else
			tw_wheel_add(bare, bare->lanes, index, tick);
	}
}

static void empty_due_queue(void)
{
	const struct tw_slot due = { .head = lane->due };
	const uint64_t due_ns = lane->cursor * MSEC;
	uint32_t index;

	while (tw_wheel_take(wheel, &due, &index)) {
		if (deadlines[index] > due_ns)
			tw_wheel_add(wheel, lane, index, divide_up(deadlines[index], MSEC));
		else if (deadlines[index])
			loop_fired(index);
	}
}

static void catch_up(uint64_t now_ns)
{
	uint64_t now = now_ns / MSEC;
	struct tw_slot slot;

	while (lane->cursor < now) {
		if (tw_wheel_advance(wheel, lane, now, &slot))
			cascade(slot);
		else
			empty_due_queue();
	}
}

static void floor_wait(void)
{
	uint64_t next = tw_wheel_next_work(wheel, lane);

	loop_poll(next == U64_MAX ? LOOP_FOREVER : max(next, lane->cursor + 1) * MSEC, NULL);
	if (next != U64_MAX)
		catch_up(clock_now());
}

static const struct peer bare_wheel = {
	.name = "floor",
	.summary = "twheel's wheel alone: one thread, no atomics, no checks",
	.open = floor_open,
	.insert = floor_insert,
	.move = floor_move,
	.cancel = floor_cancel,
	.wait = floor_wait,
	.begin = catch_up,
};

PEER(bare_wheel);
