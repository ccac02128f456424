// SPDX-License-Identifier: MIT
/* Finding the peers that were linked in. */
#include "peer.h"

const struct peer *peer_find(const char *name)
{
	for (const struct peer *const *peer = first_peer; peer < end_of_peers; peer++)
		if (!strcasecmp((*peer)->name, name))
			return *peer;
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
