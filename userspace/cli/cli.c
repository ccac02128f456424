// SPDX-License-Identifier: MIT
#include "cli.h"

#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct suffix {
	const char *text;
	double scale;
};

static double parse_scaled(const char *text, const struct suffix *suffix)
{
	char bare[64], *end;
	size_t length = 0;
	double value;

	for (; *text && length < sizeof(bare) - 1; text++)
		if (*text != '_' || !length || !isdigit((unsigned char)text[1]))
			bare[length++] = *text;
	bare[length] = '\0';
	value = strtod(bare, &end);
	/* strtod() also takes hexadecimal, infinity and NaN. */
	if (*text || end == bare || end > bare + strspn(bare, " 0123456789.eE+-"))
		return NAN;
	for (; suffix->text; suffix++)
		if (!strcasecmp(end + strspn(end, " "), suffix->text))
			return value * suffix->scale;
	return NAN;
}

uint32_t cli_count(const char *text, uint32_t most)
{
	static const struct suffix suffixes[] = {
		{ "", 1 }, { "k", 1e3 }, { "M", 1e6 }, { "G", 1e9 }, {},
	};
	double value = parse_scaled(text, suffixes);
	uint32_t count = value >= 1 && value <= most ? (uint32_t)(value + 0.5) : 0;

	/* In binary, 1.1k is not quite 1,100. */
	return fabs(value - count) < 0.000001 ? count : 0;
}

double cli_seconds(const char *text)
{
	static const struct suffix suffixes[] = {
		{ "", 1 },   { "us", 0.000001 }, { "ms", 0.001 }, { "s", 1 },	  { "sec", 1 },
		{ "m", 60 }, { "min", 60 },	 { "h", 3600 },	  { "d", 86400 }, {},
	};

	return parse_scaled(text, suffixes);
}

void cli_flush(void)
{
	if (fflush(stdout) || ferror(stdout) || fcntl(STDOUT_FILENO, F_GETFD) < 0)
		err(EXIT_FAILURE, "cannot write the output");
}

void cli_print_and_exit(const char *text)
{
	fputs(text, stdout);
	cli_flush();
	exit(EXIT_SUCCESS);
}
