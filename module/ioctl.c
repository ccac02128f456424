// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ioctls. One that changes a timer and then reports on it first makes sure
 * that the report can be written, so that EFAULT too means nothing was changed.
 */
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "alarm.h"
#include "clock.h"
#include "core/request.h"
#include "instance.h"
#include "ioctl.h"
#include "memory.h"

struct batch_buffer {
	struct twheel_request requests[TW_REQUESTS_PER_STEP];
	struct twheel_result results[TW_REQUESTS_PER_STEP];
};

/*
 * After an exchange has given up. As with a futex, the call goes on only by way
 * of a place where it holds no lock, and can be preempted or killed.
 */
static int yield_before_retry(void)
{
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static int reserve_for(struct tw_instance *instance, const struct twheel_request *request)
{
	u32 index = TWHEEL_ID_INDEX(request->id);

	if (request->period_ns)
		return tw_memory_reserve_period(instance, index);
	return tw_memory_reserve(instance, index + 1);
}

/* Memory is never taken back, so no request waits for it twice. */
static void apply(struct tw_instance *instance, const struct twheel_request *requests,
		  struct twheel_result *results, u32 count)
{
	tw_instance_admit(instance);
	for (u32 done = 0; done < count;) {
		int ret;

		spin_lock_irq(&instance->lock);
		done += tw_request_apply(&instance->table, requests + done, results + done,
					 count - done, tw_instance_follow_clock(instance));
		tw_instance_unlock(instance);
		if (likely(done == count))
			return;
		ret = reserve_for(instance, &requests[done]);
		if (TW_EXCHANGE_GIVES_UP && !ret)
			ret = yield_before_retry();
		if (ret)
			results[done++] = (struct twheel_result){ .error = ret };
	}
}

static int apply_one(struct tw_instance *instance, const struct twheel_request *request,
		     struct twheel_result __user *user)
{
	struct twheel_result result;

	if (fault_in_writeable((char __user *)user, sizeof(*user)))
		return -EFAULT;
	apply(instance, request, &result, 1);
	if (result.error)
		return result.error;
	return copy_to_user(user, &result, sizeof(result)) ? -EFAULT : 0;
}

static int ioctl_insert(struct tw_instance *instance, struct twheel_insertion __user *user)
{
	struct twheel_request request;

	if (copy_from_user(&request, &user->request, sizeof(request)))
		return -EFAULT;
	if (request.op != TWHEEL_OP_INSERT)
		return -EINVAL;
	return apply_one(instance, &request, &user->result);
}

static int ioctl_lookup(struct tw_instance *instance, enum twheel_op op,
			struct twheel_lookup __user *user)
{
	struct twheel_request request = { .op = op };

	if (get_user(request.id, &user->id))
		return -EFAULT;
	return apply_one(instance, &request, &user->result);
}

/* Inlined so that full steps copy a constant size, which needs no run-time checks. */
static __always_inline int batch_step(struct tw_instance *instance, struct batch_buffer *buffer,
				      const struct twheel_request __user *from,
				      struct twheel_result __user *to, u32 count)
{
	if (copy_from_user(buffer->requests, from, count * sizeof(*from)))
		return -EFAULT;
	apply(instance, buffer->requests, buffer->results, count);
	return copy_to_user(to, buffer->results, count * sizeof(*to)) ? -EFAULT : 0;
}

/* Not inlined, so that the other ioctls do not pay for its stack. */
static noinline int ioctl_batch(struct tw_instance *instance,
				const struct twheel_batch __user *user)
{
	const struct twheel_request __user *from;
	struct twheel_result __user *to;
	struct batch_buffer buffer;
	struct twheel_batch batch;
	u32 done;

	if (copy_from_user(&batch, user, sizeof(batch)))
		return -EFAULT;
	if (batch.flags)
		return -EINVAL;
	if (batch.count > TWHEEL_BATCH_MAX)
		return -E2BIG;
	from = u64_to_user_ptr(batch.requests);
	to = u64_to_user_ptr(batch.results);
	if (fault_in_readable((const char __user *)from, batch.count * sizeof(*from)) ||
	    fault_in_writeable((char __user *)to, batch.count * sizeof(*to)))
		return -EFAULT;

	for (done = 0; batch.count - done >= TW_REQUESTS_PER_STEP; done += TW_REQUESTS_PER_STEP) {
		if (batch_step(instance, &buffer, from + done, to + done, TW_REQUESTS_PER_STEP))
			return -EFAULT;
		cond_resched();
	}
	if (done == batch.count)
		return 0;
	return batch_step(instance, &buffer, from + done, to + done, batch.count - done);
}

static int ioctl_reserve(struct tw_instance *instance, const u64 __user *user)
{
	u64 count;

	if (get_user(count, user))
		return -EFAULT;
	return count > TWHEEL_LIMIT_MAX ? -ERANGE : tw_memory_reserve(instance, count);
}

static int ioctl_kick(struct tw_instance *instance, const u64 __user *user)
{
	bool pending;
	u64 index;
	int ret;

	if (get_user(index, user))
		return -EFAULT;
	spin_lock_irq(&instance->lock);
	ret = tw_table_kick(&instance->table, index, tw_instance_follow_clock(instance));
	pending = tw_instance_caller_has_pending(instance);
	tw_instance_unlock(instance);
	if (pending)
		tw_instance_wake(instance);
	return ret;
}

static int ioctl_claim(struct tw_instance *instance, const struct twheel_expiry __user *user)
{
	struct twheel_expiry record;
	int ret;

	if (copy_from_user(&record, user, sizeof(record)))
		return -EFAULT;
	for (;;) {
		spin_lock_irq(&instance->lock);
		ret = tw_request_claim(&instance->table, &record);
		spin_unlock_irq(&instance->lock);
		if (!TW_EXCHANGE_GIVES_UP || ret != -EAGAIN)
			return ret;
		ret = yield_before_retry();
		if (ret)
			return ret;
	}
}

static noinline int ioctl_sweep(struct tw_instance *instance, enum tw_sweep_job job,
				struct twheel_sweep __user *user)
{
	struct tw_sweep sweep = { .job = job };
	struct twheel_sweep report;
	int ret;

	if (copy_from_user(&report, user, sizeof(report)))
		return -EFAULT;
	if (report.flags || report.reserved)
		return -EINVAL;
	if (fault_in_writeable((char __user *)user, sizeof(*user)))
		return -EFAULT;
	tw_instance_admit(instance);
	ret = tw_instance_sweep(instance, &sweep);
	if (ret)
		return ret;
	if (job == TW_SWEEP_REDELIVER)
		tw_alarm_signal_again(instance);
	report.armed = sweep.armed;
	report.fired = sweep.fired;
	return copy_to_user(user, &report, sizeof(report)) ? -EFAULT : 0;
}

static noinline int ioctl_setup(struct tw_instance *instance,
				const struct twheel_setup __user *user)
{
	struct twheel_setup setup;

	if (copy_from_user(&setup, user, sizeof(setup)))
		return -EFAULT;
	return tw_instance_setup(instance, &setup);
}

static noinline int ioctl_info(struct tw_instance *instance, struct twheel_info __user *user)
{
	struct twheel_info info;

	tw_instance_info(instance, &info);
	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

static noinline int ioctl_stats(struct tw_instance *instance, struct twheel_stats __user *user)
{
	struct twheel_stats stats;
	int ret = tw_instance_stats(instance, &stats);

	if (ret)
		return ret;
	return copy_to_user(user, &stats, sizeof(stats)) ? -EFAULT : 0;
}

long tw_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct tw_instance *instance = file->private_data;
	void __user *user = (void __user *)argument;

	switch (command) {
	case TWHEEL_IOC_SETUP:
		return ioctl_setup(instance, user);
	case TWHEEL_IOC_INFO:
		return ioctl_info(instance, user);
	case TWHEEL_IOC_INSERT:
		return ioctl_insert(instance, user);
	case TWHEEL_IOC_CANCEL:
		return ioctl_lookup(instance, TWHEEL_OP_CANCEL, user);
	case TWHEEL_IOC_QUERY:
		return ioctl_lookup(instance, TWHEEL_OP_QUERY, user);
	case TWHEEL_IOC_BATCH:
		return ioctl_batch(instance, user);
	case TWHEEL_IOC_RESERVE:
		return ioctl_reserve(instance, user);
	case TWHEEL_IOC_KICK:
		return ioctl_kick(instance, user);
	case TWHEEL_IOC_CANCEL_ALL:
		return ioctl_sweep(instance, TW_SWEEP_CANCEL, user);
	case TWHEEL_IOC_REDELIVER:
		return ioctl_sweep(instance, TW_SWEEP_REDELIVER, user);
	case TWHEEL_IOC_STATS:
		return ioctl_stats(instance, user);
	case TWHEEL_IOC_CLAIM:
		return ioctl_claim(instance, user);
	default:
		return -ENOTTY;
	}
}
