// SPDX-License-Identifier: MIT
/* What only a real clock does, with a timerfd on CLOCK_REALTIME as the reference. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/timerfd.h>
#include <sys/timex.h>
#include <sys/wait.h>

#include "fixture.h"

#define MIDNIGHT (TODAY + 12 * HOUR)

static bool on_tai(void)
{
	return wheel_flags & TWHEEL_SETUP_TAI;
}

/* What the wheel's clock shows at @real_ns, until the offset changes. */
static uint64_t on_wheel(uint64_t real_ns)
{
	return real_ns + (on_tai() ? TAI_OFFSET * SEC : 0);
}

static int start_reference(uint64_t real_ns, uint64_t period_ns)
{
	const struct itimerspec when = { timespec_of(period_ns), timespec_of(real_ns) };
	int fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK);

	assert_int_equal(timerfd_settime(fd, TFD_TIMER_ABSTIME, &when, NULL), 0);
	return fd;
}

/* Return: the timerfd's count since the last call, which may be 0. */
static uint64_t reference_count(int fd)
{
	uint64_t count = 0;

	assert_true(read(fd, &count, sizeof(count)) > 0 || errno == EAGAIN);
	return count;
}

static void add_count(void *counts, const struct twheel_expiry *expiry)
{
	((uint64_t *)counts)[expiry->id] += expiry->count;
}

static void random_steps_fire_what_a_timerfd_does(void **state)
{
	const uint64_t grid_ns = 100 * MSEC;
	uint64_t seed = 1, total = 0;
	int references[16];

	set_clock(on_wheel(TODAY + grid_ns / 2));
	for (size_t id = 0; id < COUNT_OF(references); id++) {
		uint64_t real_ns = TODAY + (1 + random_below(&seed, 200)) * grid_ns;
		uint64_t period_ns = id % 2 * (1 + random_below(&seed, 30)) * grid_ns;

		references[id] = start_reference(real_ns, period_ns);
		ARM(.id = id, .time_ns = on_wheel(real_ns), .period_ns = period_ns);
	}
	for (uint64_t round = 0; round < 100; round++) {
		uint64_t counts[COUNT_OF(references)] = { 0 };

		/* Half-way between deadlines, so that neither side sees one more. */
		set_clock(on_wheel(TODAY + (3 * round + random_below(&seed, 60)) * grid_ns -
				   3 * SEC + grid_ns / 2));
		let_pass(TICK + random_below(&seed, 3) * grid_ns);
		while (is_readable(twheel_fd(wheel), 0))
			assert_true(twheel_dispatch(wheel, add_count, counts) >= 0);
		for (size_t id = 0; id < COUNT_OF(references); id++) {
			assert_int_equal(counts[id], reference_count(references[id]));
			total += counts[id];
		}
	}
	assert_in_range(total, 100, 3000);
	for (size_t id = 0; id < COUNT_OF(references); id++)
		close(references[id]);
}

static void a_change_of_the_tai_offset_is_a_step_of_tai_alone(void **state)
{
	int reference = start_reference(clock_ns(CLOCK_REALTIME) + 5 * SEC, 0);
	/* The process engine has to look for it. */
	int patience_ms = engine == TWHEEL_ENGINE_DEVICE ? 1 : 1001;
	struct twheel_expiry record = { 0 };

	ARM(.id = 1, .time_ns = TODAY + 5 * SEC);
	ARM(.id = 2, .time_ns = TODAY + 15 * SEC);
	set_tai_offset(TAI_OFFSET + 10);
	if (on_tai()) {
		assert_true(is_readable(twheel_fd(wheel), patience_ms));
		assert_int_equal(twheel_read(wheel, &record, 1), 1);
		assert_int_equal(record.id, 1);
		assert_int_equal(reference_count(reference), 0);
	} else {
		expect_at(1, TODAY + 5 * SEC);
		assert_true(is_readable(reference, 1));
	}
	set_tai_offset(TAI_OFFSET);
	expect_at(2, TODAY + 15 * SEC);
	close(reference);
}

static void announce_leap(int status)
{
	assert_true(adjtimex(&(struct timex){ .modes = ADJ_STATUS, .status = status }) >= 0);
}

/* Return: the time that really passes from 3 s before midnight until a timer 3.5 s later. */
static uint64_t time_across_leap(int status)
{
	const uint64_t start_ns = on_wheel(MIDNIGHT - 3 * SEC);
	int reference = start_reference(MIDNIGHT + 500 * MSEC, 0);
	struct timex after = { 0 };
	uint64_t began_ns, passed_ns;

	set_clock(start_ns);
	began_ns = monotonic_ns();
	announce_leap(status);
	ARM(.id = 1, .time_ns = start_ns + 1500 * MSEC);
	ARM(.id = 2, .time_ns = start_ns + 3500 * MSEC);
	expect_at(1, start_ns + 1500 * MSEC);
	if (status == STA_INS) {
		/* This time comes twice. */
		ARM(.id = 3, .time_ns = start_ns + 2500 * MSEC);
		expect_at(3, start_ns + 2500 * MSEC);
	} else {
		/* An idle kernel takes the second out only when something wakes it. */
		let_pass(600 * MSEC);
	}
	assert_int_equal(reference_count(reference), 0);
	expect_at(2, start_ns + 3500 * MSEC);
	/* The timerfd fires with a wheel on its own clock, and a second apart from one on TAI. */
	assert_int_equal(reference_count(reference), !on_tai() || status == STA_DEL);
	close(reference);
	passed_ns = monotonic_ns() - began_ns;
	assert_true(adjtimex(&after) >= 0);
	assert_int_equal(after.tai, TAI_OFFSET + (status == STA_INS ? 1 : -1));
	/* The kernel takes no other leap until it has seen this one withdrawn. */
	announce_leap(0);
	let_pass(3 * SEC);
	return passed_ns;
}

