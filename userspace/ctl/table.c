// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "table.h"
#include "text.h"

/* A wider cell pushes its own line out, and not every line. */
#define MAX_WIDTH 15

static const struct {
	/* In list and in top; NULL where the column is left out. */
	const char *heading;
	const char *live_heading;
	/* NULL if the table cannot be sorted by it. */
	const char *sort_name;
	bool left_aligned;
} columns[COLUMNS] = {
	[COLUMN_ID] = { "ID", "ID", "id", false },
	[COLUMN_PID] = { "PID", "PID", NULL, false },
	[COLUMN_USER] = { "USER", NULL, NULL, true },
	[COLUMN_ARMED] = { "ARMED", "ARMED", "armed", false },
	[COLUMN_GROWTH] = { NULL, "GROWTH", "growth", false },
	[COLUMN_DUE] = { "DUE", "DUE", "due", false },
	[COLUMN_UNCLAIMED] = { "UNCL", "UNCL", "unclaimed", false },
	[COLUMN_FIRED] = { "FIRED", "FIRED/S", "fired", false },
	[COLUMN_LATE] = { "LATE99", "LATE99", "late", false },
	[COLUMN_MEMORY] = { "MEMORY", "MEMORY", "memory", false },
	[COLUMN_PROCESS] = { "PROCESS", "PROCESS", NULL, true },
	[COLUMN_NAME] = { "NAME", "NAME", NULL, true },
};

enum column column_by_name(const char *name)
{
	for (enum column column = 0; column < COLUMNS; column++)
		if (columns[column].sort_name && !strcmp(columns[column].sort_name, name))
			return column;
	return COLUMNS;
}

enum column column_by_key(int key)
{
	for (enum column column = 0; column < COLUMNS; column++)
		if (columns[column].sort_name && *columns[column].sort_name == key)
			return column;
	return COLUMNS;
}

const char *column_name(enum column column)
{
	return columns[column].sort_name;
}

double monotonic_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double figure(const struct row *row, enum column column)
{
	const struct twheel_stats *stats = &row->wheel->stats;

	switch (column) {
	case COLUMN_ARMED:
		return (double)stats->armed;
	case COLUMN_GROWTH:
		return row->growth;
	case COLUMN_DUE:
		return (double)stats->due;
	case COLUMN_UNCLAIMED:
		return (double)stats->unclaimed;
	case COLUMN_FIRED:
		return row->fired;
	case COLUMN_LATE:
		return row->late_bucket;
	case COLUMN_MEMORY:
		return (double)stats->memory_bytes;
	default:
		return 0;
	}
}

static struct text cell(const struct row *row, enum column column)
{
	const struct wheel *wheel = row->wheel;

	switch (column) {
	case COLUMN_ID:
		return text_printf("%u", wheel->id);
	case COLUMN_PID:
		return wheel->pid ? text_printf("%u", wheel->pid) : text_printf("-");
	case COLUMN_USER:
		return text_user(wheel->uid);
	case COLUMN_GROWTH:
		if (row->growth < 0)
			return text_printf("-%s", text_count(-row->growth).s);
		return text_printf("%s%s", row->growth > 0 ? "+" : "", text_count(row->growth).s);
	case COLUMN_FIRED:
		return row->fired < 0 ? text_printf("-") : text_count(row->fired);
	case COLUMN_LATE:
		return text_bucket(row->late_bucket);
	case COLUMN_MEMORY:
		return text_bytes(wheel->stats.memory_bytes);
	case COLUMN_PROCESS:
		return escape(*wheel->process ? wheel->process : "-");
	case COLUMN_NAME:
		return escape(*wheel->name ? wheel->name : "-");
	default:
		return text_count(figure(row, column));
	}
}

static const char *heading(const struct table *table, enum column column)
{
	return table->live ? columns[column].live_heading : columns[column].heading;
}

static void measure_columns(struct table *table)
{
	for (enum column column = 0; column < COLUMNS; column++) {
		if (!heading(table, column))
			continue;
		/* Columns never shrink, so that a live table keeps still. */
		if (!table->widths[column])
			table->widths[column] = (int)strlen(heading(table, column));
		for (size_t i = 0; i < table->wheels.count; i++) {
			int width = (int)strlen(cell(&table->rows[i], column).s);

			if (width > table->widths[column] && width <= MAX_WIDTH)
				table->widths[column] = width;
		}
	}
}

/* @before is NULL for a wheel that was not in the last sample. */
static struct row live_row(const struct wheel *wheel, const struct row *before, double seconds)
{
	struct twheel_counters recent = wheel->stats.counters;
	struct row row = { .wheel = wheel, .fired = -1 };

	if (before) {
		const struct twheel_stats *old = &before->wheel->stats;

		row.growth = before->growth + (double)wheel->stats.armed - (double)old->armed;
		row.fired = (double)(recent.fired - old->counters.fired) / seconds;
		for (int bucket = 0; bucket < TWHEEL_LATENESS_BUCKETS; bucket++)
			recent.lateness[bucket] -= old->counters.lateness[bucket];
	}
	row.late_bucket = lateness_bucket(&recent, 99);
	return row;
}

int table_refresh(struct table *table, struct client *client)
{
	double now = monotonic_seconds();
	struct wheels wheels;
	int ret = client_get_wheels(client, &wheels);
	struct row *rows = calloc(wheels.count + 1, sizeof(*rows));
	size_t old = 0;

	if (ret || !rows) {
		free(wheels.items);
		free(rows);
		return ret ?: -ENOMEM;
	}
	table_sort(table, COLUMN_ID);
	for (size_t i = 0; i < wheels.count; i++) {
		const struct wheel *wheel = &wheels.items[i];
		const struct row *before = NULL;

		for (; old < table->wheels.count && table->rows[old].wheel->id <= wheel->id; old++)
			if (table->rows[old].wheel->id == wheel->id)
				before = &table->rows[old];
		rows[i] = live_row(wheel, before, now - table->sampled_at);
		if (!table->live)
			rows[i].fired = (double)wheel->stats.counters.fired;
	}
	table_free(table);
	table->wheels = wheels;
	table->rows = rows;
	table->sampled_at = now;
	measure_columns(table);
	return 0;
}

/* The largest figure first, and then the lowest id. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	enum column column = *(enum column *)context;

	if (figure(a, column) != figure(b, column))
		return figure(a, column) > figure(b, column) ? -1 : 1;
	return (a->wheel->id > b->wheel->id) - (a->wheel->id < b->wheel->id);
}

void table_sort(struct table *table, enum column column)
{
	if (table->rows)
		qsort_r(table->rows, table->wheels.count, sizeof(*table->rows), compare_rows,
			&column);
}

void table_line(const struct table *table, const struct row *row, char line[TABLE_LINE_SIZE])
{
	int length = 0;

	for (enum column column = 0; column < COLUMNS && length < TABLE_LINE_SIZE; column++) {
		int width = column == COLUMNS - 1 ? 0 : table->widths[column];
		struct text text;

		if (!heading(table, column))
			continue;
		text = row ? cell(row, column) : text_printf("%s", heading(table, column));
		length += snprintf(line + length, TABLE_LINE_SIZE - length, "%s%*s",
				   column ? " " : "", columns[column].left_aligned ? -width : width,
				   text.s);
	}
}

void table_print(const struct table *table)
{
	char line[TABLE_LINE_SIZE];

	table_line(table, NULL, line);
	puts(line);
	for (size_t i = 0; i < table->wheels.count; i++) {
		table_line(table, &table->rows[i], line);
		puts(line);
	}
}

void table_free(struct table *table)
{
	free(table->wheels.items);
	free(table->rows);
}
