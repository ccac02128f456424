// SPDX-License-Identifier: MIT
/* A POSIX timer for each timer, with its signal read from a signalfd. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "../loop.h"

#define SIGNALS_A_READ 128

static timer_t *timers;
static int signals;

static void posix_open(const struct peer_setup *setup)
{
	struct rlimit limit;
	sigset_t set;

	/* Each timer holds a signal in reserve. Without the right to this, timer_create() tells. */
	must(getrlimit(RLIMIT_SIGPENDING, &limit), "getrlimit");
	limit.rlim_cur += setup->timers;
	limit.rlim_max = limit.rlim_max > limit.rlim_cur ? limit.rlim_max : limit.rlim_cur;
	setrlimit(RLIMIT_SIGPENDING, &limit);

	timers = allocate(setup->timers, sizeof(*timers));
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	must(sigprocmask(SIG_BLOCK, &set, NULL), "sigprocmask");
	signals = must(signalfd(-1, &set, SFD_NONBLOCK), "signalfd");
	loop_watch(signals, 0);
}

static int posix_move(uint32_t index, uint64_t deadline_ns)
{
	const struct itimerspec when = { .it_value = to_timespec(deadline_ns) };

	return timer_settime(timers[index], TIMER_ABSTIME, &when, NULL) ? -errno : 0;
}

static int posix_insert(uint32_t index, uint64_t deadline_ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = SIGRTMIN,
				  .sigev_value.sival_int = (int)index };
	int ret = timer_create(CLOCK_MONOTONIC, &event, &timers[index]);

	if (ret && errno == EAGAIN)
		unable("each timer takes a pending signal", "raise ulimit -i, or lower --timers");
	must(ret, "timer_create");
	return posix_move(index, deadline_ns);
}

static int posix_cancel(uint32_t index)
{
	return timer_delete(timers[index]) ? -errno : 0;
}

static void readable(uint32_t key)
{
	struct signalfd_siginfo received[SIGNALS_A_READ];
	size_t bytes = must((int)read(signals, received, sizeof(received)), "reading a signalfd");

	for (size_t i = 0; i < bytes / sizeof(*received); i++) {
		check(posix_cancel(received[i].ssi_int), "timer_delete");
		loop_fired(received[i].ssi_int);
	}
}

static void posix_wait(void)
{
	loop_poll(LOOP_FOREVER, readable);
}

static const struct peer posix = {
	.name = "posix",
	.summary = "a POSIX timer each, paying for timer_create and timer_delete",
	/* The kernel finds a timer in a hash table of fixed size. */
	.most = 100000,
	.hrtimer_each = true,
	.open = posix_open,
	.insert = posix_insert,
	.move = posix_move,
	.cancel = posix_cancel,
	.wait = posix_wait,
};

PEER(posix);
