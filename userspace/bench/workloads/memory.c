// SPDX-License-Identifier: MIT
/* Memory, as the fall in the machine's free pages: the kernel's, mapped and private alike. */
#include <sys/prctl.h>
#include <twheel.h>

#include "../workload.h"

#define TIMEOUT_NS (600 * SEC)
#define WHEELS	   500

static void insert_all(uint64_t now_ns)
{
	for (uint32_t i = 0; i < run.timers; i++)
		check(run.peer->insert(i, now_ns + TIMEOUT_NS), "insert");
}

static void run_memory(void)
{
	const struct peer_setup setup = { .timers = run.timers, .timeout_ns = TIMEOUT_NS };
	int64_t free_bytes;

	/* Huge pages would round each of a peer's arrays up to 2 MiB. */
	must(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), "prctl");
	free_bytes = meter_free_bytes();
	/* The ledger has no room, so any timer that fires fails the run. */
	loop_open(run.peer, &setup, ledger_note);
	loop_at(0, insert_all);
	loop_at(clock_now() + 100 * MSEC, NULL);
	record("per-timer", UNIT_BYTES, (double)(free_bytes - meter_free_bytes()) / run.timers);
}

const struct workload memory_workload = {
	.name = "memory",
	.summary = "the memory of an armed timer, in the kernel and the process",
	.run = run_memory,
	.suits = workload_suits_all,
	.default_timers = 100000,
};

static void run_unused(void)
{
	int64_t free_bytes = meter_free_bytes();

	for (int i = 0; i < WHEELS; i++) {
		struct twheel *wheel;
		int ret = twheel_open(&wheel, run.peer->wheel);

		if (ret)
			unable(twheel_open_error(ret), NULL);
	}
	record("per-wheel", UNIT_BYTES, (double)(free_bytes - meter_free_bytes()) / WHEELS);
}

static bool is_mapped_device(const struct peer *peer)
{
	return !strcmp(peer->name, "twheel");
}

const struct workload unused_workload = {
	.name = "unused",
	.summary = "the memory of a wheel that is open and mapped, and has no timer",
	.run = run_unused,
	.suits = is_mapped_device,
	.fixed_size = true,
};
