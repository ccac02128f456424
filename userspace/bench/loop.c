// SPDX-License-Identifier: MIT
#include "loop.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "ledger.h"

#define PACER_KEY   UINT32_MAX
#define SOCKET_KEY  (1U << 31)
#define EVENTS	    256
#define PATIENCE_NS (5 * SEC)

int loop_pacer;
void (*loop_fired)(uint32_t index);

static void (*serve)(uint32_t index);
static const struct peer *loop_peer;
static loop_work *next_work;
static bool turn_done;
static int epoll;

void loop_open(const struct peer *peer, const struct peer_setup *setup,
	       void (*fired)(uint32_t index))
{
	loop_peer = peer;
	loop_fired = fired;
	loop_pacer = must(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
	epoll = must(epoll_create1(0), "epoll_create1");
	loop_watch(loop_pacer, PACER_KEY);
	peer->open(setup);
}

void loop_turn(void)
{
	uint64_t now_ns;

	if (turn_done)
		return;
	turn_done = true;
	if (!next_work)
		return;
	now_ns = clock_now();
	if (loop_peer->begin)
		loop_peer->begin(now_ns);
	next_work(now_ns);
	if (loop_peer->flush)
		loop_peer->flush();
}

void loop_at(uint64_t when_ns, loop_work *work)
{
	/* All zeroes would disarm it. Setting it also takes back its last expiry. */
	const struct itimerspec when = { .it_value = to_timespec(when_ns ?: 1) };

	must(timerfd_settime(loop_pacer, TFD_TIMER_ABSTIME, &when, NULL), "timerfd_settime");
	next_work = work;
	for (turn_done = false; !turn_done;) {
		loop_peer->wait();
		ledger_stamp();
	}
}

void loop_drain(uint64_t when_ns, uint32_t expected)
{
	uint64_t progress_ns = when_ns;

	loop_at(when_ns, NULL);
	while (!loop_peer->empty && ledger_count() < expected &&
	       clock_now() < progress_ns + PATIENCE_NS) {
		uint32_t before = ledger_count();

		loop_at(clock_now() + 10 * MSEC, NULL);
		if (ledger_count() > before)
			progress_ns = clock_now();
	}
}

void loop_watch(int fd, uint32_t key)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = key };

	must(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

void loop_watch_socket(int fd, uint32_t index, void (*readable)(uint32_t index))
{
	serve = readable;
	loop_watch(fd, SOCKET_KEY | index);
}

void loop_poll(uint64_t until_ns, void (*readable)(uint32_t key))
{
	struct epoll_event events[EVENTS];
	bool paced = false;
	int timeout_ms = -1;
	int count;

	if (until_ns != LOOP_FOREVER) {
		uint64_t now_ns = clock_now();

		timeout_ms = until_ns > now_ns ? (int)divide_up(until_ns - now_ns, MSEC) : 0;
	}
	count = epoll_wait(epoll, events, EVENTS, timeout_ms);
	if (count < 0 && errno != EINTR)
		err(EXIT_FAILURE, "epoll_wait");
	for (int i = 0; i < count; i++) {
		if (events[i].data.u32 == PACER_KEY)
			paced = true;
		else if (events[i].data.u32 < SOCKET_KEY)
			readable(events[i].data.u32);
	}
	/* After the timers, as a request may move one whose expiry is among the events. */
	for (int i = 0; serve && i < count; i++)
		if (events[i].data.u32 >= SOCKET_KEY && events[i].data.u32 != PACER_KEY)
			serve(events[i].data.u32 - SOCKET_KEY);
	/* Last, because the turn may close descriptors that are among the events. */
	if (paced)
		loop_turn();
}
