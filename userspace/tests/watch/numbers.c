// SPDX-License-Identifier: MIT
/* Counts and times as people type them, which twheelctl and twheel-bench read alike. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "../../cli/cli.h"

struct sample {
	const char *text;
	double value;
};

static void counts_are_read(void **state)
{
	static const struct sample samples[] = {
		{ "1500", 1500 },   { "1,500", 1500 },	{ "1_500", 1500 }, { "1.5k", 1500 },
		{ "15e2", 1500 },   { " 1500 ", 1500 }, { "1.5 K", 1500 }, { "1,000,000", 1000000 },
		{ "0.001m", 1000 }, { "1.100k", 1100 }, { "2.0", 2 },	   {},
	};

	for (const struct sample *sample = samples; sample->text; sample++)
		if (cli_count(sample->text, UINT32_MAX) != sample->value)
			fail_msg("'%s' is not %g", sample->text, sample->value);
}

static void doubtful_counts_are_refused(void **state)
{
	static const char *const texts[] = {
		"",	  " ",	      "0",     "-1",   "1.5", "1,5",   "1,5k",	"1,50",
		"1,5000", "1000,000", "0,500", ",500", "1,",  "5.000", "1 000", "1k500",
		"1kk",	  "1_",	      "0x10",  "nan",  "1e",  "5G",    NULL,
	};

	for (const char *const *text = texts; *text; text++)
		if (cli_count(*text, UINT32_MAX))
			fail_msg("'%s' was taken for a count", *text);
}

static void times_are_read(void **state)
{
	static const struct sample samples[] = {
		{ "2", 2 },
		{ ".5", 0.5 },
		{ "2 seconds", 2 },
		{ "1 Second ", 1 },
		{ "100msec", 0.1 },
		{ "1m30s", 90 },
		{ "1 min 30 s", 90 },
		{ "1h1m1.5s", 3661.5 },
		{ "1,500ms", 1.5 },
		{ "20000µs", 0.02 },
		{ "1e3ms", 1 },
		{ "1 day", 86400 },
		{},
	};

	for (const struct sample *sample = samples; sample->text; sample++)
		if (!(fabs(cli_seconds(sample->text) - sample->value) < 0.000001))
			fail_msg("'%s' is not %g s", sample->text, sample->value);
}

static void doubtful_times_are_refused(void **state)
{
	static const char *const texts[] = {
		"",   "s",   "1h30", "1 2",	"1 2s", "0,5", "1:30",
		"1k", "inf", "1ss",  "1 month", "1s s", NULL,
	};

	for (const char *const *text = texts; *text; text++)
		if (!isnan(cli_seconds(*text)))
			fail_msg("'%s' was taken for a time", *text);
}

int main(void)
{
	const struct CMUnitTest numbers[] = {
		cmocka_unit_test(counts_are_read),
		cmocka_unit_test(doubtful_counts_are_refused),
		cmocka_unit_test(times_are_read),
		cmocka_unit_test(doubtful_times_are_refused),
	};

	return cmocka_run_group_tests(numbers, NULL, NULL);
}
