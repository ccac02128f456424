/* SPDX-License-Identifier: MIT */
/* The output: a table for each trial as it ends, or one JSON object at the end. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include <jansson.h>

#include "trial.h"

/* Tables also compare each peer with @against, unless it is NULL. */
void report_open(bool json, const struct peer *against);
void report_trial(const struct trial *trial);
/* Give the JSON object one more member. */
void report_member(const char *key, json_t *value);
void report_close(void);

/* The rest of a row that has no figures, from column @indent. */
void report_failure(const struct failure *failure, int indent);
/* Print in lines that fit a screen, each from column @indent, where the cursor is now. */
void report_wrapped(const char *text, int indent);

#endif /* BENCH_REPORT_H */