static void an_inserted_leap_second_delays_realtime_and_not_tai(void **state)
{
	uint64_t expected_ns = on_tai() ? 3500 * MSEC : 4500 * MSEC;

	assert_in_range(time_across_leap(STA_INS), expected_ns - TICK, expected_ns + 2 * TICK);
}

static void a_deleted_leap_second_hastens_realtime_and_not_tai(void **state)
{
	uint64_t expected_ns = on_tai() ? 3500 * MSEC : 2500 * MSEC;

	assert_in_range(time_across_leap(STA_DEL), expected_ns - TICK, expected_ns + 2 * TICK);
}

static void *step_soon(void *to_ns)
{
	sleep_ns(10 * MSEC);
	set_clock(*(uint64_t *)to_ns);
	return NULL;
}

static void a_step_wakes_a_sleeper_when_a_timerfd_does(void **state)
{
	int reference = start_reference(TODAY + HOUR, 0);
	struct pollfd waiters[] = { { twheel_fd(wheel), POLLIN, 0 }, { reference, POLLIN, 0 } };
	uint64_t landing_ns = TODAY + DAY;
	pthread_t stepper;

	ARM(.id = 1, .time_ns = on_wheel(TODAY + HOUR));
	assert_int_equal(pthread_create(&stepper, NULL, step_soon, &landing_ns), 0);
	assert_true(poll(waiters, COUNT_OF(waiters), 100) > 0);
	assert_true(waiters[0].revents);
	expect_at(1, landing_ns);
	assert_int_equal(pthread_join(stepper, NULL), 0);
	close(reference);
}

static void a_step_ends_or_prolongs_a_wait(void **state)
{
	uint64_t landings[] = { TODAY + DAY, TODAY - 2 * SEC };
	const uint64_t ends[] = { TODAY + DAY, TODAY + SEC };

	for (size_t i = 0; i < COUNT_OF(landings); i++) {
		pthread_t stepper;

		set_clock(TODAY);
		assert_int_equal(pthread_create(&stepper, NULL, step_soon, &landings[i]), 0);
		assert_int_equal(twheel_wait(wheel, TODAY + SEC, NULL, NULL), 0);
		assert_in_range(now(), ends[i], ends[i] + TICK + jiffy_ns());
		assert_int_equal(pthread_join(stepper, NULL), 0);
	}
}

static void in_child(void (*body)(void))
{
	pid_t child;
	int status;

	fflush(NULL);
	child = fork();
	if (!child) {
		/* Or a failed assertion would go on to the next test. */
		setenv("CMOCKA_TEST_ABORT", "1", 1);
		body();
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void use_a_copy_and_a_new_wheel(void)
{
	assert_int_equal(twheel_fork_child(wheel), 0);
	watch_wheel();
	expect_at(1, TODAY + SEC);
	reopen(TICK);
	ARM(.id = 2, .time_ns = TODAY + 2 * SEC);
	expect_at(2, TODAY + 2 * SEC);
	assert_in_range(on_wheel(clock_ns(CLOCK_REALTIME)), TODAY + 2 * SEC, TODAY + 3 * SEC);
}

static void enter_time_namespace(void)
{
	int offsets;

	assert_int_equal(unshare(CLONE_NEWTIME), 0);
	offsets = open("/proc/self/timens_offsets", O_WRONLY);
	assert_true(dprintf(offsets, "monotonic 1000 0\nboottime 2000 0\n") > 0);
	in_child(use_a_copy_and_a_new_wheel);
}

static void a_time_namespace_makes_no_difference(void **state)
{
	ARM(.id = 1, .time_ns = TODAY + SEC);
	in_child(enter_time_namespace);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(random_steps_fire_what_a_timerfd_does),
	cmocka_unit_test(a_change_of_the_tai_offset_is_a_step_of_tai_alone),
	cmocka_unit_test(an_inserted_leap_second_delays_realtime_and_not_tai),
	cmocka_unit_test(a_deleted_leap_second_hastens_realtime_and_not_tai),
	cmocka_unit_test(a_step_wakes_a_sleeper_when_a_timerfd_does),
	cmocka_unit_test(a_step_ends_or_prolongs_a_wait),
	cmocka_unit_test(a_time_namespace_makes_no_difference),
};

const struct group system_group = { "system", tests, COUNT_OF(tests) };
