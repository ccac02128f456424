// SPDX-License-Identifier: GPL-2.0-only
/*
 * The alarm is the instance's hrtimer. It runs a pass, and every pass decides when it runs
 * next. While a record waits it runs only to precascade or to finish a pass's work, so a wheel
 * that nobody reads falls still.
 *
 * A pass is bounded, but any number of wheels can be due in one interrupt. So each pass
 * there is followed by a cooldown of the same length, in which its CPU is left to other
 * work. If a CPU owes too much cooldown, a wheel that comes due has its pass deferred to
 * process context, where the scheduler is in charge: to its own waiters, and to a work item
 * in case it has none.
 */
#include <linux/delay.h>
#include <linux/percpu.h>
#include <linux/workqueue.h>

#include "alarm.h"
#include "clock.h"
#include "compat.h"
#include "core/pass.h"
#include "ref.h"

/* Long enough that the time set is still ahead when the interrupt returns. */
#define MIN_COOLDOWN_NS (5 * NSEC_PER_USEC)
/* A pass that seems longer than this was preempted, or its virtual CPU was. */
#define MAX_COOLDOWN_NS NSEC_PER_MSEC
/* The cooldown that a CPU may owe before passes are deferred: a few short ones. */
#define MAX_OWED_NS (10 * NSEC_PER_USEC)
/* The work item sleeps after this long, or a woken reader could wait for a whole slice. */
#define DEFERRED_STINT_US 100

enum pass_cause {
	PASS_CALL,
	PASS_SIGNAL_AGAIN,
	PASS_INTERRUPT,
	PASS_DEFERRED,
};

/* When this CPU's cooldown ends, on CLOCK_MONOTONIC. A lost update on PREEMPT_RT is harmless. */
static DEFINE_PER_CPU(u64, cooled_at_ns);

/* Wheels with a deferred pass, each with a reference. One work item saves wake-ups. */
static LLIST_HEAD(deferred_wheels);
static void run_deferred_passes(struct work_struct *work);
static DECLARE_WORK(deferred_work, run_deferred_passes);
/* Unbound, so that one busy CPU cannot hold up the wheels of all. */
static struct workqueue_struct *deferred_queue;

/* Whether the next pass falls within the cooldown. The clock may have been set back since. */
static bool is_owed_within(const struct tw_instance *instance, u64 next_ns, u64 cooldown_ns)
{
	return next_ns < max(instance->table.now_ns, tw_clock_read(instance)) + cooldown_ns;
}

/* The only place that starts an hrtimer. It never sets a time in the past. */
static void set_alarm(struct tw_instance *instance, u64 next_ns, u64 cooldown_ns)
{
	lockdep_assert_held(&instance->lock);
	if (instance->closed)
		return;
	if (tw_table_on_wall(&instance->table) && is_owed_within(instance, next_ns, cooldown_ns)) {
		hrtimer_start(&instance->cooldown, cooldown_ns, HRTIMER_MODE_REL);
		return;
	}
	if (next_ns == instance->alarm_ns)
		return;
	if (next_ns == TWHEEL_NEVER) {
		/* A callback that is already running just makes one more pass. */
		hrtimer_try_to_cancel(&instance->alarm);
		instance->alarm_ns = TWHEEL_NEVER;
		return;
	}
	instance->alarm_ns = max(next_ns, tw_instance_now(instance) + cooldown_ns);
	hrtimer_start(&instance->alarm,
		      min_t(u64, instance->alarm_ns - instance->clock_offset_ns, KTIME_MAX),
		      HRTIMER_MODE_ABS);
}

/* If another CPU has just started the hrtimer again, that costs one idle pass. */
static void count_interrupt(struct tw_instance *instance)
{
	instance->table.counters.interrupts++;
	instance->alarm_ns = TWHEEL_NEVER;
}

static void defer_pass(struct tw_instance *instance)
{
	lockdep_assert_held(&instance->lock);
	WRITE_ONCE(instance->pass_deferred, true);
	tw_wake_put_off(instance->table.map);
	if (instance->closed || instance->listed)
		return;
	instance->listed = true;
	kref_get(&instance->ref);
	if (llist_add(&instance->deferred, &deferred_wheels))
		queue_work(deferred_queue, &deferred_work);
}

/* Account for a pass that began at @start_ns. Return: the length of its cooldown. */
static u64 earn_cooldown(u64 start_ns)
{
	u64 end_ns = ktime_get_ns();
	u64 cooldown_ns = clamp_t(u64, end_ns - start_ns, MIN_COOLDOWN_NS, MAX_COOLDOWN_NS);

	this_cpu_write(cooled_at_ns, max(this_cpu_read(cooled_at_ns), end_ns) + cooldown_ns);
	return cooldown_ns;
}

