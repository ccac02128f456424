// SPDX-License-Identifier: MIT
/*
 * The other half of the demo: clients for idle-server. All of them talk at
 * first; then every second one falls silent, each at its own time. It fails
 * unless exactly those are closed, none early and none much late. It keeps time
 * with a wheel of its own.
 */
#include "example.h"

#define CLIENTS 1000
/* The server's tick, and as much again for the two programs to run. */
#define ALLOWED_LATE_NS (2 * MSEC)

static struct client {
	int fd;
	uint64_t spoke_ns;
	uint64_t silent_from_ns;
} clients[CLIENTS];

static struct twheel *wheel;
static uint64_t timeout_ns, start_ns, least_late_ns = UINT64_MAX, most_late_ns;
static unsigned int echoes, silent, closed;

static void report(void)
{
	printf("%5.1f s %8u %8u %8u %8u\n", (double)(twheel_now(wheel) - start_ns) / SEC,
	       CLIENTS - silent, silent - closed, closed, echoes);
	fflush(stdout);
}

static void speak(void *context, const struct twheel_expiry *expiry)
{
	struct client *client = &clients[expiry->id];
	uint64_t next_ns = expiry->deadline_ns + timeout_ns / 2;

	client->spoke_ns = twheel_now(wheel);
	must((int)send(client->fd, "!", 1, MSG_NOSIGNAL), "send");
	if (next_ns < client->silent_from_ns)
		check(twheel_insert(wheel, expiry->id, next_ns), "twheel_insert");
	else
		silent++;
}

static void hear(uint64_t id)
{
	struct client *client = &clients[id];
	uint64_t quiet_ns, late_ns;
	char echo[16];
	int size = must((int)read(client->fd, echo, sizeof(echo)), "read");

	echoes += size;
	if (size)
		return;
	quiet_ns = twheel_now(wheel) - client->spoke_ns;
	if (twheel_peek(wheel, id, NULL) || quiet_ns < timeout_ns)
		errx(1, "a client was closed after only %.3f ms", (double)quiet_ns / MSEC);
	late_ns = quiet_ns - timeout_ns;
	least_late_ns = late_ns < least_late_ns ? late_ns : least_late_ns;
	most_late_ns = late_ns > most_late_ns ? late_ns : most_late_ns;
	closed++;
	close(client->fd);
}

static void connect_all(int epoll, struct sockaddr_in server)
{
	for (int id = 0; id < CLIENTS; id++) {
		clients[id].fd = must(connect_to(server), "connect");
		watch(epoll, clients[id].fd, id);
	}
	start_ns = twheel_now(wheel);
	for (int id = 0; id < CLIENTS; id++) {
		uint64_t phase_ns = timeout_ns / 2 * id / CLIENTS;

		clients[id].silent_from_ns = id % 2 ? start_ns + 5 * phase_ns : TWHEEL_NEVER;
		check(twheel_insert(wheel, id, start_ns + phase_ns), "twheel_insert");
	}
}

static void run_until(int epoll, uint64_t end_ns)
{
	struct epoll_event event;

	while (twheel_now(wheel) < end_ns && epoll_wait(epoll, &event, 1, -1) == 1) {
		if (event.data.u64 == CLIENTS)
			check(twheel_dispatch(wheel, speak, NULL), "twheel_dispatch");
		else
			hear(event.data.u64);
	}
}

int main(int argc, char **argv)
{
	int epoll = must(epoll_create1(0), "epoll_create1");

	if (argc != 3)
		errx(2, "usage: idle-clients PORT TIMEOUT-MS");
	timeout_ns = parse_number(argv[2], 86400000, "the timeout") * MSEC;
	wheel = open_wheel("idle-clients");
	watch(epoll, twheel_fd(wheel), CLIENTS);
	connect_all(epoll, loopback(argv[1]));

	printf("%7s %8s %8s %8s %8s\n", "time", "busy", "silent", "closed", "echoes");
	for (int step = 1; step <= 8; step++) {
		run_until(epoll, start_ns + step * timeout_ns / 2);
		report();
	}
	if (closed != CLIENTS / 2)
		errx(1, "%u of %d silent clients were closed", closed, CLIENTS / 2);
	printf("%d busy clients kept; %u silent ones closed, %.2f to %.2f ms after their timeout\n",
	       CLIENTS - closed, closed, (double)least_late_ns / MSEC, (double)most_late_ns / MSEC);
	if (most_late_ns > ALLOWED_LATE_NS)
		errx(1, "that is more than %llu ms late", ALLOWED_LATE_NS / MSEC);
	return 0;
}
