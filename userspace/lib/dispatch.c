// SPDX-License-Identifier: MIT
/* The reader's side: reading records, claiming them, and calling the handler. */
#include <limits.h>

#include "handle.h"

/* Enough to spread the system call thin, and soon enough back to the sockets. */
#define DISPATCH_BATCH 128

/* The record's index is covered. */
static __always_inline bool claim(u64 *words, const struct twheel_expiry *expiry)
{
	u64 *shared = &words[TWHEEL_ID_INDEX(expiry->id)];
	u64 token = expiry->token;

	if (likely(tw_word_state(token) == TWHEEL_FIRED))
		return try_cmpxchg64(shared, &token, 0);
	/* Pairs with the exchange that armed it, so the handler sees what came before. */
	return smp_load_acquire(shared) == token;
}

int twheel_claim(struct twheel *wheel, const struct twheel_expiry *expiry)
{
	enum twheel_state state = tw_word_state(expiry->token);

	if ((state != TWHEEL_FIRED && state != TWHEEL_PERIODIC) ||
	    !tw_handle_covers(wheel, TWHEEL_ID_INDEX(expiry->id)))
		return -EINVAL;
	return claim(wheel->words, expiry);
}

int twheel_read(struct twheel *wheel, struct twheel_expiry *records, size_t count)
{
	if (!count)
		return -EINVAL;
	return wheel->engine->read(wheel, records, (u32)min(count, INT_MAX / sizeof(*records)));
}

int twheel_dispatch(struct twheel *wheel, twheel_handler *handler, void *context)
{
	struct twheel_expiry records[DISPATCH_BATCH];
	int count = wheel->engine->read(wheel, records, DISPATCH_BATCH);
	u64 *words = wheel->words;
	int delivered = 0;

	for (int i = 0; i < count; i++) {
		/* Claimed only now, so that an earlier handler can still cancel it. */
		if (!claim(words, &records[i]))
			continue;
		handler(context, &records[i]);
		delivered++;
	}
	return count < 0 ? count : delivered;
}

int twheel_due(const struct twheel *wheel)
{
	if (unlikely(wheel->process))
		return tw_process_due(wheel);
	return !READ_ONCE(wheel->map->wake);
}
