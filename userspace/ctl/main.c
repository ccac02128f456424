// SPDX-License-Identifier: MIT
/* twheelctl: look at wheels from outside. See twheelctl(8). */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>
#include <unistd.h>

#include "cli.h"
#include "commands.h"
#include "text.h"
#include "visibility.h"

#define EXIT_USAGE 2

static const char help[] =
	"Usage: twheelctl COMMAND [OPTION...]\n"
	"Look at the open wheels of " TWHEEL_DEVICE ": your own, or all of them as root.\n"
	"\n"
	"  list        a line for each wheel\n"
	"  show ID     all about one wheel\n"
	"  timers ID   a line for each of its timers\n"
	"  top         a live table, with growth and recent lateness\n"
	"  metrics     every wheel in the text format of Prometheus\n"
	"  help        this text\n"
	"\n"
	"  -j, --json              list, show, timers: print JSON\n"
	"  -b, --by WHAT           timers: count the armed ones by callback or by label\n"
	"  -p, --pid PID           timers --by: ask this process, of several with the wheel\n"
	"  -s, --sort KEY          list, top: by any heading, such as armed or late99\n"
	"  -i, --interval TIME     top: between samples, from 10ms to 24h; default 1s\n"
	"  -n, --count N           top: print N tables as plain text, and end\n"
	"  -h, --help\n"
	"  -V, --version\n"
	"\n"
	"A leak shows as ARMED that keeps growing; a late reader as DUE or LATE99.\n"
	"The exit status is 0 for success, 1 for failure and 2 for wrong usage.\n";

static const char version[] = "twheelctl " TWHEEL_VERSION "\n";

