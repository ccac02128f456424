// SPDX-License-Identifier: MIT
/* The director as a wheel's only actor, whose rivals are the interrupt and any company. */
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "torture.h"

static struct producer producer;
static int epoll;

void solo_deliver(void *reader, const struct twheel_expiry *expiry)
{
	reader_deliver(reader, expiry);
	/* This may change a timer whose record is further on in the batch. */
	if (reader == &stage->actors[PRODUCERS] && stage->playing && !stage->restarted &&
	    !roll(&producer, 4))
		producer_call(&producer);
}

static void dispatch(void)
{
	if (stage->company == COMPANY_DIRECT_READER)
		return;
	must(twheel_dispatch(stage->wheel, solo_deliver, &stage->actors[PRODUCERS]),
	     "twheel_dispatch");
}

void solo_start(uint64_t *random)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	for (uint32_t i = 0; i < ACTORS; i++)
		stage->actors[i] = (struct actor){ .log = &stage->logs[i],
						   .claiming = NOT_CLAIMING };
	stage->actors[0].random = random_next(random);
	producer = producer_of(&stage->actors[0]);
	epoll = epoll_create1(0);
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(stage->wheel), &event))
		err(1, "epoll_ctl");
	if (stage->cast == CAST_OBJECTS)
		objects_init();
	if (stage->company)
		company_start(random);
}

void solo_dismiss(void)
{
	if (stage->company)
		company_dismiss();
	if (stage->cast == CAST_OBJECTS)
		objects_destroy();
	close(epoll);
}

/*
 * The hrtimer follows whoever calls the kernel. On our CPU it can come between our load
 * and our store, but only on another can we come between its load and its exchange.
 * A poll() neither changes nor reads: it runs the interrupt's pass, and draws the hrtimer away.
 */
static void *keep_polling(void *unused)
{
	while (stage->playing)
		is_readable(twheel_fd(stage->wheel), 0);
	return NULL;
}

void solo_play(uint32_t quota, uint64_t give_up_ns)
{
	bool polled = stage->restarted && roll(&producer, 4);
	pthread_t poller;

	stage->playing = true;
	if (polled)
		must(-pthread_create(&poller, NULL, keep_polling, NULL), "pthread_create");
	while (producer.log->done < quota && producer.now_ns < give_up_ns) {
		producer.now_ns = twheel_now(stage->wheel);
		for (uint32_t call = 0; call < PER_READING && producer.log->done < quota; call++)
			producer_call(&producer);
		company_give_way();
		/* The wheel stands still while a record waits. Other rounds' readers may lag. */
		if (twheel_due(stage->wheel) && (stage->restarted || !roll(&producer, 4)))
			dispatch();
		if (stage->ceiling < INDEXES && !roll(&producer, 256))
			stage->ceiling += CEILING_STEP;
	}
	stage->playing = false;
	company_end_round();
	if (polled)
		pthread_join(poller, NULL);
}

/* Only an edge leads to a call: a poll() would run a pass, and hide a lost wake-up. */
void solo_wait(uint64_t delay_ns)
{
	struct epoll_event event;

	company_give_way();
	if (epoll_wait(epoll, &event, 1, delay_ns / MSEC) == 1)
		dispatch();
}
