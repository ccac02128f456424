// SPDX-License-Identifier: MIT
#include "screen.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <twheel.h>

#include "../machine.h"
#include "../report.h"

#define LABEL_WIDTH    16
#define ROW	       "%-16s%16s%11s%9s%8s%9s%10s\n"
#define RIVAL	       "a timerfd for each timer"
#define MOST_OMISSIONS 3

/* Returned by value, so that several can be arguments of one call. */
struct phrase {
	char s[640];
};

static const char *const labels[SIDES] = { "a timerfd each", "twheel, device", "twheel, process" };
static const char *const places[SIDES] = { NULL, "on the device", "in the process" };

static __attribute__((__format__(printf, 1, 2))) struct phrase say(const char *format, ...)
{
	struct phrase phrase;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(phrase.s, sizeof(phrase.s), format, arguments);
	va_end(arguments);
	return phrase;
}

static struct phrase number(double value)
{
	return say("%.*f", value >= 100 ? 0 : value >= 1 ? 1 : 2, value);
}

static const char *cpu_unit(void)
{
	return meter_counted ? "thousand instructions" : "us";
}

static struct phrase cell(const struct figure *figure, double unit, bool with_noise)
{
	if (isnan(figure->value))
		return say("unknown");
	if (figure_is_noise(figure) && with_noise)
		return say("noise +-%s", number(figure_noise_shown(figure) / unit).s);
	if (figure_is_noise(figure))
		return say("noise");
	if (with_noise)
		return say("%s +-%s", number(figure->value / unit).s,
			   number(figure->noise / unit).s);
	return number(figure->value / unit);
}

/* The side of twheel that did better, or SIDE_TIMERFD if there is nothing to compare. */
static enum side best_side(const struct verdict *verdict)
{
	const struct outcome *outcomes = verdict->trial.outcomes;
	enum side best = SIDE_TIMERFD;

	for (enum side side = SIDE_DEVICE; side < SIDES && outcomes->figures.count; side++)
		if (outcomes[side].figures.count &&
		    (best == SIDE_TIMERFD ||
		     verdict->saved[side].value > verdict->saved[best].value))
			best = side;
	return best;
}

static struct phrase sentence(const struct verdict *verdict)
{
	const struct figures *timerfd = &verdict->trial.outcomes[SIDE_TIMERFD].figures;
	enum side best = best_side(verdict);
	const struct figure *saved = &verdict->saved[best];
	struct phrase amount;
	double share;

	if (best == SIDE_TIMERFD)
		return say("There is no verdict, as %s could not run.",
			   timerfd->count ? "twheel" : RIVAL);
	amount = say("%s %s", number(fmax(fabs(saved->value), saved->noise) / USEC).s, cpu_unit());
	if (fabs(saved->value) <= saved->noise)
		return say("Here the CPU that twheel saves over %s is inside the noise, %s.", RIVAL,
			   say("which is %s a connection", amount.s).s);
	share = 100 * fabs(saved->value) / timerfd->items[METRIC_LOOP_CPU].value;
	return say("Here twheel %s takes %s %s CPU a connection than %s, %s.", places[best],
		   amount.s, saved->value > 0 ? "less" : "more", RIVAL,
		   say("which is %.0f%% of the whole loop's", share).s);
}

static unsigned int list_omissions(const struct verdict *verdict, struct phrase *omissions)
{
	unsigned int count = 0;

	if (*verdict->no_deferred_work)
		omissions[count++] = say("most of the kernel's deferred work, as %s",
					 verdict->no_deferred_work);
	if (*verdict->no_memory.reason)
		omissions[count++] = say("memory (%s)", verdict->no_memory.reason);
	if (*verdict->no_calls.reason)
		omissions[count++] = say("system calls (%s)", verdict->no_calls.reason);
	return count;
}

static void print_side(const struct outcome *outcome, const char *label)
{
	const struct figure *figures = outcome->figures.items;

	if (!outcome->figures.count) {
		printf("%-*s ", LABEL_WIDTH, label);
		report_failure(&outcome->failure, LABEL_WIDTH + 1);
		return;
	}
	printf(ROW, label, cell(&figures[METRIC_TIMERS_CPU], USEC, true).s,
	       cell(&figures[METRIC_LOOP_CPU], USEC, false).s,
	       cell(&figures[METRIC_MEMORY], 1, false).s, cell(&figures[METRIC_CALLS], 1, false).s,
	       say("%.0f", figures[METRIC_DESCRIPTORS].value).s,
	       cell(&figures[METRIC_LATENESS], 1000, false).s);
}

static void print_setting(const struct verdict *verdict)
{
	struct phrase text;

	text = say("twheel %s on %s, Linux %s", TWHEEL_VERSION, machine_cpu(), machine_kernel());
	report_wrapped(text.s, 0);
	text = say("An epoll loop serves %u loopback connections, %s.", verdict->trial.timers,
		   verdict->why_this_size);
	text = say("%s Each has a %g s timeout that ten requests move;", text.s,
		   (double)verdict->timeout_ns / SEC);
	text = say("%s one in ten falls silent, and its timer fires. Medians of %u rounds, %s:",
		   text.s, verdict->trial.repeats, meter_counted ? "emulated" : "in real time");
	report_wrapped(text.s, 0);
}

static void print_screen(const struct verdict *verdict)
{
	const char *unit = meter_counted ? "K instr" : "us";
	struct phrase omissions[MOST_OMISSIONS];
	unsigned int omitted = list_omissions(verdict, omissions);

	print_setting(verdict);
	printf("\n%*s----------- for each connection ----------\n", LABEL_WIDTH + 2, "");
	printf(ROW, "", "the timers'", "the whole", "memory,", "system", "descrip-", "p99 late,");
	printf(ROW, "", say("CPU, %s", unit).s, "loop's", "bytes", "calls", "tors", "ms");
	for (enum side side = 0; side < SIDES; side++)
		print_side(&verdict->trial.outcomes[side], labels[side]);
	putchar('\n');
	if (!*verdict->no_deferred_work)
		puts("CPU includes the kernel's deferred work, in interrupts and in its threads.");
	for (unsigned int i = 0; i < omitted; i++)
		report_wrapped(say("Left out: %s.", omissions[i].s).s, 0);
	putchar('\n');
	report_wrapped(sentence(verdict).s, 0);
}

static void add_json(const struct verdict *verdict)
{
	struct phrase omissions[MOST_OMISSIONS];
	unsigned int omitted = list_omissions(verdict, omissions);
	json_t *left_out = json_array();

	for (unsigned int i = 0; i < omitted; i++)
		json_array_append_new(left_out, json_string(omissions[i].s));
	report_trial(&verdict->trial);
	report_member("verdict",
		      json_pack("{s:s,s:I,s:o,s:s}", "why_this_size", verdict->why_this_size,
				"timeout_ns", (json_int_t)verdict->timeout_ns, "left_out", left_out,
				"sentence", sentence(verdict).s));
}

void screen_report(const struct verdict *verdict, bool json)
{
	if (json)
		add_json(verdict);
	else
		print_screen(verdict);
}
