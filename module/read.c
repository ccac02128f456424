// SPDX-License-Identifier: GPL-2.0-only
/* read() and poll(). */
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "alarm.h"
#include "clock.h"
#include "core/delivery.h"
#include "core/wall.h"
#include "instance.h"
#include "journal.h"
#include "read.h"

#define RECORD_SIZE sizeof(struct twheel_expiry)

/* If the buffer is a journal, a record that did not fire must not seem to be owed. */
static noinline void take_back(struct tw_instance *instance, struct iov_iter *to, size_t bytes)
{
	spin_unlock_irq(&instance->lock);
	iov_iter_revert(to, bytes);
	iov_iter_revert(to, iov_iter_zero(bytes, to));
	spin_lock_irq(&instance->lock);
}

/* Return: bytes read, which may be 0, or -EFAULT. */
static ssize_t read_due(struct tw_instance *instance, struct iov_iter *to)
{
	struct tw_table *table = &instance->table;
	ssize_t total = READ_ONCE(table->has_orphans) ? tw_journal_read_orphans(instance, to) : 0;
	bool faulted = total < 0, pending;
	struct tw_read read;

	spin_lock_irq(&instance->lock);
	tw_read_begin(&read, tw_instance_follow_clock(instance), iov_iter_count(to) / RECORD_SIZE);
	while (!faulted && tw_read_collect(table, &read)) {
		size_t bytes = read.run.count * RECORD_SIZE;
		size_t copied;
		u32 whole;

		spin_unlock_irq(&instance->lock);
		copied = copy_to_iter(read.run.records, bytes, to);
		faulted = copied < bytes;
		cond_resched();
		spin_lock_irq(&instance->lock);

		whole = copied / RECORD_SIZE;
		if (tw_table_on_wall(table))
			whole = tw_wall_confirm(table, &read, tw_clock_follow(instance), whole);
		bytes = tw_read_commit(table, &read, whole) * RECORD_SIZE;
		total += bytes;
		if (unlikely(bytes < copied))
			take_back(instance, to, copied - bytes);
		if (fatal_signal_pending(current))
			break;
	}
	/* The caller may not get past its first record, and others can deliver the rest. */
	pending = total > (ssize_t)RECORD_SIZE && tw_instance_caller_has_pending(instance);
	spin_unlock_irq(&instance->lock);
	tw_alarm_signal_again(instance);
	if (pending && !tw_table_ready(table))
		tw_instance_wake(instance);

	return faulted && total <= 0 ? -EFAULT : total;
}

ssize_t tw_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct tw_instance *instance = iocb->ki_filp->private_data;

	if (iov_iter_count(to) < RECORD_SIZE)
		return -EINVAL;
	tw_instance_admit(instance);
	for (;;) {
		ssize_t ret = read_due(instance, to);

		if (ret)
			return ret;
		if ((iocb->ki_flags & IOCB_NOWAIT) || (iocb->ki_filp->f_flags & O_NONBLOCK))
			return -EAGAIN;
		/* The wait looks for a signal only if it would sleep. */
		if (signal_pending(current))
			return -ERESTARTSYS;
		ret = wait_event_interruptible_exclusive(instance->readers,
							 tw_alarm_rang(instance));
		if (ret)
			return ret;
		cond_resched();
	}
}

/*
 * The record that made the wheel ready may have been cancelled since, with no
 * call to tell us. Only a pass can tell, and start the hrtimer again.
 */
__poll_t tw_poll(struct file *file, poll_table *wait)
{
	struct tw_instance *instance = file->private_data;
	bool readable;

	poll_wait(file, &instance->readers, wait);
	readable = tw_alarm_pass(instance);
	if (!readable) {
		spin_lock_irq(&instance->lock);
		readable = tw_instance_caller_has_pending(instance);
		spin_unlock_irq(&instance->lock);
	}
	return readable ? EPOLLIN | EPOLLRDNORM : 0;
}
