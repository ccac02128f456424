// SPDX-License-Identifier: MIT
/*
 * How long a peer keeps the CPU from everything else. A real-time thread on the
 * same CPU sleeps for 5 us at a time while the peer does its heaviest work. It
 * cannot run during an interrupt or under a spinlock, so none of those lasted
 * longer than the longest gap between two of its runs. The gap also holds the
 * sleep, the wake-up, and whatever else the kernel did then: "idle" shows those.
 */
#include <pthread.h>
#include <sched.h>

#include "../workload.h"

#define PROBE_SLEEP_NS (5 * USEC)
#define SPREAD_NS      (200 * MSEC)
#define MARGIN_NS      (20 * MSEC)

static uint64_t longest_gap_ns;
static bool finished;

static void *probe(void *unused)
{
	uint64_t last_ns = clock_now();

	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
		uint64_t now_ns;

		sleep_until(last_ns + PROBE_SLEEP_NS);
		now_ns = clock_now();
		if (now_ns - last_ns > __atomic_load_n(&longest_gap_ns, __ATOMIC_RELAXED))
			__atomic_store_n(&longest_gap_ns, now_ns - last_ns, __ATOMIC_RELAXED);
		last_ns = now_ns;
	}
	return NULL;
}

static void start_probe(void)
{
	const struct sched_param priority = { .sched_priority = 1 };
	pthread_t thread;
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(must(sched_getcpu(), "sched_getcpu"), &here);
	must(sched_setaffinity(0, sizeof(here), &here), "sched_setaffinity");
	check(-pthread_create(&thread, NULL, probe, NULL), "pthread_create");
	check(-pthread_setschedparam(thread, SCHED_FIFO, &priority), "a real-time thread");
}

static void record_gap(const char *metric)
{
	record(metric, UNIT_MICROSECONDS,
	       (double)__atomic_exchange_n(&longest_gap_ns, 0, __ATOMIC_RELAXED) / USEC);
}

static void deliver(uint64_t last_ns, uint32_t expected, const char *metric)
{
	loop_drain(last_ns, expected);
	record_gap(metric);
	workload_verify();
}

static void run_stall(void)
{
	uint64_t start_ns, pass_ns, due_ns;

	workload_open(ledger_note);
	start_probe();
	loop_at(clock_now() + MARGIN_NS, NULL);
	__atomic_store_n(&longest_gap_ns, 0, __ATOMIC_RELAXED);
	loop_at(clock_now() + 5 * MARGIN_NS, NULL);
	record_gap("idle");

	/* The probe makes waiting dear, so deadlines are only as far off as inserting needs. */
	start_ns = clock_now();
	workload_draw_deadlines(start_ns + 600 * SEC, 600 * SEC);
	loop_at(0, workload_insert_all);
	pass_ns = clock_now() - start_ns + MARGIN_NS;
	record_gap("insert");

	due_ns = clock_now() + 2 * pass_ns;
	workload_draw_deadlines(due_ns, 0);
	loop_at(0, workload_move_all);
	deliver(due_ns, run.timers, "crowd");

	due_ns = clock_now() + 3 * pass_ns;
	workload_draw_deadlines(due_ns, 0);
	loop_at(0, workload_insert_all);
	workload_draw_deadlines(due_ns, SPREAD_NS);
	loop_at(0, workload_move_all);
	deliver(due_ns + SPREAD_NS, run.timers, "moved");

	due_ns = clock_now() + 3 * pass_ns;
	workload_draw_deadlines(due_ns, 0);
	loop_at(0, workload_insert_all);
	loop_at(due_ns - pass_ns, workload_cancel_all);
	deliver(due_ns + pass_ns, 0, "cancelled");
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
}

const struct workload stall_workload = {
	.name = "stall",
	.summary = "the longest that a real-time thread is kept from the CPU",
	.run = run_stall,
	.default_timers = 100000,
};
