// SPDX-License-Identifier: MIT
/*
 * The server runs with each side's timers in turn, and once with none, which makes a
 * round. Costs are differences within a round, so slow changes in the machine cancel out.
 */
#include "verdict.h"

#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "census.h"
#include "sockets.h"
#include "spare.h"

#define NO_TIMERS SIDES
#define WAVE_NS	  (100 * MSEC)
/* Rounds go on for the first, or for the second if the least number has not been reached. */
#define BUDGET_NS (60 * SEC)
#define LIMIT_NS  (80 * SEC)
/* The traffic is sized to take one part in this many of a CPU, while its caches are warm. */
#define HEADROOM		 5
#define MOST_CONNECTIONS	 20000
#define MOST_COUNTED_CONNECTIONS 100
#define OTHER_DESCRIPTORS	 32
/* The share of the CPU that other work may take, and by how much of the loop's it may vary. */
#define MOST_OTHER_WORK	 0.25
#define MOST_OTHER_NOISE 0.1

enum job {
	JOB_DESCRIPTORS,
	JOB_MEMORY,
	JOB_CALLS,
	JOB_SERVE
};

static const struct workload server_workload = { .name = "server" };

/* What the runs of one side write. */
struct samples {
	struct census census;
	struct server_costs costs[MOST_REPEATS];
};

static struct samples *samples;
static uint64_t *lateness_ns[SIDES + 1];

static struct trial *trial;
static struct server_plan plan;

static uint32_t silent_connections(void)
{
	return divide_up(trial->timers, SERVER_SILENT_EVERY);
}

static bool takes_part(enum side side)
{
	return side == NO_TIMERS || !*trial->outcomes[side].failure.reason;
}

static double request_cost_ns(void)
{
	const int requests = 50 * VERDICT_LEAST_CONNECTIONS;
	uint64_t start_ns = 0;

	sockets_open(VERDICT_LEAST_CONNECTIONS);
	/* The first half warms up. */
	for (int i = -requests; i < requests; i++) {
		if (!i)
			start_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
		sockets_ask(abs(i) % VERDICT_LEAST_CONNECTIONS, false);
		sockets_answer(abs(i) % VERDICT_LEAST_CONNECTIONS);
	}
	return (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - start_ns + 1) / requests;
}

static void limit_size(struct verdict *verdict, double most, const char *why)
{
	if (trial->timers && most >= trial->timers)
		return;
	/* Two digits are enough. */
	most -= fmod(most, pow(10, fmax(floor(log10(fmax(most, 1))) - 1, 1)));
	trial->timers = (uint32_t)fmax(most, VERDICT_LEAST_CONNECTIONS);
	snprintf(verdict->why_this_size, sizeof(verdict->why_this_size), "%s", why);
}

static void choose_size(struct verdict *verdict)
{
	double wave_for_each_ns = request_cost_ns() * HEADROOM;
	struct rlimit limit;
	char why[96];

	must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
	snprintf(why, sizeof(why), "as many as %llu descriptors allow at three each",
		 (unsigned long long)limit.rlim_cur);
	if (trial->timers) {
		strcpy(verdict->why_this_size, "as you asked");
	} else {
		limit_size(verdict, MOST_CONNECTIONS, "which leaves ports for other programs");
		limit_size(verdict, ((double)limit.rlim_cur - OTHER_DESCRIPTORS) / 3, why);
		limit_size(verdict, WAVE_NS / wave_for_each_ns,
			   "as many as one of these CPUs serves with time to spare");
		if (meter_counted)
			limit_size(verdict, MOST_COUNTED_CONNECTIONS, "as the emulator is slow");
	}
	/* More connections than the CPU can serve get fewer requests a second. */
	plan.wave_ns = divide_up((uint64_t)(wave_for_each_ns * trial->timers), WAVE_NS) * WAVE_NS;
	verdict->timeout_ns = SERVER_TIMEOUT_WAVES * plan.wave_ns;
	warnx("%u connections, %s", trial->timers, verdict->why_this_size);
	sockets_open(trial->timers);
}

static bool run_job(enum job job, enum side side, unsigned int round, struct failure *failure)
{
	struct census *census = &samples[side].census;
	struct child child;

	if (!child_start(&child))
		return child_finish(&child, failure);
	run = (struct run){ .peer = side == NO_TIMERS ? &empty_peer : trial->outcomes[side].peer,
			    .timers = trial->timers,
			    .random = trial->seed + round };
	/* The kernel is still freeing what the last run left. */
	sleep_until(clock_now() + 50 * MSEC);
	if (job == JOB_DESCRIPTORS)
		census_descriptors(census);
	else if (job == JOB_MEMORY)
		census_memory(census);
	else if (job == JOB_CALLS)
		census_calls(census, plan.wave_ns);
	else
		samples[side].costs[round] =
			server_run(&plan, lateness_ns[side] + (size_t)round * silent_connections());
	_exit(EXIT_SUCCESS);
}

