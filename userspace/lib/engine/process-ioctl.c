// SPDX-License-Identifier: MIT
/* The device's ioctls, as the process engine answers them for the library. */
#include "core/request.h"
#include "core/sweep.h"
#include "process-state.h"

static int reserve_for(struct tw_engine *engine, const struct twheel_request *request)
{
	u32 index = TWHEEL_ID_INDEX(request->id);
	int ret = tw_process_reserve(engine, (u64)index + 1);

	return ret || !request->period_ns ? ret : tw_process_reserve_period(engine->process, index);
}

static void apply(struct tw_engine *engine, const struct twheel_request *requests,
		  struct twheel_result *results, u32 count)
{
	for (u32 done = 0; done < count;) {
		u32 end = min(done + TW_REQUESTS_PER_STEP, count);
		int ret;

		done += tw_request_apply(&engine->process->table, requests + done, results + done,
					 end - done, tw_process_follow_clock(engine));
		ret = done < end ? reserve_for(engine, &requests[done]) : 0;
		if (ret)
			results[done++] = (struct twheel_result){ .error = (s16)ret };
	}
}

static int insert(struct tw_engine *engine, struct twheel_insertion *insertion)
{
	if (insertion->request.op != TWHEEL_OP_INSERT)
		return -EINVAL;
	apply(engine, &insertion->request, &insertion->result, 1);
	return insertion->result.error;
}

static int look_up(struct tw_engine *engine, enum twheel_op op, struct twheel_lookup *lookup)
{
	const struct twheel_request request = { .id = lookup->id, .op = op };

	apply(engine, &request, &lookup->result, 1);
	return lookup->result.error;
}

static int apply_batch(struct tw_engine *engine, const struct twheel_batch *batch)
{
	if (batch->count > TWHEEL_BATCH_MAX)
		return -E2BIG;
	apply(engine, (const void *)(uintptr_t)batch->requests, (void *)(uintptr_t)batch->results,
	      batch->count);
	return 0;
}

static struct tw_sweep run_sweep(struct tw_engine *engine, enum tw_sweep_job job)
{
	struct tw_sweep sweep = { .job = job };
	u64 now_ns = tw_engine_now(engine);

	while (tw_sweep_step(&engine->process->table, &sweep, now_ns))
		;
	return sweep;
}

static int report_sweep(struct tw_engine *engine, enum tw_sweep_job job,
			struct twheel_sweep *report)
{
	struct tw_sweep sweep = run_sweep(engine, job);

	report->armed = sweep.armed;
	report->fired = sweep.fired;
	return 0;
}

static int get_stats(struct tw_engine *engine, struct twheel_stats *stats)
{
	struct tw_sweep count = run_sweep(engine, TW_SWEEP_COUNT);

	tw_sweep_stats(&engine->process->table, &count, stats);
	stats->memory_bytes = tw_process_footprint(engine->process);
	return 0;
}

int tw_process_command(struct tw_engine *engine, unsigned long command, void *argument)
{
	struct tw_table *table = &engine->process->table;
	int ret;

	switch (command) {
	case TWHEEL_IOC_SETUP:
		ret = tw_setup_resolve(argument);
		return ret ? ret : tw_table_rename(table, argument);
	case TWHEEL_IOC_INFO:
		tw_table_info(table, tw_engine_now(engine), argument);
		return 0;
	case TWHEEL_IOC_INSERT:
		return insert(engine, argument);
	case TWHEEL_IOC_CANCEL:
		return look_up(engine, TWHEEL_OP_CANCEL, argument);
	case TWHEEL_IOC_QUERY:
		return look_up(engine, TWHEEL_OP_QUERY, argument);
	case TWHEEL_IOC_BATCH:
		return apply_batch(engine, argument);
	case TWHEEL_IOC_RESERVE:
		return tw_process_reserve(engine, *(const uint64_t *)argument);
	case TWHEEL_IOC_KICK:
		return tw_table_kick(table, *(const uint64_t *)argument,
				     tw_process_follow_clock(engine));
	case TWHEEL_IOC_CANCEL_ALL:
		return report_sweep(engine, TW_SWEEP_CANCEL, argument);
	case TWHEEL_IOC_REDELIVER:
		return report_sweep(engine, TW_SWEEP_REDELIVER, argument);
	case TWHEEL_IOC_STATS:
		return get_stats(engine, argument);
	case TWHEEL_IOC_CLAIM:
		return tw_request_claim(table, argument);
	default:
		return -ENOTTY;
	}
}
