// SPDX-License-Identifier: MIT
/* top: full screen on a terminal, and one table after another anywhere else. */
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "text.h"
#include "visibility.h"

#define HEADING_LINE 2
#define KEYS	     "sort: armed growth due unclaimed fired late memory id (first letter); q quits"

struct top {
	struct table table;
	enum column sort;
	double interval_seconds;
	int error;
};

static struct text summary(const struct top *top)
{
	static const char *const whose[] = {
		[VISIBILITY_ALL] = "wheels",
		[VISIBILITY_USER] = "your wheels",
		[VISIBILITY_CONFINED_ROOT] = "visible wheels",
	};
	double armed = 0, due = 0;
	uint64_t bytes = 0;

	for (size_t i = 0; i < top->table.wheels.count; i++) {
		const struct twheel_stats *stats = &top->table.wheels.items[i].stats;

		armed += (double)stats->armed;
		due += (double)stats->due;
		bytes += stats->memory_bytes;
	}
	return text_printf("%s: %zu, armed %s, due %s, memory %s; by %s", whose[visibility()],
			   top->table.wheels.count, text_count(armed).s, text_count(due).s,
			   text_bytes(bytes).s, column_name(top->sort));
}

static int milliseconds_left(const struct top *top)
{
	double left = top->table.sampled_at + top->interval_seconds - monotonic_seconds();

	return left > 0 ? (int)(left * 1000) + 1 : 0;
}

static void draw(struct top *top)
{
	char *text, *rest;

	table_sort(&top->table, top->sort);
	text = table_text(&top->table);
	if (!text)
		top->error = -ENOMEM;
	rest = text;
	erase();
	mvaddnstr(0, 0, summary(top).s, COLS);
	mvaddnstr(1, 0, KEYS, COLS);
	for (int line = HEADING_LINE; rest && line < LINES; line++)
		mvaddnstr(line, 0, strsep(&rest, "\n"), COLS);
	mvchgat(HEADING_LINE, 0, -1, A_REVERSE, 0, NULL);
	free(text);
	refresh();
}

/* Take keys until the next sample is due. Return: whether to go on. */
static bool show_on_screen(struct top *top)
{
	struct pollfd keyboard = { .fd = STDIN_FILENO };

	do {
		int key;

		draw(top);
		timeout(milliseconds_left(top));
		key = getch();
		/* After a hang-up, getch() would fail at once for ever. */
		if (top->error || key == 'q' || key == 'Q' || poll(&keyboard, 1, 0) > 0)
			return false;
		if (column_by_key(key) != COLUMNS)
			top->sort = column_by_key(key);
	} while (milliseconds_left(top));
	return true;
}

static bool show_as_text(struct top *top, bool last)
{
	table_sort(&top->table, top->sort);
	puts(summary(top).s);
	top->error = table_print(&top->table);
	putchar('\n');
	if (fflush(stdout) || last || top->error)
		return false;
	poll(NULL, 0, milliseconds_left(top));
	return true;
}

int command_top(struct client *client, const struct options *options)
{
	struct top top = {
		.table.live = true,
		.sort = options->sort,
		.interval_seconds = options->interval_seconds,
	};
	SCREEN *screen = NULL;
	uint64_t shown = 0;

	if (!options->count && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		screen = newterm(NULL, stdout, stdin);
	if (screen) {
		cbreak();
		noecho();
		keypad(stdscr, true);
		curs_set(0);
	} else {
		note_hidden_wheels();
	}
	do {
		top.error = table_refresh(&top.table, client);
	} while (!top.error &&
		 (screen ? show_on_screen(&top) : show_as_text(&top, ++shown == options->count)));
	if (screen) {
		endwin();
		delscreen(screen);
	}
	table_free(&top.table);
	return top.error;
}
