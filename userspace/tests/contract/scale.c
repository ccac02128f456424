// SPDX-License-Identifier: MIT
/*
 * What the features are for, at full size, in a counted guest. Each test prints
 * its figure. A nanosecond there is an instruction.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "fixture.h"

#define HEARTBEATS 10000
#define HEARTBEAT  (15 * SEC)

#define LIVE_TIMERS    100000
#define BEFORE_RESTART 1050
#define SERVER_TIMERS  (BEFORE_RESTART + LIVE_TIMERS)
#define WHEEL_FD       100
#define LEDGER_FD      101

/* How often the process has gone to sleep, and so been woken. */
static uint64_t wake_ups(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_nvcsw;
}

static void a_lone_timer_an_hour_ahead_wakes_its_process_once(void **state)
{
	/* Just after a tick, where the wait for the next is longest. */
	uint64_t deadline = tick_after(HOUR) + 1, woken, late;

	insert(1, deadline);
	woken = wake_ups();
	assert_true(is_readable(twheel_fd(wheel), 2 * HOUR / MSEC));
	next_record();
	late = now() - deadline;
	woken = wake_ups() - woken;
	print_message("# an hour ahead: %" PRIu64 " wake-up, %" PRIu64 " interrupts, %" PRIu64
		      " us late\n",
		      woken, (uint64_t)stats().counters.interrupts, (uint64_t)(late / USEC));
	assert_int_equal(woken, 1);
	assert_in_range(late, 0, TICK + 50 * USEC);
}

static void a_high_timer_behind_500k_low_ones_arrives_in_the_next_read(void **state)
{
	const uint64_t backlog = 500000;
	uint64_t deadline = tick_after(SEC), took;
	struct twheel_expiry records[64];

	insert_many(1, backlog, deadline, TWHEEL_PRIORITY_LOW);
	twheel_insert_priority(wheel, 0, deadline + 10 * TICK, TWHEEL_PRIORITY_HIGH);
	assert_int_equal(next_record().id, 1);
	wait_until(deadline + 10 * TICK);
	took = now();
	assert_int_equal(twheel_read(wheel, records, COUNT_OF(records)), COUNT_OF(records));
	took = now() - took;
	assert_int_equal(records[0].id, 0);
	assert_int_equal(stats().due, backlog - COUNT_OF(records));
	print_message("# behind %" PRIu64 " low timers: first in a read of %" PRIu64
		      " instructions\n",
		      backlog, took);
}

struct flood {
	uint64_t low_deadline, passed;
	bool arrived;
};

static void keep_flooding(void *context, const struct twheel_expiry *expiry)
{
	struct flood *flood = context;

	flood->arrived |= !expiry->id;
	flood->passed += !flood->arrived && now() >= flood->low_deadline;
	if (expiry->id)
		twheel_insert_priority(wheel, expiry->id, 0, TWHEEL_PRIORITY_HIGH);
}

static void a_low_timer_arrives_under_a_constant_flood_of_high_ones(void **state)
{
	struct flood flood = { .low_deadline = tick_after(20 * MSEC) };

	insert_many(1, 1000, 0, TWHEEL_PRIORITY_HIGH);
	twheel_insert_priority(wheel, 0, flood.low_deadline, TWHEEL_PRIORITY_LOW);
	while (!flood.arrived) {
		assert_true(twheel_dispatch(wheel, keep_flooding, &flood) > 0);
		assert_true(now() < flood.low_deadline + TICK);
	}
	print_message("# under a flood: %" PRIu64 " high records were handled while it was due\n",
		      flood.passed);
	assert_int_equal(stats().due, 1000);
	/* The rest of the batch in hand, and the fair share. */
	assert_in_range(flood.passed, TWHEEL_FAIR_SHARE, 128 + TWHEEL_FAIR_SHARE);
}

struct heartbeats {
	uint64_t deadlines[HEARTBEATS];
	uint64_t beats, latest;
};

static void beat(void *context, const struct twheel_expiry *expiry)
{
	struct heartbeats *hearts = context;
	uint64_t now_ns = now(), deadline = hearts->deadlines[expiry->id];

	assert_true(now_ns >= deadline);
	if (now_ns - deadline > hearts->latest)
		hearts->latest = now_ns - deadline;
	hearts->deadlines[expiry->id] += HEARTBEAT;
	hearts->beats++;
}

/* Return: the wake-ups that two rounds take. Each deadline is @grain_ns times n from @start. */
static uint64_t run_heartbeats(uint64_t count, uint64_t start, uint64_t grain_ns, uint64_t slack_ns)
{
	static struct heartbeats hearts;
	uint64_t seed = 1, woken;

	memset(&hearts, 0, sizeof(hearts));
	for (uint64_t id = 0; id < count; id++) {
		hearts.deadlines[id] = start + random_below(&seed, HEARTBEAT / grain_ns) * grain_ns;
		ARM(.id = id, .time_ns = hearts.deadlines[id], .period_ns = HEARTBEAT,
		    .slack_ns = slack_ns);
	}
	woken = wake_ups();
	while (hearts.beats < 2 * count) {
		await_readable();
		twheel_dispatch(wheel, beat, &hearts);
	}
	woken = wake_ups() - woken;
	print_message("# heartbeats with %" PRIu64 " ms of slack: %" PRIu64
		      " wake-ups, at most %" PRIu64 " us late\n",
		      (uint64_t)(slack_ns / MSEC), woken, (uint64_t)(hearts.latest / USEC));
	assert_in_range(hearts.latest, 0, slack_ns ? slack_ns + TICK : TICK + 50 * USEC);
	for (uint64_t id = 0; id < count; id++)
		assert_true(hearts.deadlines[id] + slack_ns + TICK >= now());
	return woken;
}

