/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A timer's word and the times in it: the rules that the ioctls and the
 * library's mapped path must apply alike. linux/twheel.h has the layout.
 */
#ifndef TW_WORD_H
#define TW_WORD_H

#include "portable.h"

/* Set in both states that the wheel has to hold: armed and periodic. */
#define TW_WORD_WAITING 0x1ULL
/* What decides how the kernel treats a word, apart from its time. */
#define TW_WORD_ROUTE (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED | TWHEEL_WORD_PRIORITY_MASK)
/* The last nanosecond after the epoch that does not mean never. */
#define TW_SPAN_NS ((TWHEEL_WORD_TIME_NEVER - 1) * NSEC_PER_USEC)
#define TW_ID_BITS 40

/* How a wheel's clock maps to words and ticks. */
struct tw_scale {
	u64 epoch_ns;
	u64 tick_us;
};

static inline u64 *tw_map_words(struct twheel_map *map)
{
	return (u64 *)(map + 1);
}

static inline u64 tw_word(enum twheel_state state, u64 time, u8 tag, u32 priority)
{
	return time << TWHEEL_WORD_TIME_SHIFT | (u64)tag << TWHEEL_WORD_TAG_SHIFT |
	       (u64)priority << TWHEEL_WORD_PRIORITY_SHIFT | state;
}

static inline u64 tw_word_filed(u64 time, u64 id, u32 priority)
{
	return tw_word(TWHEEL_ARMED, time, TWHEEL_ID_TAG(id), priority) | TWHEEL_WORD_FILED;
}

static inline enum twheel_state tw_word_state(u64 word)
{
	return (enum twheel_state)(word & TWHEEL_WORD_STATE_MASK);
}

static inline u32 tw_word_priority(u64 word)
{
	return (word & TWHEEL_WORD_PRIORITY_MASK) >> TWHEEL_WORD_PRIORITY_SHIFT;
}

static inline u8 tw_word_tag(u64 word)
{
	return (u8)(word >> TWHEEL_WORD_TAG_SHIFT);
}

static inline u64 tw_word_time(u64 word)
{
	return word >> TWHEEL_WORD_TIME_SHIFT;
}

static inline bool tw_word_holds(u64 word, u64 id)
{
	return tw_word_state(word) != TWHEEL_IDLE && tw_word_tag(word) == TWHEEL_ID_TAG(id);
}

/* An armed word that the kernel may not have seen, or even been told of. */
static inline bool tw_word_unfiled(u64 word)
{
	return (word & (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED)) == TWHEEL_ARMED;
}

static inline bool tw_word_is_token(u64 word)
{
	return tw_word_state(word) == TWHEEL_FIRED || tw_word_state(word) == TWHEEL_PERIODIC;
}

static __always_inline bool tw_word_claim(u64 *shared, u64 token)
{
	if (likely(tw_word_state(token) == TWHEEL_FIRED))
		return try_cmpxchg64(shared, &token, 0);
	/* Pairs with the exchange that armed it, so the handler sees what came before. */
	return smp_load_acquire(shared) == token;
}

static inline int tw_id_check(u64 id, u32 limit)
{
	if (id >> TW_ID_BITS)
		return -EINVAL;
	return TWHEEL_ID_INDEX(id) < limit ? 0 : -ERANGE;
}

static inline u64 tw_add_or_never(u64 a, u64 b)
{
	u64 sum;

	return check_add_overflow(a, b, &sum) ? TWHEEL_NEVER : sum;
}

static inline u64 tw_time_from_ns(const struct tw_scale *scale, u64 ns)
{
	if (ns <= scale->epoch_ns)
		return 0;
	if (ns - scale->epoch_ns > TW_SPAN_NS)
		return TWHEEL_WORD_TIME_NEVER;
	return (ns - scale->epoch_ns + NSEC_PER_USEC - 1) / NSEC_PER_USEC;
}

static inline u64 tw_time_to_ns(const struct tw_scale *scale, u64 time)
{
	if (time >= TWHEEL_WORD_TIME_NEVER)
		return TWHEEL_NEVER;
	return scale->epoch_ns + time * NSEC_PER_USEC;
}

/* The tick on which a word's @time fires. */
static inline u64 tw_tick_of_time(const struct tw_scale *scale, u64 time)
{
	return (time + scale->tick_us - 1) / scale->tick_us;
}

/* The last tick that has come at @now_ns. The tick of "never" does not come. */
static inline u64 tw_tick_of_clock(const struct tw_scale *scale, u64 now_ns)
{
	return min_t(u64, now_ns - scale->epoch_ns, TW_SPAN_NS) / NSEC_PER_USEC / scale->tick_us;
}

/* A deadline as a word's time, moved to the roundest tick within its slack. */
static inline u64 tw_time_with_slack(const struct tw_scale *scale, u64 deadline_ns, u64 slack_ns)
{
	u64 time = tw_time_from_ns(scale, deadline_ns);
	u64 first, last;

	if (likely(!slack_ns) || !time)
		return time;
	first = tw_tick_of_time(scale, time);
	last = tw_tick_of_clock(scale, tw_add_or_never(deadline_ns, slack_ns));
	if (last <= first)
		return time;
	/* Keep what the window's ends share, and the first bit that they do not. */
	return (last & ~(BIT_ULL(__fls((first - 1) ^ last)) - 1)) * scale->tick_us;
}

#endif /* TW_WORD_H */
