/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An instance is one open file: a core table, with the lock, clock, hrtimer and memory
 * that the core leaves to its owner.
 *
 * Lock order: mmap_lock, then setup_lock or journal_lock, then lock. So user memory is
 * never touched under any of ours.
 */
#ifndef TW_STATE_H
#define TW_STATE_H

#include <linux/hrtimer.h>
#include <linux/kref.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/spinlock.h>
#include <linux/uidgid.h>
#include <linux/wait.h>

#include "area.h"
#include "core/setup.h"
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
	/* Taken by the hrtimer. Guards the table, and the next six fields. */
	spinlock_t lock;
	struct tw_table table;
	/* What the hrtimer was last started for, on the wheel's clock. */
	u64 alarm_ns;
	/* A pass is owed; and @deferred is on the work item's list. */
	bool pass_deferred;
	bool listed;
	bool closed;
	/* Journals that have ended and may still owe records. See journal.c. */
	struct list_head orphans;
	size_t journal_bytes;

	struct hrtimer alarm;
	/* On a wall clock only: ends a cooldown, which a step back must not prolong. */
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
	struct tw_area generation_area;
	u32 period_groups_used;

	/* Guards the list of all journals, for observers, and the last one's number. */
	struct mutex journal_lock;
	struct list_head journals;
	unsigned long last_journal;

	/* Bits of enum tw_sharing. */
	unsigned long sharing;

	/* Held by the file, a deferred pass, and each netlink request that looks at the wheel. */
	struct kref ref;
	struct tw_owner owner;
	/* The user's account, charged for the footprint and any growth that is under way. */
	struct tw_quota *quota;
};

/* The settings freeze when the table first gets memory. Needs either lock. */
static inline bool tw_instance_frozen(const struct tw_instance *instance)
{
	return instance->map_area.base;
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

#endif /* TW_STATE_H */
