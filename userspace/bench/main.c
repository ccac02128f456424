// SPDX-License-Identifier: MIT
/* twheel-bench: the command line, and which trials it asks for. See twheel-bench(1). */
#include <getopt.h>
#include <stdio.h>
#include <sys/resource.h>
#include <twheel.h>

#include "../cli/cli.h"
#include "report.h"

#define EXIT_USAGE   2
#define MOST_ITEMS   MOST_PEERS
#define MOST_TIMERS  50000000
#define MOST_THREADS 64

static const struct workload *const workloads[] = {
	&operations_workload,	  &memory_workload,	&unused_workload,    &keepalive_workload,
	&burst_workload,	  &slow_workload,	&calls_workload,     &churn_workload,
	&spread_workload,	  &moved_workload,	&boundary_workload,  &crowd_workload,
	&cancelled_workload,	  &lone_workload,	&interval_workload,  &fine_workload,
	&loaded_workload,	  &stall_workload,	&mixed_workload,     &embedded_workload,
	&request_workload,	  &restart_workload,	&expire_workload,    &bad_moved_workload,
	&bad_cancelled_workload,  &bad_before_workload, &bad_turns_workload, &bad_growth_workload,
	&bad_neighbours_workload,
};

static const char usage[] =
	"Usage: twheel-bench [OPTION...]\n"
	"Measure twheel and its peers, and check that exactly the right timers fire.\n"
	"\n"
	"  -w, --workloads LIST  names, or all; default operations,keepalive\n"
	"  -p, --peers LIST      names, or all; default timerfd,timerfd-open,\n"
	"                        twheel-ioctl,twheel-batch,twheel\n"
	"  -n, --timers LIST     sizes, such as 1k,1.5M; each workload has a default\n"
	"  -t, --threads LIST    for the mixed workload; default 1,2,4\n"
	"  -r, --repeats N       give the median, least and most of N runs; default 1\n"
	"      --seed N          of the random orders and deadlines; default 1\n"
	"      --spaced          put other work around each operation, as a server has\n"
	"      --scattered       first scatter the indexes of twheel's timer objects\n"
	"      --process-time    count this process's CPU time, not all non-idle time:\n"
	"                        needs no root, but misses work done in interrupts\n"
	"      --against PEER    in tables, compare the others with this peer\n"
	"      --json            print JSON instead of tables\n"
	"      --progress        name each run on stderr\n"
	"  -l, --list            list the workloads and the peers\n"
	"  -h, --help            show this\n"
	"  -V, --version         show the version\n"
	"\n"
	"Lists are separated by commas. Workloads wait in real time: keepalive takes\n"
	"69 s for each peer. Under scripts/vm --counted the waits are skipped.\n";

struct names {
	unsigned int count;
	const char *items[MOST_ITEMS];
};

struct numbers {
	unsigned int count;
	uint32_t items[MOST_ITEMS];
};

static struct {
	struct names workloads, peers;
	struct numbers timers, threads;
	unsigned int repeats;
	struct modes modes;
	uint64_t seed;
	const struct peer *against;
	bool process_time, json, progress;
} options = {
	.workloads = { 2, { "operations", "keepalive" } },
	.peers = { 5, { "timerfd", "timerfd-open", "twheel-ioctl", "twheel-batch", "twheel" } },
	.threads = { 3, { 1, 2, 4 } },
	.repeats = 1,
	.seed = 1,
};

static const struct workload *workload_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!strcasecmp(workloads[i]->name, name))
			return workloads[i];
	errx(EXIT_USAGE, "no workload '%s'; see --list", name);
}

static const struct peer *peer_named(const char *name)
{
	const struct peer *peer = peer_find(name);

	if (!peer)
		errx(EXIT_USAGE, "no peer '%s' in this build; see --list", name);
	return peer;
}

static uint32_t parse_number(const char *option, const char *text, uint32_t most)
{
	uint32_t value = cli_count(text, most);

	if (!value)
		errx(EXIT_USAGE, "%s: '%s' is not a number from 1 to %u", option, text, most);
	return value;
}

static struct names parse_names(const char *option, char *list)
{
	struct names names = { 0 };

	while (list) {
		if (names.count == MOST_ITEMS)
			errx(EXIT_USAGE, "%s: more than %d items", option, MOST_ITEMS);
		list += strspn(list, " ");
		names.items[names.count++] = strsep(&list, ",");
	}
	return names;
}

static struct numbers parse_numbers(const char *option, char *list, uint32_t most)
{
	struct names names = parse_names(option, list);
	struct numbers numbers = { .count = names.count };

	for (unsigned int i = 0; i < names.count; i++)
		numbers.items[i] = parse_number(option, names.items[i], most);
	return numbers;
}

static struct names parse_workloads(char *list)
{
	struct names names = { 0 };

	if (strcasecmp(list, "all") != 0)
		return parse_names("--workloads", list);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		names.items[names.count++] = workloads[i]->name;
	return names;
}

static struct names parse_peers(char *list)
{
	struct names names = { 0 };

	if (strcasecmp(list, "all") != 0)
		return parse_names("--peers", list);
	for (const struct peer *peer = peer_after(NULL); peer; peer = peer_after(peer))
		names.items[names.count++] = peer->name;
	return names;
}

