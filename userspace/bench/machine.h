/* SPDX-License-Identifier: MIT */
/* What the figures were measured on. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

const char *machine_cpu(void);
const char *machine_kernel(void);

#endif /* BENCH_MACHINE_H */
