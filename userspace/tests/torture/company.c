// SPDX-License-Identifier: MIT
/*
 * What disturbs the owner of a default wheel's objects. A second thread, the visitor, has
 * one part for each wheel. It also holds the owner up, so that the floor or a revocation
 * can come in the middle of a blind store.
 */
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "torture.h"

#define VISIT_EVERY_NS (400 * USEC)
#define OWNER_SLEEP_NS (200 * USEC)
/* More calls in a row than it takes to be granted the bias. */
#define LONG_STAY   3000
#define HANDLER_IDS 8
#define RECORDS_MAX 16

/* The actors that the visitor and the signal handler play. The owner has each kind's first. */
#define VISITOR	       (&stage->actors[1])
#define HANDLER	       (&stage->actors[2])
#define VISITOR_READER (&stage->actors[PRODUCERS + 1])

static pthread_t owner_thread, visitor_thread;
static struct producer visitor, handler;
static atomic_bool dismissed;
/* Held for each visit, so that a round can wait for the last. */
static pthread_mutex_t visiting = PTHREAD_MUTEX_INITIALIZER;
/* Held while the visitor has taken the owner's place. */
static pthread_mutex_t relief = PTHREAD_MUTEX_INITIALIZER;

static struct twheel_timer watched;
static uint64_t handler_ids[HANDLER_IDS];
static struct twheel *second_handle;
static int epoll;
/* Records that the visitor has read, for the owner to deliver. */
static struct twheel_expiry mail[RECORDS_MAX];
static atomic_int mail_count;

static void count_event(void)
{
	tally.companies[stage->company].events++;
}

static void sleep_a_while(int signal)
{
	int saved = errno;

	sleep_ns(OWNER_SLEEP_NS);
	errno = saved;
}

/* The deadlines are near, as the director could not cancel these ids by their words. */
static void change_an_id(int signal)
{
	uint64_t id = handler_ids[roll(&handler, HANDLER_IDS)];
	int saved = errno;

	if (!stage->playing)
		return;
	if (roll(&handler, 4))
		producer_insert(&handler, id,
				twheel_now(stage->wheel) + roll(&handler, stage->horizon_ns));
	else
		producer_cancel(&handler, id);
	log_finish(handler.log);
	count_event();
	errno = saved;
}

static void signal_owner(void)
{
	pthread_kill(owner_thread, SIGUSR1);
}

static void never_called(void *context, struct twheel_timer *timer,
			 const struct twheel_expiry *expiry)
{
	errx(1, "an object that was never started was called");
}

/* On the device, only the look at an object takes the lock. */
static void watch(void)
{
	struct twheel_stats stats;

	if (roll(&visitor, 4))
		return;
	must(twheel_get_stats(stage->wheel, &stats), "twheel_get_stats");
	if (twheel_timer_active(&watched))
		errx(1, "an object that was never started is active");
	count_event();
}

static void await_owners_call(void)
{
	const uint32_t done = stage->logs[0].done;

	trap_release();
	while (stage->playing && stage->logs[0].done == done)
		sleep_ns(USEC);
}

static void call_as_owner(void)
{
	uint32_t place = objects_lasting_place(&visitor);

	visitor.now_ns = twheel_now(stage->wheel);
	if (roll(&visitor, 4))
		objects_start(&visitor, place, producer_deadline(&visitor));
	else
		objects_stop(&visitor, place);
	log_finish(visitor.log);
}

/* One call beside the owner, many in its place, or turn about until the wheel is lock-free. */
static void take_over(void)
{
	uint32_t dice = roll(&visitor, 16);

	if (dice < 4) {
		call_as_owner();
	} else if (dice < 6) {
		pthread_mutex_lock(&relief);
		for (uint32_t call = 0; call < LONG_STAY && stage->playing; call++)
			call_as_owner();
		if (blind_is_allowed())
			count_event();
		pthread_mutex_unlock(&relief);
	}
	while (dice == 6 && stage->playing && !blind_has_ended()) {
		call_as_owner();
		await_owners_call();
	}
}

