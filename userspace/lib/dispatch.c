// SPDX-License-Identifier: MIT
/* The reader's side: reading records, claiming them, and calling the handler. */
#include <limits.h>

#include "engine/process.h"
#include "handle.h"

/* Enough to spread the system call thin, and soon enough back to the sockets. */
#define DISPATCH_BATCH 128

static bool is_record(struct twheel *wheel, const struct twheel_expiry *expiry)
{
	return tw_word_is_token(expiry->token) &&
	       tw_handle_covers(wheel, TWHEEL_ID_INDEX(expiry->id));
}

static __always_inline bool may_be_object(const struct twheel *wheel,
					  const struct twheel_expiry *record)
{
	return TWHEEL_ID_TAG(record->id) == TWHEEL_TIMER_TAG && tw_handle_objects(wheel);
}

int twheel_claim(struct twheel *wheel, const struct twheel_expiry *expiry)
{
	if (!is_record(wheel, expiry))
		return -EINVAL;
	if (may_be_object(wheel, expiry))
		return wheel->objects->claim(wheel, expiry);
	tw_handle_check_thread(wheel);
	return tw_claim(wheel->words, expiry, wheel->alone);
}

int twheel_read(struct twheel *wheel, struct twheel_expiry *records, size_t count)
{
	if (!count)
		return -EINVAL;
	count = min(count, INT_MAX / sizeof(*records));
	tw_handle_check_thread(wheel);
	if (tw_held_any(&wheel->held))
		return tw_held_read(&wheel->held, &wheel->engine, records, (u32)count,
				    TWHEEL_NEVER);
	return wheel->engine.calls->read(&wheel->engine, records, (u32)count);
}

static void ignore(void *context, const struct twheel_expiry *expiry)
{
}

/* Each is looked at only in its turn: an earlier handler may cancel it, or adopt it. */
static __always_inline int call_handlers(struct twheel *wheel, const struct twheel_expiry *record,
					 const struct twheel_expiry *end, twheel_handler *handler,
					 void *context, bool alone)
{
	const u32 generation = wheel->generation;
	u64 *words = wheel->words;
	int delivered = 0;

	for (; record < end; record++) {
		if (unlikely(may_be_object(wheel, record)))
			return delivered +
			       wheel->objects->deliver(wheel, record, end, handler, context);
		if (!tw_claim(words, record, alone))
			continue;
		handler(context, record);
		delivered++;
		if (unlikely(wheel->generation != generation))
			break;
	}
	return delivered;
}

static int deliver(struct twheel *wheel, const struct twheel_expiry *records, int count,
		   twheel_handler *handler, void *context)
{
	const struct twheel_expiry *end = records + count;
	int delivered;

	if (!handler)
		handler = ignore;
	tw_handle_get(wheel);
	delivered = wheel->alone ? call_handlers(wheel, records, end, handler, context, true) :
				   call_handlers(wheel, records, end, handler, context, false);
	tw_handle_put(wheel);
	return delivered;
}

int twheel_deliver(struct twheel *wheel, const struct twheel_expiry *records, size_t count,
		   twheel_handler *handler, void *context)
{
	tw_handle_check_thread(wheel);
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
	int count;

	/* No signal would follow a batch of held records that had all been cancelled. */
	if (tw_held_any(&wheel->held))
		return twheel_dispatch_until(wheel, TWHEEL_NEVER, handler, context);
	tw_handle_check_thread(wheel);
	count = wheel->engine.calls->read(&wheel->engine, records, DISPATCH_BATCH);
	return count <= 0 ? count : deliver(wheel, records, count, handler, context);
}

int twheel_dispatch_until(struct twheel *wheel, uint64_t now_ns, twheel_handler *handler,
			  void *context)
{
	struct twheel_expiry records[DISPATCH_BATCH];
	int ret;

	tw_handle_check_thread(wheel);
	do {
		ret = tw_held_read(&wheel->held, &wheel->engine, records, DISPATCH_BATCH, now_ns);
		if (ret <= 0)
			return ret;
		ret = deliver(wheel, records, ret, handler, context);
	} while (!ret);
	return ret;
}

int twheel_due(const struct twheel *wheel)
{
	u64 alarm_ns;

	if (tw_held_any(&wheel->held))
		return 1;
	if (likely(!wheel->engine.process))
		return tw_wake_ready(wheel->engine.map);
	alarm_ns = tw_process_alarm(&wheel->engine);
	return alarm_ns != TWHEEL_NEVER && alarm_ns <= twheel_now(wheel);
}
