// SPDX-License-Identifier: MIT
/* The device's ioctls, as the process engine answers them for the library. */
#include "core/request.h"
#include "core/sweep.h"
#include "process.h"

static int reserve_for(struct twheel *wheel, const struct twheel_request *request)
{
	u32 index = TWHEEL_ID_INDEX(request->id);
	int ret = tw_process_reserve(wheel, (u64)index + 1);

	return ret || !request->period_ns ? ret : tw_process_reserve_period(wheel->process, index);
}

static void apply(struct twheel *wheel, const struct twheel_request *requests,
		  struct twheel_result *results, u32 count)
{
	for (u32 done = 0; done < count;) {
		u32 end = min(done + TW_REQUESTS_PER_STEP, count);
		int ret;

		done += tw_request_apply(&wheel->process->table, requests + done, results + done,
					 end - done, twheel_now(wheel));
		ret = done < end ? reserve_for(wheel, &requests[done]) : 0;
		if (ret)
			results[done++] = (struct twheel_result){ .error = (s16)ret };
	}
}

static int insert(struct twheel *wheel, struct twheel_insertion *insertion)
{
	if (insertion->request.op != TWHEEL_OP_INSERT)
		return -EINVAL;
	apply(wheel, &insertion->request, &insertion->result, 1);
	return insertion->result.error;
}

static int look_up(struct twheel *wheel, enum twheel_op op, struct twheel_lookup *lookup)
{
	const struct twheel_request request = { .id = lookup->id, .op = op };

	apply(wheel, &request, &lookup->result, 1);
	return lookup->result.error;
}

static int apply_batch(struct twheel *wheel, const struct twheel_batch *batch)
{
	if (batch->count > TWHEEL_BATCH_MAX)
		return -E2BIG;
	apply(wheel, (const void *)(uintptr_t)batch->requests, (void *)(uintptr_t)batch->results,
	      batch->count);
	return 0;
}

static struct tw_sweep run_sweep(struct twheel *wheel, enum tw_sweep_job job)
{
	struct tw_sweep sweep = { .job = job };
	u64 now_ns = twheel_now(wheel);

	while (tw_sweep_step(&wheel->process->table, &sweep, now_ns))
		;
	return sweep;
}

static int report_sweep(struct twheel *wheel, enum tw_sweep_job job, struct twheel_sweep *report)
{
	struct tw_sweep sweep = run_sweep(wheel, job);

	report->armed = sweep.armed;
	report->fired = sweep.fired;
	return 0;
}

static int get_stats(struct twheel *wheel, struct twheel_stats *stats)
{
	struct tw_sweep count = run_sweep(wheel, TW_SWEEP_COUNT);

	tw_sweep_stats(&wheel->process->table, &count, stats);
	stats->memory_bytes = tw_process_footprint(wheel->process);
	return 0;
}

static int run_command(struct twheel *wheel, unsigned long command, void *argument)
{
	struct tw_table *table = &wheel->process->table;
	int ret;

	switch (command) {
	case TWHEEL_IOC_SETUP:
		ret = tw_setup_resolve(argument);
		return ret ? ret : tw_table_rename(table, argument);
	case TWHEEL_IOC_INFO:
		tw_table_info(table, twheel_now(wheel), argument);
		return 0;
	case TWHEEL_IOC_INSERT:
		return insert(wheel, argument);
	case TWHEEL_IOC_CANCEL:
		return look_up(wheel, TWHEEL_OP_CANCEL, argument);
	case TWHEEL_IOC_QUERY:
		return look_up(wheel, TWHEEL_OP_QUERY, argument);
	case TWHEEL_IOC_BATCH:
		return apply_batch(wheel, argument);
	case TWHEEL_IOC_RESERVE:
		return tw_process_reserve(wheel, *(const uint64_t *)argument);
	case TWHEEL_IOC_KICK:
		return tw_table_kick(table, *(const uint64_t *)argument, twheel_now(wheel));
	case TWHEEL_IOC_CANCEL_ALL:
		return report_sweep(wheel, TW_SWEEP_CANCEL, argument);
	case TWHEEL_IOC_REDELIVER:
		return report_sweep(wheel, TW_SWEEP_REDELIVER, argument);
	case TWHEEL_IOC_STATS:
		return get_stats(wheel, argument);
	case TWHEEL_IOC_CLAIM:
		return tw_request_claim(table, argument);
	default:
		return -ENOTTY;
	}
}

int tw_process_ioctl(struct twheel *wheel, unsigned long command, void *argument)
{
	int ret;

	tw_process_lock(wheel);
	ret = run_command(wheel, command, argument);
	tw_process_unlock(wheel);
	return ret;
}
