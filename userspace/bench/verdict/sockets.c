// SPDX-License-Identifier: MIT
#include "sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#define MESSAGE_BYTES 64

struct pair {
	int client, server;
};

static struct pair *pairs;
static uint32_t opened;

static in_port_t port_of(int fd)
{
	struct sockaddr_in address = {};
	socklen_t size = sizeof(address);

	must(getsockname(fd, (struct sockaddr *)&address, &size), "getsockname");
	return address.sin_port;
}

/* Accepted sockets inherit the options. */
static int make_socket(void)
{
	/* A reset at the end leaves no ports waiting, which the next verdict would lack. */
	const struct linger reset = { .l_onoff = 1 };
	/* Where loopback drops packets, connect() would try for two minutes. */
	const struct timeval patience = { .tv_sec = 5 };
	int fd = must(socket(AF_INET, SOCK_STREAM, 0), "a loopback socket");
	const int on = 1;

	must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "TCP_NODELAY");
	must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)), "SO_LINGER");
	must(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)), "SO_SNDTIMEO");
	return fd;
}

/* Another program on this machine may connect too, and is turned away. */
static int accept_from(int listener, int client)
{
	for (;;) {
		struct sockaddr_in from = {};
		socklen_t size = sizeof(from);
		int fd = must(accept(listener, (struct sockaddr *)&from, &size), "accept");

		if (from.sin_port == port_of(client) &&
		    from.sin_addr.s_addr == htonl(INADDR_LOOPBACK))
			return fd;
		close(fd);
	}
}

static void check_loopback(int result, const char *what)
{
	if (result &&
	    (errno == ENETUNREACH || errno == EINPROGRESS || (errno == EADDRNOTAVAIL && !opened)))
		unable("cannot connect to itself over 127.0.0.1",
		       "run ip link set lo up, and let any firewall pass loopback traffic");
	must(result, what);
}

void sockets_open(uint32_t count)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener;

	if (count <= opened)
		return;
	pairs = reallocarray(pairs, count, sizeof(*pairs));
	if (!pairs)
		fail_call("allocating the connections", ENOMEM);
	listener = make_socket();
	check_loopback(bind(listener, (struct sockaddr *)&address, sizeof(address)), "bind");
	must(listen(listener, SOMAXCONN), "listen");
	address.sin_port = port_of(listener);
	for (; opened < count; opened++) {
		int client = make_socket();

		check_loopback(connect(client, (struct sockaddr *)&address, sizeof(address)),
			       "connect");
		pairs[opened] = (struct pair){ client, accept_from(listener, client) };
	}
	close(listener);
}

int sockets_server_end(uint32_t index)
{
	return pairs[index].server;
}

void sockets_ask(uint32_t index, bool last)
{
	char message[4 * MESSAGE_BYTES] = "";

	/* There is none before the first request, or if the server is behind. */
	recv(pairs[index].client, message, sizeof(message), MSG_DONTWAIT);
	message[0] = (char)last;
	must((int)send(pairs[index].client, message, MESSAGE_BYTES, MSG_NOSIGNAL), "send");
}

bool sockets_answer(uint32_t index)
{
	char message[MESSAGE_BYTES];

	must((int)recv(pairs[index].server, message, sizeof(message), MSG_WAITALL), "recv");
	must((int)send(pairs[index].server, message, sizeof(message), MSG_NOSIGNAL), "send");
	return message[0];
}
