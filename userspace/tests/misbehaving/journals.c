// SPDX-License-Identifier: MIT
/* Journals that are full of rubbish, and that are moved, copied and inherited before they end. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "misbehaving.h"

#define CAPACITY 1024

static uint64_t *words_of(const struct victim *victim)
{
	return victim->map + TWHEEL_MAP_WORDS / sizeof(uint64_t);
}

/* About half of the records are owed. */
static void forge(const struct victim *victim, struct twheel_journal *journal, uint64_t *random)
{
	for (size_t i = 0; i < sizeof(*journal) / sizeof(uint64_t); i++)
		((uint64_t *)journal)[i] = random_next(random) >> random_below(random, 64);
	for (size_t i = 0; i < TWHEEL_JOURNAL_RECORDS; i++) {
		struct twheel_expiry *record = &journal->records[i];

		if (!random_below(random, 8))
			continue;
		record->id = random_below(random, CAPACITY + 8);
		record->token |= TWHEEL_FIRED;
		if (record->id < CAPACITY)
			words_of(victim)[record->id] = record->token & ~TWHEEL_TOKEN_REPEATED;
	}
}

static void read_sane_records(void *context, uint64_t *random)
{
	struct twheel_expiry records[200];
	ssize_t bytes = read(((struct victim *)context)->fd, records,
			     RECORD_BYTES + random_below(random, sizeof(records) - RECORD_BYTES));

	for (ssize_t i = 0; i < bytes / (ssize_t)RECORD_BYTES; i++)
		if (TWHEEL_ID_INDEX(records[i].id) >= CAPACITY || !records[i].count ||
		    !(~records[i].token & TWHEEL_WORD_PRIORITY_MASK))
			abort();
	sleep_ns(100 * USEC);
}

/* Any of these may be refused. */
static void disturb(char *journal, char *elsewhere, uint64_t *random)
{
	const size_t old_size = random_below(random, 2) * PAGE;

	switch (random_below(random, 32)) {
	case 0:
		madvise(journal, PAGE, MADV_DOFORK);
		if (!fork())
			_exit(0);
		wait(NULL);
		break;
	case 1 ... 16:
		mremap(journal, old_size, (1 + random_below(random, 2)) * PAGE,
		       MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere);
		break;
	default:
		madvise(journal, PAGE, MADV_DONTNEED);
	}
}

/* The handle has one of them. */
static void assert_journals_are_limited(const struct victim *victim)
{
	void *journals[TWHEEL_JOURNALS_MAX];

	for (size_t i = 0; i < COUNT_OF(journals); i++) {
		journals[i] = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, victim->fd,
				   TWHEEL_MAP_JOURNAL);
		assert_int_equal(journals[i] == MAP_FAILED, i == COUNT_OF(journals) - 1);
	}
	for (size_t i = 0; i < COUNT_OF(journals) - 1; i++)
		munmap(journals[i], PAGE);
}

void forging_journals(void)
{
	char *range = mmap(NULL, 4 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t random = 0, bytes;
	struct victim victim;
	struct load *load;

	victim_open(&victim, FINEST_TICK, CAPACITY);
	bytes = victim_stats(&victim).memory_bytes;
	assert_ptr_equal(mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, victim.fd, TWHEEL_MAP_JOURNAL),
			 MAP_FAILED);
	assert_journals_are_limited(&victim);
	load = load_start(read_sane_records, &victim);
	for (int turn = 0; turn < 500; turn++) {
		assert_ptr_equal(mmap(range, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
				      victim.fd, TWHEEL_MAP_JOURNAL),
				 range);
		forge(&victim, (struct twheel_journal *)range, &random);
		disturb(range, range + 2 * PAGE, &random);
	}
	load_stop(load);
	munmap(range, 4 * PAGE);

	while (is_readable(victim.fd, 0))
		read_sane_records(&victim, &random);
	assert_int_equal(victim_stats(&victim).memory_bytes, bytes);
	assert_wheel_recovers(victim.fd);
	victim_close(&victim);
}
