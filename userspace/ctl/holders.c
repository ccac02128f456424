// SPDX-License-Identifier: MIT
/*
 * The kernel knows only who opened a wheel, who may have passed it on or gone. After
 * a fork several have a handle, and all but one of those are out of date. The one that
 * can account for the most timers is taken to be it, and the opener's among equals.
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "holders.h"

/* Each takes a listing of the wheel. */
#define TALLIES_MAX 16

struct survey {
	struct client *client;
	const struct options *options;
	struct tally *best;
	/* The process of the best tally. */
	pid_t chosen;
	/* Of those that hold the wheel: the first that was read, that refused, and that ended. */
	pid_t holder, refuser, ended;
	unsigned int handles;
	bool met_other_version;
};

static bool is_refusal(int error)
{
	return error == -EPERM || error == -EACCES;
}

/* Another process may serve instead. */
static void note_failure(struct survey *survey, pid_t pid, int error)
{
	if (is_refusal(error))
		survey->refuser = survey->refuser ?: pid;
	else if (error == -ESRCH)
		survey->ended = survey->ended ?: pid;
	else if (error == -ENOSYS)
		errx(EXIT_FAILURE,
		     "--by needs process_vm_readv(), which this kernel or sandbox lacks");
	else
		errx(EXIT_FAILURE, "cannot read process %d: %s", pid, strerror(-error));
}

static int try_handle(struct survey *survey, struct handle *handle)
{
	const struct options *options = survey->options;
	struct tally tally;
	int ret;

	if (++survey->handles > TALLIES_MAX || (survey->chosen && !survey->best->unexplained))
		return 0;
	ret = tally_take(&tally, survey->client, options->wheel_id, handle,
			 options->by == BY_LABEL);
	if (ret || (survey->chosen && tally.unexplained >= survey->best->unexplained)) {
		tally_free(&tally);
		return handle->error ? 0 : ret;
	}
	tally_free(survey->best);
	*survey->best = tally;
	survey->chosen = handle->process->pid;
	return 0;
}

static int try_handles(struct survey *survey, const struct process *process)
{
	struct handle_search search = {};
	struct handle handle = {};
	int ret = 0;

	while (!ret && !handle.error &&
	       handle_next(&handle, process, survey->options->wheel_id, &search))
		ret = try_handle(survey, &handle);
	if (handle.error)
		note_failure(survey, process->pid, handle.error);
	else
		survey->holder = survey->holder ?: process->pid;
	survey->met_other_version |= search.met_other_version;
	return ret;
}

/* Of a process that is not @expected to hold the wheel, a refusal to say is no news. */
static int try_process(struct survey *survey, pid_t pid, bool expected)
{
	int ret = process_holds_wheel(pid, survey->options->wheel_id), error;
	struct process process;

	if (is_refusal(ret) && expected)
		survey->refuser = pid;
	if (ret <= 0)
		return 0;
	error = process_open(&process, pid);
	if (error)
		note_failure(survey, pid, error);
	ret = error ? 0 : try_handles(survey, &process);
	process_close(&process);
	return ret;
}

static int try_all(struct survey *survey, pid_t opener)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	int ret;

	if (!processes)
		err(EXIT_FAILURE, "cannot read /proc");
	ret = opener ? try_process(survey, opener, true) : 0;
	while (!ret && (entry = readdir(processes))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid && pid != opener)
			ret = try_process(survey, pid, false);
	}
	closedir(processes);
	return ret;
}

/* No handle was found. That is as it should be only for raw ids that have no labels. */
static int do_without(const struct survey *survey)
{
	const struct options *options = survey->options;
	const uint32_t id = options->wheel_id;
	int ret;

	if (survey->refuser)
		errx(EXIT_FAILURE,
		     "may not read process %d: --by takes the right to trace it; run as root, with CAP_SYS_PTRACE",
		     survey->refuser);
	if (survey->ended)
		errx(EXIT_FAILURE, "process %d ended while it was being read", survey->ended);
	if (!survey->holder && options->pid)
		errx(EXIT_FAILURE, "process %d does not hold wheel %u", options->pid, id);
	if (!survey->holder)
		errx(EXIT_FAILURE, "no process that you may trace has a descriptor of wheel %u",
		     id);
	if (survey->met_other_version)
		errx(EXIT_FAILURE,
		     "the libtwheel that has wheel %u is not of this release, or its memory is damaged",
		     id);
	ret = tally_take(survey->best, survey->client, id, NULL, options->by == BY_LABEL);
	if (!ret && survey->best->objects)
		errx(EXIT_FAILURE,
		     "process %d holds wheel %u but does not show its objects, which may be another process's",
		     survey->holder, id);
	return ret;
}

int holders_tally(struct tally *tally, struct client *client, const struct options *options)
{
	struct survey survey = { .client = client, .options = options, .best = tally };
	struct wheel wheel;
	int ret = client_get_wheel(client, options->wheel_id, &wheel);

	*tally = (struct tally){};
	if (ret)
		return ret;
	ret = options->pid ? try_process(&survey, options->pid, true) :
			     try_all(&survey, (pid_t)wheel.pid);
	if (ret)
		return ret;
	if (!survey.chosen)
		return do_without(&survey);
	if (survey.handles > 1 && !options->pid)
		warnx("wheel %u has %u handles; using that of process %d (see --pid)", wheel.id,
		      survey.handles, survey.chosen);
	if (survey.refuser)
		warnx("may not read process %d; using process %d, which may be out of date",
		      survey.refuser, survey.chosen);
	return 0;
}
