// SPDX-License-Identifier: MIT
/*
 * What a threaded server writes for itself: a binary heap behind one mutex, and a
 * timerfd for its top. Like a wheel, it wakes on whole milliseconds.
 */
#include <pthread.h>
#include <sys/timerfd.h>

#include "../loop.h"

#define BATCH 128

struct entry {
	uint64_t deadline_ns;
	uint32_t index;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Entries count from 1, so that a place of 0 means "not armed". */
static struct entry *entries;
static uint32_t *places;
static uint32_t size;
static int alarm_fd;
static uint64_t alarm_ns = UINT64_MAX;

static void heap_open(const struct peer_setup *setup)
{
	entries = allocate(setup->timers + 1, sizeof(*entries));
	places = allocate(setup->timers, sizeof(*places));
	alarm_fd = must(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
	loop_watch(alarm_fd, 0);
}

static void put(uint32_t place, struct entry entry)
{
	entries[place] = entry;
	places[entry.index] = place;
}

/* Put @entry where it belongs, starting from the hole at @place. */
static void sift(uint32_t place, struct entry entry)
{
	for (; place > 1 && entries[place / 2].deadline_ns > entry.deadline_ns; place /= 2)
		put(place, entries[place / 2]);
	for (uint32_t child = 2 * place; child <= size; place = child, child *= 2) {
		child += child < size &&
			 entries[child + 1].deadline_ns < entries[child].deadline_ns;
		if (entries[child].deadline_ns >= entry.deadline_ns)
			break;
		put(place, entries[child]);
	}
	put(place, entry);
}

static void take_out(uint32_t place)
{
	places[entries[place].index] = 0;
	if (place < size--)
		sift(place, entries[size + 1]);
}

static void set_alarm(void)
{
	struct itimerspec when = { 0 };

	alarm_ns = UINT64_MAX;
	if (size) {
		alarm_ns = divide_up(entries[1].deadline_ns, MSEC) * MSEC;
		when.it_value = to_timespec(alarm_ns);
	}
	must(timerfd_settime(alarm_fd, TFD_TIMER_ABSTIME, &when, NULL), "timerfd_settime");
}

static int heap_set(uint32_t index, uint64_t deadline_ns)
{
	pthread_mutex_lock(&lock);
	sift(places[index] ?: ++size, (struct entry){ deadline_ns, index });
	if (deadline_ns + MSEC <= alarm_ns)
		set_alarm();
	pthread_mutex_unlock(&lock);
	return 0;
}

static int heap_insert_shared(uint32_t index, uint64_t deadline_ns, unsigned int priority)
{
	return heap_set(index, deadline_ns);
}

static int heap_cancel(uint32_t index)
{
	uint32_t place;

	pthread_mutex_lock(&lock);
	place = places[index];
	if (place)
		take_out(place);
	pthread_mutex_unlock(&lock);
	return place != 0;
}

static void readable(uint32_t key)
{
	uint64_t now_ns = clock_now();
	unsigned int count = 0;
	uint32_t due[BATCH];

	pthread_mutex_lock(&lock);
	for (; count < BATCH && size && entries[1].deadline_ns <= now_ns; count++) {
		due[count] = entries[1].index;
		take_out(1);
	}
	/* After a full batch the descriptor stays readable, for the rest. */
	if (count < BATCH)
		set_alarm();
	pthread_mutex_unlock(&lock);
	for (unsigned int i = 0; i < count; i++)
		loop_fired(due[i]);
}

static void heap_wait(void)
{
	loop_poll(LOOP_FOREVER, readable);
}

static const struct peer heap = {
	.name = "heap",
	.summary = "a binary heap behind one mutex",
	.open = heap_open,
	.insert = heap_set,
	.move = heap_set,
	.cancel = heap_cancel,
	.wait = heap_wait,
	.insert_shared = heap_insert_shared,
};

PEER(heap);
