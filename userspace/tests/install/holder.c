// SPDX-License-Identifier: MIT
/*
 * A program to upgrade the packages under. It arms timers, prints "holding", and serves a
 * heartbeat until its input ends. Every timer must then still be there, and obey.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <twheel.h>
#include <unistd.h>

#define TIMERS 1000
#define MSEC   1000000ULL
#define HOUR   (3600000 * MSEC)

struct lease {
	struct twheel_timer timer;
	uint64_t deadline_ns;
	int calls;
};

static struct lease leases[TIMERS];
static struct twheel_timer heartbeat;
static struct twheel *wheel;
static int expired, beats;

static void require(int holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "holder: not so: %s\n", what);
	exit(1);
}

static void on_expiry(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	struct lease *lease = twheel_container_of(timer, struct lease, timer);

	require(twheel_now(wheel) >= lease->deadline_ns, "no timer is early");
	lease->calls++;
	expired++;
}

static void on_beat(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	beats++;
}

static void start(struct lease *lease, uint64_t delay_ns)
{
	lease->deadline_ns = twheel_now(wheel) + delay_ns;
	require(twheel_timer_start(&lease->timer, lease->deadline_ns) >= 0, "a timer starts");
}

static void serve_until_input_ends(void)
{
	struct pollfd fds[] = { { twheel_fd(wheel), POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };

	while (!fds[1].revents) {
		require(poll(fds, 2, -1) > 0, "poll succeeds");
		require(twheel_dispatch(wheel, NULL, NULL) >= 0, "a dispatch succeeds");
	}
}

/* The even timers are brought forward. The odd ones are too, and then stopped. */
static void expire_half(void)
{
	uint64_t give_up_ns = twheel_now(wheel) + 60000 * MSEC;

	for (int i = 0; i < TIMERS; i++) {
		require(twheel_timer_active(&leases[i].timer) == 1, "each timer is still armed");
		start(&leases[i], (i % 100) * MSEC);
		if (i % 2)
			require(twheel_timer_stop(&leases[i].timer) == 1, "a timer stops");
	}
	for (beats = 0; expired < TIMERS / 2 || beats < 3;) {
		require(twheel_wait(wheel, give_up_ns, NULL, NULL) > 0, "a wait delivers");
		require(twheel_now(wheel) < give_up_ns, "the timers and the heartbeat fire");
	}
	for (int i = 0; i < TIMERS; i++)
		require(leases[i].calls == !(i % 2), "each timer fires once, unless it is stopped");
}

int main(void)
{
	int error = twheel_open(&wheel, NULL);

	if (error) {
		fprintf(stderr, "holder: %s\n", twheel_open_error(error));
		return 1;
	}
	for (int i = 0; i < TIMERS; i++) {
		require(!twheel_timer_init(wheel, &leases[i].timer, on_expiry), "a timer is made");
		start(&leases[i], HOUR);
	}
	require(!twheel_timer_init(wheel, &heartbeat, on_beat), "the heartbeat is made");
	require(twheel_timer_start_every(&heartbeat, 100 * MSEC) >= 0, "the heartbeat starts");
	puts("holding");
	fflush(stdout);

	serve_until_input_ends();
	expire_half();
	twheel_close(wheel);
	puts("all kept");
	return 0;
}
