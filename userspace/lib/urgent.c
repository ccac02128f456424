// SPDX-License-Identifier: MIT
/*
 * While records wait, an engine does not follow the clock. So once in each tick that
 * a batch lasts, have it run a pass, which publishes the priorities that are due.
 */
#include <poll.h>

#include "engine/process.h"
#include "urgent.h"

static void look_again_next_tick(struct tw_lookout *lookout, const struct tw_scale *scale,
				 u64 now_ns)
{
	u64 next_time = (tw_tick_of_clock(scale, now_ns) + 1) * scale->tick_units;

	lookout->since_ns = now_ns;
	lookout->wait_ns = tw_time_to_ns(scale, next_time) - now_ns;
}

struct tw_lookout tw_urgent_begin(const struct twheel *wheel)
{
	struct tw_lookout lookout = { 0 };

	look_again_next_tick(&lookout, &wheel->scale, twheel_now(wheel));
	return lookout;
}

static void run_pass(struct tw_engine *engine)
{
	struct pollfd waiter = { .fd = engine->fd, .events = POLLIN };

	if (!engine->process) {
		ppoll(&waiter, 1, &(struct timespec){ 0 }, NULL);
		return;
	}
	tw_process_lock(engine);
	tw_process_pass(engine, false);
	tw_process_unlock(engine);
}

/* One record, as the next may be of any priority. So may this one, in its fair turn. */
static bool read_for(struct twheel *wheel, u32 priority, struct twheel_expiry *record)
{
	struct tw_engine *engine = &wheel->engine;
	struct tw_held *held = &wheel->held;

	if (tw_held_any(held) && tw_held_take(held, priority, record))
		return true;
	if (!(tw_wake_waiting(engine->map) & TWHEEL_WAITING(priority)) ||
	    engine->calls->read(engine, record, 1) != 1)
		return false;
	if (tw_held_any(held))
		tw_held_exchange(held, record);
	return true;
}

/* Whatever @higher has, it has the highest. */
static bool read_higher(struct twheel *wheel, u32 higher, struct twheel_expiry *record)
{
	return read_for(wheel, TWHEEL_PRIORITY_HIGH, record) ||
	       ((higher & BIT(TWHEEL_PRIORITY_NORMAL)) &&
		read_for(wheel, TWHEEL_PRIORITY_NORMAL, record));
}

static bool fetch(struct twheel *wheel, struct tw_rest *rest, struct tw_lookout *lookout)
{
	u32 higher = tw_rest_outranked_by(rest);
	struct twheel_expiry record;

	while (higher && lookout->passed++ < TWHEEL_FAIR_SHARE && tw_rest_has_room(rest)) {
		if (lookout->stale)
			run_pass(&wheel->engine);
		lookout->stale = false;
		if (!read_higher(wheel, higher, &record))
			break;
		if (tw_rest_add(rest, &record))
			return true;
	}
	return false;
}

void tw_urgent_fetch(struct twheel *wheel, struct tw_rest *rest, struct tw_lookout *lookout)
{
	u32 priority = tw_word_priority(rest->records[rest->first].token);
	u64 now_ns = twheel_now(wheel);

	if (tw_urgent_tick_came(lookout, now_ns)) {
		look_again_next_tick(lookout, &wheel->scale, now_ns);
		lookout->aged = true;
		lookout->stale = true;
	} else if (!lookout->aged || (lookout->clear && priority == lookout->priority)) {
		return;
	}
	lookout->priority = priority;
	lookout->clear = !fetch(wheel, rest, lookout);
	if (lookout->clear)
		lookout->passed = 0;
}
