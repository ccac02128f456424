// SPDX-License-Identifier: MIT
/* How twheelctl explains itself, and its exit statuses. */
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>

#include "rig.h"

static void expect_failure(void (*prepare)(void), const char *words, int status,
			   const char *message)
{
	struct outcome outcome = twheelctl_after(prepare, words);

	assert_contains(outcome.err, message);
	assert_string_equal(outcome.out, "");
	assert_int_equal(outcome.status, status);
}

static void help_and_version_go_to_stdout(void **state)
{
	assert_contains(twheelctl("--help"), "Usage: twheelctl COMMAND");
	assert_string_equal(twheelctl("help"), twheelctl("--help"));
	assert_string_equal(twheelctl("help top"), twheelctl("--help"));
	assert_string_equal(twheelctl("version"), twheelctl("--version"));
	assert_string_equal(twheelctl("--version"), "twheelctl " TWHEEL_VERSION "\n");
}

static void wrong_usage_is_named(void **state)
{
	static const char *const cases[][2] = {
		{ "", "give a command" },
		{ "\033lost", "no command '\\x1blost'" },
		{ "list --colour", "'--colour'" },
		{ "list 1", "unexpected argument '1'" },
		{ "list --sort size", "cannot sort by 'size'; use one of id, pid, user, armed" },
		{ "list --sort p", "cannot sort by 'p'" },
		{ "list --sort due -s id", "--sort takes one value" },
		{ "list --sort growth", "only top" },
		{ "show", "must follow 'show'" },
		{ "show 0", "not '0'" },
		{ "timers 4294967297", "not '4294967297'" },
		{ "timers 1x", "not '1x'" },
		{ "metrics --json", "--json is no option of 'metrics'" },
		{ "top --interval nan", "is a time, such as 0.5, 100ms, 2 seconds or 1m30s, not" },
		{ "top --interval 5ms", "from 10ms to 24h, not '5ms'" },
		{ "top --interval 23h61m", "from 10ms to 24h" },
		{ "top --interval 2 seconds", "as one word, such as 2s" },
		{ "top --interval 25h", "not '25h'" },
		{ "top --interval 1k", "not '1k'" },
		{ "top --count 1.5", "whole number, such as 1500 or 1.5k, not '1.5'" },
		{ "top --count -1", "not '-1'" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect_failure(NULL, cases[i][0], 2, cases[i][1]);
}

static void an_absent_wheel_is_a_failure(void **state)
{
	expect_failure(NULL, "show 999999", 1, "there is no wheel 999999");
	expect_failure(NULL, "timers --json 999999", 1, "there is no wheel 999999");
}

static void as_alice(void)
{
	become(ALICE);
}

static void a_user_is_told_that_root_sees_more(void **state)
{
	uint32_t id = id_of(open_wheel_as(BOB, "bobs"));
	struct outcome outcome;

	open_wheel_as(ALICE, "alices");
	outcome = twheelctl_after(as_alice, "list");
	assert_matches(outcome.out, "NAME\n.* 1000 .* alices$");
	assert_null(strstr(outcome.out, "bobs"));
	assert_contains(outcome.err, "run as root to see all");
	assert_int_equal(outcome.status, 0);
	expect_failure(as_alice, format("show %u", id), 1, "run as root");
}

static void as_root_who_may_not_trace(void)
{
	MUST(!prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE));
}

static void as_root_of_a_user_namespace(void)
{
	static const char map[] = "0 0 1";

	MUST(!unshare(CLONE_NEWUSER));
	MUST(write(open("/proc/self/uid_map", O_WRONLY), map, strlen(map)) > 0);
}

static void a_containers_root_is_told_that_wheels_may_be_hidden(void **state)
{
	static void (*const roots[])(void) = { as_root_who_may_not_trace,
					       as_root_of_a_user_namespace };
	static const char *const commands[] = { "list", "top -n 1", "metrics", "list --json" };
	uint32_t id = id_of(open_wheel_as(BOB, "bobs"));

	for (size_t i = 0; i < COUNT_OF(roots); i++) {
		struct outcome outcome;

		for (size_t j = 0; j < COUNT_OF(commands); j++) {
			outcome = twheelctl_after(roots[i], commands[j]);
			assert_contains(outcome.err, "wheels may be hidden");
			assert_null(strstr(outcome.out, "bobs"));
			assert_int_equal(outcome.status, 0);
		}
		assert_string_equal(outcome.out, "[\n]\n");
		expect_failure(roots[i], format("show %u", id), 1, "wheels may be hidden");
	}
}

static void onto_a_full_disk(void)
{
	MUST(dup2(open("/dev/full", O_WRONLY), STDOUT_FILENO) >= 0);
}

static void with_stdout_closed(void)
{
	close(STDOUT_FILENO);
}

static void lost_output_is_a_failure(void **state)
{
	const char *message = "cannot write the output: No space left";
	struct twheel *wheel = open_wheel(NULL);
	const char *const commands[] = {
		"list",
		"list -j",
		"top",
		"metrics",
		"--help",
		"--version",
		format("show %u", id_of(wheel)),
		format("timers %u", id_of(wheel)),
	};

	arm_range(wheel, 0, 5000);
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		expect_failure(onto_a_full_disk, commands[i], 1, message);
		expect_failure(with_stdout_closed, commands[i], 1, "cannot write the output: Bad");
	}
}

static void a_missing_module_is_explained_and_watching_resumes_with_it(void **state)
{
	assert_int_equal(system("rmmod twheel"), 0);
	expect_failure(NULL, "list", 1, "not loaded; as root, run modprobe twheel");
	expect_failure(as_alice, "show 1", 1, "not loaded");
	assert_contains(twheelctl("--help"), "Usage");
	assert_int_equal(system("insmod /twheel.ko"), 0);
	open_wheel("again");
	assert_contains(twheelctl("list"), " again\n");
}

int run_failures_tests(void)
{
	const struct CMUnitTest failures[] = {
		WATCH_TEST(help_and_version_go_to_stdout),
		WATCH_TEST(wrong_usage_is_named),
		WATCH_TEST(an_absent_wheel_is_a_failure),
		WATCH_TEST(a_user_is_told_that_root_sees_more),
		WATCH_TEST(a_containers_root_is_told_that_wheels_may_be_hidden),
		WATCH_TEST(lost_output_is_a_failure),
		WATCH_TEST(a_missing_module_is_explained_and_watching_resumes_with_it),
	};

	return cmocka_run_group_tests(failures, NULL, NULL);
}
