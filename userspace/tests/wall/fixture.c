// SPDX-License-Identifier: MIT
#include <sys/epoll.h>
#include <sys/timex.h>

#include "fixture.h"

/* More wake-ups than this for one timer mean that the descriptor stays readable. */
#define MOST_WAKEUPS 100

enum twheel_engine engine;
uint32_t wheel_flags;
struct twheel *wheel;

/* Unlike poll(), it does not ask the device for a pass, which would hide a lost wake-up. */
static int epoll = -1;
static uint64_t landed_ns;

void watch_wheel(void)
{
	struct epoll_event event = { .events = EPOLLIN };

	if (epoll >= 0)
		close(epoll);
	epoll = epoll_create1(0);
	assert_int_equal(epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(wheel), &event), 0);
}

void reopen(uint64_t tick_ns)
{
	const struct twheel_options options = { .engine = engine,
						.flags = wheel_flags,
						.tick_ns = tick_ns };

	twheel_close(wheel);
	assert_int_equal(twheel_open(&wheel, &options), 0);
	watch_wheel();
}

int fixture_setup(void **state)
{
	reopen(TICK);
	if (engine != TWHEEL_ENGINE_MANUAL)
		set_tai_offset(TAI_OFFSET);
	set_clock(TODAY);
	return 0;
}

int fixture_teardown(void **state)
{
	twheel_close(wheel);
	wheel = NULL;
	return 0;
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec time;

	assert_int_equal(clock_gettime(clock, &time), 0);
	return (uint64_t)time.tv_sec * SEC + (uint64_t)time.tv_nsec;
}

struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ .tv_sec = ns / SEC, .tv_nsec = ns % SEC };
}

uint64_t jiffy_ns(void)
{
	struct timespec jiffy;

	assert_int_equal(clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy), 0);
	return jiffy.tv_nsec;
}

void set_tai_offset(int seconds)
{
	assert_true(adjtimex(&(struct timex){ .modes = ADJ_TAI, .constant = seconds }) >= 0);
}

uint64_t now(void)
{
	return twheel_now(wheel);
}

void set_clock(uint64_t now_ns)
{
	struct timex state = { 0 };
	struct timespec time;

	if (engine == TWHEEL_ENGINE_MANUAL) {
		assert_int_equal(twheel_set_clock(wheel, now_ns), 0);
		return;
	}
	assert_true(adjtimex(&state) >= 0);
	landed_ns = now_ns;
	time = timespec_of(now_ns - (wheel_flags & TWHEEL_SETUP_TAI ? state.tai * SEC : 0));
	assert_int_equal(clock_settime(CLOCK_REALTIME, &time), 0);
}

void let_pass(uint64_t delay_ns)
{
	if (engine == TWHEEL_ENGINE_MANUAL)
		assert_int_equal(twheel_advance(wheel, delay_ns), 0);
	else
		sleep_ns(delay_ns);
}

static bool await_readable(uint64_t until_ns)
{
	int fd = twheel_fd(wheel);
	struct epoll_event event;

	if (engine != TWHEEL_ENGINE_MANUAL)
		return now() < until_ns &&
		       epoll_wait(epoll, &event, 1, (until_ns - now()) / MSEC + 1) == 1;
	while (!is_readable(fd, 0) && now() < until_ns) {
		uint64_t next_ns = twheel_due_at(wheel);

		assert_true(next_ns > now());
		let_pass((next_ns < until_ns ? next_ns : until_ns) - now());
	}
	return is_readable(fd, 0);
}

static bool await_record(uint64_t until_ns, struct twheel_expiry *record)
{
	for (int wakeups = 0; await_readable(until_ns); wakeups++) {
		assert_in_range(wakeups, 0, MOST_WAKEUPS);
		if (twheel_read(wheel, record, 1) == 1)
			return true;
	}
	return false;
}

struct twheel_expiry expect_at(uint64_t id, uint64_t time_ns)
{
	struct twheel_expiry record = { 0 };

	assert_true(await_record(time_ns + SEC, &record));
	assert_int_equal(record.id, id);
	assert_in_range(now(), time_ns,
			time_ns + 2 * TICK + (time_ns == landed_ns ? jiffy_ns() : 0));
	assert_in_range(record.deadline_ns, 0, now());
	assert_int_equal(twheel_claim(wheel, &record), 1);
	return record;
}

void expect_nothing_for(uint64_t delay_ns)
{
	struct twheel_expiry record;

	assert_false(await_record(now() + delay_ns, &record));
	assert_int_equal(twheel_read(wheel, &record, 1), 0);
}
