/* SPDX-License-Identifier: GPL-2.0-only */
/* Journals, by which the records of a reader that has gone reach the others. All may sleep. */
#ifndef TW_JOURNAL_H
#define TW_JOURNAL_H

#include <linux/uio.h>

#include "state.h"

/* Called with the pid of a journal's process as the caller sees it, or 0. */
typedef int tw_journal_visitor(void *context, pid_t pid, u32 owed);

int tw_journal_mmap(struct tw_instance *instance, struct vm_area_struct *vma);
ssize_t tw_journal_read_orphans(struct tw_instance *instance, struct iov_iter *to);
int tw_journals_visit(struct tw_instance *instance, unsigned long *last, tw_journal_visitor *visit,
		      void *context);
void tw_journals_free(struct tw_instance *instance);

#endif /* TW_JOURNAL_H */
