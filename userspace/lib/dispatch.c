// SPDX-License-Identifier: MIT
/* The reader's side: reading records, claiming them, and calling the handler. */
#include <limits.h>

#include "objects/timer.h"

/* Enough to spread the system call thin, and soon enough back to the sockets. */
#define DISPATCH_BATCH 128

static bool is_record(struct twheel *wheel, const struct twheel_expiry *expiry)
{
	return tw_word_is_token(expiry->token) &&
	       tw_handle_covers(wheel, TWHEEL_ID_INDEX(expiry->id));
}

int twheel_claim(struct twheel *wheel, const struct twheel_expiry *expiry)
{
	struct tw_ids *ids = tw_ids_of(wheel);
	int ret;

	if (!is_record(wheel, expiry))
		return -EINVAL;
	if (!ids || TWHEEL_ID_TAG(expiry->id) != TWHEEL_TIMER_TAG)
		return tw_claim(wheel->words, expiry);
	pthread_mutex_lock(&ids->lock);
	ret = tw_ids_timer(ids, expiry->id) ? -EINVAL : tw_claim(wheel->words, expiry);
	tw_ids_unlock(ids);
	return ret;
}

int twheel_read(struct twheel *wheel, struct twheel_expiry *records, size_t count)
{
	if (!count)
		return -EINVAL;
	return wheel->engine->read(wheel, records, (u32)min(count, INT_MAX / sizeof(*records)));
}

static void ignore(void *context, const struct twheel_expiry *expiry)
{
}

/* For a record with the objects' tag, which may yet be for a raw id. */
static noinline int deliver_tagged(struct twheel *wheel, const struct twheel_expiry *record,
				   twheel_handler *handler, void *context)
{
	struct tw_ids *ids = wheel->ids;
	struct tw_timer *timer;
	int calls;

	pthread_mutex_lock(&ids->lock);
	timer = tw_ids_timer(ids, record->id);
	calls = timer ? tw_callback_deliver(ids, timer, record, context) :
			tw_claim(wheel->words, record);
	tw_ids_unlock(ids);
	if (calls && !timer)
		handler(context, record);
	return calls;
}

static int deliver(struct twheel *wheel, const struct twheel_expiry *records, int count,
		   twheel_handler *handler, void *context)
{
	const struct twheel_expiry *end = records + count;
	u64 *words = wheel->words;
	int delivered = 0;

	if (!handler)
		handler = ignore;
	/* Each is looked at only in its turn: an earlier handler may cancel it, or adopt it. */
	for (const struct twheel_expiry *record = records; record < end; record++) {
		if (unlikely(TWHEEL_ID_TAG(record->id) == TWHEEL_TIMER_TAG) && tw_ids_of(wheel)) {
			delivered += deliver_tagged(wheel, record, handler, context);
		} else if (tw_claim(words, record)) {
			handler(context, record);
			delivered++;
		}
	}
	return delivered;
}

int twheel_deliver(struct twheel *wheel, const struct twheel_expiry *records, size_t count,
		   twheel_handler *handler, void *context)
{
	if (count > INT_MAX / sizeof(*records))
		return -E2BIG;
	for (size_t i = 0; i < count; i++)
		if (!is_record(wheel, &records[i]) || !records[i].count)
			return -EINVAL;
	return deliver(wheel, records, (int)count, handler, context);
}

int twheel_dispatch(struct twheel *wheel, twheel_handler *handler, void *context)
{
	struct twheel_expiry records[DISPATCH_BATCH];
	int count = wheel->engine->read(wheel, records, DISPATCH_BATCH);

	return count <= 0 ? count : deliver(wheel, records, count, handler, context);
}

int twheel_due(const struct twheel *wheel)
{
	if (unlikely(wheel->process))
		return tw_process_due(wheel);
	return READ_ONCE(wheel->map->ready) != 0;
}
