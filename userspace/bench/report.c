// SPDX-License-Identifier: MIT
#include "report.h"

#include <jansson.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <twheel.h>

#include "../cli/cli.h"

#define NAME_WIDTH   21
#define COLUMN_WIDTH 14
#define MOST_COLUMNS 6

static const struct peer *reference;
/* NULL when printing tables. */
static json_t *results;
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
	results = json ? json_array() : NULL;
}

static void print_preamble(void)
{
	if (meter_counted)
		puts("Emulated: costs are instruction counts, and 1 us is 1,000 instructions.");
	else
		puts("Costs are time, not instruction counts, and vary with the machine's load.");
	if (meter_process_only)
		puts("They cover this process only, and miss work that is done in interrupts.");
}

static void print_row(const char *label, const struct figures *figures, unsigned int from,
		      unsigned int to)
{
	printf("%-*s", NAME_WIDTH, label);
	for (unsigned int i = from; i < to; i++)
		printf(" %*.1f", COLUMN_WIDTH, figures->items[i].value);
	putchar('\n');
}

static void print_ratios(const struct figures *theirs, const struct figures *ours,
			 unsigned int from, unsigned int to)
{
	printf("%-*s", NAME_WIDTH, "  times better");
	for (unsigned int i = from; i < to; i++) {
		if (ours->items[i].value > 0)
			printf(" %*.1fx", COLUMN_WIDTH - 1,
			       theirs->items[i].value / ours->items[i].value);
		else
			printf(" %*s", COLUMN_WIDTH, "-");
	}
	putchar('\n');
}

static void print_columns(const struct trial *trial, unsigned int from, unsigned int to)
{
	const struct outcome *end = trial->outcomes + trial->peers, *against = NULL;
	const struct figure *headings = trial->outcomes->median.items;

	printf("%*s", NAME_WIDTH, "");
	for (unsigned int i = from; i < to; i++)
		printf(" %*s", COLUMN_WIDTH, headings[i].metric);
	printf("\n%*s", NAME_WIDTH, "");
	for (unsigned int i = from; i < to; i++)
		printf(" %*s", COLUMN_WIDTH, unit_name(headings[i].unit));
	putchar('\n');

	for (const struct outcome *outcome = trial->outcomes; outcome < end; outcome++)
		if (outcome->peer == reference)
			against = outcome;
	for (const struct outcome *outcome = trial->outcomes; outcome < end; outcome++) {
		print_row(outcome->peer->name, &outcome->median, from, to);
		if (trial->repeats > 1) {
			print_row("  least", &outcome->least, from, to);
			print_row("  most", &outcome->most, from, to);
		}
		if (against && against != outcome)
			print_ratios(&against->median, &outcome->median, from, to);
	}
}

static void print_trial(const struct trial *trial)
{
	unsigned int count = trial->outcomes->median.count;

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
}

static void collect(const struct trial *trial, const struct outcome *outcome)
{
	for (unsigned int i = 0; i < outcome->median.count; i++) {
		const struct figure *figure = &outcome->median.items[i];
		json_t *result =
			json_pack("{s:s,s:s,s:I,s:i,s:i,s:s,s:s,s:f,s:f,s:f,s:b,s:b}", "workload",
				  trial->workload->name, "peer", outcome->peer->name, "timers",
				  (json_int_t)trial->timers, "threads", trial->threads, "repeats",
				  trial->repeats, "metric", figure->metric, "unit",
				  unit_name(figure->unit), "value", figure->value, "min",
				  outcome->least.items[i].value, "max",
				  outcome->most.items[i].value, "spaced", trial->modes.spaced,
				  "scattered", trial->modes.scattered);

		if (json_array_append_new(results, result))
			errx(EXIT_FAILURE, "cannot put %s into JSON", figure->metric);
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

static void print_json(void)
{
	struct utsname system;
	json_t *document;

	must(uname(&system), "uname");
	document = json_pack("{s:s,s:s,s:s,s:s,s:o}", "version", TWHEEL_VERSION, "kernel",
			     system.release, "measure", meter_counted ? "instructions" : "time",
			     "scope", meter_process_only ? "process" : "system", "results",
			     results);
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
