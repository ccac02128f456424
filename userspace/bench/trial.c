// SPDX-License-Identifier: MIT
#include "trial.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* What the runs record, by place and repeat. The empty peer has the places after the others. */
typedef struct figures records[MOST_PEERS + 2][MOST_REPEATS];

/* Two runs of the empty peer show the noise, where there are no repeats to show it. */
static unsigned int baselines(const struct trial *trial)
{
	if (!trial->workload->baseline)
		return 0;
	return trial->repeats == 1 && !meter_counted ? 2 : 1;
}

const struct outcome *trial_first_measured(const struct trial *trial)
{
	for (unsigned int place = 0; place < trial->peers; place++)
		if (!*trial->outcomes[place].failure.reason)
			return &trial->outcomes[place];
	return NULL;
}

/* Return: whether there is a run to finish. */
static bool start_run(const struct trial *trial, unsigned int place, double stagger,
		      struct figures *figures, struct child *child)
{
	const struct peer *peer = place < trial->peers ? trial->outcomes[place].peer : &empty_peer;
	char cause[64];

	if (peer->empty ? !trial_first_measured(trial) : *trial->outcomes[place].failure.reason)
		return false;
	if (trial->progress)
		warnx("%s, %u timers: %s", trial->workload->name, trial->timers, peer->name);
	if (!child_start(child))
		return true;

	if (peer->missing)
		unable("not in this build", peer->missing);
	snprintf(cause, sizeof(cause), "it goes no further than %u timers", peer->most);
	if (peer->most && trial->timers > peer->most)
		unable(cause, "lower --timers");
	run = (struct run){ .peer = mode_apply(peer, trial->modes),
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

static void finish_run(struct trial *trial, unsigned int place, struct child *child)
{
	struct failure failure;

	if (child_finish(child, &failure))
		return;
	/* Without the baseline nobody has a cost. */
	for (unsigned int i = 0; i < trial->peers; i++)
		if ((i == place || place >= trial->peers) && !*trial->outcomes[i].failure.reason)
			trial->outcomes[i].failure = failure;
}

static void run_repeat(struct trial *trial, records recorded, unsigned int repeat)
{
	bool overlap = trial->workload->overlaps && meter_process_only && !meter_counted;
	unsigned int runs = trial->peers + baselines(trial);
	struct child children[MOST_PEERS + 2] = {};

	for (unsigned int place = 0; place < runs; place++)
		if (start_run(trial, place, overlap ? (double)place / runs : 0,
			      &recorded[place][repeat], &children[place]) &&
		    !overlap)
			finish_run(trial, place, &children[place]);
	for (unsigned int place = 0; overlap && place < runs; place++)
		if (children[place].pid)
			finish_run(trial, place, &children[place]);
}

/* Return: the noise that the baseline of figure @i adds. */
static double subtract_baseline(const struct trial *trial, records recorded, unsigned int i,
				double *values)
{
	unsigned int count = baselines(trial);
	double least = INFINITY, most = -INFINITY;

	for (unsigned int repeat = 0; repeat < trial->repeats; repeat++) {
		for (unsigned int place = trial->peers; place < trial->peers + count; place++) {
			double value = recorded[place][repeat].items[i].value;

			values[repeat] -= value / count;
			least = fmin(least, value);
			most = fmax(most, value);
		}
	}
	return count ? (most - least) / sqrt(trial->repeats) : 0;
}

static void summarise(struct trial *trial, unsigned int place, records recorded)
{
	struct figures *figures = &trial->outcomes[place].figures;
	double values[MOST_REPEATS];

	*figures = recorded[place][0];
	for (unsigned int i = 0; i < figures->count; i++) {
		struct figure *figure = &figures->items[i];

		for (unsigned int repeat = 0; repeat < trial->repeats; repeat++)
			values[repeat] = recorded[place][repeat].items[i].value;
		if (figure->unit == UNIT_COST || figure->unit == UNIT_CALLS)
			figure->noise += subtract_baseline(trial, recorded, i, values);
		figure_summarise(figure, values, trial->repeats);
	}
}

void trial_run(struct trial *trial)
{
	records *recorded = child_share(sizeof(*recorded));

	for (unsigned int repeat = 0; repeat < trial->repeats; repeat++)
		run_repeat(trial, *recorded, repeat);
	for (unsigned int place = 0; place < trial->peers; place++)
		if (!*trial->outcomes[place].failure.reason)
			summarise(trial, place, *recorded);
	munmap(recorded, sizeof(*recorded));
}
