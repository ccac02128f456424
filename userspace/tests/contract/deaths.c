// SPDX-License-Identifier: MIT
/* Processes that share a wheel and go without warning. Nobody makes a call to recover. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "fixture.h"

#define TIMERS 1000

/* By index: handlers that began, without and with the mark. Shared with the children. */
struct tally {
	int firsts[TIMERS], repeats[TIMERS];
	uint64_t ids[TIMERS];
};

static struct tally *seen;
/* What the child does in the handler that has this number. */
static void (*fate)(void);
static int fatal_call;

static void note(void *context, const struct twheel_expiry *expiry)
{
	(TWHEEL_REPEATED(expiry) ? seen->repeats : seen->firsts)[TWHEEL_ID_INDEX(expiry->id)]++;
	if (context && !fatal_call--)
		fate();
}

static void prepare(void (*how)(void), int call)
{
	if (!seen)
		seen = mmap(NULL, sizeof(*seen), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			    -1, 0);
	memset(seen, 0, sizeof(*seen));
	fate = how;
	fatal_call = call;
}

static void die(void)
{
	raise(SIGKILL);
}

static void leave(void)
{
	exit(0);
}

static void stop(void)
{
	raise(SIGSTOP);
}

static void become_another_program(void)
{
	execl("/proc/self/exe", "contract", STOP_ARGUMENT, NULL);
}

static void close_wheel(void)
{
	twheel_close(wheel);
	stop();
}

static void dispatch_in_child(void)
{
	for (;;)
		assert_true(twheel_wait(wheel, TWHEEL_NEVER, note, seen) > 0);
}

static void attach_and_dispatch(void)
{
	assert_int_equal(twheel_attach(&wheel, twheel_fd(wheel)), 0);
	dispatch_in_child();
}

static void read_and_deliver(void)
{
	static struct twheel_expiry records[TIMERS];

	assert_int_equal(twheel_read(wheel, records, TIMERS), TIMERS);
	twheel_deliver(wheel, records, TIMERS, note, seen);
}

static void read_directly_and_deliver(void)
{
	static struct twheel_expiry records[TIMERS];

	assert_int_equal(read(twheel_fd(wheel), records, sizeof(records)), sizeof(records));
	twheel_deliver(wheel, records, TIMERS, note, seen);
}

static void end_child(pid_t child, int status)
{
	if (!WIFSTOPPED(status))
		return;
	kill(child, SIGKILL);
	child_status(child);
}

/* Only as long as the descriptor asks for it. */
static void dispatch_the_rest(void)
{
	while (is_readable(twheel_fd(wheel), 0))
		assert_true(twheel_dispatch(wheel, note, NULL) >= 0);
}

static void assert_each_once_and_repeated(int repeated)
{
	for (int index = 0; index < TIMERS; index++) {
		assert_int_equal(seen->firsts[index], 1);
		assert_int_equal(seen->repeats[index], index == repeated);
	}
	assert_int_equal(stats().unclaimed, 0);
}

static void arm_all(uint64_t period_ns)
{
	const uint64_t past_ns = now() - 2 * TICK;

	for (uint64_t id = 0; id < TIMERS; id++)
		assert_true(ARM(.id = id, .time_ns = past_ns, .period_ns = period_ns) >= 0);
}

static void assert_nothing_is_lost(void (*reader)(void), void (*how)(void), int call)
{
	for (uint64_t period_ns = 0; period_ns <= HOUR; period_ns += HOUR) {
		pid_t child;
		int status;

		prepare(how, call);
		arm_all(period_ns);
		child = start_child(reader);
		status = child_status(child);
		dispatch_the_rest();
		assert_each_once_and_repeated(how == close_wheel ? -1 : call);
		end_child(child, status);
		assert_nothing_due();
	}
}

static void a_reader_killed_in_a_handler_loses_nothing(void **state)
{
	assert_nothing_is_lost(dispatch_in_child, die, 0);
	assert_nothing_is_lost(attach_and_dispatch, die, 300);
}

static void nor_does_one_that_exits_executes_or_closes_there(void **state)
{
	assert_nothing_is_lost(dispatch_in_child, leave, 5);
	assert_nothing_is_lost(dispatch_in_child, become_another_program, 126);
	assert_nothing_is_lost(dispatch_in_child, close_wheel, 127);
}

static void nor_one_that_reads_first_and_then_delivers(void **state)
{
	assert_nothing_is_lost(read_and_deliver, die, 200);
	assert_nothing_is_lost(read_directly_and_deliver, die, 200);
}

static void read_all_claim_one_and_die(void)
{
	static struct twheel_expiry records[TIMERS];

	assert_int_equal(twheel_read(wheel, records, 600), 600);
	assert_int_equal(claim(&records[500]), 1);
	note(NULL, &records[500]);
	assert_int_equal(twheel_read(wheel, records, TIMERS), TIMERS - 600);
	assert_int_equal(twheel_read(wheel, records, TIMERS), 0);
	die();
}

