// SPDX-License-Identifier: MIT
/* A worker makes random calls, until a timer of the kernel's ends it at whatever instruction. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "prefork.h"

#define TIMEOUT_NS (2 * MSEC)
#define LIFE_NS	   (4 * MSEC)

static char place_text[2];

static bool is_job(uint64_t id)
{
	return TWHEEL_ID_INDEX(id) < JOBS;
}

static void make(uint64_t *random)
{
	const uint64_t deadline_ns = twheel_now(wheel) + random_below(random, TIMEOUT_NS);
	uint64_t id;
	int ret = twheel_insert_new(wheel, deadline_ns, &id);

	if (ret == -ENOSPC)
		return;
	must(ret, "twheel_insert_new");
	if (atomic_exchange(&session_of(id)->made, true))
		errx(1, "id %#llx was given twice", (unsigned long long)id);
	session_of(id)->not_before_ns = deadline_ns;
	for (uint64_t seen = ledger->latest[TWHEEL_ID_INDEX(id)];
	     seen < id &&
	     !atomic_compare_exchange_weak(&ledger->latest[TWHEEL_ID_INDEX(id)], &seen, id);)
		;
}

/* Some sessions have one @mover, and no other. So their deadlines only rise. */
static void move(uint64_t id, bool mover)
{
	const uint64_t deadline_ns = twheel_now(wheel) + TIMEOUT_NS;
	struct entry *entry = session_of(id);
	const bool had_ended = entry->runner || entry->cancels;
	int ret = mover ? twheel_insert(wheel, id, deadline_ns) :
			  twheel_update(wheel, id, deadline_ns, TWHEEL_IF_LATER, NULL);

	if (ret == -ENOENT || ret == -ECANCELED)
		return;
	if (!must(ret, "an extension") || had_ended)
		errx(1, "id %#llx was revived", (unsigned long long)id);
	if (mover)
		entry->not_before_ns = deadline_ns;
	ledger->moves++;
}

static void cancel(uint64_t id)
{
	struct entry *entry = session_of(id);

	entry->cancelling++;
	entry->cancels += must(twheel_cancel(wheel, id), "twheel_cancel");
	entry->cancelling--;
}

/* Some are a tag's whole round out of date. */
static uint64_t pick(uint64_t *random)
{
	const uint64_t id = ledger->latest[random_below(random, INDEXES)];

	return id >> 32 >= 512 && !random_below(random, 8) ? id - (256ULL << 32) : id;
}

static void lose_a_record(void)
{
	struct twheel_expiry record;

	if (read(WHEEL_FD, &record, sizeof(record)) < 0 && errno != EAGAIN)
		err(1, "read");
}

static void *make_calls(void *place)
{
	uint64_t random = ledger->seed + (ledger->threads++ << 20);

	for (;;) {
		const uint64_t roll = random_below(&random, 64), id = pick(&random);
		const uint64_t mover = (id >> 32) % (WORKERS + 1);

		if (!roll && twheel_due(wheel) && !strcmp(ledger->sabotage, "lose"))
			lose_a_record();
		else if (roll < 2 && twheel_due(wheel))
			dispatch_and_note();
		else if (roll < 32)
			make(&random);
		else if (is_job(id))
			continue;
		else if (roll < 40)
			cancel(id);
		else if (mover == (uintptr_t)place || mover == WORKERS)
			move(id, mover < WORKERS);
	}
	return NULL;
}

static void signal_after(int number, uint64_t delay_ns)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = number };
	const struct itimerspec when = { .it_value.tv_nsec = (long)delay_ns + 1 };
	timer_t timer;

	must(timer_create(CLOCK_MONOTONIC, &event, &timer), "timer_create");
	must(timer_settime(timer, 0, &when, NULL), "timer_settime");
}

static void upgrade(int number)
{
	ledger->execs++;
	execl("/proc/self/exe", "prefork", "--worker", place_text, NULL);
	_exit(1);
}

_Noreturn void work(int place)
{
	const struct sigaction action = { .sa_handler = upgrade, .sa_flags = SA_NODEFER };
	uint64_t random = ledger->seed + (ledger->threads++ << 20);
	pthread_t thread;

	place_text[0] = (char)('0' + place);
	sigaction(SIGUSR1, &action, NULL);
	/* So that few deaths are spent on the page faults of a new process. */
	make(&random);
	/* The second thread is nobody's mover. */
	if (!random_below(&random, 8))
		must(-pthread_create(&thread, NULL, make_calls, (void *)(uintptr_t)-1), "a thread");
	if (!random_below(&random, 10))
		signal_after(SIGSTOP, random_below(&random, LIFE_NS / 2));
	signal_after(random_below(&random, 20) ? SIGKILL : SIGUSR1, random_below(&random, LIFE_NS));
	make_calls((void *)(uintptr_t)place);
	abort();
}
