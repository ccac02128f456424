// SPDX-License-Identifier: MIT
/*
 * Usage: stalled-clients PORT
 * Stall in each way that http-server has a timer for, and time what it does.
 */
#include <pthread.h>
#include <time.h>

#include "../../examples/example.h"

#define OF_EACH_KIND 20
/* The server shares one CPU with these threads and with wrk. */
#define ALLOWED_LATE_NS (25 * MSEC)

static const struct stall {
	const char *name, *request;
	/* Seconds for which it goes on, a byte at a time. */
	int drips;
	int seconds;
	/* What must come then, or NULL for the end of the connection. */
	const char *then;
} stalls[] = {
	{ "silent", "", 0, 5, NULL },
	{ "half a request", "GET / HTTP/1.1\r\nHo", 0, 5, NULL },
	{ "dripping", "GET / HTTP/1.1\r\nHost: ", 4, 5, NULL },
	{ "half a body", "PUT / HTTP/1.1\r\nContent-Length: 9\r\n\r\nab", 0, 5, NULL },
	{ "idle", "GET / HTTP/1.1\r\n\r\n", 0, 20, NULL },
	{ "streaming", "GET /events HTTP/1.1\r\n\r\n", 0, 15, ": heartbeat" },
	{ "malformed", "\x01\x02", 0, 0, NULL },
};

static struct sockaddr_in server;

static uint64_t clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SEC + now.tv_nsec;
}

static void *run_client(void *argument)
{
	const struct stall *stall = argument;
	uint64_t due_ns = clock_ns() + stall->seconds * SEC, end_ns;
	int fd = must(connect_to(server), "connect"), size;
	char text[256];

	must(write(fd, stall->request, strlen(stall->request)), "write");
	for (int i = 0; i < stall->drips; i++) {
		sleep(1);
		must(write(fd, "x", 1), "write");
	}
	do {
		size = must(read(fd, text, sizeof(text) - 1), "read");
		text[size] = '\0';
	} while (strstr(text, "200 OK"));

	end_ns = clock_ns();
	if (stall->then ? !strstr(text, stall->then) : size != 0)
		errx(1, "%s: unexpected \"%s\"", stall->name, text);
	if (end_ns < due_ns || end_ns > due_ns + ALLOWED_LATE_NS)
		errx(1, "%s: off by %.3f ms", stall->name,
		     (double)(int64_t)(end_ns - due_ns) / MSEC);
	close(fd);
	return (void *)(uintptr_t)(end_ns - due_ns);
}

int main(int argc, char **argv)
{
	const size_t kinds = sizeof(stalls) / sizeof(*stalls);
	pthread_t threads[sizeof(stalls) / sizeof(*stalls) * OF_EACH_KIND];
	void *late_ns, *worst_ns = NULL;

	server = loopback(argc == 2 ? argv[1] : "");
	for (size_t i = 0; i < kinds * OF_EACH_KIND; i++) {
		check(-pthread_create(&threads[i], NULL, run_client, (void *)&stalls[i % kinds]),
		      "pthread_create");
		usleep(7000);
	}
	for (size_t i = 0; i < kinds * OF_EACH_KIND; i++) {
		pthread_join(threads[i], &late_ns);
		worst_ns = (uintptr_t)late_ns > (uintptr_t)worst_ns ? late_ns : worst_ns;
	}
	printf("at worst %.2f ms late\n", (double)(uintptr_t)worst_ns / MSEC);
	return 0;
}
