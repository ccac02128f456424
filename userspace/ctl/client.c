// SPDX-License-Identifier: MIT
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "client.h"

/* The most that the kernel puts in one part of a dump. */
#define RECEIVE_SIZE 32768

static const struct wheel blank_wheel;

#define AT(member)	offsetof(struct wheel, member)
#define SIZE_OF(member) sizeof(blank_wheel.member)

static const struct field {
	size_t offset;
	size_t size;
} fields[] = {
	[TWHEEL_A_ID] = { AT(id), SIZE_OF(id) },
	[TWHEEL_A_NAME] = { AT(name), SIZE_OF(name) - 1 },
	[TWHEEL_A_PID] = { AT(pid), SIZE_OF(pid) },
	[TWHEEL_A_UID] = { AT(uid), SIZE_OF(uid) },
	[TWHEEL_A_COMM] = { AT(process), SIZE_OF(process) - 1 },
	[TWHEEL_A_CLOCK] = { AT(clock), SIZE_OF(clock) },
	[TWHEEL_A_TICK_NS] = { AT(tick_ns), SIZE_OF(tick_ns) },
	[TWHEEL_A_LIMIT] = { AT(limit), SIZE_OF(limit) },
	[TWHEEL_A_CAPACITY] = { AT(capacity), SIZE_OF(capacity) },
	[TWHEEL_A_ARMED] = { AT(stats.armed), SIZE_OF(stats.armed) },
	[TWHEEL_A_DUE] = { AT(stats.due), SIZE_OF(stats.due) },
	[TWHEEL_A_UNCLAIMED] = { AT(stats.unclaimed), SIZE_OF(stats.unclaimed) },
	[TWHEEL_A_MEMORY_BYTES] = { AT(stats.memory_bytes), SIZE_OF(stats.memory_bytes) },
	[TWHEEL_A_OCCUPIED_SLOTS] = { AT(stats.occupied_slots), SIZE_OF(stats.occupied_slots) },
	[TWHEEL_A_FIRED] = { AT(stats.counters.fired), SIZE_OF(stats.counters.fired) },
	[TWHEEL_A_CASCADED] = { AT(stats.counters.cascaded), SIZE_OF(stats.counters.cascaded) },
	[TWHEEL_A_INTERRUPTS] = { AT(stats.counters.interrupts),
				  SIZE_OF(stats.counters.interrupts) },
	[TWHEEL_A_KICKS] = { AT(stats.counters.kicks), SIZE_OF(stats.counters.kicks) },
	[TWHEEL_A_WAKEUPS] = { AT(stats.counters.wakeups), SIZE_OF(stats.counters.wakeups) },
	[TWHEEL_A_LATENESS_SUM_US] = { AT(stats.counters.lateness_sum_us),
				       SIZE_OF(stats.counters.lateness_sum_us) },
	[TWHEEL_A_LATENESS] = { AT(stats.counters.lateness), SIZE_OF(stats.counters.lateness) },
	[TWHEEL_A_USER_BYTES] = { AT(user_bytes), SIZE_OF(user_bytes) },
	[TWHEEL_A_USER_MAX_BYTES] = { AT(user_max_bytes), SIZE_OF(user_max_bytes) },
};

union request {
	struct nlmsghdr header;
	char bytes[64];
};

struct timer_walk {
	timer_visitor *visit;
	void *context;
	int error;
};

static void copy_payload(void *to, size_t size, const struct nlattr *attribute)
{
	size_t length = mnl_attr_get_payload_len(attribute);

	memcpy(to, mnl_attr_get_payload(attribute), length < size ? length : size);
}

static void start_request(union request *request, uint16_t family, uint8_t command, uint16_t flags)
{
	struct genlmsghdr *generic;

	*request = (union request){ .bytes = {} };
	mnl_nlmsg_put_header(request);
	request->header.nlmsg_type = family;
	request->header.nlmsg_flags = NLM_F_REQUEST | flags;
	generic = mnl_nlmsg_put_extra_header(&request->header, sizeof(*generic));
	generic->cmd = command;
	generic->version = TWHEEL_GENL_VERSION;
}

/* Both kinds of last message start with an error. libmnl would ignore a dump's. */
static int take_verdict(const struct nlmsghdr *message, void *unused)
{
	errno = -*(const int *)mnl_nlmsg_get_payload(message);
	return errno ? MNL_CB_ERROR : MNL_CB_STOP;
}

/* Send a request that is a dump or has NLM_F_ACK, and take its replies. */
static int exchange(struct client *client, union request *request, mnl_cb_t take, void *context)
{
	mnl_cb_t verdicts[] = { [NLMSG_ERROR] = take_verdict, [NLMSG_DONE] = take_verdict };
	uint64_t buffer[RECEIVE_SIZE / sizeof(uint64_t)];
	int ret;

	request->header.nlmsg_seq = ++client->sequence;
	if (mnl_socket_sendto(client->socket, request, request->header.nlmsg_len) < 0)
		return -errno;
	do {
		ssize_t length = mnl_socket_recvfrom(client->socket, buffer, sizeof(buffer));

		if (length < 0)
			return -errno;
		ret = mnl_cb_run2(buffer, length, client->sequence,
				  mnl_socket_get_portid(client->socket), take, context, verdicts,
				  COUNT_OF(verdicts));
	} while (ret == MNL_CB_OK);
	return ret == MNL_CB_ERROR ? -errno : 0;
}

static int take_family(const struct nlmsghdr *message, void *family)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
			copy_payload(family, sizeof(uint16_t), attribute);
	return MNL_CB_OK;
}

