// SPDX-License-Identifier: MIT
/* twheel-bench: the verdict, or the trials that the command line asks for. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../cli/cli.h"
#include "options.h"
#include "report.h"
#include "verdict/screen.h"

static struct options options;
static bool tried, measured, failed;

/* A peer that cannot run fails the program only if it was asked for by name. */
static void judge(const struct trial *trial)
{
	tried = true;
	for (unsigned int place = 0; place < trial->peers; place++) {
		const struct outcome *outcome = &trial->outcomes[place];

		if (!*outcome->failure.reason) {
			measured = true;
		} else if (outcome->failure.fault || options_name(&options, outcome->peer)) {
			warnx("%s %s %s with %u timers: %s", outcome->peer->name,
			      outcome->failure.fault ? "failed in" : "cannot run",
			      trial->workload->name, trial->timers, outcome->failure.reason);
			failed = true;
		}
	}
}

static void try_peers(const struct workload *workload, uint32_t timers, unsigned int threads)
{
	static struct trial trial;

	trial = (struct trial){ .workload = workload,
				.timers = timers,
				.threads = threads,
				.repeats = options.repeats ?: 1,
				.modes = options.modes,
				.seed = options.seed,
				.progress = options.progress || isatty(STDERR_FILENO) };
	for (unsigned int i = 0; i < options.peers.count; i++) {
		const struct peer *peer = options.peers.items[i].peer;

		if (!peer->missing &&
		    (workload->suits ? !workload->suits(peer) : peer->one_timeout))
			warnx("%s has no part in %s", peer->name, workload->name);
		else
			trial.outcomes[trial.peers++].peer = peer;
	}
	if (!trial.peers)
		return;
	trial_run(&trial);
	report_trial(&trial);
	judge(&trial);
}

static void try_sizes(const struct workload *workload)
{
	struct list timers = options.timers, threads = options.threads;

	if (!timers.count || workload->fixed_size)
		timers = (struct list){ 1, { { .number = workload->default_timers } } };
	if (!workload->threaded)
		threads = (struct list){ 1, { { .number = 1 } } };
	for (unsigned int size = 0; size < timers.count; size++)
		for (unsigned int i = 0; i < threads.count; i++)
			try_peers(workload, timers.items[size].number, threads.items[i].number);
}

static void give_verdict(void)
{
	static struct verdict verdict;

	verdict.trial.timers = options.timers.items->number;
	verdict.trial.repeats = options.repeats;
	verdict.trial.seed = options.seed;
	verdict_reach(&verdict);
	screen_report(&verdict, options.json);
	judge(&verdict.trial);
}

static void allow_all_descriptors(void)
{
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
	limit.rlim_cur = limit.rlim_max;
	/* A sandbox may refuse, and then the soft limit has to do. */
	setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
	options_parse(&options, argc, argv);
	cli_flush();
	allow_all_descriptors();
	meter_init(options.process_time);
	report_open(options.json, options.against);
	if (!options.workloads.count)
		give_verdict();
	for (unsigned int i = 0; i < options.workloads.count; i++)
		try_sizes(options.workloads.items[i].workload);
	if (!tried)
		errx(EXIT_USAGE, "nothing to run");
	report_close();
	if (!measured && !failed)
		errx(EXIT_FAILURE, "no peer could run");
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
