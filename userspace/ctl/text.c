// SPDX-License-Identifier: MIT
#include <errno.h>
#include <jansson.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "text.h"

struct unit {
	const char *symbol;
	/* How many make the next unit; 0 for the last. */
	double step;
};

struct text text_printf(const char *format, ...)
{
	struct text text;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text.s, sizeof(text.s), format, arguments);
	va_end(arguments);
	return text;
}

/* Return: what is left of @name for want of room. */
static const char *escape_into(char *to, size_t size, const char *name)
{
	size_t length = 0;

	for (; *name && length + sizeof("\\xNN") <= size; name++) {
		unsigned char byte = *name;

		if (byte >= ' ' && byte <= '~' && byte != '\\')
			to[length++] = *name;
		else
			length += sprintf(to + length, "\\x%02x", byte);
	}
	to[length] = '\0';
	return name;
}

struct text escape(const char *name)
{
	struct text text;

	escape_into(text.s, sizeof(text.s), name);
	return text;
}

void print_escaped(const char *name)
{
	while (*name) {
		struct text part;

		name = escape_into(part.s, sizeof(part.s), name);
		fputs(part.s, stdout);
	}
}

/* A JSON string cannot hold bytes that are not UTF-8. */
json_t *json_name(const char *name)
{
	size_t size = 4 * strlen(name) + 1;
	json_t *string = json_string(name);
	char *escaped = string ? NULL : malloc(size);

	if (escaped) {
		escape_into(escaped, size, name);
		string = json_string(escaped);
		free(escaped);
	}
	return string;
}

/* In ASCII, because a terminal obeys some characters beyond it. main() sees write errors. */
int print_json_text(const char *name)
{
	json_t *value = name ? json_name(name) : json_null();

	if (!value)
		return -ENOMEM;
	json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(value);
	return 0;
}

/* A look-up may ask a server, and neighbouring wheels mostly share a user. */
struct text text_user(uint32_t uid)
{
	static struct text name;
	static uint32_t named_uid;

	if (!*name.s || uid != named_uid) {
		const struct passwd *user = getpwuid(uid);

		name = user ? escape(user->pw_name) : text_printf("%u", uid);
		named_uid = uid;
	}
	return name;
}

/* Three digits at most, and no fraction on a whole number. */
static struct text scaled(double value, const struct unit *unit)
{
	for (; unit->step && (value >= unit->step || value >= 999.5); unit++)
		value /= unit->step;
	return text_printf("%.3g%s", value, unit->symbol);
}

struct text text_count(double count)
{
	static const struct unit units[] = {
		{ "", 1000 },  { "k", 1000 }, { "M", 1000 }, { "G", 1000 },
		{ "T", 1000 }, { "P", 1000 }, { "E", 0 },
	};

	return scaled(count, units);
}

struct text text_bytes(uint64_t bytes)
{
	static const struct unit units[] = { { "B", 1024 },
					     { "KiB", 1024 },
					     { "MiB", 1024 },
					     { "GiB", 0 } };

	return scaled((double)bytes, units);
}

struct text text_duration(uint64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1000 }, { "us", 1000 }, { "ms", 1000 },	 { "s", 60 },
		{ "min", 60 },	{ "h", 24 },	{ "d", 365.25 }, { "y", 0 },
	};

	return scaled((double)ns, units);
}

struct text text_deadline(uint64_t deadline_ns, uint64_t now_ns)
{
	if (deadline_ns == TWHEEL_NEVER)
		return text_printf("never");
	if (deadline_ns > now_ns)
		return text_printf("in %s", text_duration(deadline_ns - now_ns).s);
	return text_printf("%s ago", text_duration(now_ns - deadline_ns).s);
}

const char *clock_name(uint32_t clock)
{
	if (clock_has_dates(clock))
		return clock == CLOCK_TAI ? "tai" : "realtime";
	return clock == CLOCK_BOOTTIME ? "boottime" : "monotonic";
}

bool clock_has_dates(uint32_t clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_TAI;
}

struct text text_date(uint64_t ns, uint32_t clock)
{
	const time_t seconds = (time_t)(ns / 1000000000);
	char date[sizeof("YYYY-MM-DD hh:mm:ss")];
	struct tm parts;

	strftime(date, sizeof(date), "%F %T", gmtime_r(&seconds, &parts));
	return text_printf("%s.%03u %s", date, (unsigned int)(ns / 1000000 % 1000),
			   clock == CLOCK_TAI ? "TAI" : "UTC");
}

uint64_t lateness_count(const struct twheel_counters *counters)
{
	uint64_t count = 0;

	for (int bucket = 0; bucket < TWHEEL_LATENESS_BUCKETS; bucket++)
		count += counters->lateness[bucket];
	return count;
}

int lateness_bucket(const struct twheel_counters *counters, unsigned int percent)
{
	uint64_t wanted = (lateness_count(counters) * percent + 99) / 100;
	int bucket = -1;

	for (uint64_t seen = 0; seen < wanted;)
		seen += counters->lateness[++bucket];
	return bucket;
}

struct text text_bucket(int bucket)
{
	if (bucket < 0)
		return text_printf("-");
	if (bucket == TWHEEL_LATENESS_BUCKETS - 1)
		return text_printf(">%s", text_duration(bucket_bound_ns(bucket - 1)).s);
	return text_printf("<%s", text_duration(bucket_bound_ns(bucket)).s);
}
