// SPDX-License-Identifier: MIT
/* The calls on timer objects, which serve one process, and so only a lone actor. */
#include "torture.h"

static struct object {
	struct twheel_timer timer;
	enum twheel_priority priority;
} objects[OBJECTS];

static void call_back(void *reader, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	if (expiry->id != twheel_timer_id(timer))
		errx(1, "index %u: another object was called", TWHEEL_ID_INDEX(expiry->id));
	solo_deliver(reader, expiry);
}

static void init(struct object *object)
{
	must(twheel_timer_init(stage->wheel, &object->timer, call_back), "twheel_timer_init");
	object->priority = TWHEEL_PRIORITY_NORMAL;
}

void objects_init(void)
{
	if (stage->company) {
		init(objects);
		blind_prove(&objects->timer);
	}
	for (uint32_t place = 0; place < OBJECTS; place++)
		init(&objects[place]);
}

void objects_destroy(void)
{
	for (uint32_t place = 0; place < OBJECTS; place++)
		if (twheel_timer_destroy(&objects[place].timer))
			errx(1, "object %u outlived the last round", place);
}

uint32_t objects_index(uint32_t place)
{
	return TWHEEL_ID_INDEX(twheel_timer_id(&objects[place].timer));
}

static uint32_t pick_place(struct producer *producer)
{
	return roll(producer, roll(producer, 2) ? 8 : OBJECTS);
}

uint32_t objects_lasting_place(struct producer *producer)
{
	return pick_place(producer) | 1;
}

static bool is_lasting(uint32_t place)
{
	return stage->company && (place & 1);
}

void objects_start(struct producer *producer, uint32_t place, uint64_t deadline_ns)
{
	struct object *object = &objects[place];
	uint64_t key = key_of(twheel_timer_id(&object->timer), deadline_ns, object->priority,
			      false);
	struct entry *entry = log_begin(producer->log, objects_index(place), key);

	if (must(blind_start(producer, &object->timer, deadline_ns), "twheel_timer_start"))
		entry->ended = UNNAMED_KEY;
}

/* Now and then by way of a new object, which takes over the word that the old one leaves. */
void objects_stop(struct producer *producer, uint32_t place)
{
	struct entry *entry = log_begin(producer->log, objects_index(place), NO_KEY);
	struct object *object = &objects[place];
	bool renew = !roll(producer, 4) && !is_lasting(place);

	if (must(blind_stop(producer, &object->timer, renew), "stopping an object"))
		entry->ended = UNNAMED_KEY;
	if (renew)
		init(object);
}

void objects_call(struct producer *producer)
{
	uint32_t place = pick_place(producer);
	uint32_t dice = roll(producer, 16);
	struct object *object = &objects[place];

	if (dice < 5) {
		objects_stop(producer, place);
	} else if (dice == 5 && !is_lasting(place)) {
		object->priority = roll(producer, TWHEEL_PRIORITY_LOW + 1);
		must(twheel_timer_set_priority(&object->timer, object->priority), "a priority");
	} else {
		objects_start(producer, place, producer_deadline(producer));
	}
	log_finish(producer->log);
}
