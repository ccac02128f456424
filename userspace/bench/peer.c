// SPDX-License-Identifier: MIT
/* Finding the peers that were linked in. */
#include "peer.h"

#define NEEDS(package) "install " package ", and build twheel-bench again"
#define RIVAL	       "use build/tests/bench-rivals, from make bench"

static const struct peer optional[] = {
	{ .name = "io_uring", .missing = NEEDS("liburing-dev") },
	{ .name = "libev", .missing = NEEDS("libev-dev") },
	{ .name = "libev-again", .missing = NEEDS("libev-dev") },
	{ .name = "libev-lazy", .missing = NEEDS("libev-dev") },
	{ .name = "libevent", .missing = NEEDS("libevent-dev") },
	{ .name = "libevent-common", .missing = NEEDS("libevent-dev") },
	{ .name = "libuv", .missing = NEEDS("libuv1-dev") },
	{ .name = "haproxy", .missing = RIVAL },
	{ .name = "nginx", .missing = RIVAL },
	{ .name = "tor", .missing = RIVAL },
};

const struct peer *peer_find(const char *name)
{
	for (const struct peer *const *peer = first_peer; peer < end_of_peers; peer++)
		if (!strcasecmp((*peer)->name, name))
			return *peer;
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		if (!strcasecmp(optional[i].name, name))
			return &optional[i];
	return NULL;
}

const struct peer *peer_after(const struct peer *previous)
{
	const struct peer *next = NULL;

	for (const struct peer *const *peer = first_peer; peer < end_of_peers; peer++)
		if ((!previous || strcmp((*peer)->name, previous->name) > 0) &&
		    (!next || strcmp((*peer)->name, next->name) < 0))
			next = *peer;
	return next;
}
