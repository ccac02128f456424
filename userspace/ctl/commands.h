/* SPDX-License-Identifier: MIT */
/* Each command prints to stdout, and returns 0 or a negative errno. */
#ifndef CTL_COMMANDS_H
#define CTL_COMMANDS_H

#include "table.h"

enum grouping {
	BY_NOTHING,
	BY_CALLBACK,
	BY_LABEL,
};

struct options {
	uint32_t wheel_id;
	bool json;
	enum column sort;
	double interval_seconds;
	/* 0 for no end. */
	uint32_t count;
	enum grouping by;
	/* 0 to find the process. */
	int pid;
};

int command_list(struct client *client, const struct options *options);
int command_show(struct client *client, const struct options *options);
int command_timers(struct client *client, const struct options *options);
int command_groups(struct client *client, const struct options *options);
int command_top(struct client *client, const struct options *options);
int command_metrics(struct client *client, const struct options *options);

/* Say on stderr that wheels may be hidden, if that is so. */
void note_hidden_wheels(void);

#endif /* CTL_COMMANDS_H */
