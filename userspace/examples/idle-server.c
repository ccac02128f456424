// SPDX-License-Identifier: MIT
/*
 * An echo server that closes connections which have been silent for too long.
 * One epoll loop watches the sockets and one wheel. A socket's descriptor is
 * the id of its timer, so the server keeps no state of its own.
 */
#include "example.h"

#define EVENTS 64

static struct twheel *wheel;
static uint64_t timeout_ns;
static int epoll, listener;

/* Starts the timer or moves it. Moving it later is one atomic instruction. */
static void note_activity(int fd)
{
	check(twheel_insert_after(wheel, fd, timeout_ns), "twheel_insert_after");
}

static void on_idle(void *context, const struct twheel_expiry *expiry)
{
	if ((int)expiry->id == listener)
		watch(epoll, listener, listener);
	else
		close((int)expiry->id);
}

static void on_connection(void)
{
	int fd;

	while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0) {
		watch(epoll, fd, fd);
		note_activity(fd);
	}
	/* Out of descriptors, say. The listener stays readable, so rest it. */
	if (errno != EAGAIN) {
		must(epoll_ctl(epoll, EPOLL_CTL_DEL, listener, NULL), "epoll_ctl");
		check(twheel_insert_after(wheel, listener, 100 * MSEC), "twheel_insert_after");
	}
}

static void on_data(int fd)
{
	char data[4096];
	ssize_t size = read(fd, data, sizeof(data));

	if (size > 0 && send(fd, data, size, MSG_NOSIGNAL) == size) {
		note_activity(fd);
	} else if (size >= 0 || errno != EAGAIN) {
		/* Gone, or not reading its echoes. Cancel before the descriptor is reused. */
		twheel_cancel(wheel, fd);
		close(fd);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: idle-server PORT TIMEOUT-MS");
	timeout_ns = parse_number(argv[2], 86400000, "the timeout") * MSEC;
	listener = listen_on(loopback(argv[1]));
	wheel = open_wheel("idle-server");
	epoll = must(epoll_create1(0), "epoll_create1");
	watch(epoll, listener, listener);
	watch(epoll, twheel_fd(wheel), twheel_fd(wheel));

	for (;;) {
		struct epoll_event events[EVENTS];
		int count = epoll_wait(epoll, events, EVENTS, -1);
		bool timers_due = false;

		for (int i = 0; i < count; i++) {
			int fd = (int)events[i].data.u64;

			if (fd == twheel_fd(wheel))
				timers_due = true;
			else if (fd == listener)
				on_connection();
			else
				on_data(fd);
		}
		/* Last, so that no event above is for a socket that has been closed. */
		if (timers_due)
			check(twheel_dispatch(wheel, on_idle, NULL), "twheel_dispatch");
	}
}
