// SPDX-License-Identifier: MIT
#include "spare.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "../child.h"

static struct child spinner;
static uint64_t *spare_ns;

/* A turn of the loop that takes several times the usual was interrupted. */
static uint64_t longest_turn_ns(void)
{
	uint64_t best_ns = UINT64_MAX;

	for (int try = 0; try < 100; try++) {
		uint64_t start_ns = clock_now(), end_ns = start_ns;

		for (int turn = 0; turn < 16; turn++)
			end_ns = clock_now();
		if (end_ns - start_ns < best_ns)
			best_ns = end_ns - start_ns;
	}
	return best_ns / 2;
}

static _Noreturn void spin(uint64_t longest_ns)
{
	for (uint64_t sum_ns = 0, then_ns = clock_now(), now_ns;; then_ns = now_ns) {
		now_ns = clock_now();
		if (now_ns - then_ns <= longest_ns)
			sum_ns += now_ns - then_ns;
		__atomic_store_n(spare_ns, sum_ns, __ATOMIC_RELAXED);
	}
}

bool spare_start(void)
{
	uint64_t longest_ns = longest_turn_ns();
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here))
		return false;
	spare_ns = child_share(sizeof(*spare_ns));
	if (child_start(&spinner))
		spin(longest_ns);
	if (!sched_setscheduler(spinner.pid, SCHED_IDLE, &(struct sched_param){}))
		return true;
	spare_stop();
	return false;
}

void spare_stop(void)
{
	if (!spinner.pid)
		return;
	kill(spinner.pid, SIGKILL);
	/* It is not waited for: on a busy CPU it is slow even to die. */
	close(spinner.messages);
	spinner.pid = 0;
}

uint64_t spare_busy_ns(void)
{
	return clock_now() - __atomic_load_n(spare_ns, __ATOMIC_RELAXED);
}
