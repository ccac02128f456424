/* SPDX-License-Identifier: MIT */
/* What twheel's peers share, by raw id or by object. */
#ifndef BENCH_PEERS_TWHEEL_H
#define BENCH_PEERS_TWHEEL_H

#include <twheel.h>

#include "../loop.h"

#define BOTH_FLAGS (TWHEEL_SETUP_ANY_ORDER | TWHEEL_SETUP_ONE_THREAD)

struct twheel *wheel_open(const struct peer_setup *setup, enum twheel_engine engine,
			  uint32_t flags);
void wheel_wait(void);

#endif /* BENCH_PEERS_TWHEEL_H */
