/* SPDX-License-Identifier: MIT */
/* Whose a system call is. The program needs debug information, and no tail calls. */
#ifndef SECCOMP_CALLER_H
#define SECCOMP_CALLER_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * @thread is traced, and stopped at a system call. Return: the library's function that called
 * libc for it, or NULL if the call is the tests', malloc()'s or libc's own. A stack that
 * cannot be read counts as the library's.
 */
const char *library_caller(pid_t thread);

#endif /* SECCOMP_CALLER_H */
