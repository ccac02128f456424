/* SPDX-License-Identifier: MIT */
/* A master, its workers, and the ledger that they share outside the wheel. */
#ifndef PREFORK_H
#define PREFORK_H

#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "support.h"

#define WORKERS	    3
#define INDEXES	    256
#define GENERATIONS (1 << 17)
#define JOBS	    4
#define PERIOD_NS   (2 * MSEC)
#define PERIODS	    (1 << 20)

/* Both survive an exec. */
#define WHEEL_FD  20
#define LEDGER_FD 21

/* One session's timeout, or one period of a job. */
struct entry {
	/* It may not fire before this. */
	_Atomic uint64_t not_before_ns;
	/* The thread that last began its handler. */
	_Atomic uint16_t runner;
	atomic_uchar firsts, returns, cancels;
	/* Cancels that have begun, and whose result has not been noted. */
	atomic_uchar cancelling;
	atomic_bool made;
	/* Its runner has got past the handler, and so past the library's last step for it. */
	atomic_bool closed;
};

struct ledger {
	uint64_t seed, first_period_ns, jobs[JOBS];
	/* Empty, or how the workers cheat, to show that the checks can fail. */
	char sabotage[16];
	atomic_ulong threads, execs, repeats, moves;
	_Atomic uint64_t latest[INDEXES];
	struct entry periods[PERIODS][JOBS];
	struct entry sessions[GENERATIONS][INDEXES];
};

extern struct ledger *ledger;
extern struct twheel *wheel;

/* ledger.c */
void ledger_map(void);
struct entry *session_of(uint64_t id);
/* Return: how many were delivered. */
int dispatch_and_note(void);
void ledger_audit(uint64_t periods_until_ns);

/* worker.c */
_Noreturn void work(int place);

static inline int must(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s failed: %d, errno %d", what, result, errno);
	return result;
}

#endif /* PREFORK_H */
