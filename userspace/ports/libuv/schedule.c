// SPDX-License-Identifier: MIT
/*
 * An active timer waits on the wheel until the loop's clock reaches it, and then in
 * the queue, which puts it in order. One that is due when it starts goes straight there.
 * A pass of the loop takes the due ones into a queue of its own, where they are inactive.
 *
 * The timers are raw ids, since a timer object does not fit into a uv_timer_t. The
 * wheel's descriptor is never polled: the loop sleeps by a timeout, as it always has.
 */
#include "schedule.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <uv-common.h>

#include "engine.h"
#include "hooks.h"
#include "queue.h"

#define FIRST_SIZE 64
/* No timer on the wheel has this deadline. */
#define UNKNOWN 0

struct schedule {
	struct twheel *wheel;
	/* The value of forks in the process that opened the wheel. */
	unsigned int forks;
	/* How many timers are on the wheel, and their first deadline or UNKNOWN. */
	uint32_t waiting;
	uint64_t earliest;
	/* Every timer on the wheel is later than this. */
	uint64_t collected;
	struct node queue;

	/* The timer of each index below @used, or NULL; and a stack of those that are NULL. */
	uv_timer_t **timers;
	uint32_t *spare;
	uint32_t size, used, spares;
};

/* Written only in a new child, which has one thread. */
static unsigned int forks;
static int fork_watch_error;

static void count_fork(void)
{
	forks++;
}

static void watch_forks(void)
{
	fork_watch_error = -pthread_atfork(NULL, NULL, count_fork);
}

/* Programs take it that these calls succeed, so an error would be a timer lost in silence. */
static _Noreturn void fail(const char *what, int error)
{
	fprintf(stderr, "libuv: twheel: %s: %s\n", what, strerror(-error));
	abort();
}

static int must(int ret, const char *what)
{
	if (ret < 0)
		fail(what, ret);
	return ret;
}

static uint64_t to_ns(uint64_t time)
{
	return time < TWHEEL_NEVER / MSEC ? time * MSEC : TWHEEL_NEVER;
}

static int time_until(const uv_loop_t *loop, uint64_t deadline)
{
	uint64_t left = deadline > loop->time ? deadline - loop->time : 0;

	return left < INT_MAX ? (int)left : INT_MAX;
}

static struct schedule *schedule_of(const uv_loop_t *loop)
{
	return loop->timer_heap.min;
}

/*
 * A child shares the wheel with its parent. Stock libuv lets it stop and close its
 * timers without uv_loop_fork(), and that must not cancel the parent's.
 */
static struct schedule *own_schedule(uv_loop_t *loop)
{
	struct schedule *schedule = schedule_of(loop);

	if (schedule->forks != forks)
		must(schedule_fork(loop), "opening a wheel after fork()");
	return schedule;
}

static inline void put_on_wheel(struct schedule *schedule, uv_timer_t *timer)
{
	schedule->waiting++;
	if (timer->timeout < schedule->earliest)
		schedule->earliest = timer->timeout;
	must(twheel_insert(schedule->wheel, node_of(timer)->index, to_ns(timer->timeout)),
	     "starting a timer");
}

static void note_off_wheel(struct schedule *schedule, const uv_timer_t *timer)
{
	schedule->waiting--;
	if (timer->timeout == schedule->earliest)
		schedule->earliest = UNKNOWN;
}

/* With no memory for its label, a timer still works. */
static void label(struct schedule *schedule, uv_timer_t *timer)
{
	twheel_label_function(schedule->wheel, node_of(timer)->index,
			      (void (*)(void))timer->timer_cb);
}

static bool is_on_wheel(uv_timer_t *timer)
{
	return uv__is_active(timer) && !queue_holds(node_of(timer));
}

/*
 * The timers' own fields are the truth. On the device the old wheel is not, for the
 * parent may have changed it since the fork.
 */
