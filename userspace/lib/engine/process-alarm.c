// SPDX-License-Identifier: MIT
/*
 * There is no interrupt to run passes in. So the descriptor turns readable whenever one is
 * due, and the next read runs it. It is a timerfd, or on a manual clock an eventfd.
 */
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/pass.h"
#include "core/wall.h"
#include "process-alarm.h"

int tw_alarm_create(const struct tw_engine *engine)
{
	int fd;

	if (engine->kind != TWHEEL_ENGINE_MANUAL)
		return tw_timerfd_create(engine->clock);
	fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/* By syscall(), as a thread that was cancelled here would keep the lock. */
static int set_eventfd(int fd, bool readable)
{
	eventfd_t count = 1;
	long ret = syscall(readable ? SYS_write : SYS_read, fd, &count, sizeof(count));

	return ret < 0 && errno != EAGAIN ? -errno : 0;
}

int tw_alarm_set(struct tw_engine *engine, u64 alarm_ns)
{
	int ret = engine->kind == TWHEEL_ENGINE_MANUAL ?
			  set_eventfd(engine->fd, alarm_ns == TW_AT_ONCE) :
			  tw_timerfd_set(engine->fd, engine->clock, alarm_ns, 0);

	if (!ret)
		WRITE_ONCE(engine->process->alarm_ns, alarm_ns);
	return ret;
}

int tw_alarm_update(struct tw_engine *engine, bool again)
{
	struct tw_process *process = engine->process;
	u64 alarm_ns = min(process->pass_ns, engine->signal ? process->signal_ns : TWHEEL_NEVER);
	int ret;

	/* On a wall clock, an alarm that is still ahead may have rung before a step back. */
	if (alarm_ns == process->alarm_ns &&
	    !(again && (alarm_ns == TW_AT_ONCE || tw_engine_on_wall(engine))))
		return 0;
	ret = tw_alarm_set(engine, alarm_ns);
	if (ret && alarm_ns < process->alarm_ns) {
		/* No insert may rely on a wake time that has no alarm. Each will try again. */
		WRITE_ONCE(process->table.wake, TWHEEL_WORD_TIME_NEVER);
		tw_wake_withdraw(&process->map);
	}
	return ret;
}

u64 tw_process_now(struct tw_engine *engine)
{
	struct tw_process *process = engine->process;
	u64 now_ns = tw_engine_now(engine);

	process->linked_word = 0;
	if (tw_engine_on_wall(engine))
		tw_wall_follow(&process->table, now_ns,
			       engine->kind == TWHEEL_ENGINE_MANUAL ?
				       now_ns - process->manual_steps_ns :
				       tw_clock_ns(CLOCK_MONOTONIC));
	return now_ns;
}

int tw_process_pass(struct tw_engine *engine, bool after_read)
{
	struct tw_process *process = engine->process;
	struct tw_table *table = &process->table;
	bool was_ready = tw_table_ready(table);
	u64 now_ns = tw_process_now(engine);
	u64 pass_ns = tw_pass_run(table, now_ns);

	process->behind = pass_ns <= now_ns && pass_ns != TWHEEL_NEVER;
	if (tw_table_ready(table) || process->behind)
		pass_ns = TW_AT_ONCE;
	if (pass_ns != TW_AT_ONCE || after_read || now_ns < process->owed_ns)
		process->owed_ns = max(pass_ns, now_ns);
	process->pass_ns = pass_ns;
	table->counters.wakeups += tw_table_ready(table) && (!was_ready || after_read);
	/* A read that leaves work behind signals again, for edge-triggered waiters. */
	return tw_alarm_update(engine, after_read);
}
