// SPDX-License-Identifier: MIT
/* Timers of 100 ms, started 100 us apart, while ten threads want all of the CPU. */
#include <pthread.h>

#include "../workload.h"

#define TIMERS	 1000
#define THREADS	 10
#define DELAY_NS (100 * MSEC)
#define GAP_NS	 (100 * USEC)

static uint32_t started;
static bool finished;

static void *spin(void *unused)
{
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED))
		;
	return NULL;
}

static void start_timer(uint64_t now_ns)
{
	ledger_deadlines[started] = now_ns + DELAY_NS;
	check(run.peer->insert(started++, now_ns + DELAY_NS), "insert");
}

static void run_loaded(void)
{
	uint64_t start_ns;
	pthread_t thread;

	workload_open(ledger_note_time);
	for (int i = 0; i < THREADS; i++)
		check(-pthread_create(&thread, NULL, spin, NULL), "pthread_create");
	start_ns = clock_now();
	for (uint32_t i = 0; i < TIMERS; i++)
		loop_at(start_ns + i * GAP_NS, start_timer);
	loop_drain(clock_now() + DELAY_NS, TIMERS);
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	workload_record_lateness();
}

const struct workload loaded_workload = {
	.name = "loaded",
	.summary = "lateness of timers of 100 ms, under ten busy threads",
	.run = run_loaded,
	.default_timers = TIMERS,
	.fixed_size = true,
};