static void nor_one_that_claims_for_itself(void **state)
{
	for (uint64_t period_ns = 0; period_ns <= HOUR; period_ns += HOUR) {
		prepare(NULL, 0);
		arm_all(period_ns);
		child_status(start_child(read_all_claim_one_and_die));
		dispatch_the_rest();
		assert_each_once_and_repeated(-1);
	}
}

static void read_without_claiming_and_close(void)
{
	next_unclaimed();
	twheel_close(wheel);
}

static void a_reader_that_never_claims_hands_nothing_back_when_it_closes(void **state)
{
	insert(1, 0);
	assert_int_equal(child_status(start_child(read_without_claiming_and_close)), 0);
	assert_nothing_due();
}

static void the_timer_comes_again_however_many_it_kills(void **state)
{
	for (uint64_t period_ns = 0; period_ns <= HOUR; period_ns += HOUR) {
		prepare(die, 0);
		arm_all(period_ns);
		for (int death = 0; death < 3; death++)
			child_status(start_child(dispatch_in_child));
		dispatch_the_rest();
		assert_int_equal(seen->repeats[0], 3);
		seen->repeats[0] = 1;
		assert_each_once_and_repeated(0);
	}
}

static void a_live_readers_records_are_left_alone(void **state)
{
	pid_t survivor;

	prepare(stop, 0);
	arm_all(0);
	survivor = start_child(dispatch_in_child);
	assert_true(WIFSTOPPED(child_status(survivor)));
	fate = die;
	child_status(start_child(dispatch_in_child));
	dispatch_the_rest();
	for (int index = 0; index < TIMERS; index++)
		assert_int_equal(seen->firsts[index], !index || index >= TWHEEL_JOURNAL_RECORDS);
	assert_int_equal(seen->repeats[0], 0);
	assert_int_equal(seen->repeats[TWHEEL_JOURNAL_RECORDS], 1);
	kill(survivor, SIGKILL);
	child_status(survivor);
}

static void a_cancel_that_won_is_final_and_one_that_lost_is_not(void **state)
{
	pid_t reader;

	prepare(stop, 0);
	insert_many(0, 5, 0, TWHEEL_PRIORITY_NORMAL);
	reader = start_child(dispatch_in_child);
	assert_true(WIFSTOPPED(child_status(reader)));
	assert_int_equal(cancel(0), 0);
	assert_int_equal(cancel(1), 1);
	kill(reader, SIGKILL);
	child_status(reader);
	assert_int_equal(cancel(0), 0);
	assert_int_equal(cancel(2), 1);
	assert_int_equal(insert_after(3, HOUR), 1);
	dispatch_the_rest();
	for (int index = 0; index < 5; index++) {
		assert_int_equal(seen->firsts[index], index == 0 || index == 4);
		assert_int_equal(seen->repeats[index], index == 0);
	}
}

static void *read_one(void *record)
{
	return (void *)read(twheel_fd(wheel), record, sizeof(struct twheel_expiry));
}

static void a_death_wakes_a_reader_that_uses_no_library(void **state)
{
	struct twheel_expiry record;
	pthread_t thread;
	pid_t reader;

	prepare(stop, 0);
	insert(7, 0);
	reader = start_child(dispatch_in_child);
	assert_true(WIFSTOPPED(child_status(reader)));
	fcntl(twheel_fd(wheel), F_SETFL, 0);
	thread = start_thread(read_one, &record);
	sleep_ns(20 * MSEC);
	kill(reader, SIGKILL);
	assert_ptr_equal(join_thread(thread), (void *)sizeof(record));
	child_status(reader);
	assert_int_equal(record.id, 7);
	assert_true(TWHEEL_REPEATED(&record));
	assert_int_equal(claim(&record), 1);
	assert_int_equal(claim(&record), 0);
}

static void a_bad_buffer_leaves_a_dead_readers_records_and_reading_them_frees_all(void **state)
{
	const size_t size = sizeof(struct twheel_expiry);
	struct twheel_expiry *room_for_one = before_a_bad_page(size + 8);
	uint64_t bytes;

	prepare(die, 0);
	insert_many(0, 3, 0, TWHEEL_PRIORITY_NORMAL);
	bytes = stats().memory_bytes;
	child_status(start_child(dispatch_in_child));
	assert_true(stats().memory_bytes > bytes);
	assert_int_equal(read(twheel_fd(wheel), room_for_one + 1, 3 * size), -1);
	assert_int_equal(errno, EFAULT);
	assert_int_equal(read(twheel_fd(wheel), room_for_one, 3 * size), size);
	assert_int_equal(room_for_one->id, 0);
	assert_int_equal(next_record().id, 1);
	assert_int_equal(next_record().id, 2);
	assert_int_equal(stats().memory_bytes, bytes);
}

static void *map_wheel(off_t offset, size_t size)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, twheel_fd(wheel),
			   offset);

	assert_ptr_not_equal(start, MAP_FAILED);
	return start;
}

