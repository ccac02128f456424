/* SPDX-License-Identifier: MIT */
/* A timerfd for any of a wheel's clocks. Each call fails as the system's own does. */
#ifndef TW_TIMERFD_H
#define TW_TIMERFD_H

#include "engine.h"

int tw_timerfd_create(clockid_t clock, int flags);
/*
 * Make it readable by @ns on @clock, or disarm it with TWHEEL_NEVER. On CLOCK_TAI
 * it may turn readable sooner, and has then to be set again.
 */
int tw_timerfd_set(int fd, clockid_t clock, u64 ns);

#endif /* TW_TIMERFD_H */
