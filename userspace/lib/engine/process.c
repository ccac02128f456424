// SPDX-License-Identifier: MIT
/*
 * The process engine's clock and delivery. With no interrupt to run passes in,
 * the descriptor turns readable whenever one is due, and the next read runs it.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/delivery.h"
#include "process.h"
#include "timerfd.h"

static int create_timerfd(clockid_t clock)
{
	return tw_timerfd_create(clock, TFD_NONBLOCK | TFD_CLOEXEC);
}

static void set_timerfd(int fd, clockid_t clock, u64 alarm_ns)
{
	tw_timerfd_set(fd, clock, alarm_ns);
}

const struct tw_alarm tw_timerfd_alarm = {
	.kind = TWHEEL_ENGINE_PROCESS,
	.create = create_timerfd,
	.set = set_timerfd,
};

void tw_process_pass(struct tw_engine *engine, bool after_read)
{
	struct tw_process *process = engine->process;
	struct tw_table *table = &process->table;
	bool was_ready = tw_table_ready(table);
	u64 now_ns = tw_process_follow_clock(engine);
	u64 alarm_ns = tw_delivery_pass(table, now_ns);

	if (tw_table_ready(table) || (alarm_ns <= now_ns && alarm_ns != TWHEEL_NEVER))
		alarm_ns = TW_AT_ONCE;
	table->counters.wakeups += tw_table_ready(table) && (!was_ready || after_read);
	/*
	 * A read that leaves work behind signals again, for edge-triggered waiters. On a
	 * wall clock, an alarm that is still ahead may have rung before a step back.
	 */
	if (alarm_ns == process->alarm_ns &&
	    !(after_read && (alarm_ns == TW_AT_ONCE || tw_table_on_wall(table))))
		return;
	WRITE_ONCE(process->alarm_ns, alarm_ns);
	process->alarm->set(engine->fd, engine->clock, alarm_ns);
}

void tw_process_lock(struct tw_engine *engine)
{
	if (!engine->process->table.one_thread)
		pthread_mutex_lock(&engine->process->lock);
}

/* Runs a pass first, if the changes made under the lock call for one. */
void tw_process_unlock(struct tw_engine *engine)
{
	if (engine->process->table.needs_pass)
		tw_process_pass(engine, false);
	if (!engine->process->table.one_thread)
		pthread_mutex_unlock(&engine->process->lock);
}

int tw_process_renew_alarm(struct tw_engine *engine)
{
	int fd = engine->process->alarm->create(engine->clock);
	int ret = fd < 0 || dup3(fd, engine->fd, O_CLOEXEC) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	if (ret)
		return ret;
	tw_process_lock(engine);
	engine->process->alarm_ns = TWHEEL_NEVER;
	tw_process_pass(engine, false);
	tw_process_unlock(engine);
	return 0;
}

static int process_ioctl(struct tw_engine *engine, unsigned long command, void *argument)
{
	int ret;

	tw_process_lock(engine);
	ret = tw_process_command(engine, command, argument);
	tw_process_unlock(engine);
	return ret;
}

static int process_read(struct tw_engine *engine, struct twheel_expiry *records, u32 count)
{
	struct tw_table *table = &engine->process->table;
	struct tw_read read;

	tw_process_lock(engine);
	tw_read_begin(&read, tw_process_follow_clock(engine), count);
	while (tw_read_collect(table, &read)) {
		u32 copied = read.run.count;

		memcpy(records + read.done, read.run.records, copied * sizeof(*records));
		if (tw_table_on_wall(table))
			copied = tw_wall_confirm(table, &read, tw_process_follow_wall(engine),
						 copied);
		tw_read_commit(table, &read, copied);
	}
	tw_process_pass(engine, true);
	tw_process_unlock(engine);
	return (int)read.done;
}

static void free_process(struct tw_process *process)
{
	tw_process_unmap(process);
	pthread_mutex_destroy(&process->lock);
	free(process);
}

static void process_close(struct tw_engine *engine)
{
	close(engine->fd);
	free_process(engine->process);
}

static const struct tw_engine_calls process_calls = {
	.ioctl = process_ioctl,
	.read = process_read,
	.close = process_close,
};

int tw_process_open(struct tw_engine *engine, const struct tw_alarm *alarm,
		    struct twheel_setup *setup, struct twheel_info *info)
{
	int ret = tw_setup_resolve(setup);
	struct tw_process *process;

	if (ret)
		return ret;
	process = calloc(1, sizeof(*process));
	if (!process)
		return -ENOMEM;
	pthread_mutex_init(&process->lock, NULL);
	process->alarm = alarm;
	process->alarm_ns = TWHEEL_NEVER;
	tw_table_configure(&process->table, setup, 0);
	/* A sleep between passes would cost a wake-up, and leave the caches cold. */
	process->table.caller_driven = true;
	process->table.one_thread = setup->flags & TWHEEL_SETUP_ONE_THREAD;

	ret = tw_process_map(process);
	if (!ret) {
		tw_table_info(&process->table, 0, info);
		tw_engine_adopt(engine, info, process->table.map);
		engine->fd = alarm->create(engine->clock);
		ret = engine->fd < 0 ? -errno : 0;
	}
	if (ret) {
		free_process(process);
		return ret;
	}
	engine->kind = alarm->kind;
	engine->calls = &process_calls;
	engine->process = process;
	return 0;
}