/* By hand, as a kill would seldom come between those two instructions. */
static void die_before_announcing(void)
{
	struct twheel_journal *journal = map_wheel(TWHEEL_MAP_JOURNAL, sizeof(*journal));
	uint64_t *words = map_wheel(TWHEEL_MAP_WORDS, 2 * sizeof(*words));

	journal->inserting = 1;
	words[0] = journal->key | TWHEEL_WORD_PRIORITY_MASK;
	words[1] = TWHEEL_ARMED;
	die();
}

static void a_death_inside_an_insert_leaves_no_timer_or_index_behind(void **state)
{
	uint64_t id;

	reopen((struct twheel_options){ .limit = 2 });
	assert_int_equal(twheel_reserve(wheel, 2), 0);
	child_status(start_child(die_before_announcing));
	assert_int_equal(next_record().id, 1);
	assert_int_equal(twheel_insert_new(wheel, 0, &id), 0);
	assert_int_equal(twheel_insert_new(wheel, 0, &id), 0);
}

static void use_up_the_journals_and_dispatch(void)
{
	for (int i = 0; i < TWHEEL_JOURNALS_MAX; i++)
		map_wheel(TWHEEL_MAP_JOURNAL, sizeof(struct twheel_journal));
	assert_int_equal(twheel_dispatch(wheel, note, NULL), TWHEEL_JOURNAL_RECORDS);
	assert_int_equal(twheel_attach(&wheel, twheel_fd(wheel)), 0);
	dispatch_the_rest();
}

static void a_reader_that_can_have_no_journal_still_delivers(void **state)
{
	prepare(NULL, 0);
	for (int i = 0; i < TIMERS; i++)
		assert_int_equal(twheel_insert_new(wheel, 0, &seen->ids[i]), 0);
	assert_int_equal(child_status(start_child(use_up_the_journals_and_dispatch)), 0);
	assert_each_once_and_repeated(-1);
}

static int first_to_make;

static void make_a_quarter(void)
{
	if (first_to_make % 2)
		assert_int_equal(twheel_attach(&wheel, twheel_fd(wheel)), 0);
	for (int i = first_to_make; i < TIMERS; i += 4)
		assert_int_equal(twheel_insert_new(wheel, now() + HOUR, &seen->ids[i]), 0);
}

static void move_all_later(void)
{
	const uint64_t kicks = stats().counters.kicks;

	for (int i = 0; i < TIMERS; i++)
		assert_int_equal(twheel_insert(wheel, seen->ids[i], now() + 2 * HOUR), 1);
	assert_int_equal(stats().counters.kicks, kicks);
}

static void shared_ids_of_several_processes_differ_and_work_in_all(void **state)
{
	pid_t makers[4];

	prepare(die, 10);
	reopen((struct twheel_options){ .limit = TIMERS });
	for (first_to_make = 0; first_to_make < 4; first_to_make++)
		makers[first_to_make] = start_child(make_a_quarter);
	for (int i = 0; i < 4; i++)
		assert_int_equal(child_status(makers[i]), 0);
	assert_int_equal(child_status(start_child(move_all_later)), 0);
	for (int i = 0; i < TIMERS; i++)
		assert_int_equal(insert(seen->ids[i], 0), 1);

	child_status(start_child(dispatch_in_child));
	assert_int_equal(twheel_insert(wheel, seen->ids[10], TWHEEL_NEVER), -ENOENT);
	dispatch_the_rest();
	assert_each_once_and_repeated(TWHEEL_ID_INDEX(seen->ids[10]));
	for (first_to_make = 0; first_to_make < 4; first_to_make += 2)
		make_a_quarter();
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_reader_killed_in_a_handler_loses_nothing),
	cmocka_unit_test(nor_does_one_that_exits_executes_or_closes_there),
	cmocka_unit_test(nor_one_that_reads_first_and_then_delivers),
	cmocka_unit_test(nor_one_that_claims_for_itself),
	cmocka_unit_test(a_reader_that_never_claims_hands_nothing_back_when_it_closes),
	cmocka_unit_test(the_timer_comes_again_however_many_it_kills),
	cmocka_unit_test(a_live_readers_records_are_left_alone),
	cmocka_unit_test(a_cancel_that_won_is_final_and_one_that_lost_is_not),
	cmocka_unit_test(a_death_wakes_a_reader_that_uses_no_library),
	cmocka_unit_test(a_bad_buffer_leaves_a_dead_readers_records_and_reading_them_frees_all),
	cmocka_unit_test(a_death_inside_an_insert_leaves_no_timer_or_index_behind),
	cmocka_unit_test(a_reader_that_can_have_no_journal_still_delivers),
	cmocka_unit_test(shared_ids_of_several_processes_differ_and_work_in_all),
};

const struct group deaths_group = { "deaths", tests, COUNT_OF(tests), .both_doors = true };
