// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hrtimer: it runs a pass, and every pass decides when it runs next. It is
 * off while a record waits, so a wheel that nobody reads takes no interrupts.
 *
 * A pass is bounded, but any number of wheels can be due in one interrupt. So
 * each pass there earns its CPU a rest of the same length. A wheel that comes due
 * while the CPU is owed rest is left to a work item, where the scheduler is in
 * charge. If somebody waits on it, it first gets a glance, which is all that a
 * quiet wheel needs.
 */
#include <linux/percpu.h>
#include <linux/poll.h>

#include "compat.h"
#include "delivery.h"
#include "instance.h"

/* Long enough that the time set is still ahead when the interrupt returns. */
#define MIN_REST_NS (5 * NSEC_PER_USEC)
/* A pass that seems longer than this was preempted, or its virtual CPU was. */
#define MAX_REST_NS NSEC_PER_MSEC
/* Rest that a CPU may be owed before passes are deferred: a few short ones. */
#define MAX_OWED_NS (10 * NSEC_PER_USEC)

/* On CLOCK_MONOTONIC. Only a guide, so a lost update on PREEMPT_RT is harmless. */
static DEFINE_PER_CPU(u64, rested_at_ns);

/* The only place that starts the hrtimer. It never sets a time in the past. */
static void set_alarm(struct tw_instance *instance, u64 next_ns, u64 rest_ns)
{
	lockdep_assert_held(&instance->lock);
	if (next_ns == instance->alarm_ns || instance->closed)
		return;
	if (next_ns == TWHEEL_NEVER) {
		/* A callback that is already running just makes one more pass. */
		hrtimer_try_to_cancel(&instance->alarm);
		instance->alarm_ns = TWHEEL_NEVER;
		return;
	}
	instance->alarm_ns = max(next_ns, tw_instance_now(instance) + rest_ns);
	hrtimer_start(&instance->alarm,
		      min_t(u64, instance->alarm_ns - instance->clock_offset_ns, KTIME_MAX),
		      HRTIMER_MODE_ABS);
}

/* Drop the lock, and wake the waiters if a record is ready that is news to them. */
static bool unlock_and_signal(struct tw_instance *instance, unsigned long flags, bool signalled)
	__releases(&instance->lock)
{
	bool ready = tw_table_ready(&instance->table);

	instance->table.counters.wakeups += ready && !signalled;
	spin_unlock_irqrestore(&instance->lock, flags);
	if (ready && !signalled)
		wake_up_interruptible_poll(&instance->readers, EPOLLIN | EPOLLRDNORM);
	return ready;
}

static bool run_pass(struct tw_instance *instance, bool signal_again)
{
	struct tw_table *table = &instance->table;
	unsigned long flags;
	bool signalled;

	spin_lock_irqsave(&instance->lock, flags);
	signalled = tw_table_ready(table) && !signal_again;
	set_alarm(instance, tw_delivery_pass(table, tw_instance_now(instance)), MIN_REST_NS);
	return unlock_and_signal(instance, flags, signalled);
}

/* Return: whether a record waits. */
bool tw_alarm_pass(struct tw_instance *instance)
{
	return run_pass(instance, false);
}

/* The reader used up the last signal, which may have reached it alone. */
void tw_alarm_pass_after_read(struct tw_instance *instance)
{
	run_pass(instance, true);
}

static void run_deferred_pass(struct work_struct *work)
{
	tw_alarm_pass(container_of(work, struct tw_instance, deferred_pass));
}

/* Account for a pass that began at @start_ns. Return: how long to rest now. */
static u64 earn_rest(u64 start_ns)
{
	u64 end_ns = ktime_get_ns();
	u64 rest_ns = clamp_t(u64, end_ns - start_ns, MIN_REST_NS, MAX_REST_NS);

	this_cpu_write(rested_at_ns, max(this_cpu_read(rested_at_ns), end_ns) + rest_ns);
	return rest_ns;
}

static enum hrtimer_restart alarm_expired(struct hrtimer *alarm)
{
	struct tw_instance *instance = container_of(alarm, struct tw_instance, alarm);
	struct tw_table *table = &instance->table;
	unsigned long flags;
	bool signalled;
	u64 start_ns;

	spin_lock_irqsave(&instance->lock, flags);
	start_ns = ktime_get_ns();
	signalled = tw_table_ready(table);
	table->counters.interrupts++;
	/* If another CPU has just started it again, that costs one idle pass. */
	instance->alarm_ns = TWHEEL_NEVER;

	if (this_cpu_read(rested_at_ns) <= start_ns + MAX_OWED_NS) {
		u64 next_ns = tw_delivery_pass(table, tw_instance_now(instance));

		set_alarm(instance, next_ns, earn_rest(start_ns));
	} else {
		/* A waiter that this misses is woken by the work item. */
		if (waitqueue_active(&instance->readers))
			tw_delivery_glance(table, tw_instance_now(instance));
		if (!tw_table_ready(table) && !instance->closed)
			schedule_work(&instance->deferred_pass);
	}
	unlock_and_signal(instance, flags, signalled);
	/* A restart from here would race with hrtimer_start() on another CPU. */
	return HRTIMER_NORESTART;
}

void tw_alarm_init(struct tw_instance *instance)
{
	instance->alarm_ns = TWHEEL_NEVER;
	INIT_WORK(&instance->deferred_pass, run_deferred_pass);
	tw_hrtimer_setup(&instance->alarm, alarm_expired,
			 tw_instance_on_boottime(instance) ? CLOCK_BOOTTIME : CLOCK_MONOTONIC,
			 HRTIMER_MODE_ABS);
}

/* The flag comes first: the hrtimer and the work item would start each other. */
void tw_alarm_stop(struct tw_instance *instance)
{
	spin_lock_irq(&instance->lock);
	instance->closed = true;
	spin_unlock_irq(&instance->lock);
	hrtimer_cancel(&instance->alarm);
	cancel_work_sync(&instance->deferred_pass);
}
