// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <regex.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "rig.h"

const char *twheelctl_path;
struct client client;

static struct twheel *wheels[256];
static size_t wheel_count;
static char *strings[1024];
static size_t string_count;

int rig_setup(void **state)
{
	return client_open(&client);
}

int rig_teardown(void **state)
{
	while (wheel_count)
		twheel_close(wheels[--wheel_count]);
	while (string_count)
		free(strings[--string_count]);
	client_close(&client);
	return 0;
}

struct twheel *open_wheel_with(const struct twheel_options *options)
{
	assert_true(wheel_count < COUNT_OF(wheels));
	assert_int_equal(twheel_open(&wheels[wheel_count], options), 0);
	return wheels[wheel_count++];
}

struct twheel *open_wheel(const char *name)
{
	return open_wheel_with(&(struct twheel_options){ .name = name });
}

struct twheel *open_wheel_as(uid_t uid, const char *name)
{
	struct twheel *wheel;

	assert_int_equal(seteuid(uid), 0);
	/* The guest's device is root's. */
	setfsuid(0);
	wheel = open_wheel(name);
	assert_int_equal(seteuid(0), 0);
	return wheel;
}

struct twheel *open_busy_wheel(const char *name)
{
	struct twheel_request periodic = {
		.id = 7,
		.time_ns = 2 * HOUR,
		.period_ns = 90 * SEC,
		.flags = TWHEEL_RELATIVE,
		.priority = TWHEEL_PRIORITY_LOW,
		.missed = TWHEEL_MISSED_BURST,
	};
	struct twheel *wheel = open_wheel(name);

	for (int index = 3; index <= 5; index++)
		assert_int_equal(twheel_insert_after(wheel, index, MSEC), 0);
	read_records(wheel, 2, true);
	read_records(wheel, 1, false);
	/* Index 3 is cancelled in the mapping alone, where the wheel does not see it. */
	arm_range(wheel, 0, 4);
	assert_int_equal(twheel_arm(wheel, &periodic, NULL), 0);
	assert_int_equal(twheel_insert(wheel, 8, TWHEEL_NEVER), 0);
	assert_int_equal(twheel_insert_priority(wheel, TWHEEL_ID(6, 9), twheel_now(wheel),
						TWHEEL_PRIORITY_HIGH),
			 0);
	/* With a record waiting the hrtimer is off, so the figures keep still. */
	assert_true(is_readable(twheel_fd(wheel), 60000));
	assert_int_equal(twheel_cancel(wheel, 3), 1);
	return wheel;
}

void close_wheel(struct twheel *wheel)
{
	for (size_t i = 0; i < wheel_count; i++)
		if (wheels[i] == wheel)
			wheels[i] = NULL;
	twheel_close(wheel);
}

uint32_t id_of(struct twheel *wheel)
{
	struct twheel_info info;

	assert_int_equal(twheel_get_info(wheel, &info), 0);
	return info.wheel_id;
}

struct twheel_stats stats_of(struct twheel *wheel)
{
	struct twheel_stats stats;

	assert_int_equal(twheel_get_stats(wheel, &stats), 0);
	return stats;
}

void arm_range(struct twheel *wheel, uint32_t first, uint32_t count)
{
	uint64_t deadline_ns = twheel_now(wheel) + 10 * HOUR;

	for (uint32_t index = first; index < first + count; index++)
		assert_int_equal(twheel_insert(wheel, index, deadline_ns), 0);
}

void read_records(struct twheel *wheel, int count, bool claim)
{
	while (count) {
		struct twheel_expiry record;

		assert_true(is_readable(twheel_fd(wheel), 60000));
		if (twheel_read(wheel, &record, 1) != 1)
			continue;
		if (claim)
			assert_int_equal(twheel_claim(wheel, &record), 1);
		count--;
	}
}

void become(uid_t uid)
{
	MUST(!setresgid(uid, uid, uid) && !setresuid(uid, uid, uid));
}

void expect_child(pid_t child, int status)
{
	int found;

	assert_int_equal(waitpid(child, &found, 0), child);
	assert_int_equal(found, status);
}

void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_TRUNC);

	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

char *format(const char *pattern, ...)
{
	va_list arguments;

	assert_true(string_count < COUNT_OF(strings));
	va_start(arguments, pattern);
	assert_true(vasprintf(&strings[string_count], pattern, arguments) >= 0);
	va_end(arguments);
	return strings[string_count++];
}

const char *read_file(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL, *kept;
	size_t size;

	assert_non_null(file);
	kept = format("%s", getdelim(&text, &size, '\0', file) > 0 ? text : "");
	assert_int_equal(getc(file), EOF);
	free(text);
	fclose(file);
	return kept;
}

/* Only at its reads: a stop at every system call is slow. */
static void be_traced(void)
{
	struct sock_filter reads[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { .len = COUNT_OF(reads), .filter = reads };

	MUST(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

/* From the stop at its exec. Return: its final status. */
static int follow(pid_t child, void (*before_read)(int number))
{
	assert_int_equal(ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACESECCOMP), 0);
	for (int reads = 0;; reads++) {
		int status;

		assert_int_equal(ptrace(PTRACE_CONT, child, NULL, NULL), 0);
		assert_int_equal(waitpid(child, &status, 0), child);
		if (!WIFSTOPPED(status))
			return status;
		assert_int_equal(status >> 16, PTRACE_EVENT_SECCOMP);
		before_read(reads);
	}
}

static struct outcome run(void (*prepare)(void), void (*before_read)(int number), const char *words)
{
	char *rest = format("twheelctl %s", words);
	char *arguments[16] = {};
	struct outcome outcome;
	pid_t child;
	int status;

	for (size_t i = 0; i < COUNT_OF(arguments) - 1; i++)
		arguments[i] = strtok_r(i ? NULL : rest, " ", &rest);
	child = fork();
	if (!child) {
		/* Opened as root: other users may not reach the build directory. */
		int program = open(twheelctl_path, O_PATH);

		MUST(dup2(creat("/tmp/ctl.out", 0600), STDOUT_FILENO) >= 0);
		MUST(dup2(creat("/tmp/ctl.err", 0600), STDERR_FILENO) >= 0);
		if (prepare)
			prepare();
		MUST(!fexecve(program, arguments, environ));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	if (before_read)
		status = follow(child, before_read);
	assert_true(WIFEXITED(status));
	outcome.status = WEXITSTATUS(status);
	outcome.out = read_file("/tmp/ctl.out");
	outcome.err = read_file("/tmp/ctl.err");
	return outcome;
}

struct outcome twheelctl_after(void (*prepare)(void), const char *words)
{
	return run(prepare, NULL, words);
}

struct outcome twheelctl_stepped(void (*before_read)(int number), const char *words)
{
	return run(be_traced, before_read, words);
}

const char *twheelctl(const char *words)
{
	struct outcome outcome = twheelctl_after(NULL, words);

	assert_string_equal(outcome.err, "");
	assert_int_equal(outcome.status, 0);
	return outcome.out;
}

void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no \"%s\" in:\n%s", part, text);
}

bool matches(const char *text, const char *pattern)
{
	regex_t regex;
	bool found;

	assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
	found = !regexec(&regex, text, 0, NULL, 0);
	regfree(&regex);
	return found;
}

void assert_matches(const char *text, const char *pattern)
{
	if (!matches(text, pattern))
		fail_msg("no match for \"%s\" in:\n%s", pattern, text);
}
