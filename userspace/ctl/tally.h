/* SPDX-License-Identifier: MIT */
/* Counting a wheel's armed timers by callback or by label. */
#ifndef CTL_TALLY_H
#define CTL_TALLY_H

#include "client.h"
#include "remote.h"
#include "symbols.h"

struct group {
	enum kind kind;
	/* Any bytes. Only for KIND_TEXT. */
	char *text;
	/* Only for KIND_FUNCTION. */
	struct symbol symbol;
	uint64_t armed;
	uint64_t nearest_ns, furthest_ns;
};

struct tally {
	/* The largest first. */
	struct group **groups;
	size_t count;
	/* The wheel's clock, as the last timers were read. */
	uint64_t now_ns;
	/* Timers with the objects' tag, and timers of which the handle knew nothing. */
	uint64_t objects, unexplained;
};

/* With no @handle, nothing is known of any timer. Free the tally even after a failure. */
int tally_take(struct tally *tally, struct client *client, uint32_t wheel_id, struct handle *handle,
	       bool by_label);
void tally_free(struct tally *tally);

#endif /* CTL_TALLY_H */
