/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One open file: a table, with the lock, clock, hrtimer and memory that it
 * lacks.
 *
 * Lock order: mmap_lock, then setup_lock, then lock. So user memory is never
 * touched under either of ours.
 */
#ifndef TW_INSTANCE_H
#define TW_INSTANCE_H

#include <linux/hrtimer.h>
#include <linux/kref.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/timekeeping.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

#include "area.h"
#include "core/setup.h"
#include "core/sweep.h"
#include "core/wall.h"
#include "quota.h"

/* Who opened the wheel. It never changes. */
struct tw_owner {
	struct pid *pid;
	kuid_t uid;
	char comm[TASK_COMM_LEN];
};

enum tw_sharing {
	/* The start of the table has been mapped. */
	TW_MAPPED,
	/* tw_instance_share() has finished. */
	TW_SHARED,
};

struct tw_instance {
	/* Taken by the hrtimer. Guards the table, and the next four fields. */
	spinlock_t lock;
	struct tw_table table;
	/* What the hrtimer was last started for, on the wheel's clock. */
	u64 alarm_ns;
	/* A pass is owed; and @deferred is on the work item's list. */
	bool pass_deferred;
	bool listed;
	bool closed;

	struct hrtimer alarm;
	/* On a wall clock only: ends a rest between passes, which no step may prolong. */
	struct hrtimer cooldown;
	struct llist_node deferred;
	wait_queue_head_t readers;

	/*
	 * Serialises set-up and growth. The fields below, and the table's
	 * settings and sizes, change under both locks: either will do to read.
	 */
	struct mutex setup_lock;
	s64 clock_offset_ns;
	struct tw_area map_area;
	struct tw_area wheel_area;
	struct tw_area period_area;
	u32 period_groups_used;

	/* Bits of enum tw_sharing. */
	unsigned long sharing;

	/* The file's, the work item's, and one for each observer. */
	struct kref ref;
	struct tw_owner owner;
	/* Is charged the footprint, and any growth that is under way. */
	struct tw_quota *quota;
};

/* instance.c: these may sleep. */
struct tw_instance *tw_instance_open(void);
void tw_instance_close(struct tw_instance *instance);
struct tw_instance *tw_instance_get_next(unsigned long *wheel_id);
void tw_instance_put(struct tw_instance *instance);
void tw_instance_share(struct tw_instance *instance);
int tw_instance_setup(struct tw_instance *instance, struct twheel_setup *setup);
void tw_instance_info(struct tw_instance *instance, struct twheel_info *info);
int tw_instance_sweep(struct tw_instance *instance, struct tw_sweep *sweep);
int tw_instance_stats(struct tw_instance *instance, struct twheel_stats *stats);

/* Before a call that may change any timer's word. */
static inline void tw_instance_admit(struct tw_instance *instance)
{
	if (unlikely(task_tgid(current) != instance->owner.pid))
		tw_instance_share(instance);
}

/* Whether the caller has said that it holds records which it has not delivered. */
static inline bool tw_instance_caller_has_pending(struct tw_instance *instance)
{
	struct twheel_map *map = instance->table.map;
	u32 pid = task_tgid_vnr(current);

	lockdep_assert_held(&instance->lock);
	return map && READ_ONCE(*tw_map_pending(map, pid)) == pid;
}

static inline void tw_instance_wake(struct tw_instance *instance)
{
	wake_up_interruptible_poll(&instance->readers, EPOLLIN | EPOLLRDNORM);
}

/* memory.c: these may sleep, but for the footprint, which needs either lock. */
struct tw_instance *tw_memory_alloc(void);
int tw_memory_reserve(struct tw_instance *instance, u32 count);
int tw_memory_reserve_period(struct tw_instance *instance, u32 index);
void tw_memory_free(struct tw_instance *instance);
size_t tw_memory_footprint(const struct tw_instance *instance);

/* The settings freeze when the table first gets memory. Needs either lock. */
static inline bool tw_instance_frozen(const struct tw_instance *instance)
{
	return instance->map_area.base;
}

/* alarm.c: the passes take the lock themselves. The first three may sleep. */
int tw_alarm_module_init(void);
void tw_alarm_module_exit(void);
void tw_alarm_stop(struct tw_instance *instance);
void tw_alarm_init(struct tw_instance *instance);
bool tw_alarm_pass(struct tw_instance *instance);
void tw_alarm_signal_again(struct tw_instance *instance);

/* Whether a blocked reader should look. Needs no lock. */
static inline bool tw_alarm_rang(const struct tw_instance *instance)
{
	return tw_table_ready(&instance->table) || READ_ONCE(instance->pass_deferred);
}

/* clock.c: the two calls below, for the clocks that a flag names. */
u64 tw_clock_read(const struct tw_instance *instance);
u64 tw_clock_follow(struct tw_instance *instance);

/* The wheel's clock. Needs either lock. */
static inline u64 tw_instance_now(const struct tw_instance *instance)
{
	if (unlikely(instance->table.setup.flags & TW_CLOCKS))
		return tw_clock_read(instance);
	return ktime_get_ns() + instance->clock_offset_ns;
}

/* The same under the lock, for a caller that goes on to run any pass that the table needs. */
static inline u64 tw_instance_follow_clock(struct tw_instance *instance)
{
	if (unlikely(instance->table.setup.flags & TW_CLOCKS))
		return tw_clock_follow(instance);
	return ktime_get_ns() + instance->clock_offset_ns;
}

/* Drop the lock, and run a pass if the changes made under it call for one. */
static inline void tw_instance_unlock(struct tw_instance *instance) __releases(&instance->lock)
{
	bool needs_pass = instance->table.needs_pass;

	spin_unlock_irq(&instance->lock);
	if (needs_pass)
		tw_alarm_pass(instance);
}

#endif /* TW_INSTANCE_H */
