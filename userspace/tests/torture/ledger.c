// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "ledger.h"

/* Armings with one name are pooled: the wheel cannot tell them apart either. */
struct account {
	uint64_t key;
	uint32_t index;
	/* Armings made, or perhaps made, less the ends that named them. */
	int32_t open;
};

struct balance {
	int32_t open;
	int32_t perhaps_armed;
	int32_t perhaps_ended;
};

struct audit {
	struct account *accounts;
	size_t mask;
	struct balance balances[INDEXES];
	uint32_t indexes;
	int32_t perhaps_ended_anywhere;
};

/* Keys are laid out as words are. */
uint64_t key_of(uint64_t id, uint64_t deadline_ns, uint32_t priority, bool periodic)
{
	uint32_t index = TWHEEL_ID_INDEX(id);
	uint64_t time;

	if (periodic)
		time = policy_of(index) == TWHEEL_MISSED_DELAY ? 0 : deadline_ns % period_of(index);
	else if (deadline_ns == TWHEEL_NEVER)
		time = TWHEEL_WORD_TIME_NEVER;
	else
		time = (deadline_ns + USEC - 1) / USEC;
	return time << TWHEEL_WORD_TIME_SHIFT | TWHEEL_ID_TAG(id) << TWHEEL_WORD_TAG_SHIFT |
	       priority << TWHEEL_WORD_PRIORITY_SHIFT | (periodic ? TWHEEL_PERIODIC : TWHEEL_ARMED);
}

uint64_t key_of_word(uint32_t index, uint64_t word, uint64_t deadline_ns)
{
	return key_of(TWHEEL_ID(index, word >> TWHEEL_WORD_TAG_SHIFT), deadline_ns,
		      (word & TWHEEL_WORD_PRIORITY_MASK) >> TWHEEL_WORD_PRIORITY_SHIFT,
		      (word & TWHEEL_WORD_STATE_MASK) == TWHEEL_PERIODIC);
}

/* Before the call, so that the entry is there if the caller dies in it. */
struct entry *log_begin(struct log *log, uint32_t index, uint64_t armed)
{
	uint32_t place = log->begun;

	if (place == LOG_ENTRIES)
		errx(1, "a log is full: more records than there were timers");
	log->entries[place] = (struct entry){ .index = index, .armed = armed };
	atomic_store_explicit(&log->begun, place + 1, memory_order_release);
	return &log->entries[place];
}

void log_result(struct entry *entry, const struct twheel_result *result)
{
	if (!(result->flags & TWHEEL_RESULT_APPLIED))
		entry->armed = NO_KEY;
	else if (result->state != TWHEEL_IDLE)
		entry->ended = key_of(TWHEEL_ID(entry->index, result->tag), result->deadline_ns,
				      result->priority, result->state == TWHEEL_PERIODIC);
}

void log_finish(struct log *log)
{
	atomic_store_explicit(&log->done, log->begun, memory_order_release);
}

/* For the log of a dead actor. Return: how many entries its last call left in doubt. */
uint32_t log_abandon(struct log *log)
{
	uint32_t unfinished = log->begun - log->done;

	for (uint32_t i = log->done; i < log->begun; i++)
		log->entries[i].in_doubt = true;
	log_finish(log);
	return unfinished;
}

bool log_doubts(const struct log *log, uint32_t index, uint64_t key)
{
	for (const struct entry *entry = log->entries; entry < log->entries + log->done; entry++)
		if (entry->in_doubt && entry->index == index && entry->armed == key)
			return true;
	return false;
}

static struct account *account_of(struct audit *audit, uint32_t index, uint64_t key)
{
	size_t place = (key + index * 0x100000001b3ULL) * 0x9e3779b97f4a7c15ULL >> 40;

	for (;; place++) {
		struct account *account = &audit->accounts[place & audit->mask];

		if (!account->key)
			*account = (struct account){ .key = key, .index = index };
		if (account->key == key && account->index == index)
			return account;
	}
}

static void enter_arming(struct audit *audit, const struct entry *entry)
{
	struct balance *balance;

	if (entry->index == ANY_INDEX) {
		audit->perhaps_ended_anywhere++;
		return;
	}
	if (entry->index >= audit->indexes)
		audit->indexes = entry->index + 1;
	balance = &audit->balances[entry->index];
	balance->perhaps_ended += entry->in_doubt;
	if (!entry->armed)
		return;
	account_of(audit, entry->index, entry->armed)->open++;
	balance->perhaps_armed += entry->in_doubt;
	balance->open += !entry->in_doubt;
}

/* Before any end is entered, while all armings are still open. */
static void enter_beat(struct audit *audit, const struct entry *entry)
{
	uint64_t beat = entry->beat_of ^ entry->beat_ns << 24;

	if (!entry->beat_of)
		return;
	if (!account_of(audit, entry->index, entry->beat_of)->open)
		errx(1, "out of phase: index %u had a periodic record of no arming", entry->index);
	/* Delayed periods have no phase, so two armings can share a deadline. */
	if (policy_of(entry->index) != TWHEEL_MISSED_DELAY &&
	    account_of(audit, INDEXES + entry->index, beat)->open++)
		errx(1, "ended twice: a period of index %u came again", entry->index);
}

static void enter_end(struct audit *audit, const struct entry *entry)
{
	if (entry->in_doubt || !entry->ended)
		return;
	audit->balances[entry->index].open--;
	if (entry->ended != UNNAMED_KEY &&
	    --account_of(audit, entry->index, entry->ended)->open < 0)
		errx(1, "ended twice, or never armed: index %u, key %#llx", entry->index,
		     (unsigned long long)entry->ended);
}

static void check_balances(struct audit *audit)
{
	for (uint32_t index = 0; index < audit->indexes; index++) {
		struct balance *balance = &audit->balances[index];

		if (balance->open + balance->perhaps_armed < 0)
			errx(1, "ended twice: index %u had %d more ends than armings", index,
			     -balance->open);
		if (balance->open > balance->perhaps_ended)
			audit->perhaps_ended_anywhere -= balance->open - balance->perhaps_ended;
		if (audit->perhaps_ended_anywhere < 0)
			errx(1, "never ended: index %u had %d more armings than ends", index,
			     balance->open);
		*balance = (struct balance){};
	}
}

static inline void enter_all(struct audit *audit, const struct log *logs, size_t count,
			     void (*enter)(struct audit *, const struct entry *))
{
	for (const struct log *log = logs; log < logs + count; log++)
		for (uint32_t i = 0, done = log->done; i < done; i++)
			enter(audit, &log->entries[i]);
}

void ledger_audit(struct log *logs, size_t count)
{
	static struct audit audit;
	static size_t allocated;
	size_t entries = 0, size = 16;

	for (size_t i = 0; i < count; i++)
		entries += logs[i].done;
	/* An entry opens one account at most, but for one that fails the audit. */
	while (size < entries + entries / 2)
		size *= 2;
	if (size > allocated) {
		allocated = size;
		audit.accounts = reallocarray(audit.accounts, size, sizeof(*audit.accounts));
		if (!audit.accounts)
			err(1, "accounts");
	}
	memset(audit.accounts, 0, size * sizeof(*audit.accounts));
	audit.mask = size - 1;
	audit.indexes = 0;
	audit.perhaps_ended_anywhere = 0;

	enter_all(&audit, logs, count, enter_arming);
	enter_all(&audit, logs, count, enter_beat);
	enter_all(&audit, logs, count, enter_end);
	check_balances(&audit);

	for (size_t i = 0; i < count; i++) {
		logs[i].done = 0;
		logs[i].begun = 0;
	}
}
