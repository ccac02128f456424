/* SPDX-License-Identifier: MIT */
/* Another process, seen with the rights of whoever could trace it. Errors are negative. */
#ifndef CTL_PROCESS_H
#define CTL_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t start, end, offset, inode;
	/* Any bytes. NULL for anonymous memory. */
	char *path;
};

struct process {
	pid_t pid;
	/* In order of address: the code of files, and anonymous memory that is read-only. */
	struct mapping *mappings;
	size_t count;
};

/* Whether its descriptor @fd, or any, is that wheel. The second gives 1, 0 or an error. */
bool process_fd_is_wheel(pid_t pid, int fd, uint32_t wheel_id);
int process_holds_wheel(pid_t pid, uint32_t wheel_id);

/* -EPERM or -EACCES if we may not trace it. Close it even after a failure. */
int process_open(struct process *process, pid_t pid);
void process_close(struct process *process);
/* 0 if its memory may be read now; -ESRCH once it has ended. */
int process_probe(const struct process *process);

/* All of it, or an error: -EFAULT for a bad address. */
int process_read(const struct process *process, uint64_t address, void *to, size_t size);
/* What does not fit, with a NUL, is cut off. */
int process_read_text(const struct process *process, uint64_t address, char *to, size_t size);

/* The mapping of a file's code that has @address, or NULL. */
const struct mapping *process_code_at(const struct process *process, uint64_t address);
/* A descriptor for reading that very file, or -1. */
int process_open_file(const struct process *process, const struct mapping *mapping);

#endif /* CTL_PROCESS_H */
