// SPDX-License-Identifier: MIT
/* The seed fixes each actor's choices. How their calls interleave is up to the machine. */
#include <ctype.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "handle.h"
#include "torture.h"

#define ROUNDS_PER_WHEEL 24
/* Wheels with flags come in several casts, each of which is to have its turn. */
#define ROUNDS_WITH_FLAGS 8
#define ROUNDS_IN_COMPANY 4
/* How much longer than was asked for a run may go on, to show what it has not yet. */
#define OVERTIME_SECONDS 240
#define REPORT_EVERY_NS	 (60 * SEC)

struct stage *stage;
struct tally tally;

static const struct setting {
	const char *name;
	uint32_t flags;
	/* The casts that take turns. */
	enum cast first, last;
} settings[] = {
	{ "none", 0, CAST_CREW, CAST_CREW },
	{ "blind", 0, CAST_OBJECTS, CAST_OBJECTS },
	{ "any-order", TWHEEL_SETUP_ANY_ORDER, CAST_CREW, CAST_OBJECTS },
	{ "one-thread", TWHEEL_SETUP_ONE_THREAD, CAST_IDS, CAST_OBJECTS },
	{ "both", BOTH_FLAGS, CAST_IDS, CAST_OBJECTS },
};

/* The settings that take turns, a wheel each. */
static size_t first_setting, setting_count = 1;

/* The run lasts until it has reached both. */
static uint64_t seconds, operations;
static uint64_t seed = 1;
static uint64_t start_ns;

static void refuse_options(void)
{
	errx(2,
	     "usage: torture [--seconds N] [--operations N] [--seed N] [--flags %s] [--sabotage %s] %s",
	     "none|blind|any-order|one-thread|both|each", "lose|repeat|early|silence",
	     "[--engine device|process]");
}

static uint64_t parse_number(const char *option, const char *text)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
		errx(2, "--%s needs a whole number, not \"%s\"", option, text);
	return number;
}

static enum sabotage parse_sabotage(const char *text)
{
	static const char *const names[SABOTAGES] = { "none", "lose", "repeat", "early",
						      "silence" };

	for (enum sabotage kind = 0; kind < SABOTAGES; kind++)
		if (!strcmp(text, names[kind]))
			return kind;
	refuse_options();
	return SABOTAGE_NONE;
}

static void parse_flags(const char *text)
{
	first_setting = 0;
	setting_count = COUNT_OF(settings);
	if (!strcmp(text, "each"))
		return;
	while (strcmp(text, settings[first_setting].name))
		if (++first_setting == COUNT_OF(settings))
			refuse_options();
	setting_count = 1;
}

static void parse_engine(const char *text)
{
	if (!strcmp(text, "process"))
		stage->engine = TWHEEL_ENGINE_PROCESS;
	else if (strcmp(text, "device"))
		refuse_options();
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "seconds", required_argument, NULL, 0 },
		{ "operations", required_argument, NULL, 0 },
		{ "seed", required_argument, NULL, 0 },
		{ "flags", required_argument, NULL, 0 },
		{ "sabotage", required_argument, NULL, 0 },
		{ "engine", required_argument, NULL, 0 },
		{},
	};
	uint64_t *const numbers[] = { &seconds, &operations, &seed };
	int which, ret;

	while (!(ret = getopt_long(argc, argv, "", options, &which))) {
		if (which < (int)COUNT_OF(numbers))
			*numbers[which] = parse_number(options[which].name, optarg);
		else if (!strcmp(options[which].name, "flags"))
			parse_flags(optarg);
		else if (!strcmp(options[which].name, "engine"))
			parse_engine(optarg);
		else
			stage->sabotage = parse_sabotage(optarg);
	}
	if (ret != -1 || optind != argc || !(seconds || operations))
		refuse_options();
}

static void *map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static uint64_t elapsed_seconds(void)
{
	return (monotonic_ns() - start_ns) / SEC;
}

static bool finished(void)
{
	return elapsed_seconds() >= seconds && tally.operations >= operations;
}

static bool has_company(const struct setting *setting)
{
	return !setting->flags && setting->first == CAST_OBJECTS;
}

static bool any_has_company(void)
{
	return setting_count > 1 || has_company(&settings[first_setting]);
}

