// SPDX-License-Identifier: MIT
/*
 * The process engine's clock and delivery. With no interrupt to run passes in,
 * the descriptor turns readable whenever one is due, and the next read runs it.
 */
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/delivery.h"
#include "process.h"

#define AT_ONCE 0

static void set_timerfd(int fd, u64 alarm_ns)
{
	struct itimerspec when = { 0 };

	if (alarm_ns != TWHEEL_NEVER) {
		/* A 32-bit time_t ends sooner than a word's time, and waking early is harmless. */
		when.it_value.tv_sec = (time_t)min(alarm_ns / NSEC_PER_SEC, INT32_MAX);
		/* All zeroes would disarm it. */
		when.it_value.tv_nsec = alarm_ns ? (long)(alarm_ns % NSEC_PER_SEC) : 1;
	}
	timerfd_settime(fd, TFD_TIMER_ABSTIME, &when, NULL);
}

/* An eventfd, unlike a timerfd, is readable by the time that the call returns. */
static void set_eventfd(int fd, u64 alarm_ns)
{
	eventfd_t discarded;
	int cancel_state;

	/* A thread cancelled here would keep the lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (alarm_ns == AT_ONCE)
		eventfd_write(fd, 1);
	else
		eventfd_read(fd, &discarded);
	pthread_setcancelstate(cancel_state, NULL);
}

static void run_pass(struct twheel *wheel, bool after_read)
{
	struct tw_process *process = wheel->process;
	struct tw_table *table = &process->table;
	bool was_ready = tw_table_ready(table);
	u64 now_ns = twheel_now(wheel);
	u64 alarm_ns = tw_delivery_pass(table, now_ns);

	if (tw_table_ready(table) || (alarm_ns <= now_ns && alarm_ns != TWHEEL_NEVER))
		alarm_ns = AT_ONCE;
	table->counters.wakeups += tw_table_ready(table) && (!was_ready || after_read);
	/* A read that leaves work behind signals again, for edge-triggered waiters. */
	if (alarm_ns == process->alarm_ns && (alarm_ns != AT_ONCE || !after_read))
		return;
	WRITE_ONCE(process->alarm_ns, alarm_ns);
	if (wheel->kind == TWHEEL_ENGINE_MANUAL)
		set_eventfd(wheel->fd, alarm_ns);
	else
		set_timerfd(wheel->fd, alarm_ns);
}

void tw_process_lock(struct twheel *wheel)
{
	pthread_mutex_lock(&wheel->process->lock);
}

/* Runs a pass first, if the changes made under the lock call for one. */
void tw_process_unlock(struct twheel *wheel)
{
	if (wheel->process->table.needs_pass)
		run_pass(wheel, false);
	pthread_mutex_unlock(&wheel->process->lock);
}

static int process_read(struct twheel *wheel, struct twheel_expiry *records, u32 count)
{
	struct tw_table *table = &wheel->process->table;
	u32 done = 0, fruitless = 0;
	struct tw_run run;
	u64 now_ns;

	tw_process_lock(wheel);
	now_ns = twheel_now(wheel);
	while (done < count && fruitless <= tw_delivery_patience(table, done) &&
	       tw_delivery_note(table, now_ns, count - done, &run)) {
		u32 fired = run.count ? tw_delivery_commit(table, &run, run.count) : 0;

		memcpy(records + done, run.records, fired * sizeof(*records));
		done += fired;
		fruitless = fired ? 0 : fruitless + 1;
	}
	run_pass(wheel, true);
	tw_process_unlock(wheel);
	return (int)done;
}

bool tw_process_due(const struct twheel *wheel)
{
	u64 alarm_ns = READ_ONCE(wheel->process->alarm_ns);

	return alarm_ns != TWHEEL_NEVER && alarm_ns <= twheel_now(wheel);
}

u64 tw_process_manual_now(const struct tw_process *process)
{
	return READ_ONCE(process->manual_ns);
}

int twheel_advance(struct twheel *wheel, uint64_t delay_ns)
{
	struct tw_process *process = wheel->process;

	if (wheel->kind != TWHEEL_ENGINE_MANUAL)
		return -EOPNOTSUPP;
	tw_process_lock(wheel);
	WRITE_ONCE(process->manual_ns, tw_add_or_never(process->manual_ns, delay_ns));
	/* Finish the work, so that a test finds the descriptor readable only for a record. */
	do {
		run_pass(wheel, false);
	} while (process->alarm_ns == AT_ONCE && !tw_table_ready(&process->table));
	tw_process_unlock(wheel);
	return 0;
}

static void free_process(struct tw_process *process)
{
	tw_process_unmap(process);
	pthread_mutex_destroy(&process->lock);
	free(process);
}

static void process_close(struct twheel *wheel)
{
	close(wheel->fd);
	free_process(wheel->process);
}

static const struct tw_engine process_engine = {
	.ioctl = tw_process_ioctl,
	.read = process_read,
	.close = process_close,
};

int tw_process_open(struct twheel *wheel, struct twheel_setup *setup, enum twheel_engine kind)
{
	int ret = tw_setup_resolve(setup);
	struct tw_process *process;
	struct twheel_info info;

	if (ret)
		return ret;
	process = calloc(1, sizeof(*process));
	if (!process)
		return -ENOMEM;
	pthread_mutex_init(&process->lock, NULL);
	process->alarm_ns = TWHEEL_NEVER;
	tw_table_configure(&process->table, setup, 0);
	/* A sleep between passes would cost a wake-up, and leave the caches cold. */
	process->table.unpaced = true;

	ret = tw_process_map(process);
	if (!ret) {
		wheel->fd = kind == TWHEEL_ENGINE_MANUAL ?
				    eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC) :
				    timerfd_create(tw_clock_of(setup), TFD_NONBLOCK | TFD_CLOEXEC);
		ret = wheel->fd < 0 ? -errno : 0;
	}
	if (ret) {
		free_process(process);
		return ret;
	}
	tw_table_info(&process->table, 0, &info);
	tw_handle_adopt(wheel, &info, process->table.map);
	wheel->kind = kind;
	wheel->engine = &process_engine;
	wheel->process = process;
	return 0;
}