static void slack_makes_10k_heartbeats_wake_the_process_30_times_less_often(void **state)
{
	uint64_t without = run_heartbeats(HEARTBEATS, now() + SEC, 1, 0);

	assert_in_range(run_heartbeats(HEARTBEATS, now() + SEC, 1, 250 * MSEC), 1, without / 30);
}

/* Just after a tick, rounding leaves no room. The smaller crowds fill no slot with 256. */
static void heartbeats_do_not_wait_for_the_lowering_of_later_ones(void **state)
{
	static const uint64_t counts[] = { 150, 800, 3000, HEARTBEATS };

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		reopen((struct twheel_options){ 0 });
		run_heartbeats(counts[i], tick_after(SEC) + 1, TICK, 0);
	}
}

/* Shared by the test and by both lives of the server. */
struct ledger {
	uint64_t handled, inherited, redelivered, repeats;
	uint8_t firings[SERVER_TIMERS];
};

static struct ledger *map_ledger(void)
{
	return mmap(NULL, sizeof(struct ledger), PROT_READ | PROT_WRITE, MAP_SHARED, LEDGER_FD, 0);
}

static void serve_timer(void *context, const struct twheel_expiry *expiry)
{
	struct ledger *ledger = context;

	if (TWHEEL_REPEATED(expiry)) {
		ledger->repeats += ledger->firings[expiry->id];
		return;
	}
	ledger->firings[expiry->id]++;
	if (++ledger->handled == BEFORE_RESTART) {
		dup2(twheel_fd(wheel), WHEEL_FD);
		execl("/proc/self/exe", "contract", RESUME_ARGUMENT, NULL);
		abort();
	}
}

static void serve(struct ledger *ledger)
{
	while (is_readable(twheel_fd(wheel), 2000))
		twheel_dispatch(wheel, serve_timer, ledger);
}

static void start_server(void)
{
	uint64_t start = tick_after(SEC);

	reopen((struct twheel_options){ 0 });
	for (uint64_t id = 0; id < SERVER_TIMERS; id++)
		insert(id, start + id / 100 * TICK);
	serve(map_ledger());
}

int resume_server(void)
{
	struct ledger *ledger = map_ledger();
	uint64_t cursor = 0, id;

	if (twheel_attach(&wheel, WHEEL_FD))
		return 1;
	while (twheel_next(wheel, &cursor, &id, NULL) == 1)
		ledger->inherited++;
	ledger->redelivered = twheel_redeliver(wheel);
	serve(ledger);
	return 0;
}

static void a_server_re_executes_itself_in_mid_batch_and_each_timer_fires_once(void **state)
{
	int memory = memfd_create("ledger", 0);
	struct ledger *ledger;

	assert_int_equal(ftruncate(dup2(memory, LEDGER_FD), sizeof(*ledger)), 0);
	ledger = map_ledger();
	assert_int_equal(child_status(start_child(start_server)), 0);
	print_message("# re-executed with %" PRIu64 " live timers, %" PRIu64
		      " of them read and unclaimed\n",
		      ledger->inherited, ledger->redelivered);
	assert_int_equal(ledger->inherited, LIVE_TIMERS);
	assert_true(ledger->redelivered > 0);
	/* The handler that called exec never returned. */
	assert_int_equal(ledger->repeats, 1);
	for (uint64_t id = 0; id < SERVER_TIMERS; id++)
		assert_int_equal(ledger->firings[id], 1);
	close(memory);
	close(LEDGER_FD);
}

static void stop_here(void *context, const struct twheel_expiry *expiry)
{
	raise(SIGSTOP);
}

static void insert_and_stop_in_a_handler(void)
{
	insert_many(0, 100, 0, TWHEEL_PRIORITY_NORMAL);
	twheel_dispatch(wheel, stop_here, NULL);
}

/* A look at each index would take 20 ticks. */
static void a_dead_readers_records_come_at_once_however_large_the_table(void **state)
{
	uint64_t killed_ns;
	pid_t reader;

	assert_int_equal(twheel_reserve(wheel, 4000000), 0);
	reader = start_child(insert_and_stop_in_a_handler);
	assert_true(WIFSTOPPED(child_status(reader)));
	killed_ns = now();
	kill(reader, SIGKILL);
	child_status(reader);
	assert_int_equal(twheel_dispatch(wheel, NULL, NULL), 100);
	print_message("# from the kill to the last handler: %llu us\n", (now() - killed_ns) / USEC);
	assert_in_range(now() - killed_ns, 0, 2 * TICK);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_dead_readers_records_come_at_once_however_large_the_table),
	cmocka_unit_test(a_lone_timer_an_hour_ahead_wakes_its_process_once),
	cmocka_unit_test(a_high_timer_behind_500k_low_ones_arrives_in_the_next_read),
	cmocka_unit_test(a_low_timer_arrives_under_a_constant_flood_of_high_ones),
	cmocka_unit_test(slack_makes_10k_heartbeats_wake_the_process_30_times_less_often),
	cmocka_unit_test(heartbeats_do_not_wait_for_the_lowering_of_later_ones),
	cmocka_unit_test(a_server_re_executes_itself_in_mid_batch_and_each_timer_fires_once),
};

const struct group scale_group = { "scale", tests, COUNT_OF(tests), .both_doors = false };
