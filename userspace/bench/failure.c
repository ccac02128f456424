// SPDX-License-Identifier: MIT
/* Telling a limit of the machine, which has a remedy, from a fault. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench.h"

static pid_t main_process;

static __attribute__((__constructor__)) void note_main_process(void)
{
	main_process = getpid();
}

void unable(const char *cause, const char *remedy)
{
	errx(getpid() == main_process ? EXIT_FAILURE : EXIT_UNABLE, "%s%s%s", cause,
	     remedy ? "; " : "", remedy ?: "");
}

void fail_call(const char *what, int error)
{
	char cause[256], remedy[128];
	struct rlimit limit;

	snprintf(cause, sizeof(cause), "%s: %s", what, strerror(error));
	switch (error) {
	case EMFILE:
		getrlimit(RLIMIT_NOFILE, &limit);
		snprintf(remedy, sizeof(remedy), "raise ulimit -Hn from %llu, or lower --timers",
			 (unsigned long long)limit.rlim_max);
		unable(cause, remedy);
	case ENFILE:
	case ENOMEM:
	case ENOBUFS:
	case ENOSPC:
	case EADDRNOTAVAIL:
		unable(cause, "lower --timers");
	case EPERM:
	case EACCES:
		unable(cause, "run as root, and outside any sandbox");
	case ENOSYS:
		unable(cause, "use a kernel or sandbox that has this call");
	default:
		errx(EXIT_FAILURE, "%s", cause);
	}
}
