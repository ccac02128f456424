// SPDX-License-Identifier: MIT
/*
 * Usage: bench-prefork SESSIONS --json
 *
 * The keep-alive workload in four worker processes. Each session is opened with a 30 s timeout,
 * and extended ten times at 3 s apart, each time by another worker. Then nine in ten are closed,
 * and the rest expire. A cost is the machine's busy time, less that of a store that does nothing.
 */
#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../meter.h"
#include "prefork.h"

#define TIMEOUT_NS (30 * SEC)
#define ROUND_NS   (3 * SEC)
#define TURN_NS	   (5 * MSEC)
#define EXTENSIONS 10
/* A prime, by which sessions come in an order that has nothing to do with their indexes. */
#define STRIDE 999983

struct totals {
	pthread_barrier_t round;
	atomic_ullong expired, late_ns;
};

static uint32_t sessions;
/* By session; and by index, the deadline of one that is left to expire. */
static uint64_t *ids, *deadlines;
static struct totals *totals;
static uint64_t turn_ns;

void *allocate_shared(size_t count, size_t size)
{
	void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		fail_call("mapping shared memory", errno);
	return memory;
}

static void on_expiry(uint64_t id)
{
	const uint64_t now_ns = clock_now(), deadline_ns = deadlines[(uint32_t)id];

	if (!deadline_ns || now_ns < deadline_ns)
		errx(EXIT_FAILURE, "a session expired early, twice or after its close");
	deadlines[(uint32_t)id] = 0;
	totals->late_ns += now_ns - deadline_ns;
	totals->expired++;
}

static void request(const struct store *store, int round, uint32_t session)
{
	const uint64_t deadline_ns = turn_ns + TIMEOUT_NS;
	bool live = true;

	if (!round)
		ids[session] = store->open(deadline_ns);
	else if (round <= EXTENSIONS)
		live = store->extend(ids[session], deadline_ns);
	else if (session % 10)
		live = store->close(ids[session]);
	if (!live)
		errx(EXIT_FAILURE, "%s has lost a session", store->name);
	if (round == EXTENSIONS && session % 10 == 0)
		deadlines[(uint32_t)ids[session]] = deadline_ns;
}

static void turn(const struct store *store, int worker, uint64_t at_ns)
{
	sleep_until(at_ns);
	turn_ns = clock_now();
	store->expire(worker, turn_ns, on_expiry);
}

static void work(const struct store *store, int worker, uint64_t at_ns)
{
	const uint64_t turns = ROUND_NS / TURN_NS;

	for (int round = 0; round <= EXTENSIONS + 1; round++) {
		uint64_t next = (worker + round) % WORKERS;

		for (uint64_t done = 1; done <= turns; done++) {
			turn(store, worker, at_ns += TURN_NS);
			for (; next < sessions * done / turns; next += WORKERS)
				request(store, round, round ? next * STRIDE % sessions : next);
		}
		pthread_barrier_wait(&totals->round);
	}
	for (const uint64_t end_ns = clock_now() + TIMEOUT_NS; at_ns < end_ns;)
		turn(store, worker, at_ns += TURN_NS);
}

static void await_children(int count)
{
	for (int status; count--;)
		if (wait(&status) < 0 || status)
			errx(EXIT_FAILURE, "a process failed");
}

/* Return: the busy time. The store is in a process of its own, so that it goes with that. */
static uint64_t run(const struct store *store)
{
	uint64_t *busy_ns = allocate_shared(1, sizeof(*busy_ns));
	uint64_t start_ns;

	totals->expired = 0;
	totals->late_ns = 0;
	memset(deadlines, 0, sessions * sizeof(*deadlines));
	if (must(fork(), "fork")) {
		await_children(1);
		return *busy_ns;
	}
	store->create(sessions);
	start_ns = clock_now();
	*busy_ns = meter_busy_ns();
	for (int worker = 0; worker < WORKERS; worker++) {
		if (!must(fork(), "fork")) {
			work(store, worker, start_ns);
			_exit(EXIT_SUCCESS);
		}
	}
	await_children(WORKERS);
	*busy_ns = meter_busy_ns() - *busy_ns;
	_exit(EXIT_SUCCESS);
}

static void create_nothing(uint32_t count)
{
}

static uint64_t open_nothing(uint64_t deadline_ns)
{
	static uint32_t opened;

	return opened++;
}

static bool extend_nothing(uint64_t id, uint64_t deadline_ns)
{
	return true;
}

static bool close_nothing(uint64_t id)
{
	return true;
}

static void expire_nothing(int worker, uint64_t now_ns, void (*handler)(uint64_t id))
{
}

static json_t *result(const struct store *store, const char *metric, double value)
{
	return json_pack("{s:s,s:s,s:i,s:i,s:s,s:f}", "workload", "prefork", "peer", store->name,
			 "timers", (int)sessions, "threads", 1, "metric", metric, "value", value);
}

int main(int argc, char **argv)
{
	const struct store *const stores[] = { &wheel_store, &heap_store, &lazy_heap_store,
					       &scan_store };
	const struct store empty = { "empty",	     create_nothing, open_nothing,
				     extend_nothing, close_nothing,  expire_nothing };
	json_t *results = json_array();
	pthread_barrierattr_t shared;
	uint64_t baseline_ns;

	sessions = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
	if (!sessions || sessions % 10 || sessions % STRIDE == 0)
		errx(2, "usage: bench-prefork SESSIONS --json, with a multiple of 10");
	meter_init(false);
	ids = allocate_shared(sessions, sizeof(*ids));
	deadlines = allocate_shared(sessions, sizeof(*deadlines));
	totals = allocate_shared(1, sizeof(*totals));
	pthread_barrierattr_init(&shared);
	pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&totals->round, &shared, WORKERS);

	baseline_ns = run(&empty);
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++) {
		const double cost_ns = (double)run(stores[i]) - (double)baseline_ns;

		if (totals->expired != sessions / 10)
			errx(EXIT_FAILURE, "%s: %llu expired", stores[i]->name, totals->expired);
		json_array_append_new(results, result(stores[i], "per-timer", cost_ns / sessions));
		json_array_append_new(results,
				      result(stores[i], "mean",
					     (double)totals->late_ns / totals->expired / MSEC));
	}
	return json_dumpf(json_pack("{s:s,s:o}", "measure", meter_counted ? "instructions" : "time",
				    "results", results),
			  stdout, JSON_INDENT(1));
}
