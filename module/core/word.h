/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A timer is one 64-bit word in a table that userspace and the core share. This file has its
 * fields, the times in it, and every change of its state. linux/twheel.h has the layout.
 *
 *	armed	a one-shot timer that waits for its deadline
 *	filed	a bit that says: the wheel holds this timer, no later than its deadline
 *	silent	a move to a later deadline, or a cancel, of which the wheel is not told
 *	stopped	cancelled, but still filed, so that a later start can be silent too
 *	let go	to clear a stopped word, so that the wheel can drop the timer
 *	fired	its expiry record has been read, and the handler has not yet run
 *	token	the word that a timer has when its record is read; the record has a copy
 *	claim	to make a fired word idle just before the handler, if it is still the token
 *	running	claimed, with a mark of the reader that stays until the handler has returned
 *	taken	idle, with a mark of the process that is about to arm a new shared id there
 *
 * A "time" is a deadline as a word holds it: in units since the wheel's epoch.
 */
#ifndef TW_WORD_H
#define TW_WORD_H

#include "exchange.h"
#include "portable.h"

/* Set in both states that the wheel has to hold: armed and periodic. */
#define TW_WORD_WAITING 0x1ULL
/* The bits that decide how the core treats a word, apart from its time. */
#define TW_WORD_ROUTE (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED | TWHEEL_WORD_PRIORITY_MASK)
/* The same, less the bit in which an armed word differs from a stopped one. */
#define TW_WORD_PLACE (TW_WORD_ROUTE & ~TW_WORD_WAITING)
#define TW_OBJECT_TAG 255
#define TW_ID_BITS    40
/* The id with only the low byte of any generation, which is its tag. */
#define TW_TAGGED_ID(id) ((id) & (BIT_ULL(TW_ID_BITS) - 1))
/* 2^73 / 1000, rounded up. */
#define TW_PER_MICROSECOND 0x83126e978d4fdf3cULL

#define TW_WALL_CLOCKS (TWHEEL_SETUP_REALTIME | TWHEEL_SETUP_TAI)
#define TW_CLOCKS      (TWHEEL_SETUP_BOOTTIME | TW_WALL_CLOCKS)

/* How a wheel's clock maps to words and ticks. */
struct tw_scale {
	__aligned_u64 epoch_ns;
	/* The unit of a word's time, and 2^73 divided by that. */
	u64 unit_ns;
	u64 per_unit;
	u64 tick_units;
	u64 tick_ns;
	/* The last nanosecond after the epoch that does not mean never. */
	u64 span_ns;
};

static inline u64 tw_unit_ns(u32 flags)
{
	return flags & TW_WALL_CLOCKS ? TWHEEL_WALL_UNIT_NS : NSEC_PER_USEC;
}

