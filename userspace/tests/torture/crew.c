// SPDX-License-Identifier: MIT
/* The processes and threads that play the actors, and what is done to them. */
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "torture.h"

struct process {
	uint32_t first_actor;
	uint32_t threads;
	pid_t pid;
	bool stopped;
};

/* Only single threads are killed, so that a death leaves one call in doubt. */
static struct process crew[] = {
	{ .first_actor = 0, .threads = 1 },
	{ .first_actor = 1, .threads = 1 },
	/* Two producers and a reader. */
	{ .first_actor = 2, .threads = 3 },
	{ .first_actor = 5, .threads = 1 },
	{ .first_actor = 6, .threads = 1 },
};

void crew_prepare(struct actor *actor, uint64_t *random)
{
	actor->random = random_next(random);
	actor->thread = 0;
	actor->claiming = NOT_CLAIMING;
	sem_init(&actor->start, true, 0);
}

void *crew_play(void *context)
{
	struct actor *actor = context;

	actor->thread = gettid();
	return actor < stage->actors + PRODUCERS ? producer_run(actor) : reader_run(actor);
}

static void spawn(struct process *process, uint64_t *random)
{
	struct actor *actors = &stage->actors[process->first_actor];
	pthread_t thread;

	for (uint32_t i = 0; i < process->threads; i++)
		crew_prepare(&actors[i], random);
	process->stopped = false;
	process->pid = fork();
	if (process->pid < 0)
		err(1, "fork");
	if (process->pid)
		return;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (uint32_t i = 1; i < process->threads; i++)
		must(-pthread_create(&thread, NULL, crew_play, &actors[i]), "pthread_create");
	crew_play(actors);
}

static void finish_off(const struct process *process)
{
	int status;

	kill(process->pid, SIGKILL);
	if (waitpid(process->pid, &status, 0) < 0 || !WIFSIGNALED(status) ||
	    WTERMSIG(status) != SIGKILL)
		errx(1, "an actor failed");
}

static void replace(struct process *process, uint64_t *random)
{
	struct actor *actor = &stage->actors[process->first_actor];
	bool is_reader = process->first_actor >= PRODUCERS;

	finish_off(process);
	/* A claim may have succeeded that the reader did not live to write down. */
	if (is_reader && actor->claiming != NOT_CLAIMING && actor->log->begun == actor->log->done)
		log_begin(actor->log, actor->claiming, NO_KEY);
	tally.kills_in_call += log_abandon(actor->log) > 0;
	tally.kills++;

	actor->taking_over = is_reader;
	spawn(process, random);
	if (!is_reader && !actor->resting)
		sem_post(&actor->start);
}

static void interrupt(int signal)
{
}

void crew_start(uint64_t *random)
{
	/* Without SA_RESTART, so that calls really fail with EINTR. */
	const struct sigaction action = { .sa_handler = interrupt };
	/* Readers of other styles would cover for one that misses its wake-up. */
	uint32_t only_style = random_below(random, READER_STYLES + 2);

	sigaction(SIGUSR1, &action, NULL);
	for (uint32_t i = 0; i < ACTORS; i++)
		stage->actors[i] = (struct actor){
			.log = &stage->logs[i],
			.resting = true,
			.style = only_style < READER_STYLES ? only_style :
							      random_below(random, READER_STYLES),
		};
	if (!on_device())
		threads_start(random);
	for (size_t i = 0; on_device() && i < COUNT_OF(crew); i++)
		spawn(&crew[i], random);
}

void crew_harass(uint64_t *random)
{
	struct process *process = &crew[random_below(random, COUNT_OF(crew))];
	uint32_t actor = process->first_actor + random_below(random, process->threads);
	uint32_t dice = random_below(random, 16);

	if (!on_device()) {
		threads_harass(random);
		return;
	}
	if (actor < PRODUCERS && stage->actors[actor].resting && !process->stopped)
		return;
	if (dice < (actor < PRODUCERS ? 2 : 1) && process->threads == 1) {
		replace(process, random);
	} else if (process->stopped || dice < 4) {
		process->stopped = !process->stopped;
		kill(process->pid, process->stopped ? SIGSTOP : SIGCONT);
		tally.stops += process->stopped;
	} else {
		tally.signals += !tgkill(process->pid, stage->actors[actor].thread, SIGUSR1);
	}
}

void crew_resume(void)
{
	for (size_t i = 0; i < COUNT_OF(crew); i++) {
		if (crew[i].stopped)
			kill(crew[i].pid, SIGCONT);
		crew[i].stopped = false;
	}
}

void crew_check_alive(void)
{
	if (on_device() && waitpid(-1, NULL, WNOHANG))
		errx(1, "an actor failed");
}

void crew_dismiss(void)
{
	if (!on_device())
		threads_dismiss();
	for (size_t i = 0; on_device() && i < COUNT_OF(crew); i++)
		finish_off(&crew[i]);
}
