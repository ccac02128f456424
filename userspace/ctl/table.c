// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "table.h"
#include "text.h"

static const struct {
	/* In list and in top; NULL where the column is left out. */
	const char *heading;
	const char *live_heading;
	const char *name;
	/* What sorts by it in top, or 0. */
	char key;
	bool is_text;
} columns[COLUMNS] = {
	[COLUMN_ID] = { "ID", "ID", "id", 'i', false },
	[COLUMN_PID] = { "PID", "PID", "pid", 0, false },
	[COLUMN_USER] = { "USER", NULL, "user", 0, true },
	[COLUMN_ARMED] = { "ARMED", "ARMED", "armed", 'a', false },
	[COLUMN_GROWTH] = { NULL, "GROWTH", "growth", 'g', false },
	[COLUMN_DUE] = { "DUE", "DUE", "due", 'd', false },
	[COLUMN_UNCLAIMED] = { "UNCL", "UNCL", "unclaimed", 'u', false },
	[COLUMN_FIRED] = { "FIRED", "FIRED/S", "fired", 'f', false },
	[COLUMN_LATE] = { "LATE99", "LATE99", "late", 'l', false },
	[COLUMN_MEMORY] = { "MEMORY", "MEMORY", "memory", 'm', false },
	[COLUMN_PROCESS] = { "PROCESS", "PROCESS", "process", 0, true },
	[COLUMN_NAME] = { "NAME", "NAME", "name", 0, true },
};

enum column column_by_name(const char *name)
{
	enum column found = COLUMNS;
	unsigned int matches = 0;
	size_t length;

	name += strspn(name, " ");
	for (length = strlen(name); length && name[length - 1] == ' ';)
		length--;
	/* A heading of list is either that of top or the name. */
	for (enum column column = 0; column < COLUMNS; column++) {
		const char *heading = columns[column].live_heading ?: columns[column].heading;

		if (!strncasecmp(name, columns[column].name, length) ||
		    !strncasecmp(name, heading, length)) {
			found = column;
			matches++;
		}
	}
	return matches == 1 ? found : COLUMNS;
}

enum column column_by_key(int key)
{
	for (enum column column = 0; column < COLUMNS; column++)
		if (columns[column].key &&
		    (key == columns[column].key || key == toupper(columns[column].key)))
			return column;
	return COLUMNS;
}

const char *column_name(enum column column)
{
	return columns[column].name;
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
	case COLUMN_PID:
		/* Negated, so that the lowest comes first. */
		return -(double)row->wheel->pid;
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
	return 0;
}

/* Text in alphabetical order or the largest figure first, and then the lowest id. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	enum column column = *(enum column *)context;
	int order = columns[column].is_text ? strcasecmp(cell(a, column).s, cell(b, column).s) : 0;

	if (order)
		return order;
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

/* The headings if @row is NULL, as the library leaves its own out of an empty table. */
static bool add_line(struct libscols_table *layout, const struct table *table,
		     const struct row *row)
{
	struct libscols_line *line = scols_table_new_line(layout, NULL);
	bool ok = line;

	for (enum column column = 0; ok && column < COLUMNS; column++)
		ok = !scols_line_set_data(line, column,
					  row ? cell(row, column).s : heading(table, column));
	return ok;
}

char *table_text(struct table *table)
{
	struct libscols_table *layout = scols_new_table();
	char *text = NULL;
	/* The cells are escaped already, and must not be cut to a terminal's width. */
	bool ok = layout && !scols_table_enable_noheadings(layout, true) &&
		  !scols_table_enable_noencoding(layout, true) &&
		  !scols_table_set_termforce(layout, SCOLS_TERMFORCE_NEVER);

	for (enum column column = 0; ok && column < COLUMNS; column++)
		ok = scols_table_new_column(layout, "", (double)table->widths[column],
					    (columns[column].is_text ? 0 : SCOLS_FL_RIGHT) |
						    (heading(table, column) ? 0 : SCOLS_FL_HIDDEN));
	for (size_t i = 0; ok && i <= table->wheels.count; i++)
		ok = add_line(layout, table, i ? &table->rows[i - 1] : NULL);
	ok = ok && !scols_print_table_to_string(layout, &text);
	/* Columns of figures never shrink, so that a live table keeps still. */
	for (enum column column = 0; ok && column < COLUMN_PROCESS; column++)
		table->widths[column] =
			scols_column_get_width(scols_table_get_column(layout, column));
	scols_unref_table(layout);
	return text;
}

int table_print(struct table *table)
{
	char *text = table_text(table);

	if (!text)
		return -ENOMEM;
	puts(text);
	free(text);
	return 0;
}

void table_free(struct table *table)
{
	free(table->wheels.items);
	free(table->rows);
}