/*
 * Attach in the middle of a blind move. Return: whether that has outlasted the attach's
 * patience, as now and then it is made to.
 */
static bool attach_in_mid_move(void)
{
	const uint64_t start_ns = monotonic_ns();

	must(twheel_attach(&second_handle, twheel_fd(stage->wheel)), "twheel_attach");
	visitor.wheel = second_handle;
	if (monotonic_ns() - start_ns > SEC / 2)
		return true;
	if (trap_release())
		errx(1, "an attach did not wait for a blind store");
	return false;
}

static void use_second_handle(void)
{
	struct twheel_expiry records[RECORDS_MAX];
	const struct iovec buffer = { .iov_base = records, .iov_len = sizeof(records) };
	bool straddled = false;
	ssize_t bytes;
	uint64_t id;

	if (!second_handle) {
		if (roll(&visitor, 2) ||
		    !trap_hold_a_move(roll(&visitor, 4) ? 50 * MSEC : 60 * SEC))
			return;
		straddled = attach_in_mid_move();
	}
	/* The library would refuse to read another handle's objects, and a program need not. */
	bytes = preadv2(twheel_fd(second_handle), &buffer, 1, -1, RWF_NOWAIT);
	/* Such a move takes its result from the object's copy, so end no arming before it. */
	if (straddled)
		await_owners_call();
	for (ssize_t i = 0; i < bytes / (ssize_t)sizeof(*records); i++)
		if (!ioctl(twheel_fd(second_handle), TWHEEL_IOC_CLAIM, &records[i]))
			reader_deliver(VISITOR_READER, &records[i]);

	id = TWHEEL_ID(objects_index(objects_lasting_place(&visitor)), TWHEEL_TIMER_TAG);
	visitor.now_ns = twheel_now(second_handle);
	if (roll(&visitor, 2))
		producer_insert(&visitor, id, producer_deadline(&visitor));
	else
		producer_cancel(&visitor, id);
	log_finish(visitor.log);
	count_event();
}

static void deliver(struct actor *reader, int count)
{
	reader->claiming = ANY_INDEX;
	must(twheel_deliver(stage->wheel, mail, count, solo_deliver, reader), "twheel_deliver");
	reader->claiming = NOT_CLAIMING;
}

/* Most records go to the owner, as io_uring's do, or it would soon lose the bias for good. */
static void read_directly(void)
{
	struct epoll_event event;
	ssize_t bytes;

	if (mail_count) {
		sleep_ns(OWNER_SLEEP_NS);
		return;
	}
	if (epoll_wait(epoll, &event, 1, 1) != 1)
		return;
	bytes = read(twheel_fd(stage->wheel), mail, sizeof(mail));
	if (bytes < 0 && errno != EAGAIN)
		err(1, "read");
	if (bytes < 0)
		return;
	if (roll(&visitor, 32))
		mail_count = bytes / sizeof(*mail);
	else
		deliver(VISITOR_READER, bytes / sizeof(*mail));
	count_event();
}

static const struct part {
	const char *name, *events;
	void (*visit)(void);
} parts[COMPANIES] = {
	[COMPANY_WATCHER] = { "a watcher", "looks", watch },
	[COMPANY_SECOND_OWNER] = { "a second owner", "takeovers", take_over },
	[COMPANY_HANDLER] = { "a signal handler", "calls by it", signal_owner },
	[COMPANY_DIRECT_READER] = { "a direct reader", "reads" },
	[COMPANY_SECOND_HANDLE] = { "a second handle", "visits", use_second_handle },
};

static void hold_up_owner(void)
{
	uint32_t dice = roll(&visitor, 8);

	if (dice == 0)
		pthread_kill(owner_thread, SIGUSR2);
	else if (dice == 1)
		trap_set();
}

static void *visit_until_dismissed(void *unused)
{
	void (*visit)(void) = parts[stage->company].visit;

	while (!dismissed) {
		if (stage->company == COMPANY_DIRECT_READER)
			read_directly();
		else
			sleep_ns(roll(&visitor, VISIT_EVERY_NS));
		pthread_mutex_lock(&visiting);
		if (stage->playing)
			hold_up_owner();
		if (stage->playing && visit)
			visit();
		pthread_mutex_unlock(&visiting);
	}
	return NULL;
}

