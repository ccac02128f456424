// SPDX-License-Identifier: MIT
/*
 * A process with a 1 ms periodic timer, which notes how late it hears of it.
 *
 * It has real-time priority, so a busy process cannot keep it waiting: only time
 * spent in the kernel can, in interrupts or between chances to reschedule. All
 * of that counts, as the clock is read back in userspace. Its deadlines fall just
 * after a tick, so rounding already uses up one of the two ticks allowed.
 */
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "misbehaving.h"

struct findings {
	atomic_ulong worst_ns;
	atomic_ulong heard_ns;
};

static struct findings *findings;
static pid_t probe;

static void hear(void *context, const struct twheel_expiry *expiry)
{
	uint64_t now_ns = monotonic_ns();

	if (now_ns < expiry->deadline_ns)
		errx(1, "the probe fired early");
	if (now_ns - expiry->deadline_ns > findings->worst_ns)
		findings->worst_ns = now_ns - expiry->deadline_ns;
	findings->heard_ns = now_ns;
}

static void run_probe(void)
{
	const struct sched_param priority = { .sched_priority = 1 };
	/* Under emulation in real time, a thousand wake-ups a second can fill a CPU. */
	struct twheel_request request = {
		.period_ns = counted ? MSEC : 20 * MSEC,
		.missed = counted ? TWHEEL_MISSED_BURST : TWHEEL_MISSED_COUNT,
	};
	struct twheel *wheel;

	if (sched_setscheduler(0, SCHED_FIFO, &priority) || twheel_open(&wheel, NULL))
		errx(1, "the probe could not start");
	request.time_ns = (monotonic_ns() / MSEC + 2) * MSEC + 1;
	if (twheel_arm(wheel, &request, NULL))
		errx(1, "the probe could not arm its timer");
	while (is_readable(twheel_fd(wheel), -1))
		twheel_dispatch(wheel, hear, NULL);
	err(1, "the probe's poll");
}

/* Since the last call. It waits to hear the probe, so a delay still going on counts too. */
uint64_t probe_take_worst_ns(void)
{
	uint64_t asked_ns = monotonic_ns();

	while (findings->heard_ns <= asked_ns) {
		assert_true(monotonic_ns() - asked_ns < PATIENCE_MS * MSEC);
		sleep_ns(MSEC);
	}
	return atomic_exchange(&findings->worst_ns, 0);
}

int probe_start(void **state)
{
	findings = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (findings == MAP_FAILED)
		return -1;
	probe = fork();
	if (!probe)
		run_probe();
	return probe < 0 ? -1 : 0;
}

int probe_stop(void **state)
{
	kill(probe, SIGKILL);
	return waitpid(probe, NULL, 0) == probe ? 0 : -1;
}
