// SPDX-License-Identifier: MIT
/*
 * What only the kernel's use of the core can reach: changes between the two
 * halves of a read or of letting go, and single passes. A manual wheel lends its table.
 */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/delivery.h"
#include "core/pass.h"
#include "engine/process.h"
#include "handle.h"
#include "support.h"

#define TIMERS 10
#define TICK   TWHEEL_TICK_DEFAULT_NS

static struct twheel *wheel;
static struct tw_table *table;

static int open_wheel(void **state)
{
	int ret = twheel_open(&wheel, &(struct twheel_options){ .engine = TWHEEL_ENGINE_MANUAL });

	if (!ret)
		table = &wheel->engine.process->table;
	return ret;
}

static int close_wheel(void **state)
{
	twheel_close(wheel);
	return 0;
}

static struct tw_run collect_due_timers(uint64_t period_ns)
{
	struct twheel_request request = { .time_ns = TICK, .period_ns = period_ns };
	struct tw_run run;

	for (request.id = 0; request.id < TIMERS; request.id++)
		twheel_arm(wheel, &request, NULL);
	twheel_advance(wheel, TICK);
	assert_true(tw_delivery_collect(table, TICK, TW_RUN_RECORDS, &run));
	assert_int_equal(run.count, TIMERS);
	return run;
}

static void expect_only(uint64_t first, uint64_t count)
{
	struct twheel_expiry records[TIMERS + 1];

	assert_int_equal(twheel_read(wheel, records, COUNT_OF(records)), count);
	for (uint64_t i = 0; i < count; i++)
		assert_int_equal(records[i].id, first + i);
}

static void records_that_were_not_copied_go_back_in_order(void **state)
{
	struct tw_run run = collect_due_timers(0);

	assert_int_equal(tw_delivery_commit(table, &run, 3), 3);
	expect_only(3, TIMERS - 3);
}

static void records_that_go_back_wake_a_lane_that_a_pass_found_empty(void **state)
{
	struct tw_run run = collect_due_timers(0);

	assert_int_equal(tw_pass_run(table, TICK), TWHEEL_NEVER);
	assert_int_equal(tw_delivery_commit(table, &run, 0), 0);
	expect_only(0, TIMERS);
}

static void a_cancel_during_the_copy_wins(void **state)
{
	struct tw_run run = collect_due_timers(0);

	assert_int_equal(twheel_cancel(wheel, 4), 1);
	assert_int_equal(tw_delivery_commit(table, &run, TIMERS), 4);
	expect_only(5, TIMERS - 5);
}

static void moves_during_the_copy_win_by_mapping_and_by_ioctl(void **state)
{
	struct tw_run run = collect_due_timers(0);

	assert_int_equal(twheel_insert(wheel, 0, 5 * TICK), 1);
	twheel_ioctl_insert(wheel, &(struct twheel_request){ .id = 1, .time_ns = 6 * TICK }, NULL);
	assert_int_equal(tw_delivery_commit(table, &run, TIMERS), 0);
	expect_only(2, TIMERS - 2);
	twheel_advance(wheel, 5 * TICK);
	expect_only(0, 2);
}

static void a_new_period_during_the_copy_wins(void **state)
{
	const struct twheel_request later = { .id = 2, .time_ns = SEC, .period_ns = SEC };
	struct tw_run run = collect_due_timers(SEC);

	assert_int_equal(twheel_arm(wheel, &later, NULL), 1);
	assert_int_equal(tw_delivery_commit(table, &run, TIMERS), 2);
	expect_only(3, TIMERS - 3);
}

static void take_over_from_a_stalled_reader(uint64_t period_ns)
{
	struct tw_run run = collect_due_timers(period_ns);

	expect_only(0, 0);
	assert_int_equal(twheel_redeliver(wheel), 0);
	expect_only(0, TIMERS);
	assert_int_equal(tw_delivery_commit(table, &run, TIMERS), 0);
	expect_only(0, 0);
}

static void timers_taken_over_from_a_stalled_reader_fire_once(void **state)
{
	take_over_from_a_stalled_reader(0);
}

static void periods_taken_over_from_a_stalled_reader_fire_once(void **state)
{
	take_over_from_a_stalled_reader(SEC);
	twheel_advance(wheel, SEC);
	expect_only(0, TIMERS);
}

static void a_pass_finds_a_lone_timer_on_its_tick(void **state)
{
	twheel_insert(wheel, 1, 5000 * TICK);
	assert_int_equal(tw_pass_run(table, 5000 * TICK - 1), 5000 * TICK);
	assert_false(tw_table_ready(table));
	assert_int_equal(tw_pass_run(table, 5000 * TICK), TWHEEL_NEVER);
	assert_true(tw_table_ready(table));
}

static void a_pass_keeps_to_its_budget_and_asks_for_the_next_at_once(void **state)
{
	table->caller_driven = false;
	for (uint64_t id = 0; id < 10 * TW_BUDGET; id++)
		twheel_insert(wheel, id, 5000 * TICK);
	expect_only(0, 0);
	assert_in_range(tw_pass_run(table, 5000 * TICK), 0, 5000 * TICK);
	assert_in_range(table->counters.cascaded, 1, TW_BUDGET);
}

