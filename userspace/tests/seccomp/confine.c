// SPDX-License-Identifier: MIT
/*
 * Usage: confine 'CALL...' PROGRAM [ARGUMENT...]
 *
 * Run a test program under a seccomp filter that allows those system calls. The tests need
 * more calls than the library does, but to allow them would hide the library's. So any
 * other call stops here, and the stack says whose it is. Each of the library's is named
 * on stderr, and makes the exit status 1.
 */
#include <err.h>
#include <errno.h>
#include <linux/twheel.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "caller.h"

#define CALLS_MAX 1024
#define OPTIONS                                                                                   \
	(PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
	 PTRACE_O_EXITKILL)

static bool reported[CALLS_MAX];
static bool failed;

static scmp_filter_ctx make_filter(char *calls)
{
	/* As the manual says that a filter may. */
	const struct scmp_arg_cmp our_requests = SCMP_A1(SCMP_CMP_MASKED_EQ, 0xff00,
							 TWHEEL_IOC_INFO & 0xff00);
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRACE(0));

	for (char *name = strtok(calls, "\n "); name; name = strtok(NULL, "\n ")) {
		int number = seccomp_syscall_resolve_name(name);

		if (number < 0 || seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, number,
							 number == SCMP_SYS(ioctl), &our_requests))
			errx(2, "cannot allow \"%s\"", name);
	}
	return filter;
}

static void judge(pid_t thread)
{
	struct __ptrace_syscall_info info;
	const char *function;
	char *name;
	int number;

	/* It fails if the thread has been killed meanwhile. */
	if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof(info), &info) < 0)
		return;
	number = (int)info.seccomp.nr;
	/* libc describes no stack for these. The library makes no tasks, and has no handlers. */
	if (number == SCMP_SYS(clone) || number == SCMP_SYS(clone3) ||
	    number == SCMP_SYS(rt_sigreturn) || reported[info.seccomp.nr % CALLS_MAX])
		return;
	function = library_caller(thread);
	if (!function || ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof(info), &info) < 0)
		return;
	name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
	warnx("the filter lacks %s, which %s calls", name, function);
	free(name);
	reported[info.seccomp.nr % CALLS_MAX] = true;
	failed = true;
}

/* Return: the status of @child. Signals and stops reach its tasks as if nobody traced them. */
static int follow(pid_t child)
{
	for (;;) {
		int status, event;
		pid_t thread = waitpid(-1, &status, __WALL);

		if (thread < 0)
			err(2, "waitpid");
		if (!WIFSTOPPED(status)) {
			if (thread == child)
				return status;
			continue;
		}
		event = status >> 16;
		if (event == PTRACE_EVENT_SECCOMP)
			judge(thread);
		if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
			ptrace(PTRACE_LISTEN, thread, 0L, 0L);
		else
			ptrace(PTRACE_CONT, thread, 0L, event ? 0L : (long)WSTOPSIG(status));
	}
}

int main(int argc, char **argv)
{
	scmp_filter_ctx filter;
	pid_t child;

	if (argc < 3)
		errx(2, "usage: confine 'CALL...' PROGRAM [ARGUMENT...]");
	filter = make_filter(argv[1]);
	child = fork();
	if (!child) {
		raise(SIGSTOP);
		errno = -seccomp_load(filter);
		if (!errno)
			execv(argv[2], argv + 2);
		err(2, "%s", argv[2]);
	}
	if (child < 0 || waitpid(child, NULL, WUNTRACED) < 0 ||
	    ptrace(PTRACE_SEIZE, child, 0L, (long)OPTIONS) || kill(child, SIGCONT))
		err(2, "cannot trace %s", argv[2]);
	seccomp_release(filter);
	return follow(child) || failed;
}
