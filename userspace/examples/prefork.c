// SPDX-License-Identifier: MIT
/*
 * A prefork server whose sessions time out, whichever workers are killed. The sessions are in
 * shared memory, and any worker serves any request: a UDP datagram that says "open", "use ID",
 * "close ID" or "status". SIGHUP makes the master execute itself again, and replace its workers.
 */
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "example.h"

#define WORKERS	 3
#define SESSIONS 100000

/* These stay open across an upgrade. */
enum {
	SOCKET_FD = 10,
	MEMORY_FD,
	WHEEL_FD
};

struct shared {
	/* By the index of the session's id: that id, or 0. A real server keeps more here. */
	_Atomic uint64_t sessions[SESSIONS];
	atomic_uint repeats;
	pid_t workers[WORKERS];
};

static struct shared *shared;
static struct twheel *wheel;
static uint64_t timeout_ns;

/* The timers and the sessions. Nothing here recovers from a death. */

/* Until this returns, no new session gets the index. If this worker dies, another starts over. */
static void on_timeout(void *context, const struct twheel_expiry *expiry)
{
	shared->repeats += TWHEEL_REPEATED(expiry);
	usleep(1000); /* Stands for saving the session. */
	shared->sessions[TWHEEL_ID_INDEX(expiry->id)] = 0;
}

static uint64_t open_session(void)
{
	uint64_t id;

	if (twheel_insert_new(wheel, twheel_now(wheel) + timeout_ns, &id))
		return 0;
	shared->sessions[TWHEEL_ID_INDEX(id)] = id;
	return id;
}

/* A client can send any number. An id that has timed out is refused, and is never revived. */
static bool set_deadline(uint64_t id, uint64_t deadline_ns)
{
	return id && TWHEEL_ID_INDEX(id) < SESSIONS &&
	       shared->sessions[TWHEEL_ID_INDEX(id)] == id &&
	       twheel_insert(wheel, id, deadline_ns) > 0;
}

static bool use_session(uint64_t id)
{
	return set_deadline(id, twheel_now(wheel) + timeout_ns);
}

/* Unlike a cancel, this leaves the tidying up to a handler, which runs again after a death. */
static bool close_session(uint64_t id)
{
	return set_deadline(id, 0);
}

/* The workers. */

static int count_sessions(void)
{
	int count = 0;

	for (int index = 0; index < SESSIONS; index++)
		count += !!shared->sessions[index];
	return count;
}

static void serve_request(void)
{
	struct sockaddr_in client;
	socklen_t size = sizeof(client);
	char text[64] = "";
	uint64_t id;

	if (recvfrom(SOCKET_FD, text, sizeof(text) - 1, 0, (struct sockaddr *)&client, &size) < 0)
		return;
	id = strtoull(text + strcspn(text, " "), NULL, 10);
	if (!strncmp(text, "open", 4))
		sprintf(text, "%" PRIu64 "\n", open_session());
	else if (!strncmp(text, "use ", 4))
		sprintf(text, "%d\n", use_session(id));
	else if (!strncmp(text, "close ", 6))
		sprintf(text, "%d\n", close_session(id));
	else
		sprintf(text, "%d open, %u repeated, worker %d\n", count_sessions(),
			shared->repeats, shared->workers[0]);
	sendto(SOCKET_FD, text, strlen(text), 0, (struct sockaddr *)&client, size);
}

static pid_t start_worker(void)
{
	struct pollfd events[] = { { SOCKET_FD, POLLIN, 0 }, { twheel_fd(wheel), POLLIN, 0 } };
	pid_t pid = must(fork(), "fork");

	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		poll(events, 2, -1);
		if (events[0].revents)
			serve_request();
		if (events[1].revents)
			check(twheel_dispatch(wheel, on_timeout, NULL), "twheel_dispatch");
	}
}

/* The master. */

static void first_start(const char *port)
{
	const struct sockaddr_in address = loopback(port);

	must(dup2(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), SOCKET_FD),
	     "socket");
	must(bind(SOCKET_FD, (const struct sockaddr *)&address, sizeof(address)), "bind");
	must(dup2(memfd_create("sessions", MFD_CLOEXEC), MEMORY_FD), "memfd_create");
	must(ftruncate(MEMORY_FD, sizeof(*shared)), "ftruncate");
	wheel = open_wheel_with(&(struct twheel_options){ .name = "prefork", .limit = SESSIONS });
	must(dup2(twheel_fd(wheel), WHEEL_FD), "dup2");
	setenv("PREFORK_UPGRADE", "1", 1);
}

int main(int argc, char **argv)
{
	sigset_t signals;

	if (argc != 3)
		errx(2, "usage: prefork PORT TIMEOUT-MS");
	timeout_ns = parse_number(argv[2], 86400000, "the timeout") * MSEC;
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (getenv("PREFORK_UPGRADE"))
		check(twheel_attach(&wheel, WHEEL_FD), "twheel_attach");
	else
		first_start(argv[1]);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, MEMORY_FD, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");

	/* After an upgrade, each old worker goes on until its successor has started. */
	for (int i = 0; i < WORKERS; i++) {
		pid_t old = shared->workers[i];

		shared->workers[i] = start_worker();
		if (old)
			kill(old, SIGTERM);
	}
	while (sigwaitinfo(&signals, NULL) != SIGHUP)
		for (pid_t dead; (dead = waitpid(-1, NULL, WNOHANG)) > 0;)
			for (int i = 0; i < WORKERS; i++)
				if (shared->workers[i] == dead)
					shared->workers[i] = start_worker();
	execvp(argv[0], argv);
	err(1, "%s", argv[0]);
}