static void print_list(void)
{
	puts("Workloads:");
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		printf("  %-21s %s\n", workloads[i]->name, workloads[i]->summary);
	puts("Peers:");
	for (const struct peer *peer = peer_after(NULL); peer; peer = peer_after(peer))
		printf("  %-21s %s\n", peer->name, peer->summary);
}

static void parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "workloads", required_argument, NULL, 'w' },
		{ "peers", required_argument, NULL, 'p' },
		{ "timers", required_argument, NULL, 'n' },
		{ "threads", required_argument, NULL, 't' },
		{ "repeats", required_argument, NULL, 'r' },
		{ "seed", required_argument, NULL, 'S' },
		{ "spaced", no_argument, NULL, 'W' },
		{ "scattered", no_argument, NULL, 'C' },
		{ "process-time", no_argument, NULL, 'T' },
		{ "against", required_argument, NULL, 'A' },
		{ "json", no_argument, NULL, 'J' },
		{ "progress", no_argument, NULL, 'P' },
		{ "list", no_argument, NULL, 'l' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "w:p:n:t:r:lhV", known, NULL)) != -1) {
		switch (option) {
		case 'w':
			options.workloads = parse_workloads(optarg);
			break;
		case 'p':
			options.peers = parse_peers(optarg);
			break;
		case 'n':
			options.timers = parse_numbers("--timers", optarg, MOST_TIMERS);
			break;
		case 't':
			options.threads = parse_numbers("--threads", optarg, MOST_THREADS);
			break;
		case 'r':
			options.repeats = parse_number("--repeats", optarg, MOST_REPEATS);
			break;
		case 'S':
			options.seed = parse_number("--seed", optarg, UINT32_MAX);
			break;
		case 'W':
			options.modes.spaced = true;
			break;
		case 'C':
			options.modes.scattered = true;
			break;
		case 'T':
			options.process_time = true;
			break;
		case 'A':
			options.against = peer_named(optarg);
			break;
		case 'J':
			options.json = true;
			break;
		case 'P':
			options.progress = true;
			break;
		case 'l':
			print_list();
			cli_flush();
			exit(EXIT_SUCCESS);
		case 'h':
			cli_print_and_exit(usage);
		case 'V':
			cli_print_and_exit("twheel-bench " TWHEEL_VERSION "\n");
		default:
			errx(EXIT_USAGE, "see --help");
		}
	}
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; see --help", argv[optind]);
}

/* Before the first run, so that a slip does not show only minutes later. */
static void check_names(void)
{
	bool compared = false;

	for (unsigned int i = 0; i < options.workloads.count; i++)
		workload_named(options.workloads.items[i]);
	for (unsigned int i = 0; i < options.peers.count; i++)
		compared |= peer_named(options.peers.items[i]) == options.against;
	if (options.against && !compared)
		errx(EXIT_USAGE, "--against: %s is not among --peers", options.against->name);
}

/* Return: whether any peer could take part. */
static bool try_peers(const struct workload *workload, uint32_t timers, unsigned int threads)
{
	static struct trial trial;

	trial = (struct trial){ .workload = workload,
				.timers = timers,
				.threads = threads,
				.repeats = options.repeats,
				.modes = options.modes,
				.seed = options.seed,
				.progress = options.progress };
	for (unsigned int i = 0; i < options.peers.count; i++) {
		const struct peer *peer = peer_named(options.peers.items[i]);

		if (workload->suits ? !workload->suits(peer) : peer->one_timeout)
			warnx("%s has no part in %s", peer->name, workload->name);
		else if (peer->most && timers > peer->most)
			warnx("%s goes no further than %u timers", peer->name, peer->most);
		else
			trial.outcomes[trial.peers++].peer = peer;
	}
	if (!trial.peers)
		return false;
	trial_run(&trial);
	report_trial(&trial);
	return true;
}

static bool try_sizes(const struct workload *workload)
{
	struct numbers timers = options.timers, threads = options.threads;
	bool ran = false;

	if (!timers.count || workload->fixed_size)
		timers = (struct numbers){ 1, { workload->default_timers } };
	if (!workload->threaded)
		threads = (struct numbers){ 1, { 1 } };
	for (unsigned int size = 0; size < timers.count; size++)
		for (unsigned int i = 0; i < threads.count; i++)
			ran |= try_peers(workload, timers.items[size], threads.items[i]);
	return ran;
}

static void allow_all_descriptors(void)
{
	struct rlimit limit;

	must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
	limit.rlim_cur = limit.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

int main(int argc, char **argv)
{
	bool ran = false;

	/* Runs may fail side by side, and errx() would write each line in pieces. */
	setlinebuf(stderr);
	parse_options(argc, argv);
	check_names();
	cli_flush();
	allow_all_descriptors();
	meter_init(options.process_time);
	report_open(options.json, options.against);
	for (unsigned int i = 0; i < options.workloads.count; i++)
		ran |= try_sizes(workload_named(options.workloads.items[i]));
	if (!ran)
		errx(EXIT_USAGE, "nothing to run");
	report_close();
	return EXIT_SUCCESS;
}
