// SPDX-License-Identifier: MIT
/*
 * Threads share one set of timers in three classes, and one more thread delivers
 * them. Together they cancel a random timer and insert it anew 100,000 times a
 * second, for every 500,000 timers. Timers fire and are armed again all the time,
 * so each is judged as it fires, and not from the ledger's log.
 */
#include <pthread.h>
#include <twheel.h>

#include "../workload.h"

#define DURATION_NS (5 * SEC)
#define TURN_NS	    (10 * MSEC)
/* On average each timer is renewed this often. */
#define RENEWAL_NS  (5 * SEC)
#define PATIENCE_NS (60 * SEC)

static struct class
{
	const char *prefix;
	enum twheel_priority priority;
	uint64_t timeout_ns;
	uint64_t *late_ns;
	size_t fired;
} classes[] = {
	{ .prefix = "high-", .priority = TWHEEL_PRIORITY_HIGH, .timeout_ns = 5 * SEC },
	{ .prefix = "normal-", .priority = TWHEEL_PRIORITY_NORMAL, .timeout_ns = 15 * SEC },
	{ .prefix = "low-", .priority = TWHEEL_PRIORITY_LOW, .timeout_ns = 60 * SEC },
};

/* Each owns the indexes from @first, and draws from its own generator. */
struct producer {
	pthread_t thread;
	uint32_t first, count;
	uint64_t random;
};

static uint64_t start_ns;

static struct class *class_of(uint32_t index)
{
	return &classes[index % ARRAY_SIZE(classes)];
}

static uint64_t deadline_of(uint32_t index)
{
	return __atomic_load_n(&ledger_deadlines[index], __ATOMIC_ACQUIRE);
}

static void fired(uint32_t index)
{
	uint64_t deadline_ns = __atomic_exchange_n(&ledger_deadlines[index], 0, __ATOMIC_ACQ_REL);
	struct class *class = class_of(index);
	uint64_t now_ns = clock_now();

	ledger_judge(index, deadline_ns, now_ns);
	if (class->fired < run.timers)
		class->late_ns[class->fired++] = now_ns - deadline_ns;
}

static void arm(uint32_t index, uint64_t deadline_ns)
{
	__atomic_store_n(&ledger_deadlines[index], deadline_ns, __ATOMIC_RELEASE);
	check(run.peer->insert_shared(index, deadline_ns, class_of(index)->priority), "insert");
}

static void renew(uint32_t index, uint64_t now_ns)
{
	bool stopped = check(run.peer->cancel(index), "cancel");
	bool awaited = deadline_of(index);

	if (stopped && !awaited)
		errx(EXIT_FAILURE, "timer %u both fired and was cancelled", index);
	/* Otherwise its handler is about to run. */
	if (stopped || !awaited)
		arm(index, now_ns + class_of(index)->timeout_ns);
}

static void *produce(void *argument)
{
	struct producer *producer = argument;
	uint64_t done = 0;

	for (uint64_t elapsed_ns = TURN_NS; elapsed_ns <= DURATION_NS; elapsed_ns += TURN_NS) {
		uint64_t now_ns;

		sleep_until(start_ns + elapsed_ns - TURN_NS);
		now_ns = clock_now();
		for (; done < producer->count * elapsed_ns / RENEWAL_NS; done++)
			renew(producer->first + random_below(&producer->random, producer->count),
			      now_ns);
	}
	return NULL;
}

/* As if the timers had been running for long: each is some way into its timeout. */
static void fill(void)
{
	uint64_t before_ns = clock_now();

	/* A rehearsal tells how long this takes, so that none is due before the start. */
	for (uint32_t index = 0; index < run.timers; index++)
		arm(index, before_ns + 3600 * SEC);
	for (uint32_t index = 0; index < run.timers; index++)
		check(run.peer->cancel(index), "cancel");
	start_ns = clock_now();
	start_ns += 2 * (start_ns - before_ns) + 100 * MSEC;
	for (uint32_t index = 0; index < run.timers; index++) {
		uint32_t left_us = random_below(&run.random, class_of(index)->timeout_ns / USEC);

		arm(index, start_ns + left_us * USEC);
	}
}

/* Every timer that was due by @end_ns must fire, and every other must still be there. */
static void verify(uint64_t end_ns)
{
	for (uint32_t index = 0; index < run.timers; index++) {
		bool awaited = deadline_of(index) > end_ns;

		if (awaited && !check(run.peer->cancel(index), "cancel"))
			errx(EXIT_FAILURE, "timer %u was lost", index);
		if (awaited)
			ledger_deadlines[index] = 0;
	}
	for (uint32_t index = 0; index < run.timers; index++) {
		while (deadline_of(index)) {
			if (clock_now() > end_ns + PATIENCE_NS)
				errx(EXIT_FAILURE, "timer %u never fired", index);
			loop_at(clock_now() + TURN_NS, NULL);
		}
	}
}

static void run_mixed(void)
{
	struct producer *producers = allocate(run.threads, sizeof(*producers));
	size_t measured[ARRAY_SIZE(classes)];
	uint64_t busy_ns, wakeups;

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		classes[i].late_ns = allocate(run.timers, sizeof(*classes[i].late_ns));
	workload_open(fired);
	fill();
	loop_at(start_ns - 50 * MSEC, NULL);

	busy_ns = meter_busy_ns();
	wakeups = meter_wakeups();
	for (unsigned int i = 0; i < run.threads; i++) {
		struct producer *producer = &producers[i];

		producer->first = (uint64_t)run.timers * i / run.threads;
		producer->count = (uint64_t)run.timers * (i + 1) / run.threads - producer->first;
		producer->random = run.random + i;
		check(-pthread_create(&producer->thread, NULL, produce, producer),
		      "pthread_create");
	}
	loop_at(start_ns + DURATION_NS, NULL);
	for (unsigned int i = 0; i < run.threads; i++)
		check(-pthread_join(producers[i].thread, NULL), "pthread_join");
	wakeups = meter_wakeups() - wakeups;
	record_busy("cpu", UNIT_PERCENT, meter_busy_ns() - busy_ns, DURATION_NS / 100.0);
	record("wakeups", UNIT_COUNT, (double)wakeups);

	/* Those that fire from here on have waited for the check, not for the peer. */
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		measured[i] = classes[i].fired;
	verify(start_ns + DURATION_NS);
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
		record_percentiles(classes[i].prefix, classes[i].late_ns, measured[i]);
	free(producers);
}

static bool is_shared(const struct peer *peer)
{
	return peer->insert_shared;
}

const struct workload mixed_workload = {
	.name = "mixed",
	.summary = "threads cancel and insert timers of three priorities for 5 s",
	.run = run_mixed,
	.suits = is_shared,
	.default_timers = 500000,
	.threaded = true,
};
