// SPDX-License-Identifier: MIT
/* A worker can die between a call and its note, so each check allows for just that. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "prefork.h"

struct ledger *ledger;

static __thread uint16_t this_runner;
static __thread struct entry *last_run;

void ledger_map(void)
{
	ledger = mmap(NULL, sizeof(*ledger), PROT_READ | PROT_WRITE, MAP_SHARED, LEDGER_FD, 0);
	if (ledger == MAP_FAILED)
		err(1, "mapping the ledger");
}

struct entry *session_of(uint64_t id)
{
	if (id >> 32 >= GENERATIONS || id >> 32 < 256 || TWHEEL_ID_INDEX(id) >= INDEXES)
		errx(1, "no room in the ledger for id %#llx", (unsigned long long)id);
	return &ledger->sessions[id >> 32][TWHEEL_ID_INDEX(id)];
}

static struct entry *entry_of(const struct twheel_expiry *expiry)
{
	const uint64_t period = (expiry->deadline_ns - ledger->first_period_ns) / PERIOD_NS;

	for (int job = 0; job < JOBS; job++)
		if (expiry->id == ledger->jobs[job] && period < PERIODS)
			return &ledger->periods[period][job];
	return session_of(expiry->id);
}

static void close_last_run(void)
{
	if (!last_run)
		return;
	last_run->closed = true;
	if (last_run->runner != this_runner)
		errx(1, "repeated while its reader lived");
	last_run = NULL;
}

static void note(void *context, const struct twheel_expiry *expiry)
{
	struct entry *entry = entry_of(expiry);
	const uint16_t earlier_runner = atomic_exchange(&entry->runner, this_runner);

	close_last_run();
	if (twheel_now(wheel) < expiry->deadline_ns || expiry->deadline_ns < entry->not_before_ns)
		errx(1, "early: id %#llx", expiry->id);
	if (entry->closed)
		errx(1, "delivered again after its handler had returned: id %#llx", expiry->id);
	if (TWHEEL_REPEATED(expiry) && strcmp(ledger->sabotage, "unmark"))
		ledger->repeats++;
	else if (entry->firsts++ || earlier_runner)
		errx(1, "repeated with no mark: id %#llx", expiry->id);
	/* Long enough that many deaths come here. */
	for (volatile int work = 0; work < 300; work++)
		;
	entry->returns++;
	last_run = entry;
}

int dispatch_and_note(void)
{
	int count;

	if (!this_runner)
		this_runner = ledger->threads++ % UINT16_MAX + 1;
	count = must(twheel_dispatch(wheel, note, NULL), "twheel_dispatch");
	close_last_run();
	return count;
}

void ledger_audit(uint64_t periods_until_ns)
{
	const uint64_t periods = (periods_until_ns - ledger->first_period_ns) / PERIOD_NS;
	unsigned long fired = 0, cancelled = 0;

	for (uint64_t period = 0; period < periods; period++)
		for (int job = 0; job < JOBS; job++)
			if (!ledger->periods[period][job].returns)
				errx(1, "lost: period %lu of job %d", (unsigned long)period, job);
	for (uint32_t index = 0; index < INDEXES; index++) {
		for (uint64_t id = ledger->latest[index]; id >> 32 >= 256; id -= 1ULL << 32) {
			const struct entry *entry = session_of(id);

			if (entry->cancels > !entry->runner)
				errx(1, "a cancel was not final: id %#llx", (unsigned long long)id);
			if (entry->runner ? !entry->returns :
					    entry->made && !entry->cancels && !entry->cancelling)
				errx(1, "lost: id %#llx", (unsigned long long)id);
			fired += !!entry->returns;
			cancelled += entry->cancels;
		}
	}
	printf("%lu sessions expired, %lu cancelled; %lu moves, %lu periods, %lu repeats\n", fired,
	       cancelled, ledger->moves, (unsigned long)periods * JOBS, ledger->repeats);
	if (!fired || !cancelled || !ledger->moves || !periods || !ledger->repeats)
		errx(1, "the run was too short to show anything");
}
