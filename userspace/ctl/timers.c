// SPDX-License-Identifier: MIT
/* timers. There may be millions, so each is printed as it arrives. */
#include <errno.h>
#include <stdio.h>

#include "commands.h"
#include "text.h"

#define LINE_FORMAT "%8s %3s %-9s %-8s %-*s %s\n"

struct listing {
	bool json;
	bool started;
	uint32_t clock;
};

static int deadline_width(const struct listing *listing)
{
	return clock_has_dates(listing->clock) ? 41 : 12;
}

static const char *state_name(const struct twheel_result *timer)
{
	if (timer->state == TWHEEL_FIRED)
		return "unclaimed";
	return timer->flags & TWHEEL_RESULT_DUE ? "due" : "waiting";
}

/* A program can write the fourth value into its own words. */
static const char *priority_name(const struct twheel_result *timer)
{
	static const char *const names[] = { "normal", "high", "low" };

	return timer->priority < COUNT_OF(names) ? names[timer->priority] : "invalid";
}

static const char *missed_name(const struct twheel_result *timer)
{
	static const char *const names[] = { "count", "burst", "delay" };

	return timer->missed < COUNT_OF(names) ? names[timer->missed] : "invalid";
}

static void print_line(const struct listing *listing, const struct twheel_lookup *lookup,
		       uint64_t now_ns)
{
	const struct twheel_result *timer = &lookup->result;
	struct text deadline = text_deadline(timer->deadline_ns, now_ns), period;

	if (timer->deadline_ns != TWHEEL_NEVER && clock_has_dates(listing->clock))
		deadline = text_printf("%s, %s", text_date(timer->deadline_ns, listing->clock).s,
				       deadline.s);
	if (timer->period_ns)
		period = text_printf("%s, %s", text_duration(timer->period_ns).s,
				     missed_name(timer));
	else
		period = text_printf("-");
	printf(LINE_FORMAT, text_printf("%u", TWHEEL_ID_INDEX(lookup->id)).s,
	       text_printf("%u", timer->tag).s, state_name(timer), priority_name(timer),
	       deadline_width(listing), deadline.s, period.s);
}

/* Not through Jansson, whose integers cannot hold every period. No user's text is in it. */
static void print_object(const struct twheel_lookup *lookup, uint64_t now_ns)
{
	const struct twheel_result *timer = &lookup->result;

	printf("{\"index\":%u,\"tag\":%u,\"state\":\"%s\",\"priority\":\"%s\",",
	       TWHEEL_ID_INDEX(lookup->id), timer->tag, state_name(timer), priority_name(timer));
	if (timer->deadline_ns == TWHEEL_NEVER)
		printf("\"deadline_ns\":null,\"remaining_ns\":null,");
	else
		printf("\"deadline_ns\":%llu,\"remaining_ns\":%lld,", timer->deadline_ns,
		       (long long)(timer->deadline_ns - now_ns));
	if (timer->period_ns)
		printf("\"period_ns\":%llu,\"missed\":\"%s\"}", timer->period_ns,
		       missed_name(timer));
	else
		printf("\"period_ns\":null,\"missed\":null}");
}

/* Put off until the kernel has answered, so that a refusal prints nothing. */
static void start(struct listing *listing)
{
	if (listing->json)
		putchar('[');
	else
		printf(LINE_FORMAT, "INDEX", "TAG", "STATE", "PRIORITY", deadline_width(listing),
		       "DEADLINE", "PERIOD");
	listing->started = true;
}

static int print_timer(void *context, const struct twheel_lookup *timer, uint64_t now_ns)
{
	struct listing *listing = context;
	bool first = !listing->started;

	if (first)
		start(listing);
	if (listing->json) {
		fputs(first ? "\n" : ",\n", stdout);
		print_object(timer, now_ns);
	} else {
		print_line(listing, timer, now_ns);
	}
	return ferror(stdout) ? -errno : 0;
}

int command_timers(struct client *client, const struct options *options)
{
	struct listing listing = { .json = options->json };
	struct wheel wheel;
	int ret;

	if (options->by)
		return command_groups(client, options);
	ret = client_get_wheel(client, options->wheel_id, &wheel);
	if (ret)
		return ret;
	listing.clock = wheel.clock;
	ret = client_visit_timers(client, options->wheel_id, print_timer, &listing);
	if (ret)
		return ret == -ENOENT && listing.started ? -ESTALE : ret;
	if (!listing.started)
		start(&listing);
	if (listing.json)
		puts("\n]");
	return 0;
}
