// SPDX-License-Identifier: MIT
/*
 * Usage: timed-clients [--at-once] PORT COUNT TIMEOUT_MS TEXT...
 *
 * Open COUNT connections to the loopback address, and send each TEXT on them all in
 * turn. Print "sent", and wait, reading nothing, until the server has closed every
 * one. Then print how late the earliest and the latest close were, in microseconds,
 * against TIMEOUT_MS after the last TEXT. An early one is negative.
 *
 * Unless --at-once, pause between clients, so that none waits in a queue for the
 * server to start its timer.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define PAUSE_US 200

struct client {
	int fd;
	int64_t deadline_us;
};

static int64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int parse_positive(const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (*end || value <= 0 || value > INT32_MAX)
		errx(2, "%s is not a positive number", text);
	return value;
}

static void open_client(struct client *client, int port, int epoll)
{
	struct epoll_event event = { .events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = client };
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};

	client->fd = socket(AF_INET, SOCK_STREAM, 0);
	if (client->fd < 0 || connect(client->fd, (struct sockaddr *)&address, sizeof(address)) ||
	    epoll_ctl(epoll, EPOLL_CTL_ADD, client->fd, &event))
		err(1, "cannot connect");
}

static void report_closes(int epoll, int count)
{
	int64_t earliest = INT64_MAX, latest = INT64_MIN;

	while (count--) {
		struct epoll_event event;
		int64_t late;

		if (epoll_wait(epoll, &event, 1, -1) != 1)
			err(1, "epoll_wait");
		late = now_us() - ((struct client *)event.data.ptr)->deadline_us;
		earliest = late < earliest ? late : earliest;
		latest = late > latest ? late : latest;
	}
	printf("%lld %lld\n", (long long)earliest, (long long)latest);
}

int main(int argc, char **argv)
{
	int at_once = argc > 1 && !strcmp(argv[1], "--at-once");
	int epoll = epoll_create1(0);
	int port, count, timeout_ms;
	struct client *clients;

	argc -= at_once;
	argv += at_once;
	if (argc < 5)
		errx(2, "usage: timed-clients [--at-once] PORT COUNT TIMEOUT_MS TEXT...");
	port = parse_positive(argv[1]);
	count = parse_positive(argv[2]);
	timeout_ms = parse_positive(argv[3]);
	clients = calloc(count, sizeof(*clients));
	if (!clients || epoll < 0)
		err(1, "cannot start");

	for (int text = 4; text < argc; text++) {
		ssize_t length = strlen(argv[text]);

		for (int i = 0; i < count; i++) {
			/* nginx's clock drops the fraction of a millisecond. */
			clients[i].deadline_us = (now_us() / 1000 + timeout_ms) * 1000;
			if (text == 4)
				open_client(&clients[i], port, epoll);
			if (send(clients[i].fd, argv[text], length, MSG_NOSIGNAL) != length)
				err(1, "cannot send");
			if (!at_once)
				usleep(PAUSE_US);
		}
	}
	puts("sent");
	fflush(stdout);
	report_closes(epoll, count);
	free(clients);
	return 0;
}
