// SPDX-License-Identifier: MIT
/* What the manual's fragments leave out, and what each has to do. The guest skips idle time. */
#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static struct twheel *wheel;
static int calls, *const server = &calls;
static bool running;

static int open_wheel(void **state)
{
	calls = 0;
	running = true;
	return twheel_open(&wheel, NULL);
}

static int close_wheel(void **state)
{
	twheel_close(wheel);
	return 0;
}

static void on_timer(void *context, const struct twheel_expiry *expiry)
{
	++*(int *)context;
}

static void on_object(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	calls++;
	running = false;
}

#include "connection.inc"

static struct connection *accept_one(void)
{
	struct connection *connection = malloc(sizeof(*connection));

	connection->fd = dup(STDOUT_FILENO);
	on_accept(connection, twheel_now(wheel));
	return connection;
}

static void an_idle_connection_is_dropped_30_s_after_its_last_request(void **state)
{
	struct connection *connection = accept_one();
	const uint64_t request_ns = twheel_now(wheel) + 20 * SEC;
	const int fd = connection->fd;

	assert_int_equal(twheel_wait(wheel, request_ns, NULL, NULL), 0);
	on_request(connection, request_ns);
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
	assert_in_range(twheel_now(wheel) - request_ns, 30 * SEC, 30 * SEC + 2 * MSEC);
	assert_int_equal(fcntl(fd, F_GETFD), -1);
}

static void raw_ids_are_cancelled_and_freed(void **state)
{
	uint64_t now = twheel_now(wheel), id;
	int fd = 5;

#include "raw.inc"
#include "allocated.inc"
	assert_int_equal(twheel_insert(wheel, id, 0), -ENOENT);
	assert_int_equal(twheel_wait(wheel, now + 60 * SEC, on_timer, server), 0);
}

static struct session {
	uint64_t id;
} sessions[1];
static int logins;

static void log_in_again(void)
{
	logins++;
}

static void forget(struct session *session)
{
	session->id = 0;
}

#include "sessions.inc"

static void a_session_times_out_once_and_stays_out(void **state)
{
	const uint64_t now = twheel_now(wheel), id = open_session(now);

	assert_int_equal(twheel_wait(wheel, now + 20 * SEC, on_timeout, NULL), 0);
	use_session(id, now + 20 * SEC);
	assert_int_equal(twheel_wait(wheel, now + 49 * SEC, on_timeout, NULL), 0);
	assert_int_equal(sessions[0].id, id);
	assert_int_equal(twheel_wait(wheel, now + 51 * SEC, on_timeout, NULL), 1);
	assert_int_equal(sessions[0].id, 0);
	use_session(id, now + 51 * SEC);
	assert_int_equal(logins, 1);
}

static void the_options_open_wheels(void **state)
{
	struct twheel_info info;

	twheel_close(wheel);
#include "flags.inc"
	twheel_get_info(wheel, &info);
	assert_int_equal(info.setup.flags, BOTH_FLAGS);
	twheel_close(wheel);
#include "engine.inc"
	assert_int_equal(twheel_get_engine(wheel), TWHEEL_ENGINE_DEVICE);
}

static void a_heartbeat_beats_four_times_a_minute(void **state)
{
	const uint64_t end_ns = twheel_now(wheel) + 61 * SEC;
	struct twheel_timer heartbeat;

	twheel_timer_init(wheel, &heartbeat, on_object);
#include "heartbeat.inc"
	while (twheel_wait(wheel, end_ns, NULL, NULL))
		;
	assert_int_equal(calls, 4);
}

static volatile sig_atomic_t signals;

static void count_signal(int signal)
{
	signals++;
}

static void sample(void)
{
	running = ++calls < 10;
}

static void an_interval_outlasts_signals(void **state)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	ualarm(3000, 3000);
#include "interval.inc"
	ualarm(0, 0);
	assert_int_equal(calls, 10);
	assert_true(signals >= 30);
}

static void a_first_retry_comes_within_its_jitter(void **state)
{
	const uint64_t start_ns = twheel_now(wheel);
	struct twheel_timer retry;

	twheel_timer_init(wheel, &retry, on_object);
#include "backoff.inc"
	assert_int_equal(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), 1);
	assert_in_range(twheel_now(wheel) - start_ns, 75 * MSEC, 102 * MSEC);
}

struct call {
	struct twheel_timer timeout;
};

static void send_answer(struct call *call)
{
	calls += 100;
}