static void a_past_deadline_announced_without_a_kick_queues_behind_the_due(void **state)
{
	twheel_insert(wheel, 0, TICK);
	twheel_insert(wheel, 1, 3 * TICK);
	twheel_advance(wheel, 3 * TICK);
	*tw_table_word(table, 2) = tw_word(TWHEEL_ARMED, 2 * TICK / USEC, 0,
					   TWHEEL_PRIORITY_NORMAL);
	table->map->queue[table->head] = 2;
	expect_only(0, 3);
}

static void made_up_words_never_fire(void **state)
{
	twheel_reserve(wheel, 3);
	*tw_table_word(table, 0) = tw_word(TWHEEL_PERIODIC, 1, 0, TWHEEL_PRIORITY_NORMAL);
	*tw_table_word(table, 1) = tw_word(TWHEEL_ARMED, 0, 0, TW_LANES);
	*tw_table_word(table, 2) = tw_word(TWHEEL_ARMED, 0, 0, TWHEEL_PRIORITY_NORMAL);
	for (uint64_t index = 0; index < 3; index++)
		assert_int_equal(twheel_ioctl_kick(wheel, index), 0);
	expect_only(2, 1);
}

/* Far enough into the table to share no page with the queue. */
#define RACED 16384

static int races;

static void protect_raced_word(int protection)
{
	uintptr_t page = getpagesize();

	mprotect((void *)((uintptr_t)tw_table_word(table, RACED) & -page), page, protection);
}

static void start_in_silence(int signal)
{
	protect_raced_word(PROT_READ | PROT_WRITE);
	*tw_table_word(table, RACED) += tw_word(TWHEEL_ARMED, 2 * TICK / USEC, 0, 0);
	races++;
}

/* The wheel's exchange faults, and the handler starts the timer again, two ticks later. */
static void start_as_the_wheel_lets_go(uint64_t tick, bool by_kick)
{
	const struct sigaction action = { .sa_handler = start_in_silence,
					  .sa_flags = SA_RESETHAND };

	twheel_insert(wheel, RACED, tick * TICK);
	expect_only(0, 0);
	assert_true(tw_word_cancel(tw_table_word(table, RACED), *tw_table_word(table, RACED),
				   TW_KEEP_PLACE, false));
	assert_true(tw_word_stopped(*tw_table_word(table, RACED)));

	races = 0;
	sigaction(SIGSEGV, &action, NULL);
	protect_raced_word(PROT_READ);
	if (by_kick)
		assert_int_equal(twheel_ioctl_kick(wheel, RACED), 0);
	twheel_advance(wheel, (tick + 1) * TICK);
	expect_only(0, 0);
	assert_int_equal(races, 1);
	twheel_advance(wheel, TICK);
	expect_only(RACED, 1);
}

static void a_start_wins_as_the_due_queue_lets_go(void **state)
{
	start_as_the_wheel_lets_go(5, false);
}

static void a_start_wins_as_a_cascade_lets_go(void **state)
{
	start_as_the_wheel_lets_go(5000, false);
}

static void a_start_wins_as_a_kick_lets_go(void **state)
{
	start_as_the_wheel_lets_go(5, true);
}

/* It is filed as after an exchange that gave up, in the overdue queue that may be put off. */
static void a_stopped_timer_that_was_not_let_go_still_ends_as_0(void **state)
{
	const u64 stopped = tw_word_filed(1, 2, TWHEEL_PRIORITY_NORMAL) & TW_KEEP_PLACE;

	twheel_insert(wheel, 0, TICK);
	twheel_advance(wheel, TICK);
	twheel_insert(wheel, 1, 0);
	twheel_advance(wheel, TICK);
	*tw_table_word(table, 2) = stopped;
	tw_table_place(table, 2, stopped, tw_word_time(stopped), table->now_tick);
	expect_only(0, 2);
	assert_int_equal(*tw_table_word(table, 2), 0);
}

#define wheel_test(test) cmocka_unit_test_setup_teardown(test, open_wheel, close_wheel)

int main(void)
{
	static const struct CMUnitTest delivery[] = {
		wheel_test(records_that_were_not_copied_go_back_in_order),
		wheel_test(records_that_go_back_wake_a_lane_that_a_pass_found_empty),
		wheel_test(a_cancel_during_the_copy_wins),
		wheel_test(moves_during_the_copy_win_by_mapping_and_by_ioctl),
		wheel_test(a_new_period_during_the_copy_wins),
		wheel_test(timers_taken_over_from_a_stalled_reader_fire_once),
		wheel_test(periods_taken_over_from_a_stalled_reader_fire_once),
		wheel_test(a_pass_finds_a_lone_timer_on_its_tick),
		wheel_test(a_pass_keeps_to_its_budget_and_asks_for_the_next_at_once),
		wheel_test(a_past_deadline_announced_without_a_kick_queues_behind_the_due),
		wheel_test(made_up_words_never_fire),
		wheel_test(a_start_wins_as_the_due_queue_lets_go),
		wheel_test(a_start_wins_as_a_cascade_lets_go),
		wheel_test(a_start_wins_as_a_kick_lets_go),
		wheel_test(a_stopped_timer_that_was_not_let_go_still_ends_as_0),
	};

	return cmocka_run_group_tests(delivery, NULL, NULL);
}
