/* SPDX-License-Identifier: MIT */
/*
 * The journal: pages of the device in which this process keeps what it has left unfinished.
 * If it goes, however that happens, the module finishes it. "Journals" in linux/twheel.h has
 * the protocol. The process engine goes with its process, and has none.
 */
#ifndef TW_JOURNAL_H
#define TW_JOURNAL_H

#include "handle.h"

/* These two need no lock. The first does nothing if it has been done. */
int tw_journal_open(struct twheel *wheel);
void tw_journal_close(struct twheel *wheel);
/* The program has claimed @record itself. This takes the lock if it needs it. */
void tw_journal_claimed(struct twheel *wheel, const struct twheel_expiry *record);
/* For any thread but the journal's inserter. Return: true if it has become that. */
bool tw_journal_first_insert(struct twheel *wheel);

/* The rest is under the lock. */

/* The handle holds no record, so all is free but what the program has read. */
void tw_journal_restart(struct twheel *wheel);
/* Have the module hand on all that is owed, for a handle that will never read again. */
void tw_journal_give_up(struct twheel *wheel);
/* The engine's read, through the journal if that has room: timers go on when memory is short. */
int tw_journal_read(struct twheel *wheel, struct twheel_expiry *records, u32 count, bool signal);
/* Take in a @record that the program has given. Return: false if there is no room. */
bool tw_journal_add(struct twheel *wheel, const struct twheel_expiry *record);
/* The journal's copy of @record, or NULL. */
struct twheel_expiry *tw_journal_find(struct twheel *wheel, const struct twheel_expiry *record);

static inline bool tw_journal_is_open(const struct twheel *wheel)
{
	/* Pairs with tw_journal_open(). */
	return smp_load_acquire(&wheel->local->journal.pages[0]);
}

static __always_inline bool tw_journal_is_inserter(const struct tw_journal *journal)
{
	/* It changes once, and only the thread that it then names cares. */
	return likely(data_race(journal->inserter) == tw_this_thread());
}

/* A signal handler leaves the count as it found it. */
static __always_inline u32 *tw_journal_count_insert(struct tw_journal *journal)
{
	u32 *count = READ_ONCE(journal->inserting);

	++*count;
	barrier();
	return count;
}

/* Before a change that has to be announced. Return: what tw_journal_end_insert() needs. */
static inline u32 *tw_journal_begin_insert(struct twheel *wheel)
{
	struct tw_journal *journal = &wheel->local->journal;

	return tw_journal_is_inserter(journal) || tw_journal_first_insert(wheel) ?
		       tw_journal_count_insert(journal) :
		       NULL;
}

static __always_inline void tw_journal_end_insert(u32 *count)
{
	barrier();
	if (count)
		--*count;
}

#endif /* TW_JOURNAL_H */
