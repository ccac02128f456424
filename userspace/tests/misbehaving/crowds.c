// SPDX-License-Identifier: MIT
/* Valid calls, in numbers meant to keep the kernel busy. */
#include <sched.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "misbehaving.h"

#define WHEELS	     1000
#define STALE_TIMERS 60
#define STALE_ROUNDS 3
/* A slot of level 1, so that each timer takes an interrupt of its own. */
#define STALE_GAP_NS (64 * FINEST_TICK)
/* Every way in which a tick of the probe's can fall in such a slot. */
#define PHASES	      16
#define PHASE_STEP_NS (129 * MSEC)
#define MILLION	      1000000

static struct victim victims[WHEELS];
static int opened, epoll;

static void watch(int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	assert_return_code(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), errno);
}

static void open_all(int wheels, uint32_t capacity, bool watched)
{
	epoll = epoll_create1(0);
	for (opened = 0; opened < wheels; opened++) {
		victim_open(&victims[opened], FINEST_TICK, capacity);
		if (watched)
			watch(victims[opened].fd);
	}
}

/* Return: the interrupts that they took. */
static uint64_t close_all(void)
{
	uint64_t interrupts = 0;

	for (int i = 0; i < opened; i++) {
		interrupts += victim_stats(&victims[i]).counters.interrupts;
		victim_close(&victims[i]);
	}
	close(epoll);
	print_message("# %llu interrupts\n", (unsigned long long)interrupts);
	return interrupts;
}

/*
 * A tick of the probe's, which is the worst moment for it. Where that falls in the
 * crowd's slots matters too, so it is counted from where slots and ticks coincide.
 */
static uint64_t tick_after(uint64_t delay_ns)
{
	uint64_t cycle_ns = counted ? 25 * 64 * 64 * FINEST_TICK : MSEC;

	return ((monotonic_ns() + delay_ns) / cycle_ns + 1) * cycle_ns;
}

static void sleep_until(uint64_t time_ns)
{
	uint64_t now_ns = monotonic_ns();

	sleep_ns(time_ns > now_ns ? time_ns - now_ns : 0);
}

/* Each asks for a record every nanosecond, and all start on the same tick. */
static void leave_unread(bool watched)
{
	struct twheel_request request = { .period_ns = 1 };
	int phases = counted ? PHASES : 1;

	open_all(WHEELS, 1, watched);
	request.time_ns = tick_after(500 * MSEC);
	for (int phase = 0; phase < phases; phase++, request.time_ns += PHASE_STEP_NS) {
		for (int i = 0; i < WHEELS; i++) {
			assert_int_equal(twheel_arm(victims[i].wheel, &request, NULL), phase > 0);
			/* A wheel that was readable sleeps until it is polled. */
			is_readable(victims[i].fd, 0);
		}
		sleep_until(request.time_ns + 20 * MSEC);
		for (int i = 0; i < WHEELS; i++)
			assert_true(is_readable(victims[i].fd, PATIENCE_MS));
	}
	/* One for each level that the timer came down, and none once it was due. */
	assert_in_range(close_all(), counted ? WHEELS : 0, phases * TWHEEL_LEVELS * WHEELS);
}

void unread_wheels(void)
{
	leave_unread(false);
}

void watched_wheels(void)
{
	leave_unread(true);
}

/* The same without the module: what any user can already do to the probe. */
void watched_timerfds(void)
{
	uint64_t start_ns = tick_after(500 * MSEC);
	const struct itimerspec times = { { 0, 1 }, { start_ns / SEC, start_ns % SEC } };
	int fds[WHEELS];

	epoll = epoll_create1(0);
	for (int i = 0; i < WHEELS; i++) {
		fds[i] = timerfd_create(CLOCK_MONOTONIC, 0);
		watch(fds[i]);
		assert_return_code(timerfd_settime(fds[i], TFD_TIMER_ABSTIME, &times, NULL), errno);
	}
	sleep_until(start_ns + 100 * MSEC);
	for (int i = 0; i < WHEELS; i++)
		close(fds[i]);
	close(epoll);
}

/* Every wheel has many passes' worth of cancelled timers to clear at once, and then a live one. */
static void keep_busy(int wheels, uint32_t timers, bool watched)
{
	uint64_t deadline_ns;

	open_all(wheels, timers, watched);
	deadline_ns = tick_after(SEC);
	for (int i = 0; i < wheels; i++) {
		for (uint32_t index = 0; index < timers; index++)
			twheel_insert(victims[i].wheel, index, deadline_ns);
		assert_int_equal(twheel_ioctl_kick(victims[i].wheel, 0), 0);
		for (uint32_t index = 1; index < timers; index++)
			twheel_cancel(victims[i].wheel, index - 1);
	}
	/* No call helps the kernel along. The wake time is 0 once it has found the record. */
	for (int i = 0; i < wheels; i++) {
		while (((const struct twheel_map *)victims[i].map)->wake) {
			assert_true(monotonic_ns() < deadline_ns + PATIENCE_MS * MSEC);
			sleep_ns(10 * MSEC);
		}
	}
	close_all();
}

