// SPDX-License-Identifier: MIT
/* The process engine's life, and its side of the engine's calls. */
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/delivery.h"
#include "core/pass.h"
#include "core/request.h"
#include "core/wall.h"
#include "process-alarm.h"
#include "process-ioctl.h"
#include "process-memory.h"
#include "process.h"

/* Each such time that the program was busy earns a pass, which takes up to a fifth of it. */
#define CATCH_UP_NS (TW_BUDGET * 500ULL)

/* A busy wheel has its next pass on the next tick anyway, so that time costs it nothing. */
static void choose_signal_time(struct tw_engine *engine)
{
	const struct tw_table *table = &engine->process->table;

	engine->process->signal_ns =
		engine->signal == TW_SIGNAL_NOW || engine->kind == TWHEEL_ENGINE_MANUAL ||
				tw_engine_on_wall(engine) ?
			TW_AT_ONCE :
			tw_time_to_ns(&table->scale,
				      (table->now_tick + 1) * table->scale.tick_units);
}

static void process_signal(struct tw_engine *engine)
{
	choose_signal_time(engine);
	tw_alarm_update(engine, engine->signal == TW_SIGNAL_NOW);
}

/* Read what there is room for, and then make a pass. */
static __always_inline int read_and_pass(struct tw_engine *engine, struct tw_read *read,
					 struct twheel_expiry *records, bool signal)
{
	struct tw_table *table = &engine->process->table;

	while (tw_read_collect(table, read)) {
		u32 copied = read->run.count;

		memcpy(records + read->done, read->run.records, copied * sizeof(*records));
		if (tw_table_on_wall(table))
			copied = tw_wall_confirm(table, read, tw_process_now(engine), copied);
		tw_read_commit(table, read, copied);
	}
	if (signal && read->done > 1) {
		engine->signal = TW_SIGNAL_SOON;
		choose_signal_time(engine);
	}
	return tw_process_pass(engine, true);
}

/*
 * Make the passes that an interrupt would have made since @owed_ns, while the program was busy.
 * Return: false if that is none.
 */
static noinline bool catch_up(struct tw_engine *engine, u64 owed_ns)
{
	/* A thread's wheels share its time, or each would make the others' turns longer. */
	static TW_FAST_TLS __thread u64 spent_until_ns;
	struct tw_table *table = &engine->process->table;
	/* The time that a step of a wall clock skipped was nobody's. */
	const u64 since_ns = max(owed_ns, table->wall.stepped_ns), now_ns = table->now_ns;
	u64 steady_ns, from_ns;
	bool behind = true;

	if (engine->kind == TWHEEL_ENGINE_MANUAL || now_ns <= since_ns)
		return false;
	steady_ns = tw_clock_ns(CLOCK_MONOTONIC);
	from_ns = max(spent_until_ns, steady_ns - min(now_ns - since_ns, steady_ns));
	for (spent_until_ns = from_ns; behind && spent_until_ns + CATCH_UP_NS <= steady_ns;
	     spent_until_ns += CATCH_UP_NS) {
		tw_table_end_pause(table);
		behind = tw_pass_run(table, now_ns) <= now_ns;
	}
	return spent_until_ns != from_ns;
}

static int process_read(struct tw_engine *engine, struct twheel_expiry *records, u32 count,
			bool signal)
{
	struct tw_process *process = engine->process;
	u64 owed_ns = process->owed_ns;
	struct tw_read read;
	int ret;

	tw_read_begin(&read, tw_process_now(engine), count);
	for (;; owed_ns = TWHEEL_NEVER, read.fruitless = 0) {
		ret = read_and_pass(engine, &read, records, signal);
		if (likely(!process->behind) || !catch_up(engine, owed_ns))
			return read.done ? (int)read.done : ret;
	}
}

static void process_poll(struct tw_engine *engine)
{
	tw_process_pass(engine, false);
}

static int process_map_words(struct tw_engine *engine, u64 *usable)
{
	*usable = tw_map_capacity(engine->map);
	return 0;
}

static void process_close(struct tw_engine *engine)
{
	syscall(SYS_close, engine->fd);
	tw_process_free(engine);
}

static const struct tw_engine_calls process_calls = {
	.ioctl = tw_process_ioctl,
	.read = process_read,
	.poll = process_poll,
	.signal = process_signal,
	.map_words = process_map_words,
	.close = process_close,
};

int tw_process_open(struct tw_engine *engine, enum twheel_engine kind, struct twheel_setup *setup)
{
	int ret = tw_setup_resolve(setup);
	struct tw_process *process;
	struct twheel_info info;

	if (ret)
		return ret;
	process = calloc(1, sizeof(*process));
	if (!process)
		return -ENOMEM;
	process->alarm_ns = TWHEEL_NEVER;
	process->pass_ns = TWHEEL_NEVER;
	process->owed_ns = TWHEEL_NEVER;
	tw_queue_init(&process->map);
	tw_table_configure(&process->table, setup, 0);
	tw_table_adopt(&process->table, &process->map, NULL, 0);
	process->table.words = &engine->words;
	process->table.generations.array = &engine->generations;
	/* A sleep between passes would cost a wake-up, and leave the caches cold. */
	process->table.caller_driven = true;
	process->table.one_thread = setup->flags & TWHEEL_SETUP_ONE_THREAD;

	tw_table_info(&process->table, 0, &info);
	tw_engine_adopt(engine, &info);
	engine->kind = kind;
	engine->fd = tw_alarm_create(engine);
	if (engine->fd < 0) {
		free(process);
		return engine->fd;
	}
	engine->map = &process->map;
	engine->process = process;
	engine->calls = &process_calls;
	return 0;
}

bool tw_process_due(const struct tw_engine *engine)
{
	struct pollfd waiter = { .fd = engine->fd, .events = POLLIN };
	u64 alarm_ns = tw_process_alarm_ns(engine->process);

	if (alarm_ns == TWHEEL_NEVER)
		return false;
	/* On a wall clock it may have rung before a step back, or to check the TAI offset. */
	return alarm_ns <= tw_engine_now(engine) ||
	       (tw_engine_on_wall(engine) && ppoll(&waiter, 1, &(struct timespec){ 0 }, NULL) > 0);
}

void tw_process_describe(const struct tw_engine *engine, u32 index, u64 now_tick,
			 struct twheel_result *timer)
{
	const struct tw_table *table = &engine->process->table;

	tw_request_describe(table, index, READ_ONCE(*tw_table_word(table, index)), now_tick, timer);
}

int tw_process_renew_alarm(struct tw_engine *engine, bool replace)
{
	const int old_fd = engine->fd;
	int fd = replace ? tw_alarm_create(engine) : old_fd;
	int ret;

	if (fd < 0)
		return fd;
	engine->fd = fd;
	ret = tw_alarm_set(engine, engine->process->alarm_ns);
	engine->fd = old_fd;
	if (!replace)
		return ret;
	if (!ret && dup3(fd, old_fd, O_CLOEXEC) < 0)
		ret = -errno;
	syscall(SYS_close, fd);
	return ret;
}

int tw_process_move_clock(struct tw_engine *engine, u64 now_ns, bool step)
{
	struct tw_process *process = engine->process;
	int ret;

	if (step)
		process->manual_steps_ns += now_ns - engine->manual_ns;
	WRITE_ONCE(engine->manual_ns, now_ns);
	/* Finish the work, so that a test finds the descriptor readable only for a record. */
	do {
		ret = tw_process_pass(engine, false);
	} while (!ret && process->pass_ns == TW_AT_ONCE && !tw_table_ready(&process->table));
	return ret;
}
