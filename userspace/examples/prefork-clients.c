// SPDX-License-Identifier: MIT
/*
 * Usage: prefork-clients PORT TIMEOUT-MS MASTER-PID
 *
 * Opens sessions on prefork, upgrades it, and kills its workers while those time out.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>

#include "example.h"

#define SESSIONS 1000
#define KILLS	 3

static int server;

struct status {
	int open, repeated, worker;
};

static __attribute__((__format__(__printf__, 1, 2))) const char *ask(const char *format, ...)
{
	static char reply[64];
	va_list arguments;

	va_start(arguments, format);
	must(vdprintf(server, format, arguments), "sending a request");
	va_end(arguments);
	reply[must((int)recv(server, reply, sizeof(reply) - 1, 0), "waiting for a reply")] = 0;
	return reply;
}

static struct status ask_status(void)
{
	const char *reply = ask("status");
	struct status status;

	status.open = (int)strtol(reply, NULL, 10);
	status.repeated = (int)strtol(strchr(reply, ',') + 1, NULL, 10);
	status.worker = (int)strtol(strrchr(reply, ' '), NULL, 10);
	return status;
}

static void expect(const char *reply, const char *wanted, const char *what)
{
	if (strcmp(reply, wanted) != 0)
		errx(1, "%s: the reply was %s", what, reply);
}

int main(int argc, char **argv)
{
	const struct timeval patience = { .tv_sec = 5 };
	static uint64_t ids[SESSIONS];
	struct sockaddr_in address;
	struct status status;
	useconds_t timeout_us;

	if (argc != 4)
		errx(2, "usage: prefork-clients PORT TIMEOUT-MS MASTER-PID");
	address = loopback(argv[1]);
	timeout_us = parse_number(argv[2], 60000, "the timeout") * 1000;
	server = must(socket(AF_INET, SOCK_DGRAM, 0), "socket");
	must(connect(server, (struct sockaddr *)&address, sizeof(address)), "connect");
	must(setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)), "timeout");

	for (int i = 0; i < SESSIONS; i++)
		ids[i] = strtoull(ask("open"), NULL, 10);
	printf("%d sessions are open. Upgrading the server by exec.\n", ask_status().open);
	must(kill((pid_t)parse_number(argv[3], INT32_MAX, "the pid"), SIGHUP), "kill");
	usleep(timeout_us / 2);
	expect(ask("close %" PRIu64, ids[0]), "1\n", "closing a session");
	for (int i = 1; i < SESSIONS; i++)
		expect(ask("use %" PRIu64, ids[i]), "1\n", "using a session");
	puts("The new workers know them all. Now they fall silent.");

	status = ask_status();
	usleep(timeout_us);
	for (int kills = 0; kills < KILLS; kills++) {
		usleep(20000);
		printf("Killing worker %d in the middle of its timeouts.\n", status.worker);
		must(kill(status.worker, SIGKILL), "kill");
		usleep(1000);
		status = ask_status();
	}
	usleep(2 * SESSIONS * 1000);
	status = ask_status();
	expect(ask("use %" PRIu64, ids[1]), "0\n", "using a session that has timed out");
	printf("%d sessions never timed out. %d handlers were cut short, and ran again.\n",
	       status.open, status.repeated);
	return status.open || !status.repeated;
}
