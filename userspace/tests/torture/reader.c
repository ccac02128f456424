// SPDX-License-Identifier: MIT
/* Readers wait with no timeout, so a lost wake-up leaves them waiting for good. */
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "torture.h"

#define RECORDS_MAX 200

static void sabotage(struct actor *actor, struct entry *entry)
{
	if (stage->sabotage == SABOTAGE_LOSE)
		entry->ended = NO_KEY;
	else if (stage->sabotage == SABOTAGE_REPEAT)
		log_begin(actor->log, entry->index, NO_KEY)->ended = entry->ended;
}

void reader_deliver(void *context, const struct twheel_expiry *expiry)
{
	uint32_t index = TWHEEL_ID_INDEX(expiry->id);
	uint64_t due_ns = expiry->deadline_ns + (expiry->count - 1) * period_of(index);
	uint64_t key = key_of_word(index, expiry->token, expiry->deadline_ns);
	uint64_t now_ns = monotonic_ns() - (stage->sabotage == SABOTAGE_EARLY ? SEC : 0);
	struct actor *actor = context;
	struct entry *entry;

	/* The ledger has it, or excuses it for the death. The suite prefork checks these. */
	if (TWHEEL_REPEATED(expiry))
		return;
	/* The audit then shows that this is the deadline that was asked for. */
	if (now_ns < due_ns)
		errx(1, "early: index %u, by %llu ns", index,
		     (unsigned long long)(due_ns - now_ns));
	if (TWHEEL_ID_TAG(expiry->id) != (uint8_t)(expiry->token >> TWHEEL_WORD_TAG_SHIFT))
		errx(1, "index %u: the record's tag is not its token's", index);

	entry = log_begin(actor->log, index, NO_KEY);
	if ((expiry->token & TWHEEL_WORD_STATE_MASK) == TWHEEL_PERIODIC) {
		entry->beat_ns = expiry->deadline_ns;
		entry->beat_of = key;
		stage->beats[index / CEILING_STEP]++;
	} else {
		entry->ended = key;
		/* One fault in a round has to be enough. */
		if (!actor->log->done)
			sabotage(actor, entry);
	}
	log_finish(actor->log);
}

static void dispatch(struct actor *actor)
{
	actor->claiming = ANY_INDEX;
	must(twheel_dispatch(stage->wheel, reader_deliver, actor), "twheel_dispatch");
	actor->claiming = NOT_CLAIMING;
}

static bool claim(struct actor *actor, const struct twheel_expiry *record)
{
	if (!on_device() || random_below(&actor->random, 32))
		return must(twheel_claim(stage->wheel, record), "twheel_claim");
	if (!ioctl(twheel_fd(stage->wheel), TWHEEL_IOC_CLAIM, record))
		return true;
	if (errno != ESTALE)
		err(1, "TWHEEL_IOC_CLAIM");
	return false;
}

/* As read() on the device's blocking descriptor. */
static ssize_t read_records(struct twheel_expiry *records, size_t room)
{
	int count;

	if (on_device())
		return read(twheel_fd(stage->wheel), records, room * sizeof(*records));
	do {
		if (!is_readable(twheel_fd(stage->wheel), -1))
			return -1;
		count = must(twheel_read(stage->wheel, records, room), "twheel_read");
	} while (!count);
	return count * sizeof(*records);
}

static void read_blocking(struct actor *actor)
{
	size_t room = 1 + random_below(&actor->random, RECORDS_MAX);
	struct twheel_expiry records[RECORDS_MAX];
	ssize_t bytes = read_records(records, room);

	if (bytes < 0 && errno == EINTR)
		return;
	if (bytes <= 0 || bytes % sizeof(*records))
		err(1, "read returned %zd", bytes);
	for (size_t i = 0; i < bytes / sizeof(*records); i++) {
		actor->claiming = TWHEEL_ID_INDEX(records[i].id);
		if (claim(actor, &records[i]))
			reader_deliver(actor, &records[i]);
	}
	actor->claiming = NOT_CLAIMING;
}

static void close_epoll(void *epoll)
{
	close(*(int *)epoll);
}

/* One batch for each event: what it leaves behind has to signal again. */
static void follow_edges(struct actor *actor, uint32_t flags)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET | flags };
	int epoll = epoll_create1(0);

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(stage->wheel), &event))
		err(1, "epoll_ctl");
	pthread_cleanup_push(close_epoll, &epoll);
	for (;;)
		if (epoll_wait(epoll, &event, 1, -1) == 1)
			dispatch(actor);
	pthread_cleanup_pop(true);
}

void *reader_run(void *context)
{
	struct actor *actor = context;

	if (actor->taking_over)
		must(twheel_redeliver(stage->wheel), "twheel_redeliver");
	actor->taking_over = false;

	for (;;) {
		if (actor->style == READER_BLOCKING)
			read_blocking(actor);
		else if (actor->style != READER_POLL)
			follow_edges(actor, actor->style == READER_EXCLUSIVE ? EPOLLEXCLUSIVE : 0);
		else if (is_readable(twheel_fd(stage->wheel), -1))
			dispatch(actor);
	}
}