/* Each round starts with another side. A side that fails is out. */
static void run_round(enum job job, unsigned int round)
{
	for (unsigned int i = 0; i <= SIDES; i++) {
		enum side side = (round + i) % (SIDES + 1);
		struct failure failure;

		if (!takes_part(side) || run_job(job, side, round, &failure))
			continue;
		if (side == NO_TIMERS)
			errx(EXIT_FAILURE, "%s", failure.reason);
		trial->outcomes[side].failure = failure;
	}
}

/* For a figure that the verdict can do without. */
static void run_optional(enum job job, struct failure *failure)
{
	for (enum side side = 0; side <= SIDES; side++)
		if (takes_part(side) && !run_job(job, side, 0, failure))
			return;
}

static void leave_out_deferred_work(struct verdict *verdict, const char *why)
{
	snprintf(verdict->no_deferred_work, sizeof(verdict->no_deferred_work), "%s", why);
	meter_process_only = true;
	plan.busy_ns = NULL;
	spare_stop();
}

static void choose_meter(struct verdict *verdict)
{
	if (meter_process_only)
		leave_out_deferred_work(verdict, "only the process's own time is counted");
	else if (meter_counted && meter_step_ns)
		leave_out_deferred_work(verdict, "the kernel shows idle time only in coarse steps");
	/* There a spinner would have every idle nanosecond emulated. */
	else if (meter_counted)
		plan.busy_ns = meter_busy_ns;
	else if (spare_start())
		plan.busy_ns = spare_busy_ns;
	else
		leave_out_deferred_work(verdict,
					"this sandbox forbids choosing a CPU or a priority");
}

/* The kernel's deferred work can be told from other programs' only if theirs is light. */
static void check_quiet(struct verdict *verdict)
{
	double shares[MOST_REPEATS], multiples[MOST_REPEATS];
	struct figure of_cpu = {}, of_loop = {};

	if (!plan.busy_ns)
		return;
	for (unsigned int round = 0; round < trial->repeats; round++) {
		const struct server_costs *costs = &samples[NO_TIMERS].costs[round];

		shares[round] = (costs->busy_ns - costs->process_ns) / costs->elapsed_ns;
		multiples[round] = costs->busy_ns / costs->process_ns;
	}
	figure_summarise(&of_cpu, shares, trial->repeats);
	figure_summarise(&of_loop, multiples, trial->repeats);
	if (of_cpu.value > MOST_OTHER_WORK || of_loop.noise > MOST_OTHER_NOISE)
		leave_out_deferred_work(verdict,
					"other programs were using the CPU; try when it is quiet");
}

/* How many rounds of @round_ns there is time for, when @spent_ns went before the first. */
static unsigned int rounds_that_fit(uint64_t spent_ns, uint64_t round_ns)
{
	double usual = floor(((double)BUDGET_NS - (double)spent_ns) / (double)round_ns);
	double most = floor(((double)LIMIT_NS - (double)spent_ns) / (double)round_ns);

	/* Two rounds at least, or the noise would seem to be nil. */
	return (unsigned int)fmax(2, fmax(usual, fmin(most, VERDICT_LEAST_ROUNDS)));
}

static void serve_rounds(uint64_t start_ns)
{
	unsigned int wanted = trial->repeats ?: meter_counted ? VERDICT_LEAST_ROUNDS : 0;
	uint64_t first_ns = clock_now(), round_ns;
	unsigned int done = 0, total;

	do {
		run_round(JOB_SERVE, done++);
		round_ns = (clock_now() - first_ns) / done;
		total = wanted ?: rounds_that_fit(first_ns - start_ns, round_ns);
		total = total > done ? total : done;
		fprintf(stderr, "%s: round %u of %u, %.0f s to go %c",
			program_invocation_short_name, done, total,
			(double)((total - done) * round_ns) / SEC,
			done < total && isatty(STDERR_FILENO) ? '\r' : '\n');
	} while (done < total);
	trial->repeats = done;
}

static double usual_clients_ns(void)
{
	double values[MOST_REPEATS];
	struct figure usual = {};

	for (unsigned int round = 0; round < trial->repeats; round++)
		values[round] = samples[NO_TIMERS].costs[round].clients_ns;
	figure_summarise(&usual, values, trial->repeats);
	return usual.value;
}

