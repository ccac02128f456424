// SPDX-License-Identifier: MIT
/* The lateness of a probe on a bad day, and the longest dispatch. */
#include "../bad-day.h"
#include "../workload.h"

#define TIMEOUT_NS (30 * SEC)

static bool has_wheel(const struct peer *peer)
{
	return peer->wheel;
}

static bool takes_threads(const struct peer *peer)
{
	return peer->wheel && !(peer->wheel->flags & TWHEEL_SETUP_ONE_THREAD);
}

static struct day new_day(void)
{
	return (struct day){ .options = *run.peer->wheel,
			     .timers = run.timers,
			     .random = run.random };
}

static void record_day(const struct day *day)
{
	record("late", UNIT_MICROSECONDS, (double)day->late_ns / USEC);
	record("dispatch", UNIT_MICROSECONDS, (double)day->dispatch_ns / USEC);
}

/* The deadline is just after a tick, and at the end of a level-1 slot that the probe shares. */
static void run_crowd(enum crowd_fate fate, uint64_t probe_ahead_ns)
{
	uint64_t start_ns = workload_start(TIMEOUT_NS);
	uint64_t due_ns = ((start_ns + TIMEOUT_NS) / MSEC | 63) * MSEC - MSEC + 1;
	struct day day = new_day();
	struct crowd crowd = {
		.due_ns = due_ns,
		.fate = fate,
		.changed_ns = due_ns - 50 * MSEC,
		.moved_by_ns = TIMEOUT_NS,
		.probe_ns = due_ns - probe_ahead_ns,
	};

	bad_day_crowd(&day, &crowd);
	record_day(&day);
	if (fate != CROWD_LIVE)
		record("change", UNIT_MICROSECONDS, (double)day.change_ns / USEC);
}

static void run_moved(void)
{
	run_crowd(CROWD_MOVED, 0);
}

static void run_cancelled(void)
{
	run_crowd(CROWD_CANCELLED, 0);
}

static void run_before(void)
{
	run_crowd(CROWD_LIVE, 60 * MSEC);
}

static void run_turns(void)
{
	const uint64_t lead_ns = 45 * SEC;
	struct day day = new_day();

	day.turn_ns = day.options.engine == TWHEEL_ENGINE_DEVICE ? 20 * MSEC : 5 * MSEC;
	bad_day_boundary(&day, workload_start_before_boundary(lead_ns) + lead_ns);
	record_day(&day);
}

static void run_growth(void)
{
	struct day day = new_day();

	bad_day_growth(&day);
	record_day(&day);
}

static void run_neighbours(void)
{
	struct day day = new_day();

	bad_day_neighbours(&day);
	record_day(&day);
}

const struct workload bad_moved_workload = {
	.name = "bad-moved",
	.summary = "a probe in a crowd that is moved 50 ms before its deadline",
	.run = run_moved,
	.suits = has_wheel,
	.default_timers = 1000000,
};

const struct workload bad_cancelled_workload = {
	.name = "bad-cancelled",
	.summary = "the same, cancelled",
	.run = run_cancelled,
	.suits = has_wheel,
	.default_timers = 1000000,
};

const struct workload bad_before_workload = {
	.name = "bad-before",
	.summary = "a probe 60 ms before a live crowd",
	.run = run_before,
	.suits = has_wheel,
	.default_timers = 1000000,
};

const struct workload bad_turns_workload = {
	.name = "bad-turns",
	.summary = "probes in a slow loop, whose timeouts cross a level-3 boundary",
	.run = run_turns,
	.suits = has_wheel,
	.default_timers = 1000000,
};

const struct workload bad_growth_workload = {
	.name = "bad-growth",
	.summary = "probes while another thread makes timer objects",
	.run = run_growth,
	.suits = takes_threads,
	.default_timers = 1000000,
};

const struct workload bad_neighbours_workload = {
	.name = "bad-neighbours",
	.summary = "probes while 1,000 wheels that nobody reads come due",
	.run = run_neighbours,
	.suits = has_wheel,
	.default_timers = 1000,
	.fixed_size = true,
};