static void refill_wheel(struct schedule *schedule)
{
	struct node *due = NULL;

	schedule->waiting = 0;
	schedule->earliest = UNKNOWN;
	for (uint32_t index = 0; index < schedule->used; index++) {
		uv_timer_t *timer = schedule->timers[index];

		if (!timer)
			continue;
		label(schedule, timer);
		if (!is_on_wheel(timer))
			continue;
		if (timer->timeout > schedule->collected) {
			put_on_wheel(schedule, timer);
		} else {
			node_of(timer)->next = due;
			due = node_of(timer);
		}
	}
	queue_add(&schedule->queue, due);
}

static int take_new_wheel(struct schedule *schedule)
{
	struct twheel *wheel;
	int ret = engine_open(&wheel);

	if (ret)
		return ret;
	ret = schedule->size ? twheel_reserve(wheel, schedule->size) : 0;
	if (ret) {
		twheel_close(wheel);
		return ret;
	}
	twheel_close(schedule->wheel);
	schedule->wheel = wheel;
	schedule->forks = forks;
	/* A wheel cannot tell apart the times before its opening, where the loop may still be. */
	schedule->collected = twheel_now(wheel) / MSEC;
	refill_wheel(schedule);
	return 0;
}

int schedule_fork(uv_loop_t *loop)
{
	return take_new_wheel(schedule_of(loop));
}

int schedule_open(uv_loop_t *loop)
{
	static uv_once_t once = UV_ONCE_INIT;
	struct schedule *schedule = uv__calloc(1, sizeof(*schedule));
	int ret = UV_ENOMEM;

	uv_once(&once, watch_forks);
	loop->timer_heap.min = schedule;
	if (schedule) {
		queue_init(&schedule->queue);
		ret = fork_watch_error ? fork_watch_error : take_new_wheel(schedule);
	}
	if (ret)
		uv__loop_close(loop);
	return ret;
}

void schedule_close(uv_loop_t *loop)
{
	struct schedule *schedule = schedule_of(loop);

	if (!schedule)
		return;
	twheel_close(schedule->wheel);
	uv__free(schedule->timers);
	uv__free(schedule->spare);
	uv__free(schedule);
	loop->timer_heap.min = NULL;
}

static void grow(struct schedule *schedule)
{
	schedule->size = schedule->size ? 2 * schedule->size : FIRST_SIZE;
	schedule->timers = uv__reallocf(schedule->timers, schedule->size * sizeof(void *));
	schedule->spare = uv__reallocf(schedule->spare, schedule->size * sizeof(uint32_t));
	if (!schedule->timers || !schedule->spare)
		fail("making room for a timer", -ENOMEM);
	must(twheel_reserve(schedule->wheel, schedule->size), "making room for a timer");
}

void schedule_enrol(uv_timer_t *timer)
{
	struct schedule *schedule = own_schedule(timer->loop);
	uint32_t index;

	if (schedule->spares) {
		index = schedule->spare[--schedule->spares];
	} else {
		if (schedule->used == schedule->size)
			grow(schedule);
		index = schedule->used++;
	}
	schedule->timers[index] = timer;
	*node_of(timer) = (struct node){ .index = index };
}

void schedule_release(uv_timer_t *timer)
{
	struct schedule *schedule = schedule_of(timer->loop);
	uint32_t index = node_of(timer)->index;

	schedule->timers[index] = NULL;
	schedule->spare[schedule->spares++] = index;
}

/* The labels are this process's own, even if the wheel is still the parent's. */
void schedule_set_callback(uv_timer_t *timer, uv_timer_cb callback)
{
	timer->timer_cb = callback;
	label(schedule_of(timer->loop), timer);
}

static void take_off(uv_timer_t *timer)
{
	struct schedule *schedule = own_schedule(timer->loop);
	struct node *node = node_of(timer);

	if (queue_holds(node)) {
		queue_remove(node);
	} else {
		note_off_wheel(schedule, timer);
		must(twheel_cancel(schedule->wheel, node->index), "stopping a timer");
	}
	uv__handle_stop(timer);
}

void schedule_clear(uv_timer_t *timer)
{
	if (uv__is_active(timer))
		take_off(timer);
	else if (queue_holds(node_of(timer)))
		queue_remove(node_of(timer));
}

