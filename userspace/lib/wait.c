// SPDX-License-Identifier: MIT
/* For programs with no event loop. On a manual clock, time moves instead of passing. */
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call.h"
#include "core/period.h"
#include "engine/process.h"
#include "inherit.h"

/* Move a manual clock on by @delay_ns, and further if it is then short of @least_ns. */
static int advance(struct twheel *wheel, u64 delay_ns, u64 least_ns, bool step)
{
	struct tw_engine *engine = &wheel->engine;
	int ret = engine->kind == TWHEEL_ENGINE_MANUAL ? tw_permit(wheel, TW_NEED_WORDS) :
							 -EOPNOTSUPP;

	if (ret)
		return ret;
	tw_lock(wheel);
	ret = tw_process_move_clock(engine,
				    step ? least_ns :
					   max(tw_add_or_never(engine->manual_ns, delay_ns),
					       least_ns),
				    step);
	tw_unlock(wheel);
	return ret;
}

int twheel_advance(struct twheel *wheel, uint64_t delay_ns)
{
	return advance(wheel, delay_ns, 0, false);
}

int twheel_set_clock(struct twheel *wheel, uint64_t now_ns)
{
	return tw_engine_on_wall(&wheel->engine) ? advance(wheel, 0, now_ns, true) : -EOPNOTSUPP;
}

/* Not by a delay: threads that wait together would add theirs up. */
static int advance_to(struct twheel *wheel, u64 deadline_ns)
{
	return deadline_ns == TWHEEL_NEVER ? -EDEADLK : advance(wheel, 0, deadline_ns, false);
}

int twheel_sleep_until(struct twheel *wheel, uint64_t deadline_ns)
{
	const struct tw_engine *engine = &wheel->engine;
	int ret = 0;

	if (engine->kind == TWHEEL_ENGINE_MANUAL)
		return advance_to(wheel, deadline_ns);
	while (!ret && twheel_now(wheel) < deadline_ns) {
		struct timespec until = tw_timespec(tw_engine_local_ns(engine, deadline_ns));

		ret = -clock_nanosleep(engine->clock, TIMER_ABSTIME, &until, NULL);
	}
	return ret;
}

struct sleep {
	struct twheel *wheel;
	struct tw_call *call;
	u64 serial;
};

/*
 * A timeout of ppoll() stands still while the process is stopped or the machine is
 * suspended, and runs over by a thousandth. A timerfd does neither. It is noted in a call,
 * so that it is closed even if a signal handler jumps out. Return: it, or -1.
 */
static int open_timerfd(struct sleep *sleep, u64 deadline_ns, uintptr_t position)
{
	struct twheel *wheel = sleep->wheel;
	const struct tw_engine *engine = &wheel->engine;
	int fd = -1;

	tw_lock(wheel);
	sleep->call = tw_call_begin(wheel, position, position - 1);
	if (sleep->call) {
		sleep->serial = sleep->call->serial;
		fd = tw_timerfd_create(engine->clock);
	}
	if (fd >= 0 && tw_timerfd_set(fd, engine->clock, tw_engine_local_ns(engine, deadline_ns),
				      tw_call_timerfd_mark(sleep->call))) {
		syscall(SYS_close, fd);
		fd = -1;
	}
	if (fd >= 0)
		sleep->call->timerfd = fd;
	tw_unlock(wheel);
	return fd < 0 ? -1 : fd;
}

static void end_sleep(struct sleep *sleep)
{
	if (!sleep->call)
		return;
	tw_lock(sleep->wheel);
	if (sleep->call->serial == sleep->serial) {
		if (sleep->call->timerfd >= 0)
			syscall(SYS_close, sleep->call->timerfd);
		sleep->call->timerfd = -1;
		tw_call_end(sleep->wheel, sleep->call);
	}
	tw_unlock(sleep->wheel);
}

/* Return: 1 if the descriptor has an event, or 0, which may be before the deadline. */
static noinline int poll_until(struct twheel *wheel, u64 now_ns, u64 deadline_ns)
{
	struct sleep sleep __attribute__((__cleanup__(end_sleep))) = { .wheel = wheel };
	const struct timespec timeout = tw_timespec(deadline_ns - now_ns);
	const bool for_ever = deadline_ns == TWHEEL_NEVER;
	struct pollfd waiters[] = {
		{ .fd = wheel->engine.fd, .events = POLLIN },
		{ .fd = for_ever ? -1 : open_timerfd(&sleep, deadline_ns, TW_STACK_POSITION),
		  .events = POLLIN },
	};
	const bool has_timerfd = waiters[1].fd >= 0;

	if (ppoll(waiters, 1 + has_timerfd, for_ever || has_timerfd ? NULL : &timeout, NULL) < 0)
		return -errno;
	return waiters[0].revents & POLLNVAL ? -EBADF : !!waiters[0].revents;
}

/* Return: 1 if a dispatch is worth making. */
static int wait_readable(struct twheel *wheel, u64 now_ns, u64 deadline_ns)
{
	const struct tw_engine *engine = &wheel->engine;

	/* The descriptor does not signal for a record that a step back has made early. */
	deadline_ns = min(deadline_ns, max(READ_ONCE(wheel->pending.first_ns), now_ns));
	if (engine->kind != TWHEEL_ENGINE_MANUAL)
		return poll_until(wheel, now_ns, deadline_ns);
	return advance_to(wheel, min(deadline_ns, tw_process_alarm_ns(engine->process))) ?: 1;
}

int twheel_wait(struct twheel *wheel, uint64_t deadline_ns, twheel_handler *handler, void *context)
{
	/* On the device, a read that would find nothing is a system call saved. */
	int readable = wheel->engine.process || !tw_handle_is_ours(wheel);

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
