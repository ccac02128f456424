// SPDX-License-Identifier: MIT
#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <twheel.h>

#include "../cli/cli.h"
#include "verdict/verdict.h"

#define MOST_TIMERS  50000000
#define MOST_THREADS 64
#define BLANKS	     " \t"
#define DIGITS	     "0123456789"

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
	"Usage: twheel-bench [-n CONNECTIONS] [-r ROUNDS] [--json]\n"
	"       twheel-bench -w WORKLOADS [-p PEERS] [OPTION...]\n"
	"With no argument, tell in about a minute what twheel saves on this machine over\n"
	"a timerfd for each timer. With -w or -p, run the named workloads and peers.\n"
	"\n"
	"  -w, --workloads LIST  names, or all; default operations,keepalive\n"
	"  -p, --peers LIST      names, or all; default timerfd,timerfd-open,\n"
	"                        twheel-ioctl,twheel-batch,twheel\n"
	"  -n, --timers LIST     sizes, such as 1k,1.5M; each workload has a default\n"
	"  -t, --threads LIST    for the mixed workload; default 1,2,4\n"
	"  -r, --repeats N       give the median, least and most of N runs\n"
	"      --seed N          of the random orders and deadlines; default 1\n"
	"      --spaced          put other work around each operation, as a server has\n"
	"      --scattered       first scatter the indexes of twheel's timer objects\n"
	"      --process-time    count only this process's CPU time: steadier on a busy\n"
	"                        machine, but it misses work done in interrupts\n"
	"      --against PEER    in tables, compare the others with this peer\n"
	"      --json            print JSON instead of tables\n"
	"      --progress        name each run on stderr, even if that is no terminal\n"
	"  -l, --list            list the workloads and the peers\n"
	"  -h, --help            show this\n"
	"  -V, --version         show the version\n"
	"\n"
	"Lists are separated by commas. Workloads wait in real time: keepalive takes\n"
	"69 s for each peer. Under scripts/vm --counted the waits are skipped.\n";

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

/* The message quotes what was typed, which must not reach a terminal as commands. */
static _Noreturn __attribute__((__format__(printf, 1, 2))) void refuse(const char *format, ...)
{
	char message[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	for (char *c = message; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	errx(EXIT_USAGE, "%s", message);
}

static bool list_has(const struct list *list, union item item)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (list->items[i].number == item.number)
			return true;
	return false;
}

static void list_add(struct list *list, union item item)
{
	if (list_has(list, item))
		return;
	if (list->count == ARRAY_SIZE(list->items))
		refuse("a list has more than %zu items", ARRAY_SIZE(list->items));
	list->items[list->count++] = item;
}

bool options_name(const struct options *options, const struct peer *peer)
{
	return list_has(&options->named, (union item){ .peer = peer });
}

static void add_workload(struct options *options, const char *name)
{
	bool found = false;

	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		if (!strcasecmp(name, "all") || !strcasecmp(name, workloads[i]->name)) {
			list_add(&options->workloads, (union item){ .workload = workloads[i] });
			found = true;
		}
	}
	if (!found)
		refuse("no workload '%s'; see --list", name);
}

static const struct peer *peer_named(const char *name)
{
	const struct peer *peer = peer_find(name);

	if (!peer)
		refuse("no peer '%s'; see --list", name);
	return peer;
}

static void add_peer(struct options *options, const char *name)
{
	if (strcasecmp(name, "all") != 0) {
		list_add(&options->peers, (union item){ .peer = peer_named(name) });
		list_add(&options->named, (union item){ .peer = peer_named(name) });
		return;
	}
	for (const struct peer *peer = peer_after(NULL); peer; peer = peer_after(peer))
		list_add(&options->peers, (union item){ .peer = peer });
}

static void add_names(struct options *options, const char *option, const char *text,
		      void (*add)(struct options *options, const char *name))
{
	char *rest = strdupa(text), *name = strtok_r(rest, "," BLANKS, &rest);

	if (!name)
		refuse("%s: the list is empty; see --list", option);
	for (; name; name = strtok_r(NULL, "," BLANKS, &rest))
		add(options, name);
}

static uint32_t parse_number(const char *option, const char *text, uint32_t most)
{
	uint32_t value = cli_count(text, most);

	if (!value)
		refuse("%s: '%s' is not a number from 1 to %u%s", option, text, most,
		       most > 1500 ? ", " CLI_COUNT_FORMS : "");
	return value;
}