static const struct option long_options[] = {
	{ "json", no_argument, NULL, 'j' },
	{ "by", required_argument, NULL, 'b' },
	{ "pid", required_argument, NULL, 'p' },
	{ "sort", required_argument, NULL, 's' },
	{ "interval", required_argument, NULL, 'i' },
	{ "count", required_argument, NULL, 'n' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static const struct command {
	const char *name;
	int (*run)(struct client *client, const struct options *options);
	/* The letters of the options that it takes. */
	const char *options;
	bool takes_id;
} commands[] = {
	{ "list", command_list, "js", false },	   { "show", command_show, "j", true },
	{ "timers", command_timers, "jbp", true }, { "top", command_top, "sin", false },
	{ "metrics", command_metrics, "", false },
};

static _Noreturn void usage_error(const char *problem, const char *word)
{
	errx(EXIT_USAGE, "%s '%s'; see twheelctl --help", problem, escape(word).s);
}

static uint32_t parse_positive(const char *problem, const char *word)
{
	uint32_t number = cli_count(word, UINT32_MAX);

	if (!number)
		usage_error(problem, word);
	return number;
}

static _Noreturn void refuse_sort_key(const char *word)
{
	char keys[128];
	int length = 0;

	for (enum column column = 0; column < COLUMNS; column++)
		length += snprintf(keys + length, sizeof(keys) - length, "%s%s", column ? ", " : "",
				   column_name(column));
	errx(EXIT_USAGE, "cannot sort by '%s'; use one of %s", escape(word).s, keys);
}

static double parse_interval(const char *word)
{
	double seconds = cli_seconds(word);

	if (isnan(seconds))
		usage_error("--interval is a time, " CLI_TIME_FORMS ", not", word);
	if (seconds < 0.01 || seconds > 86400)
		usage_error("--interval is from 10ms to 24h, not", word);
	return seconds;
}

static void parse_option(int letter, struct options *options)
{
	switch (letter) {
	case 'j':
		options->json = true;
		break;
	case 'b':
		if (!strcasecmp(optarg, "callback"))
			options->by = BY_CALLBACK;
		else if (!strcasecmp(optarg, "label"))
			options->by = BY_LABEL;
		else
			usage_error("--by is callback or label, not", optarg);
		break;
	case 'p':
		options->pid = (int)cli_count(optarg, INT32_MAX);
		if (!options->pid)
			usage_error("--pid is a positive number, not", optarg);
		break;
	case 's':
		options->sort = column_by_name(optarg);
		if (options->sort == COLUMNS)
			refuse_sort_key(optarg);
		break;
	case 'i':
		options->interval_seconds = parse_interval(optarg);
		break;
	case 'n':
		options->count =
			parse_positive("--count is a positive whole number, " CLI_COUNT_FORMS
				       ", not",
				       optarg);
		break;
	case 'h':
		cli_print_and_exit(help);
	case 'V':
		cli_print_and_exit(version);
	default:
		errx(EXIT_USAGE, "see twheelctl --help");
	}
}

static const struct command *find_command(const char *name)
{
	if (!name)
		errx(EXIT_USAGE, "give a command, such as list; see twheelctl --help");
	if (!strcasecmp(name, "help"))
		cli_print_and_exit(help);
	if (!strcasecmp(name, "version"))
		cli_print_and_exit(version);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (!strcasecmp(commands[i].name, name))
			return &commands[i];
	usage_error("there is no command", name);
}

static const struct command *parse_arguments(int argc, char **argv, struct options *options)
{
	/* How often each option is. */
	unsigned int given['z' + 1] = {};
	const struct command *command;
	int letter;

	while ((letter = getopt_long(argc, argv, "jb:p:s:i:n:hV", long_options, NULL)) != -1) {
		parse_option(letter, options);
		given[letter]++;
	}
	argv += optind;
	command = find_command(*argv++);

	for (const struct option *option = long_options; option->name; option++) {
		if (given[option->val] > 1 && option->has_arg)
			errx(EXIT_USAGE, "--%s takes one value, and is given twice", option->name);
		if (given[option->val] && !strchr(command->options, option->val))
			usage_error(text_printf("--%s is no option of", option->name).s,
				    command->name);
	}
	if (command->run == command_list && options->sort == COLUMN_GROWTH)
		usage_error("only top can sort by", "growth");
	if (options->pid && !options->by)
		usage_error("--pid goes only with", "--by");
	if (command->run == command_top && !given['s'])
		options->sort = COLUMN_ARMED;
	if (command->takes_id && !*argv)
		usage_error("a wheel's ID, from twheelctl list, must follow", command->name);
	if (command->takes_id)
		options->wheel_id = parse_positive("an ID is a positive number, not", *argv++);
	if (*argv && given['i'] && !isnan(cli_seconds(text_printf("1%s", *argv).s)))
		usage_error("write the interval as one word, such as 2s: unexpected", *argv);
	if (*argv)
		usage_error("unexpected argument", *argv);
	return command;
}

void note_hidden_wheels(void)
{
	cli_flush();
	if (visibility() == VISIBILITY_USER)
		warnx("only your own wheels are shown; run as root to see all");
	if (visibility() == VISIBILITY_CONFINED_ROOT)
		warnx(CONFINED_ADVICE);
}

static _Noreturn void fail(int error, uint32_t wheel_id)
{
	if (error == ENOENT && wheel_id && visibility() == VISIBILITY_USER)
		errx(EXIT_FAILURE, "you have no wheel %u; run as root to see other users' wheels",
		     wheel_id);
	if (error == ENOENT && wheel_id && visibility() == VISIBILITY_CONFINED_ROOT)
		errx(EXIT_FAILURE, "no wheel %u is visible: " CONFINED_ADVICE, wheel_id);
	if (error == ENOENT && wheel_id)
		errx(EXIT_FAILURE, "there is no wheel %u; see twheelctl list", wheel_id);
	if (error == ESTALE)
		errx(EXIT_FAILURE, "wheel %u was closed before all its timers were listed",
		     wheel_id);
	if (error == ENODEV || error == ENOENT)
		errx(EXIT_FAILURE, "the twheel module is not loaded; as root, run modprobe twheel");
	if (error == EPERM || error == EACCES || error == EAFNOSUPPORT || error == EPROTONOSUPPORT)
		errx(EXIT_FAILURE,
		     "cannot use generic netlink: %s; allow AF_NETLINK in this sandbox, or run outside it",
		     strerror(error));
	errx(EXIT_FAILURE, "cannot read the wheels: %s", strerror(error));
}

int main(int argc, char **argv)
{
	struct options options = { .sort = COLUMN_ID, .interval_seconds = 1 };
	const struct command *command = parse_arguments(argc, argv, &options);
	struct client client;
	int ret;

	/* If stdout is closed, the socket would take its place and be sent the output. */
	cli_flush();
	ret = client_open(&client);
	if (ret)
		fail(-ret, 0);
	ret = command->run(&client, &options);
	cli_flush();
	if (ret)
		fail(-ret, options.wheel_id);
	client_close(&client);
	return EXIT_SUCCESS;
}
