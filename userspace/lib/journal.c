// SPDX-License-Identifier: MIT
/*
 * A record's place in the journal is free once its word shows that it is not owed. So a
 * one-shot timer's record is never erased, and the usual read just starts again at the top.
 */
#include <sys/mman.h>

#include "journal.h"

static struct twheel_journal *map_page(const struct twheel *wheel)
{
	return mmap(NULL, sizeof(struct twheel_journal), PROT_READ | PROT_WRITE, MAP_SHARED,
		    wheel->engine.fd, TWHEEL_MAP_JOURNAL);
}

int tw_journal_open(struct twheel *wheel)
{
	struct twheel_journal **first = &wheel->local->journal.pages[0], *page;

	if (wheel->engine.process)
		return 0;
	if (!tw_journal_is_open(wheel)) {
		page = map_page(wheel);
		if (page == MAP_FAILED)
			return tw_mmap_error();
		/* Fully ordered: pairs with tw_journal_is_open(). */
		if (__sync_bool_compare_and_swap(first, NULL, page))
			page->pid = READ_ONCE(wheel->engine.pid);
		else
			munmap(page, sizeof(*page));
	}
	page = READ_ONCE(*first);
	if (page->key && READ_ONCE(wheel->key) != page->key)
		WRITE_ONCE(wheel->key, page->key);
	return 0;
}

void tw_journal_close(struct twheel *wheel)
{
	struct tw_journal *journal = &wheel->local->journal;

	if (!tw_journal_is_open(wheel))
		return;
	/* No insert is under way, and another handle may have this process's slot by now. */
	tw_engine_signal(&wheel->engine, TW_SIGNAL_NONE);
	journal->pages[0]->unsure = 0;
	journal->pages[0]->pid = 0;
	for (u32 page = 0; page <= journal->more_pages; page++)
		munmap(journal->pages[page], sizeof(struct twheel_journal));
}

/* A count that threads shared would need atomic operations, and a death is rare. */
bool tw_journal_first_insert(struct twheel *wheel)
{
	struct tw_journal *journal = &wheel->local->journal;
	struct twheel_journal *page = tw_journal_is_open(wheel) ? journal->pages[0] : NULL;

	if (!READ_ONCE(journal->inserter) && (page || wheel->engine.process)) {
		WRITE_ONCE(journal->inserting, page ? &page->inserting : &journal->unseen);
		if (__sync_bool_compare_and_swap(&journal->inserter, 0, tw_this_thread()))
			return true;
	}
	if (READ_ONCE(journal->unsure) || !(page || wheel->engine.process))
		return false;
	if (page)
		WRITE_ONCE(page->unsure, 1);
	barrier();
	WRITE_ONCE(journal->unsure, true);
	return false;
}

static u32 size_of(const struct tw_journal *journal)
{
	return (journal->more_pages + 1) * TWHEEL_JOURNAL_RECORDS;
}

static struct twheel_expiry *entry_at(const struct tw_journal *journal, u32 position)
{
	return &journal->pages[position / TWHEEL_JOURNAL_RECORDS]
			->records[position % TWHEEL_JOURNAL_RECORDS];
}

static bool is_free(const struct twheel *wheel, u32 position)
{
	const struct twheel_expiry *entry = entry_at(&wheel->local->journal, position);
	const u32 index = TWHEEL_ID_INDEX(entry->id);

	return !entry->token ||
	       (index < tw_capacity(wheel) &&
		!tw_word_owed(READ_ONCE(*tw_word_of(wheel, index)), entry->token, wheel->key));
}

void tw_journal_restart(struct twheel *wheel)
{
	struct tw_journal *journal = &wheel->local->journal;

	if (unlikely(journal->program_reads)) {
		if (journal->program_claims || !tw_journal_is_open(wheel))
			return;
		/* To a program that does not claim, a record that it has read is delivered. */
		for (u32 position = 0; position < size_of(journal); position++)
			entry_at(journal, position)->token = 0;
		journal->program_reads = false;
	}
	journal->next = 0;
	journal->passed = 0;
	journal->last_found = 0;
	journal->free_until = size_of(journal);
}

