// SPDX-License-Identifier: MIT
/* For programs with no event loop. On a manual clock, time moves instead of passing. */
#include "core/period.h"
#include "deadline.h"
#include "engine/manual.h"
#include "handle.h"

/* Not by a delay: threads that wait together would add theirs up. */
static int advance_to(struct twheel *wheel, u64 deadline_ns)
{
	if (deadline_ns == TWHEEL_NEVER)
		return -EDEADLK;
	tw_manual_advance(&wheel->engine, 0, deadline_ns);
	return 0;
}

int twheel_sleep_until(struct twheel *wheel, uint64_t deadline_ns)
{
	int ret = 0;

	if (wheel->engine.kind == TWHEEL_ENGINE_MANUAL)
		return advance_to(wheel, deadline_ns);
	while (!ret && twheel_now(wheel) < deadline_ns) {
		struct timespec until = tw_timespec(tw_deadline_ns(&wheel->engine, deadline_ns));

		ret = -clock_nanosleep(wheel->engine.clock, TIMER_ABSTIME, &until, NULL);
	}
	return ret;
}

/* Return: 1 if the descriptor may be readable. */
static int wait_readable(struct twheel *wheel, u64 now_ns, u64 deadline_ns)
{
	int ret;

	if (wheel->engine.kind != TWHEEL_ENGINE_MANUAL)
		return tw_deadline_poll(&wheel->deadlines, &wheel->engine, now_ns, deadline_ns);
	ret = advance_to(wheel, min(deadline_ns, tw_process_alarm(&wheel->engine)));
	return ret ? ret : 1;
}

int twheel_wait(struct twheel *wheel, uint64_t deadline_ns, twheel_handler *handler, void *context)
{
	/* On the device, a read that would find nothing is a system call saved. */
	int readable = !!wheel->engine.process;

	for (;;) {
		/* First, so that what is due by the deadline is not left behind. */
		u64 now_ns = twheel_now(wheel);

		if (readable || now_ns >= deadline_ns || twheel_due(wheel)) {
			int ret = twheel_dispatch(wheel, handler, context);

			if (ret || now_ns >= deadline_ns)
				return ret;
		}
		readable = wait_readable(wheel, now_ns, deadline_ns);
		if (readable < 0)
			return readable;
	}
}

int64_t twheel_interval_wait(struct twheel *wheel, struct twheel_interval *interval)
{
	struct tw_period period = {
		.deadline_ns = interval->next_ns,
		.period_ns = interval->period_ns,
		.missed = interval->missed,
	};
	u64 now_ns, count;
	int ret;

	if (!interval->period_ns || interval->missed > TWHEEL_MISSED_DELAY || interval->reserved)
		return -EINVAL;
	if (!period.deadline_ns)
		period.deadline_ns = tw_add_or_never(twheel_now(wheel), period.period_ns);
	/* Kept even if the sleep is interrupted. */
	interval->next_ns = period.deadline_ns;
	ret = twheel_sleep_until(wheel, period.deadline_ns);
	if (ret)
		return ret;
	now_ns = twheel_now(wheel);
	count = min(tw_period_count(&period, now_ns), INT64_MAX);
	tw_period_advance(&period, count);
	if (period.deadline_ns <= now_ns)
		tw_period_miss(&period, now_ns);
	interval->next_ns = period.deadline_ns;
	return (int64_t)count;
}
