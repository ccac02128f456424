// SPDX-License-Identifier: MIT
#include "connection.h"

#include "ledger.h"

struct connection *connections;

void connections_open(uint32_t count)
{
	uintptr_t memory;

	if (connections)
		return;
	/* One more, so that each can start a cache line. */
	memory = (uintptr_t)allocate(count + 1, sizeof(*connections));
	connections = (void *)(memory + -memory % sizeof(*connections));
}

void connection_fired(uint32_t index)
{
	connection_touch(index);
	ledger_note(index);
}
