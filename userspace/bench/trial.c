// SPDX-License-Identifier: MIT
#include "trial.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the runs of one repeat record. The empty peer's follow the others'. */
struct repeat {
	struct figures of[MOST_PEERS + 1];
};

static const struct peer *peer_at(const struct trial *trial, unsigned int place)
{
	return place < trial->peers ? trial->outcomes[place].peer : &empty_peer;
}

static pid_t start_run(const struct trial *trial, unsigned int place, double stagger,
		       struct figures *figures)
{
	pid_t child;

	if (trial->progress)
		warnx("%s, %u timers: %s", trial->workload->name, trial->timers,
		      peer_at(trial, place)->name);
	fflush(NULL);
	child = must(fork(), "fork");
	if (child)
		return child;

	must(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
	run = (struct run){ .peer = mode_apply(peer_at(trial, place), trial->modes),
			    .modes = trial->modes,
			    .timers = trial->timers,
			    .threads = trial->threads,
			    .random = trial->seed,
			    .stagger = stagger,
			    .figures = figures };
	/* The kernel is still freeing what the last run left. */
	sleep_until(clock_now() + (meter_counted ? 10 * SEC : 100 * MSEC));
	trial->workload->run();
	_exit(EXIT_SUCCESS);
}

static void finish_run(const struct trial *trial, unsigned int place, pid_t child)
{
	int status;

	must(waitpid(child, &status, 0), "waitpid");
	if (WIFSIGNALED(status))
		warnx("%s", strsignal(WTERMSIG(status)));
	if (status)
		errx(EXIT_FAILURE, "%s failed in %s with %u timers", peer_at(trial, place)->name,
		     trial->workload->name, trial->timers);
}

static void run_repeat(const struct trial *trial, struct repeat *repeat)
{
	bool overlap = trial->workload->overlaps && meter_process_only && !meter_counted;
	unsigned int runs = trial->peers + trial->workload->baseline;
	const struct figures *baseline = &repeat->of[trial->peers];
	pid_t children[MOST_PEERS + 1];

	for (unsigned int place = 0; place < runs; place++) {
		children[place] = start_run(trial, place, overlap ? (double)place / runs : 0,
					    &repeat->of[place]);
		if (!overlap)
			finish_run(trial, place, children[place]);
	}
	for (unsigned int place = 0; overlap && place < runs; place++)
		finish_run(trial, place, children[place]);

	for (unsigned int place = 0; place < trial->peers; place++)
		for (unsigned int i = 0; i < baseline->count; i++)
			if (baseline->items[i].unit == UNIT_COST ||
			    baseline->items[i].unit == UNIT_CALLS)
				repeat->of[place].items[i].value -= baseline->items[i].value;
}

static int compare_values(const void *a, const void *b)
{
	double difference = *(const double *)a - *(const double *)b;

	return (difference > 0) - (difference < 0);
}

static void summarise(struct trial *trial, unsigned int place, const struct repeat *repeats)
{
	struct outcome *outcome = &trial->outcomes[place];
	unsigned int last = trial->repeats - 1;
	double values[MOST_REPEATS];

	outcome->median = repeats->of[place];
	outcome->least = outcome->median;
	outcome->most = outcome->median;
	for (unsigned int i = 0; i < outcome->median.count; i++) {
		for (unsigned int repeat = 0; repeat <= last; repeat++)
			values[repeat] = repeats[repeat].of[place].items[i].value;
		qsort(values, trial->repeats, sizeof(*values), compare_values);
		outcome->median.items[i].value = (values[last / 2] + values[(last + 1) / 2]) / 2;
		outcome->least.items[i].value = values[0];
		outcome->most.items[i].value = values[last];
	}
}

void trial_run(struct trial *trial)
{
	size_t size = trial->repeats * sizeof(struct repeat);
	struct repeat *repeats = mmap(NULL, size, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (repeats == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	for (unsigned int repeat = 0; repeat < trial->repeats; repeat++)
		run_repeat(trial, &repeats[repeat]);
	for (unsigned int place = 0; place < trial->peers; place++)
		summarise(trial, place, repeats);
	munmap(repeats, size);
}
