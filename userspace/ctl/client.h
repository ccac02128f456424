/* SPDX-License-Identifier: MIT */
/* The module's netlink family. Errors are negative errno values. */
#ifndef CTL_CLIENT_H
#define CTL_CLIENT_H

#include <linux/twheel.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

struct client {
	struct mnl_socket *socket;
	uint16_t family;
	uint32_t sequence;
};

/* The two names are any bytes: see escape() before printing them. */
struct wheel {
	uint32_t id;
	char name[TWHEEL_NAME_SIZE];
	char process[TWHEEL_NAME_SIZE];
	/* 0 if the process has gone, or is in another pid namespace. */
	uint32_t pid;
	uint32_t uid;
	uint32_t clock;
	uint32_t limit;
	uint32_t capacity;
	uint64_t tick_ns;
	struct twheel_stats stats;
	/* Of all its user's wheels. */
	uint64_t user_bytes;
	uint64_t user_max_bytes;
};

/* In order of id. Free @items. */
struct wheels {
	struct wheel *items;
	size_t count;
	size_t room;
};

/* A process that has the wheel open through libtwheel. */
struct reader {
	/* 0 for those that have gone, or are in another pid namespace. */
	uint32_t pid;
	/* Read, and not yet handled. */
	uint64_t records;
};

/* In order of pid. Free @items. */
struct readers {
	struct reader *items;
	size_t count;
	size_t room;
};

/* Return 0 to go on, or a negative errno to end the dump. */
typedef int timer_visitor(void *context, const struct twheel_lookup *timer, uint64_t now_ns);

/* -ENODEV if the module is not loaded. */
int client_open(struct client *client);
void client_close(struct client *client);
/* Each gives -ENOENT if the wheel, or by now the module, is not there. */
int client_get_wheel(struct client *client, uint32_t id, struct wheel *wheel);
int client_get_wheels(struct client *client, struct wheels *wheels);
int client_get_readers(struct client *client, uint32_t id, struct readers *readers);
int client_visit_timers(struct client *client, uint32_t id, timer_visitor *visit, void *context);

#endif /* CTL_CLIENT_H */
