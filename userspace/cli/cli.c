// SPDX-License-Identifier: MIT
#include "cli.h"

#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t"
#define DIGITS "0123456789"

struct unit {
	/* With a space on each side of each. */
	const char *names;
	double scale;
};

static bool has_three_digits(const char *text)
{
	return strspn(text, DIGITS) == 3;
}

/* Whether the character at @at only groups digits of the number that starts at @start. */
static bool is_separator(const char *start, const char *at)
{
	if (*at == '_')
		return at > start && isdigit((unsigned char)at[1]);
	return *at == ',' && at > start && *start != '0' && strspn(start, DIGITS) <= 3 &&
	       start + strspn(start, DIGITS ",") > at && has_three_digits(at + 1);
}

/* Step *@text over a number. Return: NAN if there is none. */
static double take_number(const char **text)
{
	const char *start = *text, *at;
	char bare[64], *end;
	size_t length = 0;
	double value;

	/* strtod() would also take hexadecimal, infinity and NaN. */
	for (at = start; *at && length < sizeof(bare) - 1; at++) {
		if (strchr(DIGITS ".eE+-", *at))
			bare[length++] = *at;
		else if (!is_separator(start, at))
			break;
	}
	bare[length] = '\0';
	value = strtod(bare, &end);
	*text = at;
	return end == bare || *end ? NAN : value;
}

/* Step *@text over a number, its unit and any blanks. Return: their product, or NAN. */
static double take_scaled(const char **text, const struct unit *unit)
{
	char name[32];
	double value;
	size_t length;

	*text += strspn(*text, BLANKS);
	value = take_number(text);
	*text += strspn(*text, BLANKS);
	length = strcspn(*text, BLANKS DIGITS);
	snprintf(name, sizeof(name), " %.*s ", (int)length, *text);
	*text += length;
	*text += strspn(*text, BLANKS);
	/* Only the last number may go without a unit. */
	if (!length)
		return **text ? NAN : value;
	for (; unit->names; unit++)
		if (strcasestr(unit->names, name))
			return value * unit->scale;
	return NAN;
}

uint32_t cli_count(const char *text, uint32_t most)
{
	static const struct unit units[] = { { " k ", 1e3 }, { " M ", 1e6 }, { " G ", 1e9 }, {} };
	const char *point = strchr(text, '.');
	double value = take_scaled(&text, units);
	uint32_t count = value >= 1 && value <= most ? (uint32_t)(value + 0.5) : 0;

	/* In much of the world, 5.000 is five thousand. */
	if (*text || (point && has_three_digits(point + 1) && !strpbrk(point, "kKmMgGeE")))
		return 0;
	/* In binary, 1.1k is not quite 1,100. */
	return fabs(value - count) < 0.000001 ? count : 0;
}

double cli_seconds(const char *text)
{
	static const struct unit units[] = {
		{ " ns nsec nsecs nanosecond nanoseconds ", 0.000000001 },
		{ " us µs usec usecs microsecond microseconds ", 0.000001 },
		{ " ms msec msecs millisecond milliseconds ", 0.001 },
		{ " s sec secs second seconds ", 1 },
		{ " m min mins minute minutes ", 60 },
		{ " h hr hrs hour hours ", 3600 },
		{ " d day days ", 86400 },
		{},
	};
	size_t length = strlen(text);
	double seconds;

	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	/* 1h30 means minutes to most people, and a number alone means seconds. */
	if (length && isdigit((unsigned char)text[length - 1])) {
		seconds = take_scaled(&text, units);
		return *text ? NAN : seconds;
	}
	for (seconds = take_scaled(&text, units); *text && !isnan(seconds);)
		seconds += take_scaled(&text, units);
	return seconds;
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
