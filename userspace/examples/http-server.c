// SPDX-License-Identifier: MIT
/*
 * An HTTP/1.1 keep-alive server with one wheel for each worker thread, and four
 * timer objects in each connection:
 *
 *   request    high     5 s  to send a whole request, however slowly it drips
 *   heartbeat  normal  15 s  between comments on the stream at /events
 *   idle       low     20 s  between requests
 *   window     low      1 s  after 50 requests, it is not read until this ends
 */
#include <http_parser.h>
#include <pthread.h>

#include "http-worker.h"

#define REQUEST_NS	(5 * SEC)
#define HEARTBEAT_NS	(15 * SEC)
#define IDLE_NS		(20 * SEC)
#define WINDOW_NS	(1 * SEC)
#define WINDOW_REQUESTS 50
#define REST_NS		(100 * MSEC)

struct connection {
	struct source socket;
	struct timer request, heartbeat, idle, window;
	unsigned int requests_in_window;
	http_parser parser;
	/* As much of it as tells /events from the rest. */
	char url[sizeof("/events?")];
	bool streaming;
	struct connection *next_closed;
};

static struct sockaddr_in address;
static bool use_timerfd;
/* Freed after the turn, since epoll may have reported events for them. */
static _Thread_local struct connection *closed;
static _Thread_local struct timer listener_rest;

static void hang_up(void *owner)
{
	struct connection *connection = owner;

	timer_destroy(&connection->request);
	timer_destroy(&connection->heartbeat);
	timer_destroy(&connection->idle);
	timer_destroy(&connection->window);
	close(connection->socket.fd);
	connection->socket.fd = -1;
	connection->next_closed = closed;
	closed = connection;
}

/* Replies are tiny: a client whose buffer has no room for one is not reading. */
static bool reply(struct connection *connection, const char *text)
{
	return send(connection->socket.fd, text, strlen(text), MSG_NOSIGNAL) ==
	       (ssize_t)strlen(text);
}

static void on_heartbeat(void *owner)
{
	struct connection *connection = owner;

	if (reply(connection, ": heartbeat\n\n"))
		timer_start(&connection->heartbeat, HEARTBEAT_NS);
	else
		hang_up(connection);
}

static void on_window_end(void *owner)
{
	struct connection *connection = owner;

	if (connection->requests_in_window >= WINDOW_REQUESTS)
		worker_watch(&connection->socket, EPOLL_CTL_MOD, EPOLLIN);
	connection->requests_in_window = 0;
}

static int on_request_begin(http_parser *parser)
{
	struct connection *connection = parser->data;

	connection->url[0] = '\0';
	timer_start(&connection->request, REQUEST_NS);
	/* Pushed back rather than stopped: a move later is the cheapest change. */
	timer_start(&connection->idle, IDLE_NS);
	return connection->streaming;
}

static int on_url(http_parser *parser, const char *piece, size_t size)
{
	struct connection *connection = parser->data;
	size_t room = sizeof(connection->url) - 1 - strlen(connection->url);

	strncat(connection->url, piece, size < room ? size : room);
	return 0;
}

/* Return: non-zero to close the connection. */
static int on_request_end(http_parser *parser)
{
	struct connection *connection = parser->data;
	static const char stream[] = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n";

	timer_stop(&connection->request);
	if (!connection->requests_in_window++)
		timer_start(&connection->window, WINDOW_NS);
	if (connection->requests_in_window == WINDOW_REQUESTS)
		worker_watch(&connection->socket, EPOLL_CTL_MOD, 0);

	if (parser->method == HTTP_GET && !strcmp(connection->url, "/events")) {
		connection->streaming = true;
		timer_stop(&connection->idle);
		timer_start(&connection->heartbeat, HEARTBEAT_NS);
		return !reply(connection, stream);
	}
	timer_start(&connection->idle, IDLE_NS);
	return !reply(connection, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n") ||
	       !http_should_keep_alive(parser);
}

static void on_data(struct source *source)
{
	static const http_parser_settings settings = {
		.on_message_begin = on_request_begin,
		.on_url = on_url,
		.on_message_complete = on_request_end,
	};
	struct connection *connection = twheel_container_of(source, struct connection, socket);
	char data[4096];
	ssize_t size = read(source->fd, data, sizeof(data));

	if (size < 0 && errno == EAGAIN)
		return;
	if (size > 0)
		http_parser_execute(&connection->parser, &settings, data, size);
	if (size <= 0 || connection->parser.http_errno || connection->parser.upgrade)
		hang_up(connection);
}

static void on_rested(void *listener)
{
	worker_watch(listener, EPOLL_CTL_MOD, EPOLLIN);
}

static void on_listener(struct source *listener)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	int fd = connection ? accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK) : -1;
	int timers = 0;

	if (fd < 0) {
		/* Out of descriptors, say. The listener stays readable, so rest it. */
		if (errno != EAGAIN) {
			worker_watch(listener, EPOLL_CTL_MOD, 0);
			timer_start(&listener_rest, REST_NS);
		}
		free(connection);
		return;
	}
	connection->socket = (struct source){ .fd = fd, .ready = on_data };
	http_parser_init(&connection->parser, HTTP_REQUEST);
	connection->parser.data = connection;
	timers += timer_init(&connection->request, TWHEEL_PRIORITY_HIGH, hang_up, connection);
	timers += timer_init(&connection->heartbeat, TWHEEL_PRIORITY_NORMAL, on_heartbeat,
			     connection);
	timers += timer_init(&connection->idle, TWHEEL_PRIORITY_LOW, hang_up, connection);
	timers += timer_init(&connection->window, TWHEEL_PRIORITY_LOW, on_window_end, connection);
	if (timers < 4) {
		hang_up(connection);
		return;
	}
	worker_watch(&connection->socket, EPOLL_CTL_ADD, EPOLLIN);
	timer_start(&connection->request, REQUEST_NS);
}

static void *work(void *unused)
{
	struct source listener = { .fd = listen_on(address), .ready = on_listener };

	worker_init(use_timerfd);
	if (!timer_init(&listener_rest, TWHEEL_PRIORITY_LOW, on_rested, &listener))
		errx(1, "no room for a timer");
	worker_watch(&listener, EPOLL_CTL_ADD, EPOLLIN);
	for (;;) {
		worker_turn();
		while (closed) {
			struct connection *connection = closed;

			closed = connection->next_closed;
			free(connection);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	use_timerfd = argc == 4 && !strcmp(argv[3], "--timerfd");
	if (argc != 3 + use_timerfd)
		errx(2, "usage: http-server PORT WORKERS [--timerfd]");
	address = loopback(argv[1]);
	for (unsigned long left = parse_number(argv[2], 256, "WORKERS"); left > 1; left--)
		check(-pthread_create(&thread, NULL, work, NULL), "pthread_create");
	work(NULL);
}
