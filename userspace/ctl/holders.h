/* SPDX-License-Identifier: MIT */
/* Choosing the process that can say what a wheel's timers are. */
#ifndef CTL_HOLDERS_H
#define CTL_HOLDERS_H

#include "commands.h"
#include "tally.h"

/* The tally of the best. If there is none it says why, and ends the program. */
int holders_tally(struct tally *tally, struct client *client, const struct options *options);

#endif /* CTL_HOLDERS_H */
