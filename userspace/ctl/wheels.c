// SPDX-License-Identifier: MIT
/* list and show, for people and as JSON. */
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "text.h"
#include "users.h"

#define BAR "########################################"

static json_t *json_figures(const __u64 *figures, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++) {
		if (json_array_append_new(array, json_integer((json_int_t)figures[i]))) {
			json_decref(array);
			return NULL;
		}
	}
	return array;
}

static json_t *json_wheel(const struct wheel *wheel)
{
	const struct twheel_stats *stats = &wheel->stats;
	const struct twheel_counters *counters = &stats->counters;
	const struct {
		const char *key;
		json_t *value;
	} members[] = {
		{ "id", json_integer(wheel->id) },
		{ "name", json_name(wheel->name) },
		{ "process", json_name(wheel->process) },
		{ "pid", wheel->pid ? json_integer(wheel->pid) : json_null() },
		{ "uid", json_integer(wheel->uid) },
		{ "clock", json_string(clock_name(wheel->clock)) },
		{ "tick_ns", json_integer(wheel->tick_ns) },
		{ "limit", json_integer(wheel->limit) },
		{ "capacity", json_integer(wheel->capacity) },
		{ "armed", json_integer(stats->armed) },
		{ "due", json_integer(stats->due) },
		{ "unclaimed", json_integer(stats->unclaimed) },
		{ "memory_bytes", json_integer(stats->memory_bytes) },
		{ "occupied_slots", json_figures(stats->occupied_slots, TWHEEL_LEVELS + 1) },
		{ "fired", json_integer(counters->fired) },
		{ "cascaded", json_integer(counters->cascaded) },
		{ "interrupts", json_integer(counters->interrupts) },
		{ "kicks", json_integer(counters->kicks) },
		{ "wakeups", json_integer(counters->wakeups) },
		{ "lateness_sum_us", json_integer(counters->lateness_sum_us) },
		{ "lateness", json_figures(counters->lateness, TWHEEL_LATENESS_BUCKETS) },
		{ "user_bytes", json_integer(wheel->user_bytes) },
		{ "user_max_bytes", json_integer(wheel->user_max_bytes) },
	};
	json_t *object = json_object();
	int failed = 0;

	for (size_t i = 0; i < COUNT_OF(members); i++)
		failed |= json_object_set_new(object, members[i].key, members[i].value);
	if (!failed)
		return object;
	json_decref(object);
	return NULL;
}

static json_t *json_readers(const struct readers *readers)
{
	json_t *array = json_array();

	for (size_t i = 0; i < readers->count; i++) {
		const struct reader *reader = &readers->items[i];

		if (json_array_append_new(array,
					  json_pack("{s:o,s:I}", "pid",
						    reader->pid ? json_integer(reader->pid) :
								  json_null(),
						    "records", (json_int_t)reader->records))) {
			json_decref(array);
			return NULL;
		}
	}
	return array;
}

