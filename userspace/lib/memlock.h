/* SPDX-License-Identifier: MIT */
#ifndef TW_MEMLOCK_H
#define TW_MEMLOCK_H

/* A constant string; or NULL if RLIMIT_MEMLOCK stands in no wheel's way. */
const char *tw_memlock_advice(void);

#endif /* TW_MEMLOCK_H */