static bool must_wait(const uv_loop_t *loop, uint64_t deadline)
{
	return deadline > loop->time && deadline > schedule_of(loop)->collected;
}

static void stamp(uv_timer_t *timer, uint64_t deadline)
{
	timer->start_id = timer->loop->timer_counter++;
	timer->timeout = deadline;
}

/* Apart, so that a move has no registers to save. */
static __attribute__((noinline)) void set_anew(uv_timer_t *timer, uint64_t deadline)
{
	struct schedule *schedule = own_schedule(timer->loop);

	schedule_clear(timer);
	uv__handle_start(timer);
	stamp(timer, deadline);
	if (must_wait(timer->loop, deadline))
		put_on_wheel(schedule, timer);
	else
		queue_add(&schedule->queue, node_of(timer));
}

void schedule_set(uv_timer_t *timer, uint64_t deadline)
{
	struct schedule *schedule = schedule_of(timer->loop);

	if (!is_on_wheel(timer) || !must_wait(timer->loop, deadline) || schedule->forks != forks) {
		set_anew(timer, deadline);
		return;
	}
	/* An insert moves a timer, with no cancel before it. */
	note_off_wheel(schedule, timer);
	stamp(timer, deadline);
	put_on_wheel(schedule, timer);
}

struct harvest {
	struct schedule *schedule;
	struct node *chain;
};

static void gather(void *context, const struct twheel_expiry *expiry)
{
	struct harvest *harvest = context;
	uv_timer_t *timer = harvest->schedule->timers[expiry->id];

	note_off_wheel(harvest->schedule, timer);
	node_of(timer)->next = harvest->chain;
	harvest->chain = node_of(timer);
}

/* Every batch, before any callback: the last one may hold the timer that comes first. */
static void collect(struct schedule *schedule, uint64_t now)
{
	struct harvest harvest = { .schedule = schedule };
	uint64_t now_ns = to_ns(now);

	schedule->collected = now;
	while (twheel_due_at(schedule->wheel) <= now_ns &&
	       must(twheel_dispatch_until(schedule->wheel, now_ns, gather, &harvest),
		    "reading timers"))
		;
	if (harvest.chain)
		queue_add(&schedule->queue, harvest.chain);
}

/* Return: the earliest timer of all if there is one in the queue, though it may not be due. */
static uv_timer_t *first_queued(uv_loop_t *loop)
{
	struct schedule *schedule = own_schedule(loop);

	if (loop->time > schedule->collected)
		collect(schedule, loop->time);
	return queue_first(&schedule->queue);
}

void schedule_take_due(uv_loop_t *loop, struct node *pass)
{
	uv_timer_t *timer = first_queued(loop);

	queue_init(pass);
	while (timer && timer->timeout <= loop->time) {
		queue_remove(node_of(timer));
		queue_insert(pass->previous, node_of(timer));
		uv__handle_stop(timer);
		timer = queue_first(&schedule_of(loop)->queue);
	}
}

int schedule_poll_timeout(uv_loop_t *loop)
{
	const struct schedule *schedule = schedule_of(loop);
	const uv_timer_t *first = first_queued(loop);
	uint64_t due_at;

	if (first)
		return time_until(loop, first->timeout);
	if (!schedule->waiting)
		return -1;
	due_at = twheel_due_at(schedule->wheel) / MSEC;
	return time_until(loop, due_at > schedule->collected ? due_at : schedule->collected + 1);
}

int schedule_exact_timeout(const uv_loop_t *loop)
{
	struct schedule *schedule = own_schedule((uv_loop_t *)loop);
	const uv_timer_t *first = queue_first(&schedule->queue);

	/* The wheel may hold an earlier one only if this one is due already. */
	if (first)
		return time_until(loop, first->timeout);
	if (!schedule->waiting)
		return -1;
	if (schedule->earliest == UNKNOWN)
		schedule->earliest = twheel_earliest(schedule->wheel) / MSEC;
	return time_until(loop, schedule->earliest);
}
