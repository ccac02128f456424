// SPDX-License-Identifier: MIT
/* Counting blind stores, by looking inside the library just before and after a call. */
#include "object.h"
#include "torture.h"

static bool moving;

bool blind_is_moving(void)
{
	return READ_ONCE(moving) && READ_ONCE(stage->wheel->engine.map->storing);
}

bool blind_is_allowed(void)
{
	return READ_ONCE(READ_ONCE(stage->wheel->blind_bias)->holder) == tw_this_thread();
}

bool blind_has_ended(void)
{
	return READ_ONCE(stage->wheel->local->lock_free);
}

static uint64_t copy_of(const struct twheel_timer *timer)
{
	return READ_ONCE(((const struct tw_timer *)timer)->word_copy);
}

/* The object's copy of its word, if this thread may go by that; or else 0. */
static uint64_t usable_copy(const struct twheel_timer *timer)
{
	uint64_t copy = copy_of(timer);

	return blind_is_allowed() && !tw_map_below_floor(stage->wheel->engine.map, copy) ? copy : 0;
}

/* NULL for any but the owner. */
static struct company_tally *tally_for(struct producer *producer)
{
	struct company_tally *seen = &tally.companies[stage->company];
	const bool allowed = blind_is_allowed();

	if (producer->actor != stage->actors)
		return NULL;
	seen->resumptions += producer->lost_bias && allowed;
	producer->lost_bias = !allowed;
	return seen;
}

int blind_start(struct producer *producer, struct twheel_timer *timer, uint64_t deadline_ns)
{
	struct company_tally *seen = tally_for(producer);
	uint64_t copy = seen ? usable_copy(timer) : 0;
	int ret;

	if (!copy || deadline_ns + USEC <= tw_word_time(copy) * USEC)
		return twheel_timer_start(timer, deadline_ns);
	WRITE_ONCE(moving, true);
	ret = twheel_timer_start(timer, deadline_ns);
	WRITE_ONCE(moving, false);
	seen->moves += !is_stopped(copy);
	seen->restarts += is_stopped(copy);
	/* Any other way through a start leaves a copy. A second owner's stop does not. */
	seen->overtaken += !copy_of(timer) && stage->company != COMPANY_SECOND_OWNER;
	return ret;
}

int blind_stop(struct producer *producer, struct twheel_timer *timer, bool destroy)
{
	struct company_tally *seen = tally_for(producer);
	uint64_t copy = seen ? usable_copy(timer) : 0;

	if (copy && destroy)
		seen->destroys += !READ_ONCE(stage->wheel->calls);
	else if (copy)
		seen->stops += !is_stopped(copy);
	return destroy ? twheel_timer_destroy(timer) : twheel_timer_stop(timer);
}

static void wipe_word(const struct twheel_timer *timer)
{
	if (!usable_copy(timer))
		errx(1, "a new wheel's first thread may make no blind stores");
	WRITE_ONCE(*tw_word_of(stage->wheel, TWHEEL_ID_INDEX(twheel_timer_id(timer))), 0);
}

/* The calls that count as blind really are: they report a timer whose word has been wiped. */
void blind_prove(struct twheel_timer *timer)
{
	const uint64_t far_ns = twheel_now(stage->wheel) + 2 * FAR_NS;
	int ended;

	must(twheel_timer_start(timer, far_ns), "twheel_timer_start");
	wipe_word(timer);
	ended = twheel_timer_start(timer, far_ns + SEC);
	wipe_word(timer);
	ended += twheel_timer_stop(timer);
	must(twheel_timer_start(timer, far_ns), "twheel_timer_start");
	wipe_word(timer);
	if (ended + twheel_timer_destroy(timer) != 3)
		errx(1, "a move, a stop or a destroy that counts as blind loaded its word");
}