/* However slow the machine, each cast has a wheel, and each race that there is comes about. */
static bool has_shown_enough(void)
{
	const struct setting *last = &settings[first_setting + setting_count - 1];

	if (any_has_company() && company_still_to_show())
		return false;
	if (!last->flags)
		return true;
	return tally.wheels >= setting_count * CASTS && (!(last->flags & TWHEEL_SETUP_ANY_ORDER) ||
							 (tally.places_kept && tally.places_lost));
}

static void report(void)
{
	printf("%" PRIu64 " s: %" PRIu64 " operations, %" PRIu64 " deliveries, %" PRIu64
	       " drains of %" PRIu64 " wheels; %" PRIu64 " signals, %" PRIu64 " stops, %" PRIu64
	       " kills (%" PRIu64 " in mid-call, %" PRIu64 " before announcing)\n",
	       elapsed_seconds(), tally.operations, tally.deliveries, tally.rounds, tally.wheels,
	       tally.signals, tally.stops, tally.kills, tally.kills_in_call, tally.unannounced);
	if (tally.places_kept || tally.places_lost)
		printf("%" PRIu64 " stopped timers were started in their place, and %" PRIu64
		       " just after the wheel let go\n",
		       tally.places_kept, tally.places_lost);
	if (any_has_company())
		company_report();
}

/* Each wheel starts with no memory, and grows under load. */
static void torture_wheel(uint64_t random)
{
	static const uint64_t ticks_ns[] = { TWHEEL_TICK_MIN_NS, 70 * USEC, MSEC };
	const struct setting *setting = &settings[first_setting + tally.wheels % setting_count];
	uint64_t turn = tally.wheels / setting_count;
	enum cast cast = setting->first + turn % (setting->last - setting->first + 1);
	/* A lone actor has only the interrupt to race with, so needs it often. */
	const struct twheel_options options = {
		.engine = stage->engine,
		.tick_ns =
			ticks_ns[random_below(&random, COUNT_OF(ticks_ns) - (cast != CAST_CREW))],
		.flags = setting->flags,
	};
	int rounds = setting->flags ? ROUNDS_WITH_FLAGS : ROUNDS_PER_WHEEL;
	int ret = twheel_open(&stage->wheel, &options);
	struct twheel_map *map;

	if (ret)
		errx(1, "%s", twheel_open_error(ret));
	/* Blocking, for the readers that call read() themselves. */
	if (cast == CAST_CREW && on_device())
		fcntl(twheel_fd(stage->wheel), F_SETFL, 0);
	map = stage->wheel->engine.map;
	stage->flags = setting->flags;
	stage->cast = cast;
	stage->company = has_company(setting) ? company_next(finished()) : COMPANY_NONE;
	if (stage->company)
		rounds = ROUNDS_IN_COMPANY;
	stage->ceiling = CEILING_STEP;
	tally.wheels++;

	(cast == CAST_CREW ? crew_start : solo_start)(&random);
	do {
		round_play(&random, map);
	} while (--rounds && (stage->company || !finished()));
	(cast == CAST_CREW ? crew_dismiss : solo_dismiss)();
	for (uint32_t i = 0; i < PRODUCERS; i++) {
		tally.places_kept += stage->actors[i].places_kept;
		tally.places_lost += stage->actors[i].places_lost;
	}
	twheel_close(stage->wheel);
}

int main(int argc, char **argv)
{
	uint64_t reported_ns, on_time_until = 0;

	setlinebuf(stdout);
	/* Actors may fail at once, and errx() would write each line in pieces. */
	setlinebuf(stderr);
	stage = map_shared(sizeof(*stage));
	parse_options(argc, argv);
	printf("seed %" PRIu64 "\n", seed);

	start_ns = monotonic_ns();
	for (reported_ns = start_ns; !finished() || !has_shown_enough();) {
		if (monotonic_ns() - reported_ns >= REPORT_EVERY_NS) {
			reported_ns = monotonic_ns();
			report();
		}
		if (!finished()) {
			on_time_until = elapsed_seconds();
		} else if (elapsed_seconds() > on_time_until + OVERTIME_SECONDS) {
			report();
			errx(1, "some race never came about");
		}
		torture_wheel(random_next(&seed));
	}
	report();
	if (!tally.deliveries)
		errx(1, "nothing was delivered, so nothing was shown");
	puts("Every arming had exactly one end, none was early, and no wake-up was lost.");
	return 0;
}
