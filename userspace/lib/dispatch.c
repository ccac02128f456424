// SPDX-License-Identifier: MIT
/* The reader's side: reading records, claiming them, and calling the handler. */
#include <limits.h>

#include "engine/process.h"
#include "urgent.h"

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

static int read_new(struct twheel *wheel, struct twheel_expiry *records, u32 count)
{
	if (tw_held_any(&wheel->held))
		return tw_held_read(&wheel->held, &wheel->engine, records, count, TWHEEL_NEVER);
	return wheel->engine.calls->read(&wheel->engine, records, count);
}

static noinline int read_rest_first(struct twheel *wheel, struct twheel_expiry *records, u32 count)
{
	struct tw_rest *rest;
	u32 taken = 0;
	int ret;

	while ((rest = tw_rest_find(&wheel->rests, TWHEEL_NEVER))) {
		if (taken == count) {
			tw_rest_leave(rest);
			break;
		}
		taken += tw_rest_take(rest, TWHEEL_NEVER, &records[taken]);
	}
	ret = taken < count ? read_new(wheel, records + taken, count - taken) : 0;
	return ret < 0 && taken ? (int)taken : (int)taken + ret;
}

int twheel_read(struct twheel *wheel, struct twheel_expiry *records, size_t count)
{
	if (!count)
		return -EINVAL;
	count = min(count, INT_MAX / sizeof(*records));
	tw_handle_check_thread(wheel);
	if (tw_rest_any(&wheel->rests, TWHEEL_NEVER))
		return read_rest_first(wheel, records, (u32)count);
	return read_new(wheel, records, (u32)count);
}

static void ignore(void *context, const struct twheel_expiry *expiry)
{
}

/*
 * From *@reached, which is kept at the record in hand, until the end or the turn's.
 * Each is looked at only then: an earlier handler may cancel it, or adopt it.
 */
static __always_inline int call_handlers(struct twheel *wheel, const struct twheel_expiry **reached,
					 const struct twheel_expiry *end, twheel_handler *handler,
					 void *context, bool alone)
{
	const struct twheel_expiry *record = *reached;
	const u32 turn = READ_ONCE(wheel->rests.turn);
	u64 *words = wheel->words;
	int delivered = 0;

	do {
		*reached = record;
		if (unlikely(may_be_object(wheel, record)))
			return delivered +
			       wheel->objects->deliver(wheel, reached, end, handler, context);
		if (!tw_claim(words, record, alone))
			continue;
		handler(context, record);
		delivered++;
		if (unlikely(READ_ONCE(wheel->rests.turn) != turn))
			break;
	} while (++record < end);
	return delivered;
}

static int deliver_one(struct twheel *wheel, const struct twheel_expiry *record,
		       twheel_handler *handler, void *context)
{
	return call_handlers(wheel, &record, record + 1, handler, context, wheel->alone);
}

/*
 * The slow way through a batch. Any handler may take from the rest, so it is found anew.
 * Return: @delivered, which is how many have gone before, and how many more went.
 */
static noinline int deliver_rest(struct twheel *wheel, u64 until_ns, twheel_handler *handler,
				 void *context, struct tw_lookout lookout, int delivered)
{
	struct twheel_expiry record;
	struct tw_rest *rest;

	while ((rest = tw_rest_find(&wheel->rests, until_ns))) {
		if (tw_urgent_possible(wheel))
			tw_urgent_fetch(wheel, rest, &lookout);
		/* What should go next may be waiting only for the caller to read its clock. */
		if ((delivered && rest->records[rest->first].deadline_ns > until_ns) ||
		    !tw_rest_take(rest, until_ns, &record)) {
			tw_rest_leave(rest);
			break;
		}
		delivered += deliver_one(wheel, &record, handler, context);
	}
	return delivered;
}

/* Nothing can pass a batch before the next tick, so until then it only reads the clock. */
static noinline int deliver_watchfully(struct twheel *wheel, struct tw_rest *rest,
				       const struct twheel_expiry *end, u64 until_ns,
				       twheel_handler *handler, void *context)
{
	const struct twheel_expiry *records = rest->batch, *next = records;
	const struct tw_lookout lookout = tw_urgent_begin(wheel);
	const u32 turn = READ_ONCE(wheel->rests.turn);
	int delivered = 0;

	do {
		rest->reached = next;
		delivered += call_handlers(wheel, &next, next + 1, handler, context, wheel->alone);
	} while (READ_ONCE(wheel->rests.turn) == turn && ++next < end &&
		 !tw_urgent_tick_came(&lookout, tw_engine_now(&wheel->engine)));
	tw_rest_stop(&wheel->rests, records);
	return deliver_rest(wheel, until_ns, handler, context, lookout, delivered);
}

