// SPDX-License-Identifier: MIT
/*
 * Usage: prefork KILLS [SEED [lose|unmark]]
 *
 * Workers share one wheel, and are killed, stopped and replaced by exec at random instructions.
 * The master only starts new ones, and in the end checks the ledger. The last argument makes
 * the workers cheat.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "prefork.h"

struct twheel *wheel;

static pid_t workers[WORKERS];

static void start_worker(int place)
{
	workers[place] = must(fork(), "fork");
	if (workers[place])
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	work(place);
}

static void start_jobs(void)
{
	ledger->first_period_ns = twheel_now(wheel) + 10 * MSEC;
	for (int job = 0; job < JOBS; job++) {
		struct twheel_request request = { .time_ns = ledger->first_period_ns,
						  .period_ns = PERIOD_NS,
						  .priority = job % 3,
						  .missed = TWHEEL_MISSED_BURST };

		must(twheel_insert_new(wheel, TWHEEL_NEVER, &ledger->jobs[job]), "a job's id");
		request.id = ledger->jobs[job];
		must(twheel_arm(wheel, &request, NULL), "a job's period");
	}
}

/* Return: how many times a worker was stopped. */
static unsigned long supervise(unsigned long kills)
{
	uint64_t random = ledger->seed;
	unsigned long stops = 0;

	for (unsigned long killed = 0; killed < kills;) {
		int status;
		pid_t pid = must(waitpid(-1, &status, WUNTRACED), "waitpid");

		if (WIFSTOPPED(status)) {
			sleep_ns(random_below(&random, MSEC));
			kill(pid, SIGCONT);
			stops++;
			continue;
		}
		if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
			errx(1, "a worker failed, with status %#x", status);
		killed++;
		for (int place = 0; place < WORKERS; place++)
			if (workers[place] == pid && killed + WORKERS <= kills)
				start_worker(place);
	}
	return stops;
}

static void deliver_the_rest_and_audit(void)
{
	const uint64_t end_ns = twheel_now(wheel);
	uint64_t id;

	sleep_ns(10 * MSEC);
	while (is_readable(twheel_fd(wheel), 0) && dispatch_and_note() > JOBS)
		;
	for (int job = 0; job < JOBS; job++)
		if (twheel_cancel(wheel, ledger->jobs[job]) != 1)
			errx(1, "lost: job %d", job);
	while (is_readable(twheel_fd(wheel), 0))
		dispatch_and_note();
	ledger_audit(end_ns);
	for (int index = 0; index < INDEXES; index++)
		if (twheel_insert_new(wheel, TWHEEL_NEVER, &id))
			errx(1, "lost: %d indexes", INDEXES - index);
}

int main(int argc, char **argv)
{
	const unsigned long kills = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	unsigned long stops;

	if (argc == 3 && !strcmp(argv[1], "--worker")) {
		ledger_map();
		must(twheel_attach(&wheel, WHEEL_FD), "twheel_attach");
		work(argv[2][0] - '0');
	}
	if (kills < WORKERS)
		errx(2, "usage: prefork KILLS [SEED [lose|unmark]]");
	must(dup2(must(memfd_create("ledger", 0), "memfd_create"), LEDGER_FD), "dup2");
	must(ftruncate(LEDGER_FD, sizeof(*ledger)), "ftruncate");
	ledger_map();
	ledger->seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
	snprintf(ledger->sabotage, sizeof(ledger->sabotage), "%s", argc > 3 ? argv[3] : "");
	must(twheel_open(&wheel, &(struct twheel_options){ .limit = INDEXES }), "twheel_open");
	must(dup2(twheel_fd(wheel), WHEEL_FD), "dup2");

	start_jobs();
	for (int place = 0; place < WORKERS; place++)
		start_worker(place);
	stops = supervise(kills);
	printf("%lu kills, %lu stops and %lu execs\n", kills, stops, ledger->execs);
	deliver_the_rest_and_audit();
	return 0;
}