static void an_answer_in_time_wins_beside_other_timers(void **state)
{
	twheel_callback *send_gateway_timeout = on_object;
	struct connection *connection = accept_one();
	struct call *call = malloc(sizeof(*call));

#include "timeout.inc"
	assert_int_equal(twheel_wait(wheel, twheel_now(wheel) + 3 * SEC, NULL, NULL), 0);
	assert_int_equal(calls, 100);
	drop(connection);
}

static void a_lease_ends_at_its_date(void **state)
{
	const uint64_t id = 1, expires_at = time(NULL) + 100;
	struct twheel *leases;

#include "calendar.inc"
	assert_int_equal(twheel_wait(leases, TWHEEL_NEVER, on_timer, server), 1);
	assert_int_equal(twheel_now(leases) / SEC, expires_at);
	twheel_close(leases);
}

static void a_connection_is_handed_over_and_then_destroyed(void **state)
{
	struct connection *connection = accept_one();
	struct twheel *old_wheel = wheel, *new_wheel;
	twheel_release *release = NULL;

	assert_int_equal(twheel_open(&new_wheel, NULL), 0);
#include "handover.inc"
	assert_int_equal(twheel_earliest(old_wheel), TWHEEL_NEVER);
	assert_int_equal(twheel_earliest(new_wheel), idle.deadline_ns);
#include "nowait.inc"
	assert_int_equal(twheel_earliest(new_wheel), TWHEEL_NEVER);
	twheel_close(new_wheel);
}

static void a_busy_loop_finds_what_is_due(void **state)
{
	twheel_insert(wheel, 0, 0);
#include "busy.inc"
	assert_int_equal(calls, 1);
}

static void restart(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	calls++;
	twheel_timer_start_after(timer, SEC);
}

static void a_manual_clock_stops_at_each_timer(void **state)
{
	struct twheel_timer timer;

	twheel_close(wheel);
#include "manual.inc"
	twheel_timeout_begin(wheel, &timer, restart, SEC);
#include "minute.inc"
	assert_int_equal(calls, 1 + 60);
}

static struct twheel_timer started_by_socket;
static int polls_for_ever;

/* With no timeout, a socket comes at last, and starts a timer that is 40 days off. */
static void poll_sockets(int timeout_ms)
{
	if (timeout_ms >= 0) {
		twheel_advance(wheel, timeout_ms * MSEC);
		return;
	}
	polls_for_ever++;
	twheel_timeout_begin(wheel, &started_by_socket, on_object, 40 * 86400 * SEC + 1);
}

static void a_ported_loop_has_no_timeout_only_when_it_has_no_timer(void **state)
{
	uint64_t now = 0;
	void *loop = NULL;

	twheel_close(wheel);
	twheel_open(&wheel, &(struct twheel_options){ .engine = TWHEEL_ENGINE_MANUAL });
#include "loop.inc"
	assert_int_equal(polls_for_ever, 1);
	assert_int_equal(now, 40 * 86400 * SEC + MSEC);
}

static void parent_and_child_each_get_the_timer(void **state)
{
	struct twheel_timer timer;
	int status;
	pid_t child;

	twheel_timeout_begin(wheel, &timer, on_object, SEC);
#include "fork.inc"
	status = twheel_wait(wheel, twheel_now(wheel) + 2 * SEC, NULL, NULL);
	if (!child)
		_exit(status != 1);
	assert_int_equal(status, 1);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_wheel, close_wheel)

int main(void)
{
	const struct CMUnitTest snippets[] = {
		TEST(an_idle_connection_is_dropped_30_s_after_its_last_request),
		TEST(raw_ids_are_cancelled_and_freed),
		TEST(a_session_times_out_once_and_stays_out),
		TEST(the_options_open_wheels),
		TEST(a_heartbeat_beats_four_times_a_minute),
		TEST(an_interval_outlasts_signals),
		TEST(a_first_retry_comes_within_its_jitter),
		TEST(an_answer_in_time_wins_beside_other_timers),
		TEST(a_lease_ends_at_its_date),
		TEST(a_connection_is_handed_over_and_then_destroyed),
		TEST(a_busy_loop_finds_what_is_due),
		TEST(a_manual_clock_stops_at_each_timer),
		TEST(a_ported_loop_has_no_timeout_only_when_it_has_no_timer),
		TEST(parent_and_child_each_get_the_timer),
	};

	return cmocka_run_group_tests(snippets, NULL, NULL);
}
