// SPDX-License-Identifier: MIT
#include <sys/eventfd.h>

#include "manual.h"

static int create_eventfd(clockid_t clock)
{
	return eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
}

/* An eventfd, unlike a timerfd, is readable by the time that the call returns. */
static void set_eventfd(int fd, clockid_t clock, u64 alarm_ns)
{
	eventfd_t discarded;
	int cancel_state;

	/* A thread cancelled here would keep the lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (alarm_ns == TW_AT_ONCE)
		eventfd_write(fd, 1);
	else
		eventfd_read(fd, &discarded);
	pthread_setcancelstate(cancel_state, NULL);
}

const struct tw_alarm tw_manual_alarm = {
	.kind = TWHEEL_ENGINE_MANUAL,
	.create = create_eventfd,
	.set = set_eventfd,
};

static void move_clock(struct tw_engine *engine, u64 now_ns)
{
	struct tw_process *process = engine->process;

	WRITE_ONCE(engine->manual_ns, now_ns);
	/* Finish the work, so that a test finds the descriptor readable only for a record. */
	do {
		tw_process_pass(engine, false);
	} while (process->alarm_ns == TW_AT_ONCE && !tw_table_ready(&process->table));
}

void tw_manual_advance(struct tw_engine *engine, u64 delay_ns, u64 least_ns)
{
	tw_process_lock(engine);
	move_clock(engine, max(tw_add_or_never(engine->manual_ns, delay_ns), least_ns));
	tw_process_unlock(engine);
}

void tw_manual_set(struct tw_engine *engine, u64 now_ns)
{
	tw_process_lock(engine);
	engine->process->manual_steps_ns += now_ns - engine->manual_ns;
	move_clock(engine, now_ns);
	tw_process_unlock(engine);
}
