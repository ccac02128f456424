/* SPDX-License-Identifier: MIT */
/* The state of one dispatch. It is on that one's stack, so nothing else may point to it. */
#ifndef TW_BATCH_H
#define TW_BATCH_H

#include "handle.h"

/* Enough to spread the system call thin, and soon enough back to the sockets. */
#define TW_BATCH_RECORDS TWHEEL_JOURNAL_RECORDS
/* A dispatch that finds nothing to deliver stops reading when this many are held back. */
#define TW_HELD_BACK_MAX (8 * TW_BATCH_RECORDS)

struct tw_batch {
	struct twheel *wheel;
	/* NULL once it has been ended. The lock is then not held, and the wheel may be gone. */
	struct tw_call *call;
	/* These two differ after a callback if the call has been ended, or the callback forked. */
	u64 serial;
	pid_t pid;
	/* Records with later deadlines are held back. */
	u64 until_ns;
	/* The program reads the descriptor itself, and would find nothing behind a signal. */
	bool direct_reader;
	/* How many more records it may take. */
	int budget;
	/* A timer came due again while its callback ran. */
	bool repeated;
	int delivered;
	int error;
	/* How many records in a row have passed the batch, with more of them due. */
	int flood;
	/* The engine last said which priorities wait at this time, which holds for so long. */
	u64 polled_ns, poll_lasts_ns;
};

#endif /* TW_BATCH_H */
