/* SPDX-License-Identifier: MIT */
/* What the two commands share: reading numbers as people type them, and printing. */
#ifndef CLI_H
#define CLI_H

#include <stdint.h>

/* For messages: what the two functions below take. */
#define CLI_COUNT_FORMS "such as 1500 or 1.5k"
#define CLI_TIME_FORMS	"such as 0.5, 100ms, 2 seconds or 1m30s"

/* Also 1,500, 1_500 or 15e2. Return: 0 unless it is whole, and from 1 to @most. */
uint32_t cli_count(const char *text, uint32_t most);
/* Return: NAN if it is no time. */
double cli_seconds(const char *text);

/* Ends the program if anything written to stdout has been lost, or stdout is closed. */
void cli_flush(void);
/* For --help and the like. */
_Noreturn void cli_print_and_exit(const char *text);

#endif /* CLI_H */