/* In ASCII, because a terminal obeys some characters beyond it. main() sees write errors. */
static int print_json(const struct wheel *wheel, const struct readers *readers)
{
	json_t *object = json_wheel(wheel);

	if (!object || (readers && json_object_set_new(object, "readers", json_readers(readers)))) {
		json_decref(object);
		return -ENOMEM;
	}
	json_dumpf(object, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	json_decref(object);
	return 0;
}

static int print_json_array(const struct table *table)
{
	int ret = 0;

	putchar('[');
	for (size_t i = 0; i < table->wheels.count && !ret; i++) {
		fputs(i ? ",\n" : "\n", stdout);
		ret = print_json(table->rows[i].wheel, NULL);
	}
	if (!ret)
		puts("\n]");
	return ret;
}

/* Under the table, so that its columns stay as they are. */
static int print_users(const struct wheels *wheels)
{
	struct users users;
	int ret = users_collect(&users, wheels);

	for (size_t i = 0; i < users.count; i++)
		printf("%suser %s: %s\n", i ? "" : "\n", text_user(users.items[i].uid).s,
		       text_quota(users.items[i].charged_bytes, users.max_bytes).s);
	free(users.items);
	return ret;
}

int command_list(struct client *client, const struct options *options)
{
	struct table table = {};
	int ret = table_refresh(&table, client);

	if (ret)
		return ret;
	table_sort(&table, options->sort);
	ret = options->json ? print_json_array(&table) : table_print(&table);
	if (!ret && !options->json)
		ret = print_users(&table.wheels);
	if (!options->json || !table.wheels.count)
		note_hidden_wheels();
	table_free(&table);
	return ret;
}

static void print_lateness(const struct twheel_counters *counters)
{
	uint64_t count = lateness_count(counters);
	int bucket = 0;

	if (!count) {
		puts("lateness    nothing has been read");
		return;
	}
	printf("lateness    mean %s, median %s, p99 %s\n",
	       text_duration(counters->lateness_sum_us / count * 1000).s,
	       text_bucket(lateness_bucket(counters, 50)).s,
	       text_bucket(lateness_bucket(counters, 99)).s);
	while (!counters->lateness[bucket])
		bucket++;
	for (; bucket <= lateness_bucket(counters, 100); bucket++) {
		uint64_t records = counters->lateness[bucket];
		int bar = (int)((records * (sizeof(BAR) - 1) + count - 1) / count);

		printf("%10s  %-6s%.*s\n", text_bucket(bucket).s, text_count((double)records).s,
		       bar, BAR);
	}
}

static void print_readers(const struct readers *readers)
{
	for (size_t i = 0; i < readers->count; i++) {
		const struct reader *reader = &readers->items[i];
		const unsigned long long records = reader->records;

		if (reader->pid)
			printf("reader      pid %u holds %llu\n", reader->pid, records);
		else
			printf("reader      those gone, or in another pid namespace, hold %llu\n",
			       records);
	}
}

static void print_wheel(const struct wheel *wheel, const struct readers *readers)
{
	const struct twheel_stats *stats = &wheel->stats;

	printf("id          %u\n", wheel->id);
	printf("name        %s\n", escape(*wheel->name ? wheel->name : "-").s);
	printf("process     %s\n", escape(wheel->process).s);
	if (wheel->pid)
		printf("pid         %u\n", wheel->pid);
	else
		puts("pid         gone, or in another pid namespace");
	printf("user        %s\n", text_user(wheel->uid).s);
	printf("clock       %s\n", clock_name(wheel->clock));
	printf("tick        %s\n", text_duration(wheel->tick_ns).s);
	printf("memory      %s, for %u indexes of at most %u\n", text_bytes(stats->memory_bytes).s,
	       wheel->capacity, wheel->limit);
	printf("user total  %s\n", text_quota(wheel->user_bytes, wheel->user_max_bytes).s);
	printf("armed       %llu\n", stats->armed);
	printf("due         %llu\n", stats->due);
	printf("unclaimed   %llu\n", stats->unclaimed);
	print_readers(readers);
	printf("slots      ");
	for (int level = 0; level < TWHEEL_LEVELS; level++)
		printf(" %llu", stats->occupied_slots[level]);
	printf(" in use at levels 0 to %d, %llu beyond\n", TWHEEL_LEVELS - 1,
	       stats->occupied_slots[TWHEEL_LEVELS]);
	printf("fired       %llu\n", stats->counters.fired);
	printf("cascaded    %llu\n", stats->counters.cascaded);
	printf("interrupts  %llu\n", stats->counters.interrupts);
	printf("kicks       %llu\n", stats->counters.kicks);
	printf("wakeups     %llu\n", stats->counters.wakeups);
	print_lateness(&stats->counters);
}

int command_show(struct client *client, const struct options *options)
{
	struct readers readers = {};
	struct wheel wheel;
	int ret = client_get_wheel(client, options->wheel_id, &wheel);

	ret = ret ?: client_get_readers(client, options->wheel_id, &readers);
	if (!ret && options->json) {
		ret = print_json(&wheel, &readers);
		putchar('\n');
	} else if (!ret) {
		print_wheel(&wheel, &readers);
	}
	free(readers.items);
	return ret;
}