static int deliver_batch(struct twheel *wheel, struct tw_rest *rest,
			 const struct twheel_expiry *records, int count, u64 until_ns,
			 twheel_handler *handler, void *context)
{
	const struct twheel_expiry *end = records + count;
	const u32 turn = READ_ONCE(wheel->rests.turn);
	int delivered;

	rest->batch = records;
	rest->reached = records;
	if (tw_urgent_possible(wheel))
		return deliver_watchfully(wheel, rest, end, until_ns, handler, context);
	delivered = wheel->alone ?
			    call_handlers(wheel, &rest->reached, end, handler, context, true) :
			    call_handlers(wheel, &rest->reached, end, handler, context, false);
	if (likely(READ_ONCE(wheel->rests.turn) == turn)) {
		tw_rest_end(rest);
		return delivered;
	}
	tw_rest_stop(&wheel->rests, records);
	return deliver_rest(wheel, until_ns, handler, context, (struct tw_lookout){ 0 }, delivered);
}

static int deliver(struct twheel *wheel, const struct twheel_expiry *records, int count,
		   u64 until_ns, twheel_handler *handler, void *context)
{
	struct tw_rest *rest = count > 1 ? tw_rest_begin(&wheel->rests, records, count) : NULL;
	const u32 generation = wheel->generation;
	int delivered = 0;

	if (!handler)
		handler = ignore;
	tw_handle_get(wheel);
	if (rest)
		delivered = deliver_batch(wheel, rest, records, count, until_ns, handler, context);
	else
		for (int i = 0; i < count && wheel->generation == generation; i++)
			delivered += deliver_one(wheel, &records[i], handler, context);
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
	return deliver(wheel, records, (int)count, TWHEEL_NEVER, handler, context);
}

int twheel_dispatch(struct twheel *wheel, twheel_handler *handler, void *context)
{
	struct twheel_expiry records[DISPATCH_BATCH];
	int count;

	/* No signal would follow a batch of such records that had all been cancelled. */
	if (tw_held_any(&wheel->held) || tw_rest_any(&wheel->rests, TWHEEL_NEVER))
		return twheel_dispatch_until(wheel, TWHEEL_NEVER, handler, context);
	tw_handle_check_thread(wheel);
	count = wheel->engine.calls->read(&wheel->engine, records, DISPATCH_BATCH);
	return count <= 0 ? count : deliver(wheel, records, count, TWHEEL_NEVER, handler, context);
}

static int dispatch_new(struct twheel *wheel, u64 until_ns, twheel_handler *handler, void *context)
{
	struct twheel_expiry records[DISPATCH_BATCH];
	int ret;

	do {
		ret = tw_held_read(&wheel->held, &wheel->engine, records, DISPATCH_BATCH, until_ns);
		if (ret <= 0)
			return ret;
		ret = deliver(wheel, records, ret, until_ns, handler, context);
	} while (!ret);
	return ret;
}

/*
 * The engine is read as well, as this may be the answer to its only signal. But a loop
 * with a cached clock asks what is due, and its clock is too old by then for a new batch.
 */
static noinline int dispatch_rest_first(struct twheel *wheel, u64 until_ns, twheel_handler *handler,
					void *context)
{
	const u32 generation = wheel->generation;
	int delivered, ret = 0;

	tw_handle_get(wheel);
	do {
		delivered = deliver_rest(wheel, until_ns, handler ? handler : ignore, context,
					 (struct tw_lookout){ 0 }, 0);
	} while (!delivered && tw_rest_any(&wheel->rests, until_ns));
	if (!delivered || (until_ns == TWHEEL_NEVER && wheel->generation == generation &&
			   !tw_rest_any(&wheel->rests, until_ns)))
		ret = dispatch_new(wheel, until_ns, handler, context);
	tw_handle_put(wheel);
	return ret < 0 && delivered ? delivered : delivered + ret;
}

int twheel_dispatch_until(struct twheel *wheel, uint64_t now_ns, twheel_handler *handler,
			  void *context)
{
	tw_handle_check_thread(wheel);
	if (tw_rest_any(&wheel->rests, now_ns))
		return dispatch_rest_first(wheel, now_ns, handler, context);
	return dispatch_new(wheel, now_ns, handler, context);
}

int twheel_due(const struct twheel *wheel)
{
	u64 alarm_ns;

	if (tw_held_any(&wheel->held) || tw_rest_any(&wheel->rests, TWHEEL_NEVER))
		return 1;
	if (likely(!wheel->engine.process))
		return tw_wake_ready(wheel->engine.map);
	alarm_ns = tw_process_alarm(&wheel->engine);
	return alarm_ns != TWHEEL_NEVER && alarm_ns <= twheel_now(wheel);
}
