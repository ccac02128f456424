// SPDX-License-Identifier: GPL-2.0-only
/* A wheel's life, its settings, and the list by which observers (netlink.c) find it. */
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/smp.h>
#include <linux/time_namespace.h>
#include <linux/xarray.h>

#include "alarm.h"
#include "clock.h"
#include "instance.h"
#include "memory.h"
#include "ref.h"

/* Open wheels by id. Ids are handed out in a cycle, so they are slow to recur. */
static DEFINE_XARRAY_FLAGS(open_wheels, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
static u32 next_wheel_id;

/* How far the caller's time namespace is ahead of the host, on a wheel's clock. */
static s64 caller_clock_offset(const struct twheel_setup *setup)
{
	struct timespec64 offset = {};

	if (tw_setup_clock(setup) == CLOCK_BOOTTIME)
		timens_add_boottime(&offset);
	else if (tw_setup_clock(setup) == CLOCK_MONOTONIC)
		timens_add_monotonic(&offset);
	return timespec64_to_ns(&offset);
}

/* The table has no memory yet, so its hrtimer has never been started. */
static void configure(struct tw_instance *instance, const struct twheel_setup *setup)
{
	s64 offset_ns = caller_clock_offset(setup);

	instance->clock_offset_ns = offset_ns;
	/* A namespace cannot be set back so far that its clock is negative. */
	tw_table_configure(&instance->table, setup, max_t(s64, offset_ns, 0));
	tw_alarm_init(instance);
}

struct tw_instance *tw_instance_open(void)
{
	struct tw_instance *instance = tw_memory_alloc();
	struct twheel_setup defaults = {};
	int ret;

	if (!instance)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&instance->lock);
	mutex_init(&instance->setup_lock);
	mutex_init(&instance->journal_lock);
	INIT_LIST_HEAD(&instance->journals);
	INIT_LIST_HEAD(&instance->orphans);
	init_waitqueue_head(&instance->readers);
	kref_init(&instance->ref);
	instance->owner.pid = get_pid(task_tgid(current));
	instance->owner.uid = current_euid();
	get_task_comm(instance->owner.comm, current->group_leader);
	tw_setup_resolve(&defaults);
	configure(instance, &defaults);

	ret = xa_alloc_cyclic(&open_wheels, &instance->table.wheel_id, instance, xa_limit_31b,
			      &next_wheel_id, TW_GFP);
	if (ret < 0) {
		tw_instance_put(instance);
		return ERR_PTR(ret);
	}
	return instance;
}

/* No file operation is running, and observers never start the hrtimer. */
void tw_instance_close(struct tw_instance *instance)
{
	xa_erase(&open_wheels, instance->table.wheel_id);
	tw_alarm_stop(instance);
	tw_instance_put(instance);
}

/* Take a reference to the first open wheel from *@wheel_id on, and set the id. */
struct tw_instance *tw_instance_get_next(unsigned long *wheel_id)
{
	struct tw_instance *instance;

	xa_lock(&open_wheels);
	instance = xa_find(&open_wheels, wheel_id, ULONG_MAX, XA_PRESENT);
	if (instance)
		kref_get(&instance->ref);
	xa_unlock(&open_wheels);
	return instance;
}

/*
 * End the opener's blind stores, which would overwrite a change by anyone else. After
 * the barrier on every CPU, each such store is either visible, or is followed by a load
 * that sees the new floor.
 */
void tw_instance_share(struct tw_instance *instance)
{
	/* Pairs with the barrier below. */
	if (test_bit_acquire(TW_SHARED, &instance->sharing))
		return;
	spin_lock_irq(&instance->lock);
	tw_table_raise_floor(&instance->table, U64_MAX);
	spin_unlock_irq(&instance->lock);
	kick_all_cpus_sync();
	/* Pairs with the test above. */
	smp_mb__before_atomic();
	set_bit(TW_SHARED, &instance->sharing);
}

int tw_instance_setup(struct tw_instance *instance, struct twheel_setup *setup)
{
	int ret = tw_setup_resolve(setup);

	if (ret)
		return ret;
	mutex_lock(&instance->setup_lock);
	spin_lock_irq(&instance->lock);
	if (tw_instance_frozen(instance))
		ret = tw_table_rename(&instance->table, setup);
	else
		configure(instance, setup);
	spin_unlock_irq(&instance->lock);
	mutex_unlock(&instance->setup_lock);
	return ret;
}

void tw_instance_info(struct tw_instance *instance, struct twheel_info *info)
{
	spin_lock_irq(&instance->lock);
	tw_table_info(&instance->table, tw_instance_now(instance), info);
	info->features |= TWHEEL_FEATURE_NETLINK | TWHEEL_FEATURE_JOURNAL;
	info->clock_offset_ns = instance->clock_offset_ns - caller_clock_offset(&info->setup);
	spin_unlock_irq(&instance->lock);
}

/*
 * Only a fatal signal stops a sweep, so no caller sees half of one. Not even that stops a
 * recovery, which runs in a process that is dying.
 */
int tw_instance_sweep(struct tw_instance *instance, struct tw_sweep *sweep)
{
	for (;;) {
		bool more;

		spin_lock_irq(&instance->lock);
		more = tw_sweep_step(&instance->table, sweep, tw_instance_now(instance));
		if (sweep->job == TW_SWEEP_COUNT)
			spin_unlock_irq(&instance->lock);
		else
			tw_instance_unlock(instance);
		if (!more)
			return 0;
		if (sweep->job != TW_SWEEP_RECOVER && fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
}

int tw_instance_stats(struct tw_instance *instance, struct twheel_stats *stats)
{
	struct tw_sweep count = { .job = TW_SWEEP_COUNT };
	int ret = tw_instance_sweep(instance, &count);

	if (ret)
		return ret;
	spin_lock_irq(&instance->lock);
	tw_sweep_stats(&instance->table, &count, stats);
	stats->memory_bytes = tw_memory_footprint(instance);
	spin_unlock_irq(&instance->lock);
	return 0;
}
