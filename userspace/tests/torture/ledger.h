/* SPDX-License-Identifier: MIT */
/*
 * The ledger: what every call did, as its caller was told. Each actor writes a
 * log of its own in shared memory, so the ledger orders no calls and hides no
 * race. The logs are audited together whenever the wheel has been emptied.
 */
#ifndef TORTURE_LEDGER_H
#define TORTURE_LEDGER_H

#include <stdatomic.h>

#include "support.h"

#define INDEXES	    32768
#define ANY_INDEX   UINT32_MAX
#define LOG_ENTRIES (1 << 18)

/*
 * An arming is named by its index and a key, made of its deadline, tag and
 * priority. Calls that return one bit end an arming without naming it.
 */
#define NO_KEY	    0
#define UNNAMED_KEY 2

struct entry {
	uint32_t index;
	/* The caller was killed: the call may have armed, and may have ended one. */
	bool in_doubt;
	uint64_t armed;
	uint64_t ended;
	/* A periodic record ends nothing: its arming, and its own deadline. */
	uint64_t beat_of;
	uint64_t beat_ns;
};

/* Entries from @done to @begun belong to the call in progress. */
struct log {
	atomic_uint done;
	atomic_uint begun;
	struct entry entries[LOG_ENTRIES];
};

/* A periodic timer's period and policy follow from its index, so its phase can name it. */
static inline uint64_t period_of(uint32_t index)
{
	return 5 * MSEC + index * 401ULL;
}

static inline enum twheel_missed policy_of(uint32_t index)
{
	return index % 3;
}

uint64_t key_of(uint64_t id, uint64_t deadline_ns, uint32_t priority, bool periodic);
uint64_t key_of_word(uint32_t index, uint64_t word, uint64_t deadline_ns);

struct entry *log_begin(struct log *log, uint32_t index, uint64_t armed);
void log_result(struct entry *entry, const struct twheel_result *result);
void log_finish(struct log *log);
uint32_t log_abandon(struct log *log);
bool log_doubts(const struct log *log, uint32_t index, uint64_t key);

/* Exits with a message unless every arming had exactly one end. Empties the logs. */
void ledger_audit(struct log *logs, size_t count);

#endif /* TORTURE_LEDGER_H */
