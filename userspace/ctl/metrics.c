// SPDX-License-Identifier: MIT
/* metrics: the text format of Prometheus, which wants each metric's samples together. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "text.h"
#include "users.h"

#define AT(member) offsetof(struct twheel_stats, member)

static const struct {
	const char *name;
	const char *type;
	size_t offset;
	const char *help;
} plain_metrics[] = {
	{ "armed_timers", "gauge", AT(armed), "Timers armed, periodic and due ones included." },
	{ "due_timers", "gauge", AT(due), "Timers that are due and have not been read." },
	{ "unclaimed_records", "gauge", AT(unclaimed), "Records read and not yet claimed." },
	{ "memory_bytes", "gauge", AT(memory_bytes), "Kernel memory of the wheel." },
	{ "fired_total", "counter", AT(counters.fired), "Records read." },
	{ "cascaded_total", "counter", AT(counters.cascaded), "Timers looked at above level 0." },
	{ "interrupts_total", "counter", AT(counters.interrupts), "Runs of the wheel's hrtimer." },
	{ "kicks_total", "counter", AT(counters.kicks), "System calls made by mapped inserts." },
	{ "wakeups_total", "counter", AT(counters.wakeups), "Times that waiters were signalled." },
};

static void print_heading(const char *name, const char *type, const char *help)
{
	printf("# HELP twheel_%s %s\n# TYPE twheel_%s %s\n", name, help, name, type);
}

static void print_name_label(const char *label, const char *name)
{
	struct text text = escape(name);

	printf(",%s=\"", label);
	for (const char *c = text.s; *c; c++) {
		if (*c == '"' || *c == '\\')
			putchar('\\');
		putchar(*c);
	}
	putchar('"');
}

/* The caller adds any labels of its own, the closing brace and the value. */
static void start_sample(const char *name, const struct wheel *wheel)
{
	printf("twheel_%s{wheel=\"%u\"", name, wheel->id);
	print_name_label("name", wheel->name);
	print_name_label("process", wheel->process);
}

static void print_info(const char *name, const struct wheel *wheel)
{
	start_sample(name, wheel);
	printf(",pid=\"%u\",uid=\"%u\",clock=\"%s\"} 1\n", wheel->pid, wheel->uid,
	       clock_name(wheel->clock));
}

static void print_tick(const char *name, const struct wheel *wheel)
{
	start_sample(name, wheel);
	printf("} %.6f\n", (double)wheel->tick_ns / 1e9);
}

static void print_slots(const char *name, const struct wheel *wheel)
{
	for (int level = 0; level <= TWHEEL_LEVELS; level++) {
		start_sample(name, wheel);
		printf(",level=\"%d\"} %llu\n", level, wheel->stats.occupied_slots[level]);
	}
}

static void print_lateness(const char *name, const struct wheel *wheel)
{
	const struct twheel_counters *counters = &wheel->stats.counters;
	uint64_t count = 0;

	for (int bucket = 0; bucket < TWHEEL_LATENESS_BUCKETS; bucket++) {
		count += counters->lateness[bucket];
		start_sample(text_printf("%s_bucket", name).s, wheel);
		if (bucket < TWHEEL_LATENESS_BUCKETS - 1)
			printf(",le=\"%.6f\"", (double)bucket_bound_ns(bucket) / 1e9);
		else
			printf(",le=\"+Inf\"");
		printf("} %" PRIu64 "\n", count);
	}
	start_sample(text_printf("%s_sum", name).s, wheel);
	printf("} %.6f\n", (double)counters->lateness_sum_us / 1e6);
	start_sample(text_printf("%s_count", name).s, wheel);
	printf("} %" PRIu64 "\n", count);
}

static const struct {
	const char *name;
	const char *type;
	void (*print)(const char *name, const struct wheel *wheel);
	const char *help;
} other_metrics[] = {
	{ "wheel_info", "gauge", print_info, "Who opened the wheel, and its clock." },
	{ "tick_seconds", "gauge", print_tick, "Length of the wheel's tick." },
	{ "occupied_slots", "gauge", print_slots, "Slots in use; level 6 is beyond the wheel." },
	{ "lateness_seconds", "histogram", print_lateness, "Time from due to read." },
};

static void print_user(const char *name, const struct user *user, uint64_t bytes)
{
	printf("twheel_%s{uid=\"%u\"} %" PRIu64 "\n", name, user->uid, bytes);
}

static int print_users(const struct wheels *wheels)
{
	struct users users;
	int ret = users_collect(&users, wheels);

	print_heading("user_bytes", "gauge", "Kernel memory of the wheels that the uid opened.");
	for (size_t i = 0; i < users.count; i++)
		print_user("user_bytes", &users.items[i], users.items[i].own_bytes);
	print_heading("user_charged_bytes", "gauge",
		      "What counts against the user's cap; uids may share it, so do not sum it.");
	for (size_t i = 0; i < users.count; i++)
		print_user("user_charged_bytes", &users.items[i], users.items[i].charged_bytes);
	print_heading("user_max_bytes", "gauge", "The cap on the memory of the user's wheels.");
	for (size_t i = 0; i < users.count; i++)
		print_user("user_max_bytes", &users.items[i], users.max_bytes);
	free(users.items);
	return ret;
}

int command_metrics(struct client *client, const struct options *options)
{
	struct wheels wheels;
	int ret = client_get_wheels(client, &wheels);

	for (size_t m = 0; m < COUNT_OF(plain_metrics) && !ret; m++) {
		print_heading(plain_metrics[m].name, plain_metrics[m].type, plain_metrics[m].help);
		for (size_t i = 0; i < wheels.count; i++) {
			const char *stats = (const char *)&wheels.items[i].stats;

			start_sample(plain_metrics[m].name, &wheels.items[i]);
			printf("} %llu\n", *(const __u64 *)(stats + plain_metrics[m].offset));
		}
	}
	for (size_t m = 0; m < COUNT_OF(other_metrics) && !ret; m++) {
		print_heading(other_metrics[m].name, other_metrics[m].type, other_metrics[m].help);
		for (size_t i = 0; i < wheels.count; i++)
			other_metrics[m].print(other_metrics[m].name, &wheels.items[i]);
	}
	if (!ret)
		ret = print_users(&wheels);
	if (!ret && !wheels.count)
		note_hidden_wheels();
	free(wheels.items);
	return ret;
}
