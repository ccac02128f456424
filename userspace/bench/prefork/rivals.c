// SPDX-License-Identifier: MIT
/*
 * What prefork servers do without twheel. None of these mends its state after a death, so each
 * costs less than one that is safe.
 *
 *   heap       a binary heap in shared memory, under a robust mutex
 *   heap-lazy  the same, but an extension only notes its deadline, with no lock. The heap
 *              catches up when the old one comes to the top.
 *   scan       no order at all: each worker looks through its share of the sessions once a second
 */
#include <pthread.h>
#include <stdatomic.h>

#include "prefork.h"

/* So that one exchange checks the id and changes the deadline. */
#define GENERATION_BITS 24
#define STAMP(id, ns)	(divide_up(ns, MSEC) << GENERATION_BITS | (id) >> 32)
#define STAMP_NS(stamp) (((stamp) >> GENERATION_BITS) * MSEC)

struct session {
	/* 0 while it is free. */
	_Atomic uint64_t stamp;
	uint32_t generation;
	/* Its place in the heap, or the next free index. */
	uint32_t link;
};

struct node {
	uint64_t deadline_ns;
	uint32_t index;
};

struct header {
	pthread_mutex_t mutex;
	uint32_t first_free, heap_size;
};

static struct header *shared;
static struct session *sessions;
static struct node *heap;
static uint32_t session_count;

static bool holds(uint64_t stamp, uint64_t id)
{
	return stamp && stamp % (1 << GENERATION_BITS) == id >> 32;
}

static void create(uint32_t count)
{
	pthread_mutexattr_t robust;

	session_count = count;
	shared = allocate_shared(1, sizeof(*shared));
	sessions = allocate_shared(count, sizeof(*sessions));
	heap = allocate_shared(count, sizeof(*heap));
	for (uint32_t index = 0; index < count; index++)
		sessions[index].link = index + 1;
	pthread_mutexattr_init(&robust);
	pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&shared->mutex, &robust);
}

static void lock(void)
{
	check(-pthread_mutex_lock(&shared->mutex), "pthread_mutex_lock");
}

static void unlock(void)
{
	pthread_mutex_unlock(&shared->mutex);
}

static uint64_t id_of(uint32_t index)
{
	return (uint64_t)sessions[index].generation << 32 | index;
}

static uint32_t take_index(uint64_t deadline_ns)
{
	const uint32_t index = shared->first_free;
	struct session *session = &sessions[index];

	shared->first_free = session->link;
	session->generation = (session->generation + 1) % (1 << GENERATION_BITS);
	atomic_store_explicit(&session->stamp, STAMP(id_of(index), deadline_ns),
			      memory_order_release);
	return index;
}

static void free_index(uint32_t index)
{
	sessions[index].link = shared->first_free;
	shared->first_free = index;
}

/* With no lock. A @stamp of 0 ends the session. */
static bool restamp(uint64_t id, uint64_t stamp)
{
	_Atomic uint64_t *place = &sessions[(uint32_t)id].stamp;
	uint64_t old = *place;

	do {
		if (!holds(old, id))
			return false;
	} while (!atomic_compare_exchange_weak(place, &old, stamp));
	return true;
}

static bool extend_lazily(uint64_t id, uint64_t deadline_ns)
{
	return restamp(id, STAMP(id, deadline_ns));
}

static void put(uint32_t place, struct node node)
{
	heap[place] = node;
	sessions[node.index].link = place;
}

static void settle(uint32_t place, struct node node)
{
	const uint32_t size = shared->heap_size;

	for (; place && node.deadline_ns < heap[(place - 1) / 2].deadline_ns;
	     place = (place - 1) / 2)
		put(place, heap[(place - 1) / 2]);
	for (uint32_t child; (child = 2 * place + 1) < size; place = child) {
		child += child + 1 < size && heap[child + 1].deadline_ns < heap[child].deadline_ns;
		if (node.deadline_ns <= heap[child].deadline_ns)
			break;
		put(place, heap[child]);
	}
	put(place, node);
}

static void remove_from_heap(uint32_t index)
{
	const uint32_t place = sessions[index].link;

	if (place < --shared->heap_size)
		settle(place, heap[shared->heap_size]);
	free_index(index);
}

static uint64_t heap_open(uint64_t deadline_ns)
{
	uint32_t index;
	uint64_t id;

	lock();
	index = take_index(deadline_ns);
	settle(shared->heap_size++, (struct node){ deadline_ns, index });
	id = id_of(index);
	unlock();
	return id;
}

static bool heap_extend(uint64_t id, uint64_t deadline_ns)
{
	struct session *session = &sessions[(uint32_t)id];
	bool live;

	lock();
	live = holds(session->stamp, id);
	if (live)
		settle(session->link, (struct node){ deadline_ns, (uint32_t)id });
	unlock();
	return live;
}

static bool heap_close(uint64_t id)
{
	bool live;

	lock();
	live = restamp(id, 0);
	if (live)
		remove_from_heap((uint32_t)id);
	unlock();
	return live;
}

static void heap_expire(int worker, uint64_t now_ns, void (*handler)(uint64_t id))
{
	lock();
	while (shared->heap_size && heap[0].deadline_ns <= now_ns) {
		const uint32_t index = heap[0].index;
		uint64_t stamp = sessions[index].stamp;

		if (STAMP_NS(stamp) > now_ns) {
			settle(0, (struct node){ STAMP_NS(stamp), index });
		} else if (atomic_compare_exchange_strong(&sessions[index].stamp, &stamp, 0)) {
			handler(id_of(index));
			remove_from_heap(index);
		}
	}
	unlock();
}

static uint64_t scan_open(uint64_t deadline_ns)
{
	uint64_t id;

	lock();
	id = id_of(take_index(deadline_ns));
	unlock();
	return id;
}

static void scan_free(uint32_t index)
{
	lock();
	free_index(index);
	unlock();
}

static bool scan_close(uint64_t id)
{
	const bool live = restamp(id, 0);

	if (live)
		scan_free((uint32_t)id);
	return live;
}

static void scan_expire(int worker, uint64_t now_ns, void (*handler)(uint64_t id))
{
	const uint64_t last_due = STAMP(0ULL, now_ns / MSEC * MSEC + MSEC) - 1;
	struct session *end = sessions + (uint64_t)session_count * (worker + 1) / WORKERS;
	static uint64_t next_ns;

	if (now_ns < next_ns)
		return;
	next_ns = now_ns + SEC;
	for (struct session *session = sessions + (uint64_t)session_count * worker / WORKERS;
	     session < end; session++) {
		uint64_t stamp = atomic_load_explicit(&session->stamp, memory_order_relaxed);

		if (__builtin_expect(stamp - 1 < last_due, 0) &&
		    atomic_compare_exchange_strong(&session->stamp, &stamp, 0)) {
			handler(id_of(session - sessions));
			scan_free(session - sessions);
		}
	}
}

const struct store heap_store = { "heap", create, heap_open, heap_extend, heap_close, heap_expire };
const struct store lazy_heap_store = {
	"heap-lazy", create, heap_open, extend_lazily, heap_close, heap_expire,
};

const struct store scan_store = {
	"scan", create, scan_open, extend_lazily, scan_close, scan_expire
};
