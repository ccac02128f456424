// SPDX-License-Identifier: MIT
/* Sleeping, waiting, intervals, timeouts and backoff. */
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "fixture.h"

static bool manual(void)
{
	return !twheel_advance(wheel, 0);
}

static void assert_reached(uint64_t deadline_ns)
{
	assert_in_range(twheel_now(wheel), deadline_ns, manual() ? deadline_ns : TWHEEL_NEVER);
}

static void sleep_delivers_nothing_and_wait_does(void **state)
{
	uint64_t start_ns = twheel_now(wheel);

	twheel_insert(wheel, 0, 0);
	assert_int_equal(twheel_sleep_until(wheel, start_ns + 5 * MSEC), 0);
	assert_reached(start_ns + 5 * MSEC);
	assert_int_equal(twheel_wait(wheel, 0, NULL, NULL), 1);

	twheel_insert(wheel, 0, start_ns + 100 * MSEC);
	twheel_insert(wheel, 1, start_ns + FAR);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
	assert_reached(start_ns + 100 * MSEC);
	assert_int_equal(twheel_wait(wheel, start_ns + 110 * MSEC, NULL, NULL), 0);
	assert_reached(start_ns + 110 * MSEC);
}

static void on_signal(int number)
{
}

static void waiting_for_ever_ends_in_a_signal_or_on_a_manual_clock_at_once(void **state)
{
	const struct itimerspec often = { .it_value.tv_nsec = MSEC,
					  .it_interval.tv_nsec = 20 * MSEC };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	int expected = manual() ? -EDEADLK : -EINTR;
	timer_t signals;

	signal(SIGUSR1, on_signal);
	assert_int_equal(timer_create(CLOCK_MONOTONIC, &event, &signals), 0);
	timer_settime(signals, 0, &often, NULL);
	assert_int_equal(twheel_sleep_until(wheel, TWHEEL_NEVER), expected);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), expected);
	timer_delete(signals);
}

static void an_interval_follows_its_policy_after_a_stall(void **state)
{
	for (uint32_t missed = 0; missed <= TWHEEL_MISSED_DELAY; missed++) {
		struct twheel_interval interval = { .period_ns = 2 * MSEC, .missed = missed };
		uint64_t start_ns = twheel_now(wheel), due_ns;
		int64_t count;

		assert_true(twheel_interval_wait(wheel, &interval) >= 1);
		assert_reached(start_ns + 2 * MSEC);
		due_ns = interval.next_ns;
		twheel_sleep_until(wheel, due_ns + 7 * MSEC);
		count = twheel_interval_wait(wheel, &interval);
		assert_true(missed == TWHEEL_MISSED_COUNT ? count >= 4 : count == 1);
		if (missed == TWHEEL_MISSED_DELAY)
			assert_in_range(interval.next_ns, due_ns + 9 * MSEC,
					twheel_now(wheel) + 2 * MSEC);
		else
			assert_int_equal(interval.next_ns, due_ns + count * 2 * MSEC);
	}
	assert_int_equal(twheel_interval_wait(wheel, &(struct twheel_interval){ 0 }), -EINVAL);
}

static void completion_wins_over_a_timeout_that_was_not_called(void **state)
{
	struct probe probe = { 0 };

	twheel_timeout_begin(wheel, &probe.timer, on_probe, 0);
	read_record();
	assert_int_equal(twheel_timeout_end(&probe.timer), 1);
	twheel_timeout_begin(wheel, &probe.timer, on_probe, FAR);
	assert_int_equal(twheel_cancel_all(wheel), 1);
	assert_int_equal(twheel_timeout_end(&probe.timer), 1);
	assert_int_equal(probe.calls, 0);
}

static void backoff_doubles_up_to_its_cap_and_never_overflows(void **state)
{
	struct twheel_backoff capped = { .first_ns = 3, .cap_ns = 20 }, open = { .first_ns = 3 };

	for (int i = 0; i < 100; i++) {
		assert_int_equal(twheel_backoff_next(&capped), i < 3 ? 3 << i : 20);
		assert_int_equal(twheel_backoff_next(&open), i < 63 ? 3ULL << i : TWHEEL_NEVER);
	}
	capped.attempts = 0;
	assert_int_equal(twheel_backoff_next(&capped), 3);
}

static void jitter_fills_its_window_and_repeats_only_when_seeded(void **state)
{
	struct twheel_backoff a = { .first_ns = SEC, .cap_ns = SEC, .jitter_percent = 25 }, b = a;
	uint64_t sum_ns = 0;
	int same = 0;

	for (int i = 0; i < 4; i++)
		same += twheel_backoff_next(&a) == twheel_backoff_next(&b);
	assert_true(same < 4);
	a.seed = 1;
	b.seed = 1;
	for (int i = 0; i < 1000; i++) {
		uint64_t delay_ns = twheel_backoff_next(&a);

		assert_in_range(delay_ns, 750 * MSEC, SEC);
		assert_int_equal(delay_ns, twheel_backoff_next(&b));
		sum_ns += delay_ns;
	}
	assert_in_range(sum_ns / 1000, 865 * MSEC, 885 * MSEC);
}

/* Each is the sum of four delays. Return: how many of eight workers have one of their own. */
static int schedules_after_fork(struct twheel_backoff *backoff)
{
	uint64_t sums[8] = { 0 };
	int ends[2], distinct = 0;

	twheel_backoff_next(backoff);
	backoff->attempts = 0;
	assert_int_equal(pipe(ends), 0);
	for (size_t i = 0; i < COUNT_OF(sums); i++) {
		pid_t child = fork();
		size_t same = 0;

		if (!child) {
			for (int attempt = 0; attempt < 4; attempt++)
				sums[i] += twheel_backoff_next(backoff);
			_exit(write(ends[1], &sums[i], sizeof(*sums)) < 0);
		}
		assert_int_equal(waitpid(child, NULL, 0), child);
		assert_int_equal(read(ends[0], &sums[i], sizeof(*sums)), sizeof(*sums));
		while (sums[same] != sums[i])
			same++;
		distinct += same == i;
	}
	close(ends[0]);
	close(ends[1]);
	return distinct;
}

static void forked_workers_retry_in_step_only_when_seeded(void **state)
{
	struct twheel_backoff backoff = { .first_ns = FAR, .jitter_percent = 50 };

	assert_int_equal(schedules_after_fork(&backoff), 8);
	backoff.seed = 1;
	assert_int_equal(schedules_after_fork(&backoff), 1);
	/* The generator's next state after this one would be 0. */
	backoff.seed = -0x9e3779b97f4a7c15ULL;
	assert_int_equal(schedules_after_fork(&backoff), 1);
}

static void copies_of_a_used_backoff_are_not_in_step(void **state)
{
	struct twheel_backoff used = { .first_ns = FAR, .jitter_percent = 50 }, copy;

	twheel_backoff_next(&used);
	copy = used;
	assert_int_not_equal(twheel_backoff_next(&used), twheel_backoff_next(&copy));
}

int run_helper_tests(void)
{
	const struct CMUnitTest tests[] = {
		TEST(sleep_delivers_nothing_and_wait_does),
		TEST(waiting_for_ever_ends_in_a_signal_or_on_a_manual_clock_at_once),
		TEST(an_interval_follows_its_policy_after_a_stall),
		TEST(completion_wins_over_a_timeout_that_was_not_called),
		TEST(backoff_doubles_up_to_its_cap_and_never_overflows),
		TEST(jitter_fills_its_window_and_repeats_only_when_seeded),
		TEST(forked_workers_retry_in_step_only_when_seeded),
		TEST(copies_of_a_used_backoff_are_not_in_step),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
