/* SPDX-License-Identifier: MIT */
/*
 * A clock for libuv's loop that moves only when told to, or when the loop sleeps, so
 * that a trace repeats. The wheel keeps the real clock, which is never behind this one.
 */
#ifndef TESTS_LIBUV_CLOCK_H
#define TESTS_LIBUV_CLOCK_H

#include <stdint.h>

/* Before any call to libuv. Returns the time, in milliseconds. */
uint64_t loop_clock_start(void);
void loop_clock_advance(uint64_t delay_ms);

#endif /* TESTS_LIBUV_CLOCK_H */
