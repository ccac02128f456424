/* SPDX-License-Identifier: MIT */
/* The table of wheels that list prints once, and top again and again. */
#ifndef CTL_TABLE_H
#define CTL_TABLE_H

#include <stdbool.h>

#include "client.h"

enum column {
	COLUMN_ID,
	COLUMN_PID,
	COLUMN_USER,
	COLUMN_ARMED,
	COLUMN_GROWTH,
	COLUMN_DUE,
	COLUMN_UNCLAIMED,
	COLUMN_FIRED,
	COLUMN_LATE,
	COLUMN_MEMORY,
	COLUMN_PROCESS,
	COLUMN_NAME,
	COLUMNS,
};

struct row {
	const struct wheel *wheel;
	/* Timers armed, less those armed when the wheel was first seen. */
	double growth;
	/* A total; in a live table a rate, which is negative until the second sample. */
	double fired;
	/* Of the 99th percentile, since the last sample if there was one. */
	int late_bucket;
};

/* Start with all but @live zeroed. */
struct table {
	bool live;
	struct wheels wheels;
	/* One for each wheel. */
	struct row *rows;
	double sampled_at;
	size_t widths[COLUMNS];
};

/*
 * The column for the start of a heading or name, or for a key in top, in any case;
 * COLUMNS unless there is exactly one.
 */
enum column column_by_name(const char *name);
enum column column_by_key(int key);
const char *column_name(enum column column);

double monotonic_seconds(void);

int table_refresh(struct table *table, struct client *client);
void table_sort(struct table *table, enum column column);
/* The headings, and a line for each row. The caller frees it. NULL if out of memory. */
char *table_text(struct table *table);
int table_print(struct table *table);
void table_free(struct table *table);

#endif /* CTL_TABLE_H */
