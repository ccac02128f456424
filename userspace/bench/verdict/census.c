// SPDX-License-Identifier: MIT
#include "census.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../connection.h"

#define TIMEOUT_NS     (600 * SEC)
#define AT_SYSTEM_CALL (SIGTRAP | 0x80)

/* New descriptors take the lowest numbers, so ours end before the first long gap. */
static int count_descriptors(void)
{
	int count = 0;

	for (int fd = 0, gap = 0; gap < 64; fd++) {
		gap = fcntl(fd, F_GETFD) < 0 ? gap + 1 : 0;
		count += !gap;
	}
	return count;
}

static void insert_all(void)
{
	loop_open(run.peer, &(struct peer_setup){ .timers = run.timers }, ledger_note);
	for (uint32_t index = 0; index < run.timers; index++)
		check(run.peer->insert(index, clock_now() + TIMEOUT_NS), "starting a timer");
}

void census_descriptors(struct census *census)
{
	insert_all();
	census->descriptors = count_descriptors();
}

static double bytes_held(void)
{
	int64_t free_bytes;

	/* Huge pages would round each of a peer's arrays up to 2 MiB. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	free_bytes = meter_free_bytes();
	insert_all();
	/* The connections are there anyway, but a timer in each makes them larger. */
	return (double)(free_bytes - meter_free_bytes()) +
	       (double)run.peer->embedded_bytes * run.timers;
}

/*
 * Each sample's process keeps its timers until the last has been taken. Otherwise the
 * next would find their memory in the kernel's caches, and seem to need none.
 */
void census_memory(struct census *census)
{
	pid_t holders[CENSUS_SAMPLES];
	int status;

	connections_open(run.timers);
	for (int i = 0; i < CENSUS_SAMPLES; i++) {
		holders[i] = must(fork(), "fork");
		if (!holders[i]) {
			must(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
			census->bytes[i] = bytes_held();
			raise(SIGSTOP);
			_exit(EXIT_SUCCESS);
		}
		must(waitpid(holders[i], &status, WUNTRACED), "waitpid");
		if (!WIFSTOPPED(status))
			errx(EXIT_FAILURE, "a sample of memory failed");
	}
	for (int i = 0; i < CENSUS_SAMPLES; i++) {
		kill(holders[i], SIGKILL);
		waitpid(holders[i], NULL, 0);
	}
}

/* Tracing one's own child takes no rights, as the kernel's counters would. */
void census_calls(struct census *census, uint64_t wave_ns)
{
	uint64_t stops = 0;
	pid_t child;
	int status;

	child = must(fork(), "fork");
	if (!child) {
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			fail_call("ptrace", errno);
		raise(SIGSTOP);
		server_run(&(struct server_plan){ .wave_ns = wave_ns, .dry = true },
			   allocate(run.timers, sizeof(uint64_t)));
		_exit(EXIT_SUCCESS);
	}
	while (must(waitpid(child, &status, 0), "waitpid") && WIFSTOPPED(status)) {
		long signal = WSTOPSIG(status);

		if (!stops++)
			must((int)ptrace(PTRACE_SETOPTIONS, child, NULL,
					 PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL),
			     "ptrace");
		if (signal == AT_SYSTEM_CALL || signal == SIGSTOP)
			signal = 0;
		must((int)ptrace(PTRACE_SYSCALL, child, NULL, signal), "ptrace");
	}
	if (status)
		errx(EXIT_FAILURE, "the traced run failed");
	/* It stops on the way into each call, and on the way out. */
	census->calls = (double)stops / 2;
}
