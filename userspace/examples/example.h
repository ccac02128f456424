/* SPDX-License-Identifier: MIT */
/* The plumbing that the examples share. Any failure to set up ends the program. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <twheel.h>
#include <unistd.h>

#define MSEC 1000000ULL
#define SEC  (1000 * MSEC)

/* For calls that set errno. */
static inline int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

/* For calls that return a negative errno, as libtwheel's do. */
static inline int check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
	return result;
}

static inline unsigned long parse_number(const char *text, unsigned long most, const char *what)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (*end || !value || value > most)
		errx(2, "%s must be a number from 1 to %lu", what, most);
	return value;
}

static inline struct twheel *open_wheel_with(const struct twheel_options *options)
{
	struct twheel *wheel;
	int error = twheel_open(&wheel, options);

	if (error)
		errx(1, "%s", twheel_open_error(error));
	return wheel;
}

static inline struct twheel *open_wheel(const char *name)
{
	return open_wheel_with(&(struct twheel_options){ .name = name });
}

static inline struct sockaddr_in loopback(const char *port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
		.sin_port = htons(parse_number(port, UINT16_MAX, "the port")),
	};
}

/* Each worker may have a listener of its own on the one port. */
static inline int listen_on(struct sockaddr_in address)
{
	int fd = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");

	must(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)), "SO_REUSEPORT");
	must(bind(fd, (struct sockaddr *)&address, sizeof(address)), "bind");
	must(listen(fd, SOMAXCONN), "listen");
	return fd;
}

/* Return: a blocking socket, or -1 with errno set. */
static inline int connect_to(struct sockaddr_in address)
{
	int fd = must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return fd;
	close(fd);
	return -1;
}

static inline void watch(int epoll, int fd, uint64_t key)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u64 = key };

	must(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

#endif /* EXAMPLE_H */