void company_start(uint64_t *random)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	sigaction(SIGUSR1, &(const struct sigaction){ .sa_handler = change_an_id }, NULL);
	sigaction(SIGUSR2, &(const struct sigaction){ .sa_handler = sleep_a_while }, NULL);
	VISITOR->random = random_next(random);
	HANDLER->random = random_next(random);
	visitor = producer_of(VISITOR);
	handler = producer_of(HANDLER);
	must(twheel_timer_init(stage->wheel, &watched, never_called), "twheel_timer_init");
	for (uint32_t i = 0; i < HANDLER_IDS; i++)
		must(twheel_id_alloc(stage->wheel, &handler_ids[i]), "twheel_id_alloc");
	epoll = epoll_create1(0);
	if (stage->company == COMPANY_DIRECT_READER &&
	    epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(stage->wheel), &event))
		err(1, "epoll_ctl");
	trap_prepare();
	owner_thread = pthread_self();
	dismissed = false;
	must(-pthread_create(&visitor_thread, NULL, visit_until_dismissed, NULL), "pthread_create");
}

void company_give_way(void)
{
	pthread_mutex_lock(&relief);
	pthread_mutex_unlock(&relief);
	if (!mail_count)
		return;
	deliver(&stage->actors[PRODUCERS], mail_count);
	mail_count = 0;
}

void company_end_round(void)
{
	pthread_mutex_lock(&visiting);
	pthread_mutex_unlock(&visiting);
}

void company_dismiss(void)
{
	if (blind_has_ended() &&
	    (stage->company == COMPANY_WATCHER || stage->company == COMPANY_HANDLER))
		errx(1, "%s ended the owner's blind stores", parts[stage->company].name);
	tally.companies[stage->company].endings += blind_has_ended();
	dismissed = true;
	pthread_join(visitor_thread, NULL);
	mail_count = 0;
	close(epoll);
	twheel_close(second_handle);
	second_handle = NULL;
	twheel_timer_destroy(&watched);
}

/* The others need the device. */
static enum company last_company(void)
{
	return on_device() ? COMPANY_SECOND_HANDLE : COMPANY_SECOND_OWNER;
}

static bool has_shown_enough(enum company company)
{
	const struct company_tally *seen = &tally.companies[company];

	if (!seen->events || !seen->moves || !seen->stops || !seen->destroys)
		return false;
	if (company >= COMPANY_DIRECT_READER && !seen->overtaken)
		return false;
	if (company == COMPANY_WATCHER)
		return seen->resumptions;
	if (company == COMPANY_SECOND_OWNER)
		return seen->resumptions && seen->endings;
	return company != COMPANY_SECOND_HANDLE || seen->endings;
}

enum company company_still_to_show(void)
{
	for (enum company company = COMPANY_WATCHER; company <= last_company(); company++)
		if (!has_shown_enough(company))
			return company;
	return COMPANY_NONE;
}

enum company company_next(bool overtime)
{
	static uint32_t turn;

	return (overtime ? company_still_to_show() : COMPANY_NONE) ?:
		       COMPANY_WATCHER + turn++ % last_company();
}

void company_report(void)
{
	for (enum company company = COMPANY_WATCHER; company <= last_company(); company++) {
		const struct company_tally *seen = &tally.companies[company];

		printf("with %s, %" PRIu64 " %s: blind were %" PRIu64 " moves, %" PRIu64
		       " restarts, %" PRIu64 " stops and %" PRIu64
		       " destroys; the floor overtook %" PRIu64 "; they resumed %" PRIu64
		       " times and ended on %" PRIu64 " wheels\n",
		       parts[company].name, seen->events, parts[company].events, seen->moves,
		       seen->restarts, seen->stops, seen->destroys, seen->overtaken,
		       seen->resumptions, seen->endings);
	}
}