/*
 * A CPU's speed changes with its clock rate and its neighbours, by more than timers cost.
 * The clients do the same work in every run, so their time tells how fast it was.
 */
static double loop_cost(enum side side, unsigned int round)
{
	const struct server_costs *costs = &samples[side].costs[round];
	double speed = meter_counted ? 1 : usual_clients_ns() / costs->clients_ns;

	return (meter_process_only ? costs->process_ns : costs->busy_ns) * speed / trial->timers;
}

static void summarise_difference(struct figure *figure, enum side side, enum side less)
{
	double values[MOST_REPEATS];

	for (unsigned int round = 0; round < trial->repeats; round++)
		values[round] = loop_cost(side, round) - loop_cost(less, round);
	figure_summarise(figure, values, trial->repeats);
}

static double p99_us(enum side side)
{
	size_t count = (size_t)trial->repeats * silent_connections();

	sort_times(lateness_ns[side], count);
	return (double)lateness_ns[side][divide_up(count * 99, 100) - 1] / USEC;
}

static void summarise_one(struct figure *figure, double value)
{
	figure_summarise(figure, &value, 1);
}

static const struct figure blanks[METRICS] = {
	[METRIC_TIMERS_CPU] = { .metric = "timers-cpu", .unit = UNIT_COST },
	[METRIC_LOOP_CPU] = { .metric = "loop-cpu", .unit = UNIT_COST },
	[METRIC_MEMORY] = { .metric = "memory", .unit = UNIT_BYTES, .value = NAN },
	[METRIC_DESCRIPTORS] = { .metric = "descriptors", .unit = UNIT_COUNT },
	[METRIC_CALLS] = { .metric = "calls", .unit = UNIT_CALLS, .value = NAN },
	[METRIC_LATENESS] = { .metric = "p99", .unit = UNIT_MICROSECONDS },
};

static void summarise(struct verdict *verdict, enum side side)
{
	const struct census *own = &samples[side].census, *base = &samples[NO_TIMERS].census;
	struct figure *figures = trial->outcomes[side].figures.items;
	double values[MOST_REPEATS];

	memcpy(figures, blanks, sizeof(blanks));
	trial->outcomes[side].figures.count = METRICS;
	summarise_difference(&figures[METRIC_TIMERS_CPU], side, NO_TIMERS);
	if (takes_part(SIDE_TIMERFD))
		summarise_difference(&verdict->saved[side], SIDE_TIMERFD, side);
	for (unsigned int round = 0; round < trial->repeats; round++)
		values[round] = loop_cost(side, round);
	figure_summarise(&figures[METRIC_LOOP_CPU], values, trial->repeats);

	for (unsigned int i = 0; i < CENSUS_SAMPLES; i++)
		values[i] = (own->bytes[i] - base->bytes[i]) / trial->timers;
	if (!*verdict->no_memory.reason)
		figure_summarise(&figures[METRIC_MEMORY], values, CENSUS_SAMPLES);
	if (!*verdict->no_calls.reason)
		summarise_one(&figures[METRIC_CALLS], (own->calls - base->calls) / trial->timers);
	summarise_one(&figures[METRIC_DESCRIPTORS], own->descriptors - base->descriptors);
	summarise_one(&figures[METRIC_LATENESS], p99_us(side));
}

void verdict_reach(struct verdict *verdict)
{
	static const char *const peers[] = { "timerfd", "objects", "objects-process" };
	uint64_t start_ns = clock_now();

	trial = &verdict->trial;
	trial->workload = &server_workload;
	trial->threads = 1;
	trial->peers = SIDES;
	choose_size(verdict);
	samples = child_share((SIDES + 1) * sizeof(*samples));
	for (enum side side = 0; side <= SIDES; side++)
		lateness_ns[side] =
			child_share(sizeof(uint64_t) * MOST_REPEATS * silent_connections());
	for (enum side side = 0; side < SIDES; side++)
		trial->outcomes[side].peer = peer_find(peers[side]);

	warnx("counting descriptors, memory and system calls");
	choose_meter(verdict);
	run_round(JOB_DESCRIPTORS, 0);
	run_optional(JOB_MEMORY, &verdict->no_memory);
	run_optional(JOB_CALLS, &verdict->no_calls);
	serve_rounds(start_ns);
	check_quiet(verdict);
	spare_stop();
	for (enum side side = 0; side < SIDES; side++)
		if (takes_part(side))
			summarise(verdict, side);
}
