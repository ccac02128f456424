// SPDX-License-Identifier: MIT
/*
 * Each call, on a word whose exchanges all give up. It needs the module of unlucky.h.
 * The test and its child share one CPU, so the test runs only if the kernel lets go.
 */
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jam.h"
#include "support.h"

#define VICTIM	    0
#define BYSTANDER   8
#define MAP_BYTES   (TWHEEL_MAP_WORDS + 16 * sizeof(uint64_t))
#define PATIENCE_MS 120000

static struct twheel *wheel;
static volatile struct twheel_map *map;
static volatile uint64_t *words;
static struct twheel_expiry record;

static int open_wheel(void **state)
{
	const struct twheel_options options = { .engine = TWHEEL_ENGINE_DEVICE };

	assert_int_equal(twheel_open(&wheel, &options), 0);
	assert_int_equal(twheel_reserve(wheel, 16), 0);
	map = mmap(NULL, MAP_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, twheel_fd(wheel), 0);
	assert_ptr_not_equal(map, MAP_FAILED);
	words = (volatile uint64_t *)(map + 1);
	return 0;
}

static int close_wheel(void **state)
{
	munmap((void *)map, MAP_BYTES);
	twheel_close(wheel);
	return 0;
}

static void jam(bool on)
{
	words[VICTIM ^ 1] = on ? JAM : 0;
}

static void expect_record(uint64_t id)
{
	int count;

	do {
		assert_true(is_readable(twheel_fd(wheel), PATIENCE_MS));
		count = twheel_read(wheel, &record, 1);
	} while (!count);
	assert_int_equal(count, 1);
	assert_int_equal(record.id, id);
}

static void fire(uint64_t id)
{
	assert_int_equal(twheel_insert(wheel, id, 0), 0);
	expect_record(id);
}

/* Each of these meets a fired timer, and says whether it got the right answer. */

static bool insert_with(uint32_t priority)
{
	const struct twheel_request request = { .time_ns = TWHEEL_NEVER, .priority = priority };
	struct twheel_result result;

	return !twheel_ioctl_insert(wheel, &request, &result) && result.state == TWHEEL_FIRED &&
	       (words[VICTIM] & TWHEEL_WORD_STATE_MASK) == TWHEEL_ARMED;
}

static bool insert(void)
{
	return insert_with(TWHEEL_PRIORITY_NORMAL);
}

static bool insert_high(void)
{
	return insert_with(TWHEEL_PRIORITY_HIGH);
}

static bool claim(void)
{
	return !twheel_ioctl_claim(wheel, &record) && !words[VICTIM];
}

static bool cancel_all(void)
{
	return twheel_cancel_all(wheel) == 1 && !words[VICTIM];
}

static bool redeliver(void)
{
	return twheel_redeliver(wheel) == 1 &&
	       (words[VICTIM] & TWHEEL_WORD_STATE_MASK) == TWHEEL_ARMED;
}

/* Return: a child that has tried @call more often than one hold of the lock allows. */
static pid_t start_jammed(bool (*call)(void))
{
	pid_t child;

	jam(true);
	child = fork();
	assert_return_code(child, errno);
	if (!child)
		_exit(!call());
	while (words[VICTIM ^ 1] / JAM_STEP < 1000) {
		assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
		sleep_ns(MSEC);
	}
	return child;
}

static void yields_and_can_be_killed(void **state)
{
	uint64_t token;
	pid_t child;
	int status;

	fire(VICTIM);
	token = words[VICTIM];
	child = start_jammed(*state);
	fire(BYSTANDER);
	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status));
	assert_int_equal(words[VICTIM], token);
}

static void ends_rightly_after_the_jam(void **state)
{
	pid_t child;
	int status;

	fire(VICTIM);
	child = start_jammed(*state);
	jam(false);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void a_cancel_and_a_conditional_insert_are_refused(void **state)
{
	const struct twheel_request request = { .flags = TWHEEL_IF_ARMED };
	uint64_t token;

	fire(VICTIM);
	token = words[VICTIM];
	jam(true);
	assert_int_equal(twheel_ioctl_cancel(wheel, VICTIM, NULL), -EAGAIN);
	assert_int_equal(twheel_ioctl_insert(wheel, &request, NULL), -EAGAIN);
	assert_int_equal(words[VICTIM], token);
}

static void a_read_returns_and_loses_nothing(void **state)
{
	jam(true);
	assert_int_equal(twheel_insert_after(wheel, VICTIM, MSEC), 0);
	assert_true(is_readable(twheel_fd(wheel), PATIENCE_MS));
	assert_int_equal(twheel_read(wheel, &record, 1), 0);
	jam(false);
	expect_record(VICTIM);
}

#define TEST(description, function, call)                                                 \
	{                                                                                 \
		.name = (description), .test_func = (function), .setup_func = open_wheel, \
		.teardown_func = close_wheel, .initial_state = (call)                     \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST("an insert yields", yields_and_can_be_killed, insert),
		TEST("an insert ends", ends_rightly_after_the_jam, insert),
		TEST("an insert with options yields", yields_and_can_be_killed, insert_high),
		TEST("an insert with options ends", ends_rightly_after_the_jam, insert_high),
		TEST("a claim yields", yields_and_can_be_killed, claim),
		TEST("a claim ends", ends_rightly_after_the_jam, claim),
		TEST("cancelling all yields", yields_and_can_be_killed, cancel_all),
		TEST("cancelling all ends", ends_rightly_after_the_jam, cancel_all),
		TEST("redelivery yields", yields_and_can_be_killed, redeliver),
		TEST("redelivery ends", ends_rightly_after_the_jam, redeliver),
		cmocka_unit_test_setup_teardown(a_cancel_and_a_conditional_insert_are_refused,
						open_wheel, close_wheel),
		cmocka_unit_test_setup_teardown(a_read_returns_and_loses_nothing, open_wheel,
						close_wheel),
	};
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	return sched_setaffinity(0, sizeof(one), &one) || cmocka_run_group_tests(tests, NULL, NULL);
}