/* The addresses stay valid, for threads that are counting an insert. */
void tw_journal_give_up(struct twheel *wheel)
{
	const struct tw_journal *journal = &wheel->local->journal;

	tw_engine_signal(&wheel->engine, TW_SIGNAL_NONE);
	/* Only the device's pages have a key. */
	for (u32 page = 0; page <= journal->more_pages && journal->pages[page]->key; page++) {
		journal->pages[page]->pid = 0;
		(void)mmap(journal->pages[page], sizeof(struct twheel_journal),
			   PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	}
}

static bool add_page(struct twheel *wheel)
{
	struct tw_journal *journal = &wheel->local->journal;
	struct twheel_journal *page;

	if (journal->more_pages == TW_JOURNAL_PAGES - 1)
		return false;
	page = map_page(wheel);
	if (page == MAP_FAILED)
		return false;
	/* Its end takes the key out of the map, but all pages end together. */
	page->key = wheel->key;
	journal->pages[++journal->more_pages] = page;
	journal->free_until = size_of(journal);
	return true;
}

/* Move on to a free position, and find out how many follow. Return: false if there is none. */
static noinline bool find_room(struct twheel *wheel)
{
	struct tw_journal *journal = &wheel->local->journal;

	for (bool wrapped = false;; journal->next++, journal->passed++) {
		if (journal->next == size_of(journal)) {
			/* With half of it free, a search takes a constant time for each record. */
			if ((wrapped || 2 * journal->passed > size_of(journal)) && add_page(wheel))
				return true;
			journal->next = 0;
			journal->passed = 0;
			journal->free_until = 0;
			if (wrapped)
				return false;
			wrapped = true;
		}
		if (is_free(wheel, journal->next))
			break;
	}
	journal->free_until = journal->next + 1;
	while (journal->free_until % TWHEEL_JOURNAL_RECORDS && is_free(wheel, journal->free_until))
		journal->free_until++;
	return true;
}

/* Return: how many records fit at the journal's next position, up to @wanted. */
static u32 make_room(struct twheel *wheel, u32 wanted)
{
	const struct tw_journal *journal = &wheel->local->journal;

	if (unlikely(journal->next >= journal->free_until) && !find_room(wheel))
		return 0;
	return min(min(wanted, journal->free_until - journal->next),
		   TWHEEL_JOURNAL_RECORDS - journal->next % TWHEEL_JOURNAL_RECORDS);
}

int tw_journal_read(struct twheel *wheel, struct twheel_expiry *records, u32 count, bool signal)
{
	struct tw_journal *journal = &wheel->local->journal;
	struct tw_engine *engine = &wheel->engine;
	u32 done = 0, room;
	int ret;

	if (engine->process || (unlikely(!tw_journal_is_open(wheel)) && tw_journal_open(wheel)))
		return engine->calls->read(engine, records, count, signal);
	do {
		room = make_room(wheel, count - done);
		if (likely(room)) {
			struct twheel_expiry *entry = entry_at(journal, journal->next);

			ret = engine->calls->read(engine, entry, room, signal);
			if (ret <= 0)
				break;
			memcpy(records + done, entry, ret * sizeof(*entry));
			journal->next += ret;
		} else {
			ret = engine->calls->read(engine, records + done, count - done, signal);
		}
		done += ret > 0 ? ret : 0;
	} while (room && ret == (int)room && done < count);
	return done ? (int)done : ret;
}

struct twheel_expiry *tw_journal_find(struct twheel *wheel, const struct twheel_expiry *record)
{
	struct tw_journal *journal = &wheel->local->journal;
	u32 position = journal->last_found;

	if (!tw_journal_is_open(wheel))
		return NULL;
	do {
		struct twheel_expiry *entry = entry_at(journal, position);

		if (entry->token == record->token && entry->id == TW_TAGGED_ID(record->id) &&
		    entry->deadline_ns == record->deadline_ns) {
			journal->last_found = position;
			return entry;
		}
		position = position + 1 < size_of(journal) ? position + 1 : 0;
	} while (position != journal->last_found);
	return NULL;
}

void tw_journal_claimed(struct twheel *wheel, const struct twheel_expiry *record)
{
	struct tw_journal *journal = &wheel->local->journal;
	/* A periodic timer's word does not show a claim. */
	const bool periodic = tw_word_state(record->token) == TWHEEL_PERIODIC;
	struct twheel_expiry *entry;

	if (wheel->engine.process || (!periodic && READ_ONCE(journal->program_claims)))
		return;
	tw_lock(wheel);
	WRITE_ONCE(journal->program_claims, true);
	entry = periodic ? tw_journal_find(wheel, record) : NULL;
	if (entry)
		entry->token = 0;
	tw_unlock(wheel);
}

bool tw_journal_add(struct twheel *wheel, const struct twheel_expiry *record)
{
	struct tw_journal *journal = &wheel->local->journal;
	struct twheel_expiry *entry;

	journal->program_claims = true;
	if (journal->program_reads && tw_journal_find(wheel, record))
		return true;
	if (!tw_journal_is_open(wheel) || !make_room(wheel, 1))
		return false;
	entry = entry_at(journal, journal->next++);
	/* A death at any point leaves the whole record or none. */
	entry->token = 0;
	barrier();
	entry->id = TW_TAGGED_ID(record->id);
	entry->deadline_ns = record->deadline_ns;
	entry->count = record->count;
	barrier();
	entry->token = record->token;
	return true;
}