static inline struct tw_scale tw_scale_of(const struct twheel_setup *setup, u64 epoch_ns)
{
	u64 unit_ns = tw_unit_ns(setup->flags);

	return (struct tw_scale){
		.epoch_ns = epoch_ns,
		.unit_ns = unit_ns,
		.per_unit = TW_PER_MICROSECOND / (unit_ns / NSEC_PER_USEC),
		.tick_units = setup->tick_ns / unit_ns,
		.tick_ns = setup->tick_ns,
		.span_ns = (TWHEEL_WORD_TIME_NEVER - 1) * unit_ns,
	};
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

/* A cancelled timer that still has its place in the wheel. */
static inline bool tw_word_stopped(u64 word)
{
	return (word & (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED)) == TWHEEL_WORD_FILED;
}

/* Running, or taken. */
static inline bool tw_word_marked(u64 word)
{
	return word && !(word & (TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED));
}

static inline bool tw_word_is_token(u64 word)
{
	if (tw_word_state(word) == TWHEEL_IDLE)
		return word > TWHEEL_TOKEN_REPEATED && (word & TWHEEL_TOKEN_REPEATED);
	return tw_word_state(word) != TWHEEL_ARMED;
}

/* The word that a record's claim expects to find. */
static inline u64 tw_word_claimable(u64 token)
{
	return token & ~TWHEEL_TOKEN_REPEATED;
}

static inline u64 tw_word_running(u64 token, u64 key)
{
	return (token & ~(TWHEEL_WORD_STATE_MASK | TWHEEL_TOKEN_REPEATED)) ^ key;
}

static inline u64 tw_word_taken(u64 key)
{
	return key | TWHEEL_WORD_PRIORITY_MASK;
}

/* The token with which a record in a journal of this @key has to come again, or 0. */
static inline u64 tw_word_owed(u64 word, u64 token, u64 key)
{
	if (!tw_word_is_token(token))
		return 0;
	if (word == tw_word_claimable(token))
		return token;
	if (word && tw_word_state(token) != TWHEEL_PERIODIC && word == tw_word_running(token, key))
		return word | TWHEEL_TOKEN_REPEATED;
	return 0;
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

/*
 * @ns / @unit_ns, exact below 2^63 and huge from there on. To be exact for all, the
 * compiler would spend more instructions, and a move has only two dozen.
 */
static __always_inline u64 tw_divide(u64 ns, u64 unit_ns, u64 per_unit)
{
#ifdef __SIZEOF_INT128__
	return (u64)((__uint128_t)ns * per_unit >> 73);
#else
	return ns / unit_ns;
#endif
}

static inline u64 tw_whole_microseconds(u64 ns)
{
	return tw_divide(ns, NSEC_PER_USEC, TW_PER_MICROSECOND);
}

static inline u64 tw_whole_units(const struct tw_scale *scale, u64 ns)
{
	return tw_divide(ns, scale->unit_ns, scale->per_unit);
}

static inline u64 tw_distant_time(const struct tw_scale *scale, u64 before_ns)
{
	/* Loaded again, so that the usual path need not keep it in a register. */
	if (before_ns >= ~READ_ONCE(scale->epoch_ns))
		return 0;
	return min_t(u64, tw_whole_units(scale, before_ns) + 1, TWHEEL_WORD_TIME_NEVER);
}

/* The word for a deadline of @ns, with @low_bits in its other fields. */
static __always_inline u64 tw_word_at(const struct tw_scale *scale, u64 ns, u64 low_bits)
{
	const s64 unit = BIT_ULL(TWHEEL_WORD_TIME_SHIFT);
	/* A nanosecond less and a unit more round the deadline up. */
	u64 before_ns = ns - scale->epoch_ns - 1;
	s64 shifted;

	/* One overflow check catches deadlines up to the epoch, and very distant ones. */
	if (unlikely(check_mul_overflow((s64)tw_whole_units(scale, before_ns), unit, &shifted)))
		return tw_distant_time(scale, before_ns) * unit + low_bits;
	return (u64)shifted + unit + low_bits;
}

static inline u64 tw_time_from_ns(const struct tw_scale *scale, u64 ns)
{
	return tw_word_time(tw_word_at(scale, ns, 0));
}

static inline u64 tw_time_to_ns(const struct tw_scale *scale, u64 time)
{
	if (time >= TWHEEL_WORD_TIME_NEVER)
		return TWHEEL_NEVER;
	return scale->epoch_ns + time * scale->unit_ns;
}

/* The tick on which a word's @time fires. */
static inline u64 tw_tick_of_time(const struct tw_scale *scale, u64 time)
{
	return (time + scale->tick_units - 1) / scale->tick_units;
}

/* The earliest time that fires on @tick, which is not 0. */
static inline u64 tw_first_time_of_tick(const struct tw_scale *scale, u64 tick)
{
	return (tick - 1) * scale->tick_units + 1;
}

/* The last tick that has come at @now_ns. The tick of "never" does not come. */
static inline u64 tw_tick_of_clock(const struct tw_scale *scale, u64 now_ns)
{
	return min_t(u64, now_ns - scale->epoch_ns, scale->span_ns) / scale->tick_ns;
}

/* The lowest word that fires on @tick or later; or all ones, if none does. */
static inline u64 tw_floor_word(const struct tw_scale *scale, u64 tick)
{
	if (tick - 1 >= TWHEEL_WORD_TIME_NEVER / scale->tick_units)
		return U64_MAX;
	return tw_first_time_of_tick(scale, tick) << TWHEEL_WORD_TIME_SHIFT;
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
	return (last & ~(BIT_ULL(__fls((first - 1) ^ last)) - 1)) * scale->tick_units;
}

/*
 * The changes of state. Each is one attempt, against the word @old that the
 * caller has loaded. A successful exchange is fully ordered, so a handler, whose
 * claim follows on the same word, sees what came before the insert.
 *
 * A caller is @sole_writer if nothing that can happen to the word meanwhile matters.
 * A store then does, and cache misses on successive words overlap.
 */

static __always_inline bool tw_word_change(u64 *shared, u64 old, u64 word, bool sole_writer)
{
	if (!sole_writer)
		return tw_exchange(shared, old, word);
	WRITE_ONCE(*shared, word);
	return true;
}

/* Load a word for a call that may leave it as it is, and tell its caller so. */
static __always_inline u64 tw_word_observe(const u64 *shared)
{
	/* Pairs with each exchange below: the caller sees what led to this word. */
	return smp_load_acquire(shared);
}

/*
 * Whether the wheel's place for @old also does for the filed @word. @mask is
 * TW_WORD_PLACE, or TW_WORD_ROUTE to say no if @old is stopped.
 */
static __always_inline bool tw_word_follows(u64 old, u64 word, u64 mask)
{
	u64 later_by;

	if (unlikely(check_sub_overflow(word, old, &later_by)))
		return false;
	/* Or the compiler merges two branches into five instructions. */
	barrier();
	return likely(!(later_by & mask));
}

/* Armed or stopped to armed, with no announcement. */
static __always_inline bool tw_word_move(u64 *shared, u64 old, u64 word, u64 mask, bool sole_writer)
{
	return tw_word_follows(old, word, mask) &&
	       likely(tw_word_change(shared, old, word, sole_writer));
}

/* Arm a timer with @word, less its filed bit. The caller then announces it. */
static __always_inline bool tw_word_arm(u64 *shared, u64 old, u64 word, bool sole_writer)
{
	return tw_word_change(shared, old, word - TWHEEL_WORD_FILED, sole_writer);
}

/* Put @word in place of any @old, for the lock's holder, who then files it. */
static __always_inline bool tw_word_replace(u64 *shared, u64 old, u64 word)
{
	return tw_exchange(shared, old, word);
}

/* The same, whatever is there, which goes to *@old. Return: false if the exchange gave up. */
static __always_inline bool tw_word_overwrite(u64 *shared, u64 *old, u64 word)
{
	return tw_swap(shared, old, word);
}

/* After a change of @old has failed: whether the exchange gave up, and lost no race. */
static __always_inline bool tw_word_gave_up(const u64 *shared, u64 old)
{
	return TW_EXCHANGE_GIVES_UP && READ_ONCE(*shared) == old;
}

/*
 * Set or clear the filed bit. One attempt is enough. If setting it fails, the word has been
 * changed by a caller that saw no filed bit, and so will announce the change. If clearing it
 * fails, a silent move came first, which only risks a later place in the order. An exchange
 * that gives up costs the same. None needs a barrier, as only the lock's holder looks at the
 * wheel.
 */
static __always_inline void tw_word_flip_filed(u64 *shared, u64 old)
{
	tw_exchange_relaxed(shared, old, old ^ TWHEEL_WORD_FILED);
}

/*
 * Cancel a timer. Of a filed word, the bits in @cancel_mask stay. TW_KEEP_PLACE leaves it
 * stopped. With 0, the index's next insert is a new one, with its own place in the order.
 */
#define TW_KEEP_PLACE (~TWHEEL_WORD_STATE_MASK)

static __always_inline bool tw_word_cancel(u64 *shared, u64 old, u64 cancel_mask, bool sole_writer)
{
	return tw_word_change(shared, old, old & TWHEEL_WORD_FILED ? old & cancel_mask : 0,
			      sole_writer);
}

/*
 * Clear a stopped word, before the wheel drops its timer. If this fails, the timer may have
 * been started silently, for no sooner than the time in @old.
 */
static __always_inline bool tw_word_let_go(u64 *shared, u64 old, bool sole_writer)
{
	return tw_word_change(shared, old, 0, sole_writer);
}

/* What the armed @word becomes when it is read. */
static inline u64 tw_word_token(u64 word)
{
	return (word & ~(TWHEEL_WORD_STATE_MASK | TWHEEL_WORD_FILED)) | TWHEEL_FIRED;
}

/* The same, in one step, for a @word that is known to have the filed bit. */
static inline u64 tw_word_token_of_filed(u64 word)
{
	return word - TWHEEL_WORD_FILED - TWHEEL_ARMED + TWHEEL_FIRED;
}

static inline u64 tw_word_of_token(u64 token)
{
	return token - TWHEEL_FIRED + TWHEEL_ARMED;
}

/*
 * Armed to fired. The word may have been armed anew with the same contents. The
 * record is then as true of the new arming, and whoever ended the old one was told.
 */
static __always_inline bool tw_word_fire(u64 *shared, u64 token, bool sole_writer)
{
	u64 armed = tw_word_of_token(token) | (READ_ONCE(*shared) & TWHEEL_WORD_FILED);

	return tw_word_change(shared, armed, token, sole_writer);
}

/* Fired back to armed. The caller then has it filed. */
static inline bool tw_word_unfire(u64 *shared, u64 token)
{
	return tw_exchange(shared, token, tw_word_of_token(token));
}

/* Fired to @idle, which is 0 or a running word. A periodic timer stays as it is. */
static __always_inline bool tw_word_claim(u64 *shared, u64 token, u64 idle, bool sole_writer)
{
	if (unlikely(tw_word_state(token) != TWHEEL_FIRED)) {
		token = tw_word_claimable(token);
		if (tw_word_state(token) == TWHEEL_PERIODIC)
			return tw_word_observe(shared) == token;
	}
	return (!sole_writer || READ_ONCE(*shared) == token) &&
	       tw_word_change(shared, token, idle, sole_writer);
}

/* Clear a word that is running or taken, unless it has been armed meanwhile. */
static __always_inline void tw_word_unmark(u64 *shared, u64 mark, bool sole_writer)
{
	if (READ_ONCE(*shared) == mark)
		tw_word_change(shared, mark, 0, sole_writer);
}

#endif /* TW_WORD_H */
