/* SPDX-License-Identifier: MIT */
/* The output: a table for each trial as it ends, or one JSON object at the end. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "trial.h"

/* Tables also compare each peer with @against, unless it is NULL. */
void report_open(bool json, const struct peer *against);
void report_trial(const struct trial *trial);
void report_close(void);

#endif /* BENCH_REPORT_H */
