// SPDX-License-Identifier: MIT
/* For programs that take a dispatch apart: reading records, and claiming or delivering them. */
#include <limits.h>

#include "call.h"
#include "dispatch.h"
#include "fill.h"
#include "inherit.h"
#include "journal.h"

/* Return: 0 if a read can have given @record. */
static int check_record(struct twheel *wheel, const struct twheel_expiry *record)
{
	int ret = tw_word_is_token(record->token) && tw_word_priority(record->token) < TW_LANES ?
			  tw_has_word(wheel, TWHEEL_ID_INDEX(record->id)) :
			  0;

	return ret > 0 ? 0 : ret ?: -EINVAL;
}

/* The program read @record itself, so a blind store may have crossed that read. */
static void add_given(struct twheel *wheel, struct twheel_expiry record, bool in_front)
{
	const u32 index = TWHEEL_ID_INDEX(record.id);

	if (TWHEEL_ID_TAG(record.id) == TWHEEL_TIMER_TAG && !wheel->engine.process &&
	    (READ_ONCE(*tw_word_of(wheel, index)) & TWHEEL_WORD_FILED))
		tw_refile(wheel, TWHEEL_QUEUE_HINT | TWHEEL_QUEUE_IF_IDLE | index);
	record.id = TW_TAGGED_ID(record.id);
	if (in_front)
		tw_pending_put_back(&wheel->pending, &record);
	else
		tw_pending_add(&wheel->pending, &record, 1, TWHEEL_NEVER);
}

int twheel_deliver(struct twheel *wheel, const struct twheel_expiry *records, size_t count,
		   twheel_handler *handler, void *context)
{
	int ret = count > INT_MAX / sizeof(*records) ? -E2BIG : tw_permit(wheel, TW_NEED_RECORDS);
	bool in_front;

	for (size_t i = 0; i < count && !ret; i++)
		ret = records[i].count ? check_record(wheel, &records[i]) : -EINVAL;
	if (ret)
		return ret;
	tw_lock(wheel);
	if (!tw_pending_make_room(&wheel->pending, count)) {
		tw_unlock(wheel);
		return -ENOMEM;
	}
	if (!wheel->local->journal.program_reads)
		tw_calls_restart_journal(wheel);
	for (size_t i = 0; i < count && tw_journal_add(wheel, &records[i]); i++)
		;
	/* What twheel_read() took from the front of the queue goes back there. */
	in_front = wheel->pending.count && wheel->pending.read_in_part;
	for (size_t i = 0; i < count; i++)
		add_given(wheel, records[in_front ? count - 1 - i : i], in_front);
	if (wheel->pending.count > 1 && wheel->reads_records)
		tw_engine_signal(&wheel->engine, TW_SIGNAL_SOON);
	return tw_dispatch(wheel, TWHEEL_NEVER, handler, context,
			   (int)(in_front ? count : wheel->pending.count));
}

int twheel_read(struct twheel *wheel, struct twheel_expiry *records, size_t count)
{
	int taken = 0, ret = count ? tw_permit(wheel, TW_NEED_RECORDS) : -EINVAL;
	const int room = (int)min(count, INT_MAX / sizeof(*records));
	struct tw_engine *engine = &wheel->engine;

	if (ret)
		return ret;
	tw_lock(wheel);
	wheel->reads_records = true;
	tw_calls_restart_journal(wheel);
	wheel->local->journal.program_reads = !engine->process;
	while (taken < room && wheel->pending.count &&
	       tw_pending_take(&wheel->pending, tw_cutoff_ns(wheel, TWHEEL_NEVER),
			       tw_wake_waiting(engine->map), &records[taken]))
		taken++;
	if (taken < room)
		ret = tw_journal_read(wheel, records + taken, room - taken, false);
	wheel->pending.read_in_part = wheel->pending.count;
	tw_fill_finish(wheel, TWHEEL_NEVER, taken == room, false);
	taken += ret > 0 ? ret : 0;
	for (int i = 0; i < taken && tw_ids_need_checks(wheel); i++) {
		records[i].id = tw_full_id(wheel, records[i].id);
		/* Only twheel_deliver() can take these. */
		if (tw_has_shared_ids(wheel) || TWHEEL_ID_TAG(records[i].id) == TWHEEL_TIMER_TAG)
			WRITE_ONCE(wheel->local->journal.program_claims, true);
	}
	tw_unlock(wheel);
	return taken ?: ret;
}

int twheel_claim(struct twheel *wheel, const struct twheel_expiry *expiry)
{
	const u32 index = TWHEEL_ID_INDEX(expiry->id);
	int ret = tw_permit(wheel, TW_NEED_RECORDS) ?: check_record(wheel, expiry);

	if (ret || tw_has_shared_ids(wheel) ||
	    tw_owner_is_object(tw_owner_find(wheel, index), expiry->id))
		return ret ?: -EINVAL;
	tw_handle_check_thread(wheel);
	if (!tw_word_claim(tw_word_of(wheel, index), expiry->token, 0, wheel->one_thread))
		return 0;
	tw_journal_claimed(wheel, expiry);
	return 1;
}
