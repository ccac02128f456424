// SPDX-License-Identifier: MIT
#include "bad-day.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#define TIMEOUT_NS  (30 * SEC)
#define ROUND_NS    (10 * SEC)
#define PATIENCE_NS (10 * SEC)
/* No multiple of a tick or a turn, so that probes meet every phase of both. */
#define PROBE_EVERY_NS (3217 * USEC)

struct play {
	struct day *day;
	struct twheel *wheel;
	uint64_t probe_id;
	/* 0 once the probe has fired. */
	uint64_t probe_ns;
	uint64_t changed_ns;
	/* Other timers may fire after the probe, in its batch. */
	bool others_live;
};

static struct twheel *open_wheel(const struct twheel_options *options)
{
	struct twheel *wheel;
	int ret = twheel_open(&wheel, options);

	if (ret)
		unable(twheel_open_error(ret), NULL);
	return wheel;
}

static struct play begin(struct day *day, uint32_t timers)
{
	struct play play = { .day = day, .wheel = open_wheel(&day->options), .probe_id = timers };

	check(twheel_reserve(play.wheel, timers + 1), "twheel_reserve");
	day->late_ns = 0;
	day->dispatch_ns = 0;
	return play;
}

static void raise_to(uint64_t *most, uint64_t value)
{
	if (value > *most)
		*most = value;
}

static void handle(void *context, const struct twheel_expiry *expiry)
{
	struct play *play = context;
	uint64_t now_ns, since_ns = play->probe_ns;

	if (expiry->id != play->probe_id && play->others_live && !play->probe_ns)
		return;
	now_ns = clock_now();
	if (expiry->id != play->probe_id || !play->probe_ns || now_ns < play->probe_ns)
		errx(EXIT_FAILURE, "timer %u fired out of turn", TWHEEL_ID_INDEX(expiry->id));
	raise_to(&since_ns, play->changed_ns);
	raise_to(&play->day->late_ns, now_ns - since_ns);
	play->probe_ns = 0;
}

static void set_probe(struct play *play, uint64_t deadline_ns, enum twheel_priority priority)
{
	play->probe_ns = deadline_ns;
	check(twheel_insert_priority(play->wheel, play->probe_id, deadline_ns, priority), "insert");
}

/* One turn of an event loop, which waits no longer than until @until_ns. */
static void turn(struct play *play, uint64_t until_ns)
{
	struct pollfd waiter = { .fd = twheel_fd(play->wheel), .events = POLLIN };
	uint64_t now_ns = clock_now();
	/* The kernel may add a thousandth to a timeout. */
	struct timespec timeout = to_timespec(until_ns > now_ns ? (until_ns - now_ns) / 100 * 99 :
								  0);

	if (must(ppoll(&waiter, 1, &timeout, NULL), "ppoll")) {
		now_ns = clock_now();
		check(twheel_dispatch(play->wheel, handle, play), "twheel_dispatch");
		raise_to(&play->day->dispatch_ns, clock_now() - now_ns);
	}
	if (play->day->turn_ns)
		sleep_until(clock_now() + play->day->turn_ns);
}

static void await_probe(struct play *play)
{
	uint64_t until_ns = clock_now();

	raise_to(&until_ns, play->probe_ns);
	until_ns += PATIENCE_NS;
	while (play->probe_ns) {
		if (clock_now() > until_ns)
			errx(EXIT_FAILURE, "the probe never fired");
		turn(play, until_ns);
	}
}

static uint64_t draw_deadline(uint64_t *random, const struct crowd *crowd)
{
	return crowd->due_ns + random_below(random, crowd->spread_ns / USEC + 1) * USEC;
}

static void insert_crowd(struct play *play, const struct crowd *crowd)
{
	uint64_t random = play->day->random;

	for (uint32_t id = 0; id < play->day->timers; id++) {
		/* Armed in the past, the probe would rightly queue behind what is due. */
		if (!play->probe_ns && !(id % 256) && clock_now() + 2 * MSEC > crowd->probe_ns)
			set_probe(play, crowd->probe_ns, crowd->probe_priority);
		check(twheel_insert_priority(play->wheel, id, draw_deadline(&random, crowd),
					     crowd->priority),
		      "insert");
	}
	if (!play->probe_ns)
		set_probe(play, crowd->probe_ns, crowd->probe_priority);
}

static void change_crowd(struct play *play, const struct crowd *crowd)
{
	uint64_t random = play->day->random;

	for (uint32_t id = 0; id < play->day->timers; id++) {
		uint64_t deadline_ns = draw_deadline(&random, crowd) + crowd->moved_by_ns;
		int ret = crowd->fate == CROWD_CANCELLED ?
				  twheel_cancel(play->wheel, id) :
				  twheel_insert_priority(play->wheel, id, deadline_ns,
							 crowd->priority);

		if (ret != 1)
			errx(EXIT_FAILURE, "timer %u was lost", id);
	}
}

