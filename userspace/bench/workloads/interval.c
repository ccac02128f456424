// SPDX-License-Identifier: MIT
/*
 * A 10 ms interval runs 100 times, while 1,000 sleeps of 0 to 99 ms start at
 * random moments. The lateness is that of all 1,100.
 */
#include "../workload.h"

#define SLEEPS	  1000
#define PERIODS	  100
#define PERIOD_NS (10 * MSEC)
/* The interval's index. Each of its periods has an entry in the ledger, from here on. */
#define INTERVAL SLEEPS

static uint32_t sleeps_started, periods_seen;

static void fired(uint32_t index)
{
	if (index != INTERVAL)
		ledger_note_time(index);
	else if (periods_seen < PERIODS)
		ledger_note_time(INTERVAL + periods_seen++);
}

static void start_interval(uint64_t now_ns)
{
	for (uint32_t period = 0; period < PERIODS; period++)
		ledger_deadlines[INTERVAL + period] = now_ns + (period + 1) * PERIOD_NS;
	check(run.peer->insert_periodic(INTERVAL, now_ns + PERIOD_NS, PERIOD_NS), "insert");
}

static void start_sleep(uint64_t now_ns)
{
	uint32_t index = sleeps_started++;

	ledger_deadlines[index] = now_ns + random_below(&run.random, 100) * MSEC;
	check(run.peer->insert(index, ledger_deadlines[index]), "insert");
}

static void play(uint64_t tick_ns)
{
	const uint64_t gap_ns = PERIODS * PERIOD_NS / SLEEPS;
	uint64_t start_ns;

	ledger_open(SLEEPS + PERIODS);
	loop_open(run.peer, &(struct peer_setup){ .timers = SLEEPS + 1, .tick_ns = tick_ns },
		  fired);
	loop_at(0, start_interval);
	start_ns = clock_now();
	for (uint32_t i = 0; i < SLEEPS; i++)
		loop_at(start_ns + i * gap_ns + random_below(&run.random, gap_ns), start_sleep);
	loop_drain(clock_now(), SLEEPS + PERIODS);
	workload_record_lateness();
}

static void run_interval(void)
{
	play(0);
}

static void run_fine(void)
{
	play(50 * USEC);
}

static bool has_periods(const struct peer *peer)
{
	return peer->insert_periodic;
}

const struct workload interval_workload = {
	.name = "interval",
	.summary = "lateness of a 10 ms interval among sleeps of 0 to 99 ms",
	.run = run_interval,
	.suits = has_periods,
	.default_timers = SLEEPS,
	.fixed_size = true,
};

const struct workload fine_workload = {
	.name = "interval-fine",
	.summary = "interval, with a tick of 50 us",
	.run = run_fine,
	.suits = has_periods,
	.default_timers = SLEEPS,
	.fixed_size = true,
};
