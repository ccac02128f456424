// SPDX-License-Identifier: MIT
#include "report.h"

#include <math.h>
#include <stdio.h>
#include <twheel.h>

#include "../cli/cli.h"
#include "machine.h"

#define NAME_WIDTH   21
#define COLUMN_WIDTH 14
#define MOST_COLUMNS 6
#define SCREEN_WIDTH 80

static const struct peer *reference;
/* NULL when printing tables. */
static json_t *results, *failures, *members;
static bool started;

static const char *unit_name(enum unit unit)
{
	static const char *const names[] = {
		[UNIT_COST] = "ns",	    [UNIT_CALLS] = "calls",	[UNIT_BYTES] = "bytes",
		[UNIT_MICROSECONDS] = "us", [UNIT_PERCENT] = "percent", [UNIT_COUNT] = "count",
	};

	return unit == UNIT_COST && meter_counted ? "instructions" : names[unit];
}

void report_open(bool json, const struct peer *against)
{
	reference = against;
	if (!json)
		return;
	results = json_array();
	failures = json_array();
	members = json_object();
}

static void print_preamble(void)
{
	if (meter_counted)
		puts("Emulated: costs are instruction counts, and 1 us is 1,000 instructions.");
	else
		puts("Costs are time, not instruction counts, and vary with the machine's load.");
	if (meter_process_only)
		puts("They cover this process only, and miss work that is done in interrupts.");
	else if (!meter_counted)
		puts("They cover the whole machine; if it is busy, use --process-time.");
}

void report_wrapped(const char *text, int indent)
{
	const int room = SCREEN_WIDTH - 1 - indent;

	while ((int)strlen(text) > room) {
		const char *space = memrchr(text, ' ', room + 1) ?: strchr(text, ' ');

		if (!space)
			break;
		printf("%.*s\n%*s", (int)(space - text), text, indent, "");
		text = space + 1;
	}
	puts(text);
}

void report_failure(const struct failure *failure, int indent)
{
	char text[sizeof(failure->reason) + 16];

	snprintf(text, sizeof(text), "%s: %s", failure->fault ? "failed" : "cannot run",
		 failure->reason);
	report_wrapped(text, indent);
}

enum row {
	ROW_MEDIAN,
	ROW_LEAST,
	ROW_MOST
};

static void print_row(const char *label, enum row row, const struct figure *figure,
		      const struct figure *end)
{
	printf("%-*s", NAME_WIDTH, label);
	for (; figure < end; figure++) {
		const double values[] = { figure->value, figure->least, figure->most };
		char cell[32];

		if (row == ROW_MEDIAN && figure_is_noise(figure))
			snprintf(cell, sizeof(cell), "noise +-%.1f", figure_noise_shown(figure));
		else if (values[row] < 0)
			strcpy(cell, "noise");
		else
			snprintf(cell, sizeof(cell), "%.1f", values[row]);
		printf(" %*s", COLUMN_WIDTH, cell);
	}
	putchar('\n');
}

static void print_ratios(const struct figure *theirs, const struct figure *ours,
			 const struct figure *end)
{
	printf("%-*s", NAME_WIDTH, "  times better");
	for (; ours < end; ours++, theirs++) {
		if (ours->value > 0 && !figure_is_noise(ours) && !figure_is_noise(theirs))
			printf(" %*.1fx", COLUMN_WIDTH - 1, theirs->value / ours->value);
		else
			printf(" %*s", COLUMN_WIDTH, "-");
	}
	putchar('\n');
}

static void print_columns(const struct trial *trial, unsigned int from, unsigned int to)
{
	const struct outcome *end = trial->outcomes + trial->peers, *against = NULL;
	const struct figure *headings = trial_first_measured(trial)->figures.items;

	printf("%*s", NAME_WIDTH, "");
	for (unsigned int i = from; i < to; i++)
		printf(" %*s", COLUMN_WIDTH, headings[i].metric);
	printf("\n%*s", NAME_WIDTH, "");
	for (unsigned int i = from; i < to; i++)
		printf(" %*s", COLUMN_WIDTH, unit_name(headings[i].unit));
	putchar('\n');

	for (const struct outcome *outcome = trial->outcomes; outcome < end; outcome++)
		if (outcome->peer == reference && outcome->figures.count)
			against = outcome;
	for (const struct outcome *outcome = trial->outcomes; outcome < end; outcome++) {
		const struct figure *figures = outcome->figures.items;

		if (!outcome->figures.count)
			continue;
		print_row(outcome->peer->name, ROW_MEDIAN, figures + from, figures + to);
		if (trial->repeats > 1) {
			print_row("  least", ROW_LEAST, figures + from, figures + to);
			print_row("  most", ROW_MOST, figures + from, figures + to);
		}
		if (against && against != outcome)
			print_ratios(against->figures.items + from, figures + from, figures + to);
	}
}

