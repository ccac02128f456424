// SPDX-License-Identifier: MIT
#include "child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool child_start(struct child *child)
{
	child->messages = must(memfd_create("messages", 0), "memfd_create");
	fflush(NULL);
	child->pid = must(fork(), "fork");
	if (child->pid)
		return false;
	must(dup2(child->messages, STDERR_FILENO), "dup2");
	close(child->messages);
	must(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
	return true;
}

/* The first line, without the program's name that errx() puts before it. */
static void take_reason(int messages, struct failure *failure)
{
	char text[sizeof(failure->reason)] = "";
	size_t skip = strlen(program_invocation_short_name);

	must((int)pread(messages, text, sizeof(text) - 1, 0), "reading a run's messages");
	text[strcspn(text, "\n")] = '\0';
	skip = strncmp(text, program_invocation_short_name, skip) ? 0 : skip + strlen(": ");
	snprintf(failure->reason, sizeof(failure->reason), "%s",
		 *text ? text + skip : "the run ended without a message");
}

bool child_finish(struct child *child, struct failure *failure)
{
	int status;

	must(waitpid(child->pid, &status, 0), "waitpid");
	if (WIFSIGNALED(status))
		snprintf(failure->reason, sizeof(failure->reason), "%s",
			 strsignal(WTERMSIG(status)));
	else if (status)
		take_reason(child->messages, failure);
	if (status)
		failure->fault = !WIFEXITED(status) || WEXITSTATUS(status) != EXIT_UNABLE;
	close(child->messages);
	return !status;
}

void *child_share(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		fail_call("mmap", errno);
	return memory;
}
