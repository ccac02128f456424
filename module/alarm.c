// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hrtimer: it runs a pass, and every pass decides when it runs next. It is
 * off while a record waits, so a wheel that nobody reads takes no interrupts.
 */
#include <linux/poll.h>

#include "compat.h"
#include "delivery.h"
#include "instance.h"

/* Long enough that the time set is still ahead when the interrupt returns. */
#define MIN_REST_NS (5 * NSEC_PER_USEC)
#define MAX_REST_NS (32 * NSEC_PER_MSEC)

enum pass_cause {
	PASS_CALL,
	PASS_READ,
	PASS_INTERRUPT,
};

/*
 * After an interrupt, rest for as long as has passed since it was due. That
 * covers our own work and that of all callbacks before ours, so any number of
 * busy wheels on a CPU together leave about half of it to everything else.
 */
static u64 rest_ns(const struct tw_instance *instance, enum pass_cause cause, u64 now_ns)
{
	if (cause != PASS_INTERRUPT || now_ns < instance->alarm_ns)
		return MIN_REST_NS;
	return clamp_t(u64, now_ns - instance->alarm_ns, MIN_REST_NS, MAX_REST_NS);
}

/* The only place that starts the hrtimer. It never sets a time in the past. */
static void set_alarm(struct tw_instance *instance, u64 next_ns, enum pass_cause cause)
{
	u64 now_ns;

	lockdep_assert_held(&instance->lock);
	if (next_ns == instance->alarm_ns && cause != PASS_INTERRUPT)
		return;
	if (next_ns == TWHEEL_NEVER) {
		/* A callback that is already running just makes one more pass. */
		hrtimer_try_to_cancel(&instance->alarm);
		instance->alarm_ns = TWHEEL_NEVER;
		return;
	}
	now_ns = tw_instance_now(instance);
	instance->alarm_ns = max(next_ns, now_ns + rest_ns(instance, cause, now_ns));
	hrtimer_start(&instance->alarm,
		      min_t(u64, instance->alarm_ns - instance->clock_offset_ns, KTIME_MAX),
		      HRTIMER_MODE_ABS);
}

static bool run_pass(struct tw_instance *instance, enum pass_cause cause)
{
	struct tw_table *table = &instance->table;
	bool was_ready, ready, signal;
	unsigned long flags;

	spin_lock_irqsave(&instance->lock, flags);
	was_ready = tw_table_ready(table);
	if (!instance->closed)
		set_alarm(instance, tw_delivery_pass(table, tw_instance_now(instance)), cause);
	ready = tw_table_ready(table);
	/* A reader used up the last signal, which may have reached it alone. */
	signal = ready && (!was_ready || cause == PASS_READ);
	table->counters.interrupts += cause == PASS_INTERRUPT;
	table->counters.wakeups += signal;
	spin_unlock_irqrestore(&instance->lock, flags);

	if (signal)
		wake_up_interruptible_poll(&instance->readers, EPOLLIN | EPOLLRDNORM);
	return ready;
}

static enum hrtimer_restart alarm_expired(struct hrtimer *alarm)
{
	run_pass(container_of(alarm, struct tw_instance, alarm), PASS_INTERRUPT);
	/* A restart from here would race with hrtimer_start() on another CPU. */
	return HRTIMER_NORESTART;
}

void tw_alarm_init(struct tw_instance *instance)
{
	instance->alarm_ns = TWHEEL_NEVER;
	tw_hrtimer_setup(&instance->alarm, alarm_expired,
			 tw_instance_on_boottime(instance) ? CLOCK_BOOTTIME : CLOCK_MONOTONIC,
			 HRTIMER_MODE_ABS);
}

/* Return: whether a record waits. */
bool tw_alarm_pass(struct tw_instance *instance)
{
	return run_pass(instance, PASS_CALL);
}

void tw_alarm_pass_after_read(struct tw_instance *instance)
{
	run_pass(instance, PASS_READ);
}