void busy_watched_wheels(void)
{
	keep_busy(64, 8192, true);
}

void busy_wheels(void)
{
	keep_busy(WHEELS, 1024, false);
}

/* On one CPU, where the work item cannot run until this loop has ended. */
void real_time_busy_loop(void)
{
	struct sched_param priority = { .sched_priority = 1 };
	int left = 64;
	uint64_t deadline_ns;

	open_all(left, 1, false);
	deadline_ns = tick_after(100 * MSEC);
	for (int i = 0; i < opened; i++)
		twheel_insert(victims[i].wheel, 0, deadline_ns);
	sleep_until(deadline_ns - 5 * MSEC);
	assert_return_code(sched_setscheduler(0, SCHED_FIFO, &priority), errno);
	for (int i = 0; left && monotonic_ns() < deadline_ns + MSEC; i = (i + 1) % opened)
		if (twheel_due(victims[i].wheel))
			left -= twheel_dispatch(victims[i].wheel, NULL, NULL);
	priority.sched_priority = 0;
	assert_return_code(sched_setscheduler(0, SCHED_OTHER, &priority), errno);
	close_all();
	assert_int_equal(left, 0);
}

/* Cancelled behind the kernel's back, these never become a record that would stop the hrtimer. */
static void leave_stale_timers(struct twheel *wheel)
{
	uint64_t start_ns = monotonic_ns() + MSEC;

	for (uint32_t index = 0; index < STALE_TIMERS; index++)
		assert_int_equal(twheel_insert(wheel, index, start_ns + index * STALE_GAP_NS), 0);
	assert_int_equal(twheel_ioctl_kick(wheel, 0), 0);
	for (uint32_t index = 0; index < STALE_TIMERS; index++)
		assert_int_equal(twheel_cancel(wheel, index), 1);
}

void stale_wheels(void)
{
	open_all(WHEELS, STALE_TIMERS, false);
	for (int i = 0; i < STALE_ROUNDS * WHEELS; i++)
		leave_stale_timers(victims[i % WHEELS].wheel);
	sleep_ns(100 * MSEC);
	for (int i = 0; i < WHEELS; i++)
		assert_false(is_readable(victims[i].fd, 0));
	/* Each round's kick sets an hrtimer. How many later passes are deferred varies. */
	assert_in_range(close_all(), counted ? STALE_ROUNDS * WHEELS : 0,
			2 * STALE_ROUNDS * STALE_TIMERS * WHEELS);
}

static uint64_t arm_million(struct victim *victim, uint64_t delay_ns)
{
	uint64_t deadline_ns = monotonic_ns() + delay_ns;

	for (uint32_t index = 0; index < MILLION; index++)
		if (twheel_insert(victim->wheel, index, deadline_ns))
			fail_msg("insert %u", index);
	return deadline_ns;
}

/* The largest calls there are: one read for all of them, and then each of the sweeps. */
void million_on_one_deadline(void)
{
	struct twheel_expiry *records = calloc(MILLION, RECORD_BYTES);
	struct victim victim;
	uint64_t deadline_ns, sum = 0;

	victim_open(&victim, MSEC, MILLION);
	deadline_ns = arm_million(&victim, counted ? 30 * SEC : SEC);
	for (size_t count = 0; count < MILLION;) {
		int ret;

		assert_true(is_readable(victim.fd, PATIENCE_MS));
		assert_true(monotonic_ns() >= deadline_ns);
		ret = twheel_read(victim.wheel, records + count, MILLION - count);
		assert_true(ret >= 0);
		count += ret;
	}
	for (size_t i = 0; i < MILLION; i++)
		sum += records[i].id;
	assert_int_equal(sum, (MILLION - 1ULL) * MILLION / 2);
	assert_int_equal(victim_stats(&victim).unclaimed, MILLION);
	assert_int_equal(twheel_redeliver(victim.wheel), MILLION);
	assert_int_equal(twheel_cancel_all(victim.wheel), MILLION);
	victim_close(&victim);
	free(records);
}

/* With no reader to share the work, all of it falls to the hrtimer. */
static void cancel_million(uint32_t flags)
{
	struct twheel_expiry records[2];
	struct victim victim;
	uint64_t deadline_ns;

	victim_open_with(&victim, MSEC, MILLION, flags);
	deadline_ns = arm_million(&victim, 2 * SEC);
	sleep_until(deadline_ns - 50 * MSEC);
	for (uint32_t index = 0; index < MILLION - 1; index++)
		if (twheel_cancel(victim.wheel, index) != 1)
			fail_msg("cancel %u", index);
	assert_true(is_readable(victim.fd, PATIENCE_MS));
	assert_int_equal(twheel_read(victim.wheel, records, COUNT_OF(records)), 1);
	assert_int_equal(records[0].id, MILLION - 1);
	victim_close(&victim);
}

void million_cancelled(void)
{
	cancel_million(0);
}

/* Each of these costs the interrupt an exchange. */
void million_stopped(void)
{
	cancel_million(TWHEEL_SETUP_ANY_ORDER);
}