/* Whether the comma between these two could be inside a number, as in 1,500 or 1,5k. */
static bool could_be_one_number(const char *item, const char *next)
{
	size_t before, after = strspn(next, DIGITS);

	item += strspn(item, BLANKS);
	before = strspn(item, DIGITS);
	if (!before || before > 3 || item[before])
		return false;
	return after == 3 || (before == 1 && after && isalpha((unsigned char)next[after]));
}

static void add_numbers(struct list *list, const char *option, const char *text, uint32_t most)
{
	static const char advice[] = "write a number as 1500 or 1.5k, and a list as '1, 500'";
	char *rest = strdupa(text);

	/* No item starts with a zero, so 100,000 is no list. */
	if (strstr(text, ",0") && cli_count(text, UINT32_MAX)) {
		list_add(list, (union item){ .number = parse_number(option, text, most) });
		return;
	}
	do {
		const char *item = strsep(&rest, ",");

		if (rest && could_be_one_number(item, rest))
			refuse("%s: '%s' could be one number or a list; %s", option, text, advice);
		list_add(list, (union item){ .number = parse_number(option, item, most) });
	} while (rest && rest[strspn(rest, BLANKS)]);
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

static void set_against(struct options *options, const char *name)
{
	if (options->against)
		refuse("--against takes one peer");
	options->against = peer_named(name);
}

static void parse_option(struct options *options, int letter)
{
	switch (letter) {
	case 'w':
		add_names(options, "--workloads", optarg, add_workload);
		break;
	case 'p':
		add_names(options, "--peers", optarg, add_peer);
		break;
	case 'n':
		add_numbers(&options->timers, "--timers", optarg, MOST_TIMERS);
		break;
	case 't':
		add_numbers(&options->threads, "--threads", optarg, MOST_THREADS);
		break;
	case 'r':
		if (options->repeats)
			refuse("--repeats takes one value, and is given twice");
		options->repeats = parse_number("--repeats", optarg, MOST_REPEATS);
		break;
	case 'S':
		if (options->seed)
			refuse("--seed takes one value, and is given twice");
		options->seed = parse_number("--seed", optarg, UINT32_MAX);
		break;
	case 'W':
		options->modes.spaced = true;
		break;
	case 'C':
		options->modes.scattered = true;
		break;
	case 'T':
		options->process_time = true;
		break;
	case 'A':
		add_names(options, "--against", optarg, set_against);
		break;
	case 'J':
		options->json = true;
		break;
	case 'P':
		options->progress = true;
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
		refuse("see --help");
	}
}

static void check_verdict(const struct options *options)
{
	if (options->timers.count > 1)
		refuse("--timers: the verdict takes one size; for several, name workloads with -w");
	if (options->timers.count && options->timers.items->number < VERDICT_LEAST_CONNECTIONS)
		refuse("--timers: the verdict needs at least %d", VERDICT_LEAST_CONNECTIONS);
	if (options->repeats && options->repeats < VERDICT_LEAST_ROUNDS)
		refuse("--repeats: the verdict needs at least %d rounds to know its noise",
		       VERDICT_LEAST_ROUNDS);
}

static void complete_named(struct options *options)
{
	const union item against = { .peer = options->against };

	if (!options->workloads.count)
		add_names(options, "--workloads", "operations,keepalive", add_workload);
	if (!options->peers.count) {
		add_names(options, "--peers",
			  "timerfd,timerfd-open,twheel-ioctl,twheel-batch,twheel", add_peer);
		options->named.count = 0;
	}
	if (!options->threads.count)
		add_numbers(&options->threads, "--threads", "1,2,4", MOST_THREADS);
	if (!against.peer)
		return;
	if (!list_has(&options->peers, against))
		refuse("--against: %s is not among --peers", against.peer->name);
	list_add(&options->named, against);
}

void options_parse(struct options *options, int argc, char **argv)
{
	int letter;

	*options = (struct options){};
	while ((letter = getopt_long(argc, argv, "w:p:n:t:r:lhV", known, NULL)) != -1)
		parse_option(options, letter);
	if (optind < argc && !strcasecmp(argv[optind], "help"))
		parse_option(options, 'h');
	if (optind < argc && !strcasecmp(argv[optind], "version"))
		parse_option(options, 'V');
	if (optind < argc)
		refuse("unexpected argument '%s'; a list is one word, as in -p heap,twheel",
		       argv[optind]);
	options->seed = options->seed ?: 1;
	if (options->workloads.count || options->peers.count || options->threads.count ||
	    options->against || options->modes.spaced || options->modes.scattered)
		complete_named(options);
	else
		check_verdict(options);
}