static void print_trial(const struct trial *trial)
{
	const struct outcome *measured = trial_first_measured(trial);
	unsigned int count = measured ? measured->figures.count : 0;

	if (!started)
		print_preamble();
	started = true;
	printf("\n%s: %s\ntimers: %u", trial->workload->name, trial->workload->summary,
	       trial->timers);
	if (trial->workload->threaded)
		printf(", threads: %u", trial->threads);
	if (trial->modes.spaced)
		printf(", spaced");
	if (trial->modes.scattered)
		printf(", scattered");
	if (trial->repeats > 1)
		printf(", median of %u", trial->repeats);
	putchar('\n');
	for (unsigned int from = 0; from < count; from += MOST_COLUMNS)
		print_columns(trial, from,
			      from + MOST_COLUMNS < count ? from + MOST_COLUMNS : count);
	for (unsigned int place = 0; place < trial->peers; place++) {
		if (!*trial->outcomes[place].failure.reason)
			continue;
		printf("%-*s ", NAME_WIDTH, trial->outcomes[place].peer->name);
		report_failure(&trial->outcomes[place].failure, NAME_WIDTH + 1);
	}
}

static void append(json_t *array, json_t *item)
{
	if (json_array_append_new(array, item))
		errx(EXIT_FAILURE, "cannot put the results into JSON");
}

static void collect(const struct trial *trial, const struct outcome *outcome)
{
	const char *workload = trial->workload->name, *peer = outcome->peer->name;

	if (*outcome->failure.reason)
		append(failures,
		       json_pack("{s:s,s:s,s:I,s:i,s:b,s:s}", "workload", workload, "peer", peer,
				 "timers", (json_int_t)trial->timers, "threads", trial->threads,
				 "fault", outcome->failure.fault, "reason",
				 outcome->failure.reason));
	for (unsigned int i = 0; i < outcome->figures.count; i++) {
		const struct figure *figure = &outcome->figures.items[i];

		if (isnan(figure->value))
			continue;
		append(results,
		       json_pack("{s:s,s:s,s:I,s:i,s:i,s:s,s:s,s:f,s:f,s:f,s:b,s:b,s:f,s:b}",
				 "workload", workload, "peer", peer, "timers",
				 (json_int_t)trial->timers, "threads", trial->threads, "repeats",
				 trial->repeats, "metric", figure->metric, "unit",
				 unit_name(figure->unit), "value", fmax(figure->value, 0), "min",
				 fmax(figure->least, 0), "max", fmax(figure->most, 0), "spaced",
				 trial->modes.spaced, "scattered", trial->modes.scattered, "noise",
				 figure_noise_shown(figure), "in_noise", figure_is_noise(figure)));
	}
}

void report_trial(const struct trial *trial)
{
	if (!results)
		print_trial(trial);
	for (unsigned int place = 0; results && place < trial->peers; place++)
		collect(trial, &trial->outcomes[place]);
	cli_flush();
}

void report_member(const char *key, json_t *value)
{
	if (json_object_set_new(members, key, value))
		errx(EXIT_FAILURE, "cannot put the %s into JSON", key);
}

static void print_json(void)
{
	json_t *document = json_pack("{s:s,s:s,s:s,s:s,s:o,s:o,s:s}", "version", TWHEEL_VERSION,
				     "kernel", machine_kernel(), "measure",
				     meter_counted ? "instructions" : "time", "scope",
				     meter_process_only ? "process" : "system", "results", results,
				     "failures", failures, "cpu", machine_cpu());

	json_object_update_new(document, members);
	if (json_dumpf(document, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(9)))
		err(EXIT_FAILURE, "cannot write the output");
	putchar('\n');
	json_decref(document);
}

void report_close(void)
{
	if (results)
		print_json();
	cli_flush();
}