int client_open(struct client *client)
{
	union request request;
	int ret;

	/* Clearing a huge page for the replies could keep a woken reader off this CPU. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	*client = (struct client){ .socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC) };
	if (!client->socket)
		return -errno;
	start_request(&request, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);
	mnl_attr_put_strz(&request.header, CTRL_ATTR_FAMILY_NAME, TWHEEL_GENL_NAME);
	if (mnl_socket_bind(client->socket, 0, MNL_SOCKET_AUTOPID))
		ret = -errno;
	else
		ret = exchange(client, &request, take_family, &client->family);
	if (ret)
		client_close(client);
	return ret == -ENOENT ? -ENODEV : ret;
}

void client_close(struct client *client)
{
	mnl_socket_close(client->socket);
}

static int take_wheel(const struct nlmsghdr *message, void *wheel)
{
	const struct nlattr *attribute;

	memcpy(wheel, &blank_wheel, sizeof(blank_wheel));
	mnl_attr_for_each(attribute, message, GENL_HDRLEN) {
		uint16_t type = mnl_attr_get_type(attribute);

		if (type < COUNT_OF(fields))
			copy_payload((char *)wheel + fields[type].offset, fields[type].size,
				     attribute);
	}
	return MNL_CB_OK;
}

int client_get_wheel(struct client *client, uint32_t id, struct wheel *wheel)
{
	union request request;

	start_request(&request, client->family, TWHEEL_CMD_GET_WHEEL, NLM_F_ACK);
	mnl_attr_put_u32(&request.header, TWHEEL_A_ID, id);
	return exchange(client, &request, take_wheel, wheel);
}

/* For one more item, in the array that @items points to. */
static bool make_room(void *items, size_t count, size_t *room, size_t size)
{
	void *array;

	if (count < *room)
		return true;
	memcpy(&array, items, sizeof(array));
	array = reallocarray(array, 2 * *room + 16, size);
	if (!array)
		return false;
	memcpy(items, &array, sizeof(array));
	*room = 2 * *room + 16;
	return true;
}

static int append_wheel(const struct nlmsghdr *message, void *context)
{
	struct wheels *wheels = context;

	if (!make_room(&wheels->items, wheels->count, &wheels->room, sizeof(*wheels->items)))
		return MNL_CB_ERROR;
	return take_wheel(message, &wheels->items[wheels->count++]);
}

int client_get_wheels(struct client *client, struct wheels *wheels)
{
	union request request;

	*wheels = (struct wheels){};
	start_request(&request, client->family, TWHEEL_CMD_GET_WHEEL, NLM_F_DUMP);
	return exchange(client, &request, append_wheel, wheels);
}

static int append_journal(const struct nlmsghdr *message, void *context)
{
	struct readers *readers = context;
	const struct nlattr *attribute;
	struct reader journal = {};

	mnl_attr_for_each(attribute, message, GENL_HDRLEN) {
		if (mnl_attr_get_type(attribute) == TWHEEL_A_PID)
			copy_payload(&journal.pid, sizeof(journal.pid), attribute);
		if (mnl_attr_get_type(attribute) == TWHEEL_A_UNCLAIMED)
			copy_payload(&journal.records, sizeof(journal.records), attribute);
	}
	if (!make_room(&readers->items, readers->count, &readers->room, sizeof(journal)))
		return MNL_CB_ERROR;
	readers->items[readers->count++] = journal;
	return MNL_CB_OK;
}

static int by_pid(const void *left, const void *right)
{
	const struct reader *a = left, *b = right;

	return (a->pid > b->pid) - (a->pid < b->pid);
}

/* A process may have several journals. */
int client_get_readers(struct client *client, uint32_t id, struct readers *readers)
{
	union request request;
	size_t count = 0;
	int ret;

	*readers = (struct readers){};
	start_request(&request, client->family, TWHEEL_CMD_GET_JOURNALS, NLM_F_DUMP);
	mnl_attr_put_u32(&request.header, TWHEEL_A_ID, id);
	ret = exchange(client, &request, append_journal, readers);
	if (readers->count)
		qsort(readers->items, readers->count, sizeof(*readers->items), by_pid);
	for (size_t i = 0; i < readers->count; i++) {
		if (count && readers->items[count - 1].pid == readers->items[i].pid)
			readers->items[count - 1].records += readers->items[i].records;
		else
			readers->items[count++] = readers->items[i];
	}
	readers->count = count;
	return ret;
}

static int take_timers(const struct nlmsghdr *message, void *context)
{
	struct timer_walk *walk = context;
	const struct nlattr *attribute;
	uint64_t now_ns = 0;

	mnl_attr_for_each(attribute, message, GENL_HDRLEN) {
		struct twheel_lookup timer = {};

		if (mnl_attr_get_type(attribute) == TWHEEL_A_NOW_NS)
			copy_payload(&now_ns, sizeof(now_ns), attribute);
		if (mnl_attr_get_type(attribute) != TWHEEL_A_TIMER)
			continue;
		copy_payload(&timer, sizeof(timer), attribute);
		/* The rest is still read, or the next request would be given it. */
		walk->error = walk->error ?: walk->visit(walk->context, &timer, now_ns);
	}
	return MNL_CB_OK;
}

int client_visit_timers(struct client *client, uint32_t id, timer_visitor *visit, void *context)
{
	struct timer_walk walk = { .visit = visit, .context = context };
	union request request;
	int ret;

	start_request(&request, client->family, TWHEEL_CMD_GET_TIMERS, NLM_F_DUMP);
	mnl_attr_put_u32(&request.header, TWHEEL_A_ID, id);
	ret = exchange(client, &request, take_timers, &walk);
	ret = walk.error ?: ret;
	/* For whoever reports a failed write. */
	errno = -ret;
	return ret;
}
