/* SPDX-License-Identifier: MIT */
/* Names and figures as people read them. */
#ifndef CTL_TEXT_H
#define CTL_TEXT_H

#include <stdbool.h>

#include "client.h"

/* Returned by value, so that several can be arguments of one printf(). */
struct text {
	char s[4 * TWHEEL_NAME_SIZE];
};

__attribute__((format(printf, 1, 2))) struct text text_printf(const char *format, ...);

/* Printable ASCII, with every other byte and the backslash as \xNN. */
struct text escape(const char *name);
/* The same, of any length. */
void print_escaped(const char *name);
/* The name itself if it is UTF-8, or else escaped. NULL if there is no memory. */
struct json_t *json_name(const char *name);
/* Print that, or null for NULL. Returns 0 or -ENOMEM. */
int print_json_text(const char *name);
struct text text_user(uint32_t uid);
struct text text_count(double count);
struct text text_bytes(uint64_t bytes);
struct text text_duration(uint64_t ns);
struct text text_deadline(uint64_t deadline_ns, uint64_t now_ns);
const char *clock_name(uint32_t clock);
/* Whether times on @clock count from 1970, and so have a text_date(). */
bool clock_has_dates(uint32_t clock);
struct text text_date(uint64_t ns, uint32_t clock);

/* What the lateness in a bucket is under; the last bucket has no such bound. */
static inline uint64_t bucket_bound_ns(int bucket)
{
	return 1000ULL << bucket;
}

uint64_t lateness_count(const struct twheel_counters *counters);
/* The bucket by which @percent of the records are counted, or -1 with no records. */
int lateness_bucket(const struct twheel_counters *counters, unsigned int percent);
struct text text_bucket(int bucket);

#endif /* CTL_TEXT_H */