/* @start_ns is when an interrupt's pass began. Return: whether a record waits. */
static bool run_pass(struct tw_instance *instance, enum pass_cause cause, u64 start_ns)
{
	struct tw_table *table = &instance->table;
	bool signalled, ready;
	unsigned long flags;
	u64 now_ns, next_ns;

	spin_lock_irqsave(&instance->lock, flags);
	signalled = tw_table_ready(table) && cause != PASS_SIGNAL_AGAIN;
	WRITE_ONCE(instance->pass_deferred, false);
	if (cause == PASS_DEFERRED)
		instance->listed = false;
	now_ns = tw_instance_follow_clock(instance);
	next_ns = tw_pass_run(table, now_ns);

	if (cause == PASS_INTERRUPT) {
		count_interrupt(instance);
		set_alarm(instance, next_ns, earn_cooldown(start_ns));
	} else if (cause == PASS_DEFERRED && next_ns <= now_ns) {
		set_alarm(instance, TWHEEL_NEVER, 0);
		defer_pass(instance);
	} else {
		set_alarm(instance, next_ns, MIN_COOLDOWN_NS);
	}
	ready = tw_table_ready(table);
	table->counters.wakeups += ready && !signalled;
	spin_unlock_irqrestore(&instance->lock, flags);

	if (ready && !signalled)
		tw_instance_wake(instance);
	return ready;
}

bool tw_alarm_pass(struct tw_instance *instance)
{
	return run_pass(instance, PASS_CALL, 0);
}

/* Run a pass, and wake waiters anew: the last wake-up may have reached only one, now gone. */
void tw_alarm_signal_again(struct tw_instance *instance)
{
	run_pass(instance, PASS_SIGNAL_AGAIN, 0);
}

/* Only for the work item, which never runs beside itself. */
static void cool_down_after_stint(u64 start_ns)
{
	static u64 worked_ns;

	worked_ns += ktime_get_ns() - start_ns;
	if (worked_ns < DEFERRED_STINT_US * NSEC_PER_USEC)
		return;
	worked_ns = 0;
	usleep_range_state(DEFERRED_STINT_US / 2, DEFERRED_STINT_US, TASK_IDLE);
}

static void run_deferred_passes(struct work_struct *work)
{
	struct llist_node *oldest = llist_reverse_order(llist_del_all(&deferred_wheels));
	struct tw_instance *instance, *next;

	llist_for_each_entry_safe(instance, next, oldest, deferred) {
		u64 start_ns = ktime_get_ns();

		run_pass(instance, PASS_DEFERRED, 0);
		tw_instance_put(instance);
		cond_resched();
		cool_down_after_stint(start_ns);
	}
}

/* As cheap as a timerfd's callback, since thousands may run in one interrupt. */
static void defer_interrupt(struct tw_instance *instance, u64 now_ns)
{
	unsigned long flags;
	bool signalled;

	/* Stay over budget for the rest of this interrupt. */
	this_cpu_write(cooled_at_ns, max(this_cpu_read(cooled_at_ns), now_ns + 2 * MAX_OWED_NS));
	spin_lock_irqsave(&instance->lock, flags);
	count_interrupt(instance);
	defer_pass(instance);
	signalled = tw_table_ready(&instance->table);
	spin_unlock_irqrestore(&instance->lock, flags);
	/* With no event named, each kind of waiter polls before it tells userspace. */
	if (!signalled)
		wake_up_interruptible(&instance->readers);
}

static __always_inline enum hrtimer_restart interrupt(struct tw_instance *instance)
{
	u64 now_ns = ktime_get_ns();

	if (this_cpu_read(cooled_at_ns) <= now_ns + MAX_OWED_NS)
		run_pass(instance, PASS_INTERRUPT, now_ns);
	else
		defer_interrupt(instance, now_ns);
	/* A restart from here would race with hrtimer_start() on another CPU. */
	return HRTIMER_NORESTART;
}

static enum hrtimer_restart alarm_expired(struct hrtimer *alarm)
{
	return interrupt(container_of(alarm, struct tw_instance, alarm));
}

static enum hrtimer_restart cooldown_expired(struct hrtimer *cooldown)
{
	return interrupt(container_of(cooldown, struct tw_instance, cooldown));
}

void tw_alarm_init(struct tw_instance *instance)
{
	instance->alarm_ns = TWHEEL_NEVER;
	tw_hrtimer_setup(&instance->alarm, alarm_expired, tw_setup_clock(&instance->table.setup),
			 HRTIMER_MODE_ABS);
	tw_hrtimer_setup(&instance->cooldown, cooldown_expired, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
}

/* The flag comes first, or a deferred pass could start the hrtimer again. */
void tw_alarm_stop(struct tw_instance *instance)
{
	spin_lock_irq(&instance->lock);
	instance->closed = true;
	spin_unlock_irq(&instance->lock);
	hrtimer_cancel(&instance->alarm);
	hrtimer_cancel(&instance->cooldown);
}

int __init tw_alarm_module_init(void)
{
	deferred_queue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	return deferred_queue ? 0 : -ENOMEM;
}

/* Every wheel has been stopped, so the list only shrinks. */
void tw_alarm_module_exit(void)
{
	destroy_workqueue(deferred_queue);
}
