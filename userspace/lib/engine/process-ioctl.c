// SPDX-License-Identifier: MIT
/* The device's ioctls, as the process engine answers them for the library. */
#include "core/request.h"
#include "core/sweep.h"
#include "process-alarm.h"
#include "process-ioctl.h"
#include "process-memory.h"

/* Some thousands of indexes. */
#define SWEEP_STEPS_PER_HOLD 16

/* Set the alarm first, so that a refusal of that leaves every timer as it was. */
static int ensure_alarm(struct tw_engine *engine, u64 deadline_ns)
{
	const struct tw_scale *scale = &engine->scale;
	u64 tick = tw_tick_of_time(scale, tw_time_from_ns(scale, deadline_ns));
	u64 alarm_ns = tw_time_to_ns(scale, tick * scale->tick_units);

	if (alarm_ns >= engine->process->alarm_ns)
		return 0;
	engine->process->table.needs_pass = true;
	return tw_alarm_set(engine, alarm_ns <= tw_engine_now(engine) ? TW_AT_ONCE : alarm_ns);
}

static u64 earliest_insert(const struct twheel_request *requests, u32 count, u64 now_ns)
{
	u64 earliest_ns = TWHEEL_NEVER;

	for (const struct twheel_request *request = requests; request < requests + count; request++)
		if (request->op == TWHEEL_OP_INSERT)
			earliest_ns =
				min(earliest_ns,
				    tw_add_or_never(request->time_ns,
						    request->flags & TWHEEL_RELATIVE ? now_ns : 0));
	return earliest_ns;
}

static int reserve_for(struct tw_engine *engine, const struct twheel_request *request)
{
	u32 index = TWHEEL_ID_INDEX(request->id);
	int ret = tw_process_reserve(engine, (u64)index + 1);

	return ret || !request->period_ns ? ret : tw_process_reserve_period(engine->process, index);
}

static int apply(struct tw_engine *engine, const struct twheel_request *requests,
		 struct twheel_result *results, u32 count)
{
	int ret = ensure_alarm(engine, earliest_insert(requests, count, tw_engine_now(engine)));

	if (ret)
		return ret;
	for (u32 done = 0; done < count;) {
		u32 end = min(done + TW_REQUESTS_PER_STEP, count);

		done += tw_request_apply(&engine->process->table, requests + done, results + done,
					 end - done, tw_process_now(engine));
		ret = done < end ? reserve_for(engine, &requests[done]) : 0;
		if (ret)
			results[done++] = (struct twheel_result){ .error = (s16)ret };
	}
	return 0;
}

static int insert(struct tw_engine *engine, struct twheel_insertion *insertion)
{
	if (insertion->request.op != TWHEEL_OP_INSERT)
		return -EINVAL;
	return apply(engine, &insertion->request, &insertion->result, 1) ?: insertion->result.error;
}

static int look_up(struct tw_engine *engine, enum twheel_op op, struct twheel_lookup *lookup)
{
	const struct twheel_request request = { .id = lookup->id, .op = op };

	return apply(engine, &request, &lookup->result, 1) ?: lookup->result.error;
}

static int apply_batch(struct tw_engine *engine, const struct twheel_batch *batch)
{
	if (batch->count > TWHEEL_BATCH_MAX)
		return -E2BIG;
	return apply(engine, (const void *)(uintptr_t)batch->requests,
		     (void *)(uintptr_t)batch->results, batch->count);
}

static struct tw_sweep run_sweep(struct tw_engine *engine, enum tw_sweep_job job)
{
	struct tw_sweep sweep = { .job = job };
	u64 now_ns = tw_engine_now(engine);

	for (u32 steps = 1; tw_sweep_step(&engine->process->table, &sweep, now_ns); steps++) {
		if (steps % SWEEP_STEPS_PER_HOLD)
			continue;
		tw_lock_yield(engine->lock);
		now_ns = tw_engine_now(engine);
	}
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

/* Only an alarm that should have been sooner is a reason for the caller to undo its insert. */
static int kick(struct tw_engine *engine, u64 entry)
{
	struct tw_process *process = engine->process;
	int ret = tw_table_kick(&process->table, entry, tw_process_now(engine));

	if (ret)
		return ret;
	ret = tw_process_pass(engine, false);
	return process->alarm_ns > process->pass_ns ? ret : 0;
}

static int run_command(struct tw_engine *engine, unsigned long command, void *argument)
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
		return kick(engine, *(const uint64_t *)argument);
	case TWHEEL_IOC_CANCEL_ALL:
		return report_sweep(engine, TW_SWEEP_CANCEL, argument);
	case TWHEEL_IOC_REDELIVER:
		ret = ensure_alarm(engine, 0);
		return ret ?: report_sweep(engine, TW_SWEEP_REDELIVER, argument);
	case TWHEEL_IOC_STATS:
		return get_stats(engine, argument);
	case TWHEEL_IOC_CLAIM:
		return tw_request_claim(table, argument);
	default:
		return -ENOTTY;
	}
}

int tw_process_ioctl(struct tw_engine *engine, unsigned long command, void *argument)
{
	int ret = run_command(engine, command, argument);

	/* If this cannot set the alarm, the one that stands is early enough. */
	if (engine->process->table.needs_pass)
		tw_process_pass(engine, false);
	return ret;
}
