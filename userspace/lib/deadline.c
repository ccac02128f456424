// SPDX-License-Identifier: MIT
/*
 * A timeout of ppoll() stands still while the process is stopped or the machine is
 * suspended, and runs over by a thousandth. A timerfd does neither. A handle keeps
 * one for each thread that has waited at once, so that a wait need not make one.
 */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/queue.h"
#include "deadline.h"
#include "engine/timerfd.h"

struct tw_deadline {
	struct tw_deadline *next_of_all, *next;
	/* By a handle. */
	bool owned;
	/* The thread that is waiting with it, or 0. */
	uintptr_t user;
	int fd;
	/* What it is set to, or 0 if that is not known. */
	u64 set_ns;
};

/* They are used again and never freed, so that fork() has no lock to take. */
static struct tw_deadline *all;

static void drop_descriptor(struct tw_deadline *deadline)
{
	int fd = __atomic_exchange_n(&deadline->fd, -1, __ATOMIC_RELAXED);

	if (fd >= 0)
		close(fd);
}

/* Or the child's waits would set the parent's timerfds. */
static void leave_to_parent(void)
{
	for (struct tw_deadline *deadline = all; deadline; deadline = deadline->next_of_all) {
		drop_descriptor(deadline);
		deadline->user = 0;
	}
}

static bool watching_forks;

static void watch_forks(void)
{
	watching_forks = !pthread_atfork(NULL, NULL, leave_to_parent);
}

static void push(struct tw_deadline **list, struct tw_deadline *deadline, struct tw_deadline **link)
{
	do {
		*link = READ_ONCE(*list);
	} while (!__sync_bool_compare_and_swap(list, *link, deadline));
}

/* Return: one that is owned, and in use by @self; or NULL. */
static struct tw_deadline *find_or_make(uintptr_t self)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct tw_deadline *deadline;

	pthread_once(&once, watch_forks);
	if (!watching_forks)
		return NULL;
	/* Pairs with push(). */
	deadline = smp_load_acquire(&all);
	while (deadline && __atomic_test_and_set(&deadline->owned, __ATOMIC_ACQUIRE))
		deadline = deadline->next_of_all;
	if (!deadline) {
		deadline = malloc(sizeof(*deadline));
		if (!deadline)
			return NULL;
		*deadline = (struct tw_deadline){ .owned = true, .fd = -1 };
		push(&all, deadline, &deadline->next_of_all);
	}
	deadline->user = self;
	return deadline;
}

/* A wait that was jumped out of, or cancelled, leaves it to the next with that thread's id. */
static bool use(struct tw_deadline *deadline, uintptr_t self)
{
	uintptr_t user = __sync_val_compare_and_swap(&deadline->user, 0, self);

	return !user || user == self;
}

static struct tw_deadline *take(struct tw_deadline **list)
{
	/* Pairs with push(). */
	struct tw_deadline *deadline = smp_load_acquire(list);
	const uintptr_t self = (uintptr_t)pthread_self();

	while (deadline && !use(deadline, self))
		deadline = deadline->next;
	if (deadline)
		return deadline;
	deadline = find_or_make(self);
	if (deadline)
		push(list, deadline, &deadline->next);
	return deadline;
}

/* An earlier time will do if the wheel is likely to end the wait before it. */
static bool will_do(const struct tw_engine *engine, u64 set_ns, u64 now_ns, u64 deadline_ns)
{
	return set_ns == deadline_ns ||
	       (now_ns < set_ns && set_ns < deadline_ns && tw_wake_next(engine->map) < set_ns);
}

/* Return: a descriptor that is readable by @deadline_ns, or -1 if none can be had. */
static int set(struct tw_deadline *deadline, const struct tw_engine *engine, u64 now_ns,
	       u64 deadline_ns)
{
	if (deadline->fd < 0)
		deadline->fd = tw_timerfd_create(engine->clock, TFD_CLOEXEC);
	else if (will_do(engine, deadline->set_ns, now_ns, deadline_ns))
		return deadline->fd;
	deadline->set_ns = deadline_ns;
	if (deadline->fd < 0 ||
	    !tw_timerfd_set(deadline->fd, engine->clock, tw_deadline_ns(engine, deadline_ns)))
		return deadline->fd;
	/* If the program has closed it, the number is no longer ours. */
	if (errno == EBADF || errno == EINVAL)
		deadline->fd = -1;
	drop_descriptor(deadline);
	return -1;
}

int tw_deadline_poll(struct tw_deadline **list, const struct tw_engine *engine, u64 now_ns,
		     u64 deadline_ns)
{
	struct tw_deadline *deadline = deadline_ns == TWHEEL_NEVER ? NULL : take(list);
	const struct timespec timeout = tw_timespec(deadline_ns - now_ns);
	struct pollfd waiters[] = {
		{ .fd = engine->fd, .events = POLLIN },
		{ .fd = deadline ? set(deadline, engine, now_ns, deadline_ns) : -1,
		  .events = POLLIN },
	};
	bool absolute = waiters[1].fd >= 0;
	int ret = ppoll(waiters, 1 + absolute,
			absolute || deadline_ns == TWHEEL_NEVER ? NULL : &timeout, NULL);

	if (deadline) {
		if (waiters[1].revents)
			deadline->set_ns = 0;
		/* Pairs with use(). */
		smp_store_release(&deadline->user, 0);
	}
	return ret < 0 ? -errno : !!waiters[0].revents;
}

void tw_deadline_close(struct tw_deadline **list)
{
	while (*list) {
		struct tw_deadline *deadline = *list;

		*list = deadline->next;
		drop_descriptor(deadline);
		/* Pairs with find_or_make(). */
		__atomic_clear(&deadline->owned, __ATOMIC_RELEASE);
	}
}
