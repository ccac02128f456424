/* SPDX-License-Identifier: MIT */
/*
 * The event loop. A timerfd, the pacer, stands in for a server's sockets: each
 * peer polls it in its own way, and a workload acts when it turns readable.
 */
#ifndef BENCH_LOOP_H
#define BENCH_LOOP_H

#include "peer.h"

#define LOOP_FOREVER UINT64_MAX

/* For workloads */

typedef void loop_work(uint64_t now_ns);

void loop_open(const struct peer *peer, const struct peer_setup *setup,
	       void (*fired)(uint32_t index));
/* Deliver timers until @when_ns, and then do @work, which may be NULL, as one turn. */
void loop_at(uint64_t when_ns, loop_work *work);
/* Deliver until @when_ns, and on until the ledger has @expected timers or stops growing. */
void loop_drain(uint64_t when_ns, uint32_t expected);
/* Add a real socket. Only for peers that use loop_poll(), and have no begin() or flush(). */
void loop_watch_socket(int fd, uint32_t index, void (*readable)(uint32_t index));

/* For peers */

extern int loop_pacer;
extern void (*loop_fired)(uint32_t index);

void loop_turn(void);

/* For peers with no loop of their own: one epoll set, which has the pacer. */
void loop_watch(int fd, uint32_t key);
void loop_poll(uint64_t until_ns, void (*readable)(uint32_t key));

#endif /* BENCH_LOOP_H */
