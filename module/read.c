// SPDX-License-Identifier: GPL-2.0-only
/* read() and poll(). */
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "core/delivery.h"
#include "file.h"
#include "instance.h"

#define RECORD_SIZE sizeof(struct twheel_expiry)

/*
 * Each run of records is noted under the lock, copied out without it, and only
 * then committed. So a fault loses nothing, and the copy may sleep.
 *
 * Return: bytes read, which may be 0, or -EFAULT.
 */
static ssize_t read_due(struct tw_instance *instance, struct iov_iter *to)
{
	struct tw_table *table = &instance->table;
	size_t room = iov_iter_count(to) / RECORD_SIZE;
	size_t done = 0;
	bool faulted = false;
	u32 fruitless = 0;
	struct tw_run run;
	u64 now_ns;

	spin_lock_irq(&instance->lock);
	/* One reading for the whole call, so that there is an end to what is due. */
	now_ns = tw_instance_now(instance);
	while (tw_delivery_note(table, now_ns, min_t(size_t, room - done, TW_RUN_RECORDS), &run)) {
		size_t copied;
		u32 fired;

		spin_unlock_irq(&instance->lock);
		copied = copy_to_iter(run.records, run.count * RECORD_SIZE, to);
		faulted = copied < run.count * RECORD_SIZE;
		cond_resched();
		spin_lock_irq(&instance->lock);

		fired = run.count ? tw_delivery_commit(table, &run, copied / RECORD_SIZE) : 0;
		iov_iter_revert(to, copied - fired * RECORD_SIZE);
		done += fired;
		fruitless = fired ? 0 : fruitless + 1;
		if (faulted || done == room || fruitless > tw_delivery_patience(table, done) ||
		    fatal_signal_pending(current))
			break;
	}
	spin_unlock_irq(&instance->lock);
	tw_alarm_signal_again(instance);

	return faulted && !done ? -EFAULT : done * RECORD_SIZE;
}

ssize_t tw_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct tw_instance *instance = iocb->ki_filp->private_data;

	if (iov_iter_count(to) < RECORD_SIZE)
		return -EINVAL;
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

	poll_wait(file, &instance->readers, wait);
	return tw_alarm_pass(instance) ? EPOLLIN | EPOLLRDNORM : 0;
}
