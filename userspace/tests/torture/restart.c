// SPDX-License-Identifier: MIT
/*
 * Stopping and starting a few timers, over and over, just ahead of the wheel. The
 * deadlines only grow, so no announcement makes up for a place that the wheel has
 * given up: a timer that loses the race once stays lost until the round is over.
 */
#include "torture.h"

/* A place is an object's number, or on a wheel without objects a plain id. */
static void start(struct producer *producer, uint32_t place, uint64_t deadline_ns)
{
	if (stage->cast == CAST_OBJECTS)
		objects_start(producer, place, deadline_ns);
	else
		producer_insert(producer, place, deadline_ns);
	log_finish(producer->log);
}

static void stop(struct producer *producer, uint32_t place)
{
	if (stage->cast == CAST_OBJECTS)
		objects_stop(producer, place);
	else
		producer_cancel(producer, place);
	log_finish(producer->log);
}

/* Each in turn is started, and then each is stopped. */
void restart_call(struct producer *producer)
{
	uint32_t step = producer->restarts++ % (2 * stage->restarted);
	uint32_t which = step % stage->restarted;
	uint32_t place = (producer->actor - stage->actors) * RESTARTED_MAX + which;
	uint32_t index = stage->cast == CAST_OBJECTS ? objects_index(place) : place;

	if (step >= stage->restarted) {
		stop(producer, place);
		producer->was_stopped[which] = is_stopped(word_at(index));
		return;
	}
	if (producer->was_stopped[which]) {
		producer->actor->places_kept += is_stopped(word_at(index));
		producer->actor->places_lost += !word_at(index);
		producer->was_stopped[which] = false;
	}
	start(producer, place, producer->now_ns + stage->horizon_ns);
	/* The device has no blind restart, so a move follows. */
	if (stage->company)
		start(producer, place, producer->now_ns + stage->horizon_ns + USEC);
}