void bad_day_crowd(struct day *day, const struct crowd *crowd)
{
	struct play play = begin(day, day->timers);

	play.others_live = crowd->fate == CROWD_LIVE;
	sleep_until(crowd->inserted_ns);
	insert_crowd(&play, crowd);
	if (crowd->fate != CROWD_LIVE) {
		while (clock_now() < crowd->changed_ns)
			turn(&play, crowd->changed_ns);
		day->change_ns = clock_now();
		change_crowd(&play, crowd);
		day->change_ns = clock_now() - day->change_ns;
	}
	play.changed_ns = clock_now();
	await_probe(&play);
	twheel_close(play.wheel);
}

void bad_day_boundary(struct day *day, uint64_t boundary_ns)
{
	struct play play = begin(day, day->timers);
	const uint64_t start_ns = boundary_ns - TIMEOUT_NS - ROUND_NS;
	uint64_t moves = 0;

	sleep_until(start_ns);
	for (uint64_t now_ns; (now_ns = clock_now()) < boundary_ns + ROUND_NS;) {
		for (; moves < (now_ns - start_ns) / USEC * day->timers / (ROUND_NS / USEC);
		     moves++)
			check(twheel_insert(play.wheel, moves % day->timers, now_ns + TIMEOUT_NS),
			      "insert");
		if (!play.probe_ns)
			set_probe(&play, clock_now() + PROBE_EVERY_NS, TWHEEL_PRIORITY_NORMAL);
		turn(&play, day->turn_ns ? 0 : now_ns + MSEC);
	}
	await_probe(&play);
	twheel_close(play.wheel);
}

struct maker {
	struct twheel *wheel;
	struct twheel_timer *timers;
	uint32_t count;
};

static void call_probe(void *context, struct twheel_timer *timer,
		       const struct twheel_expiry *expiry)
{
	handle(context, expiry);
}

/* It gives way to the dispatcher, or on one CPU the scheduler would decide the result. */
static void *make_objects(void *argument)
{
	const struct maker *maker = argument;

	must(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }), "sched_setscheduler");
	for (uint32_t i = 0; i < maker->count; i++)
		check(twheel_timer_init(maker->wheel, &maker->timers[i], call_probe), "init");
	return NULL;
}

void bad_day_growth(struct day *day)
{
	struct play play = begin(day, 0);
	struct maker maker = { .wheel = play.wheel,
			       .timers = allocate(day->timers, sizeof(*maker.timers)),
			       .count = day->timers };
	struct twheel_timer probe;
	pthread_t thread;

	check(twheel_timer_init(play.wheel, &probe, call_probe), "init");
	play.probe_id = twheel_timer_id(&probe);
	check(-pthread_create(&thread, NULL, make_objects, &maker), "pthread_create");
	do {
		/* Just after a tick, where rounding leaves the least room. */
		play.probe_ns = clock_now() / MSEC * MSEC + 1;
		raise_to(&play.probe_ns, clock_now());
		check(twheel_timer_start(&probe, play.probe_ns), "start");
		await_probe(&play);
	} while (pthread_tryjoin_np(thread, NULL));
	twheel_close(play.wheel);
	free(maker.timers);
}

void bad_day_neighbours(struct day *day)
{
	struct play play = begin(day, 0);
	struct twheel **others = allocate(day->timers, sizeof(struct twheel *));
	struct twheel_options small = day->options;
	struct rlimit files;

	must(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
	files.rlim_cur = files.rlim_max;
	must(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
	small.limit = 1;
	for (uint32_t i = 0; i < day->timers; i++)
		others[i] = open_wheel(&small);

	/* The probe is in the same interrupt as they are, or meets the work that they leave. */
	for (uint64_t after_ns = 0; after_ns < 8 * MSEC; after_ns += MSEC) {
		uint64_t due_ns = (clock_now() + SEC) / MSEC * MSEC + 1;

		for (uint32_t i = 0; i < day->timers; i++)
			check(twheel_insert(others[i], 0, due_ns), "insert");
		set_probe(&play, due_ns + after_ns, TWHEEL_PRIORITY_NORMAL);
		await_probe(&play);
		sleep_until(due_ns + SEC);
		for (uint32_t i = 0; i < day->timers; i++)
			if (twheel_dispatch(others[i], NULL, NULL) != 1)
				errx(EXIT_FAILURE, "the timer of wheel %u never fired", i);
	}
	for (uint32_t i = 0; i < day->timers; i++)
		twheel_close(others[i]);
	free(others);
	twheel_close(play.wheel);
}
