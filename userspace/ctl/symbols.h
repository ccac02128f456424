/* SPDX-License-Identifier: MIT */
/* Naming the functions of another process. */
#ifndef CTL_SYMBOLS_H
#define CTL_SYMBOLS_H

#include "process.h"

struct symbol {
	/* In the process. */
	uint64_t address;
	/* Any bytes, or NULL if not known. */
	char *name, *file;
	/* The address as the file has it, which is what addr2line takes; 0 if not known. */
	uint64_t offset;
};

/* Fill in what can be learnt of each from its address. It reorders @symbols. */
void symbols_find(const struct process *process, struct symbol **symbols, size_t count);
void symbol_free(struct symbol *symbol);

#endif /* CTL_SYMBOLS_H */
