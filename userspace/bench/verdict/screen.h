/* SPDX-License-Identifier: MIT */
/* The verdict in words. */
#ifndef BENCH_SCREEN_H
#define BENCH_SCREEN_H

#include "verdict.h"

/* Print it on one screen, or add it to the report's JSON. */
void screen_report(const struct verdict *verdict, bool json);

#endif /* BENCH_SCREEN_H */
