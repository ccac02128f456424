/* SPDX-License-Identifier: MIT */
/*
 * From the pending queue to the program's code. The lock is dropped while that runs, and is
 * held again on return unless the dispatch is over, which is when batch->call is NULL.
 */
#ifndef TW_DELIVER_H
#define TW_DELIVER_H

#include "batch.h"

/* Deliver records from the queue, within the budget. Return: false if the dispatch is over. */
bool tw_deliver_pending(struct tw_batch *batch);
/* Make the releases that calls which never returned have left. Return: likewise. */
bool tw_deliver_releases(struct tw_batch *batch);
/* With no lock: a callback has thrown, or its thread has been cancelled or has exited. */
void tw_deliver_unwind(struct tw_batch *batch);

#endif /* TW_DELIVER_H */
