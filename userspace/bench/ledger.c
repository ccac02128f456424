// SPDX-License-Identifier: MIT
#include "ledger.h"

#include <inttypes.h>

uint64_t *ledger_deadlines;

static uint32_t size;
static uint32_t logged;
static uint32_t stamped;
static uint32_t *indexes;
/* When each entry was logged; 0 if only a later entry tells. */
static uint64_t *times;

void ledger_open(uint32_t timers)
{
	size = timers;
	ledger_deadlines = allocate(timers, sizeof(*ledger_deadlines));
	indexes = allocate(timers, sizeof(*indexes));
	times = allocate(timers, sizeof(*times));
}

void ledger_note(uint32_t index)
{
	if (logged == size)
		errx(EXIT_FAILURE, "more timers fired than were armed");
	indexes[logged++] = index;
}

void ledger_note_time(uint32_t index)
{
	ledger_note(index);
	ledger_stamp();
}

void ledger_stamp(void)
{
	if (stamped == logged)
		return;
	stamped = logged;
	times[logged - 1] = clock_now();
}

uint32_t ledger_count(void)
{
	return logged;
}

void ledger_judge(uint32_t index, uint64_t deadline_ns, uint64_t now_ns)
{
	if (!deadline_ns)
		errx(EXIT_FAILURE, "timer %u fired twice, or after it was cancelled", index);
	if (now_ns < deadline_ns)
		errx(EXIT_FAILURE, "timer %u fired %" PRIu64 " ns early", index,
		     deadline_ns - now_ns);
}

uint32_t ledger_verify(uint64_t *late_ns)
{
	uint32_t count = logged;
	uint64_t now_ns = 0;

	for (uint32_t entry = logged; entry--;) {
		uint32_t index = indexes[entry];

		if (index >= size)
			errx(EXIT_FAILURE, "timer %u fired, and there is none", index);
		now_ns = times[entry] ?: now_ns;
		ledger_judge(index, ledger_deadlines[index], now_ns);
		if (late_ns)
			late_ns[entry] = now_ns - ledger_deadlines[index];
		times[entry] = 0;
		ledger_deadlines[index] = 0;
	}
	for (uint32_t index = 0; index < size; index++)
		if (ledger_deadlines[index])
			errx(EXIT_FAILURE, "timer %u never fired", index);
	logged = 0;
	stamped = 0;
	return count;
}
