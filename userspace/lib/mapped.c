// SPDX-License-Identifier: MIT
/*
 * The producer's side of the protocol in linux/twheel.h: insert, move and cancel
 * on the mapped words.
 *
 * Every exchange here is sequentially consistent. So what a thread wrote before
 * an insert is visible to the handler, whose claim follows it on the same word.
 */
#include "core/request.h"
#include "handle.h"

#define BELOW_TIME (BIT_ULL(TWHEEL_WORD_TIME_SHIFT) - 1)

static noinline int kick(struct twheel *wheel, u32 index, int replaced)
{
	int ret = twheel_ioctl_kick(wheel, index);

	return ret ? ret : replaced;
}

/* Only we can tell a timer armed in the past from one that waited in the queue. */
static noinline int kick_if_past(struct twheel *wheel, u32 index, u64 time, int replaced)
{
	if (tw_time_to_ns(&wheel->scale, time) > twheel_now(wheel))
		return replaced;
	return kick(wheel, index, replaced);
}

/* Once @position has been filled. Return: @replaced, unless a kick failed. */
static __always_inline int finish_announcing(struct twheel *wheel, struct twheel_map *map,
					     u32 index, u64 time, u64 position, int replaced)
{
	u64 wake;

	/* Pairs with announce(); without it arm64 could leave a hole in the queue. */
	smp_store_release(&map->tail, position + 1);
	/*
	 * Pairs with tw_delivery_pass(), and must follow the entry's exchange. On
	 * arm64 a sequentially consistent load is ldar, which never passes an
	 * earlier store-release; a merely acquiring one (ldapr) could.
	 */
	wake = smp_load_acquire(&map->wake);
	if (unlikely(time < wake))
		return kick(wheel, index, replaced);
	return likely(wake) ? replaced : kick_if_past(wheel, index, time, replaced);
}

static __always_inline bool fill_entry(struct twheel_map *map, u64 position, u32 index)
{
	u64 expected = TWHEEL_QUEUE_FREE(position);

	return try_cmpxchg64(&map->queue[position % TWHEEL_QUEUE_SIZE], &expected, index);
}

static noinline int announce_by_search(struct twheel *wheel, u32 index, u64 time, int replaced)
{
	struct twheel_map *map = wheel->map;
	/* Pairs with drain_queue(): entries up to this head plus 256 have been freed. */
	u64 head = smp_load_acquire(&map->head);
	/* Pairs with finish_announcing(): entries that we skip are filled. */
	u64 position = max(head, smp_load_acquire(&map->tail));

	for (; position - head < TWHEEL_QUEUE_SIZE; position++)
		if (fill_entry(map, position, index))
			return finish_announcing(wheel, map, index, time, position, replaced);
	return kick(wheel, index, replaced);
}

/*
 * The hint is nearly always right. It is never ahead of the first free position,
 * so if its entry is free for it, that is the place, whatever the head is.
 */
static __always_inline int announce(struct twheel *wheel, u32 index, u64 time, int replaced)
{
	struct twheel_map *map = wheel->map;
	/* Pairs with finish_announcing(): entries that we skip are filled. */
	u64 position = smp_load_acquire(&map->tail);

	if (!fill_entry(map, position, index))
		return announce_by_search(wheel, index, time, replaced);
	return finish_announcing(wheel, map, index, time, position, replaced);
}

/* Whether the kernel's place for @old also does for @word, which has the filed bit. */
static inline bool moves_silently(u64 old, u64 word)
{
	return !((old ^ word) & TW_WORD_ROUTE) && (old & ~BELOW_TIME) <= word;
}

/* One attempt to put @word in place of *@old. Return: false if that had changed. */
static __always_inline bool replace(struct twheel *wheel, u32 index, u64 *old, u64 word, int *ret)
{
	bool silent = moves_silently(*old, word);

	if (unlikely(!try_cmpxchg64(&wheel->words[index], old,
				    silent ? word : word - TWHEEL_WORD_FILED)))
		return false;
	*ret = tw_word_state(*old) != TWHEEL_IDLE;
	if (!silent)
		*ret = announce(wheel, index, tw_word_time(word), *ret);
	return true;
}

static noinline int store_any(struct twheel *wheel, u32 index, u64 word)
{
	u64 old = READ_ONCE(wheel->words[index]);
	int ret;

	while (!replace(wheel, index, &old, word, &ret))
		;
	return ret;
}

static noinline int store_new(struct twheel *wheel, u32 index, u64 word, u64 old)
{
	if (unlikely(old || !try_cmpxchg64(&wheel->words[index], &old, word - TWHEEL_WORD_FILED)))
		return store_any(wheel, index, word);
	return announce(wheel, index, tw_word_time(word), 0);
}

/* What servers do most is move a timer later; timer.c has the same for objects. */
static __always_inline int store(struct twheel *wheel, u64 index, u64 word)
{
	u64 *shared = &wheel->words[index];
	u64 old = READ_ONCE(*shared);
	u64 later_by;

	if (likely(!__builtin_sub_overflow(word, old, &later_by) && !(later_by & BELOW_TIME) &&
		   try_cmpxchg64(shared, &old, word)))
		return 1;
	return store_new(wheel, (u32)index, word, old);
}

static noinline int insert_checked(struct twheel *wheel, u64 id, u64 deadline_ns, u32 priority)
{
	int ret = priority < TW_LANES ? tw_id_check(id, wheel->limit) : -EINVAL;

	if (!ret)
		ret = tw_handle_make_room(wheel, TWHEEL_ID_INDEX(id));
	if (ret)
		return ret;
	return store_any(wheel, TWHEEL_ID_INDEX(id),
			 tw_word_filed(tw_time_from_ns(&wheel->scale, deadline_ns), id, priority));
}

static noinline int insert_distant(struct twheel *wheel, u64 id, u32 priority, u64 before_ns)
{
	return insert_checked(wheel, id, before_ns + wheel->scale.epoch_ns + 1, priority);
}

/*
 * @ns / 1000, exact below 2^63 and huge from there on. To be exact for all, the
 * compiler would spend more instructions, and a move has only two dozen.
 */
static inline u64 whole_microseconds(u64 ns)
{
#ifdef __SIZEOF_INT128__
	const u64 reciprocal = ((__uint128_t)1 << 73) / NSEC_PER_USEC + 1;

	return (u64)((__uint128_t)ns * reciprocal >> 73);
#else
	return ns / NSEC_PER_USEC;
#endif
}

/* @index, from @id, is covered. */
static __always_inline int insert_covered(struct twheel *wheel, u64 id, u64 index, u8 tag,
					  u64 deadline_ns, u32 priority)
{
	/* A nanosecond less and a microsecond more round the deadline up. */
	u64 before_ns = deadline_ns - wheel->scale.epoch_ns - 1;
	s64 shifted;

	/* One overflow sets both ends of time aside: to the epoch, and from 35 years on. */
	if (unlikely(__builtin_mul_overflow((s64)whole_microseconds(before_ns),
					    1 << TWHEEL_WORD_TIME_SHIFT, &shifted)))
		return insert_distant(wheel, id, priority, before_ns);
	return store(wheel, index, (u64)shifted + tw_word_filed(1, TWHEEL_ID(0, tag), priority));
}

static noinline int insert_tagged(struct twheel *wheel, u64 id, u64 deadline_ns, u32 priority)
{
	if (unlikely(id >> TW_ID_BITS || TWHEEL_ID_INDEX(id) >= READ_ONCE(wheel->capacity) ||
		     priority >= TW_LANES))
		return insert_checked(wheel, id, deadline_ns, priority);
	return insert_covered(wheel, id, TWHEEL_ID_INDEX(id), TWHEEL_ID_TAG(id), deadline_ns,
			      priority);
}

int twheel_insert(struct twheel *wheel, uint64_t id, uint64_t deadline_ns)
{
	if (unlikely(id >= READ_ONCE(wheel->capacity)))
		return insert_tagged(wheel, id, deadline_ns, TWHEEL_PRIORITY_NORMAL);
	return insert_covered(wheel, id, id, 0, deadline_ns, TWHEEL_PRIORITY_NORMAL);
}

int twheel_insert_after(struct twheel *wheel, uint64_t id, uint64_t delay_ns)
{
	return twheel_insert(wheel, id, tw_add_or_never(twheel_now(wheel), delay_ns));
}

int twheel_insert_priority(struct twheel *wheel, uint64_t id, uint64_t deadline_ns,
			   enum twheel_priority priority)
{
	return insert_tagged(wheel, id, deadline_ns, priority);
}

static int arm_by_ioctl(struct twheel *wheel, const struct twheel_request *request,
			struct twheel_result *previous)
{
	struct twheel_result result;
	int ret;

	do {
		ret = twheel_ioctl_insert(wheel, request, &result);
	} while (ret == -EAGAIN);
	if (ret)
		return ret;
	if (previous)
		*previous = result;
	if (!(result.flags & TWHEEL_RESULT_APPLIED))
		return -ECANCELED;
	return !tw_insert_sees_idle(request, result.state);
}

int twheel_arm(struct twheel *wheel, const struct twheel_request *request,
	       struct twheel_result *previous)
{
	u32 index = TWHEEL_ID_INDEX(request->id);
	int ret = tw_insert_check(request, wheel->limit);
	u64 deadline_ns = request->time_ns;
	u64 time, word, old;

	if (ret)
		return ret;
	if (request->period_ns || !tw_handle_covers(wheel, index))
		return arm_by_ioctl(wheel, request, previous);
	if (request->flags & TWHEEL_RELATIVE)
		deadline_ns = tw_add_or_never(twheel_now(wheel), deadline_ns);
	time = tw_time_with_slack(&wheel->scale, deadline_ns, request->slack_ns);
	word = tw_word_filed(time, request->id, request->priority);

	/* Pairs with the exchange that stored it: a refusal is an observation too. */
	old = smp_load_acquire(&wheel->words[index]);
	for (;;) {
		/* Only the engine knows a periodic timer's deadline. */
		if (unlikely(tw_word_state(old) == TWHEEL_PERIODIC))
			return arm_by_ioctl(wheel, request, previous);
		if (!tw_insert_allowed(request, time, old, tw_word_time(old))) {
			/* The caller will rely on that timer, so the engine must know of it. */
			if (tw_word_unfiled(old))
				return arm_by_ioctl(wheel, request, previous);
			ret = -ECANCELED;
			break;
		}
		if (replace(wheel, index, &old, word, &ret))
			break;
	}
	if (ret > 0 && tw_insert_sees_idle(request, old))
		ret = 0;

	if (previous) {
		tw_word_describe(&wheel->scale, old,
				 tw_tick_of_clock(&wheel->scale, twheel_now(wheel)), previous);
		if (ret != -ECANCELED)
			previous->flags |= TWHEEL_RESULT_APPLIED;
	}
	return ret;
}

int twheel_update(struct twheel *wheel, uint64_t id, uint64_t deadline_ns, uint32_t flags,
		  struct twheel_result *previous)
{
	const struct twheel_request request = { .id = id, .time_ns = deadline_ns, .flags = flags };

	return twheel_arm(wheel, &request, previous);
}

/*
 * Clearing the filed bit with the rest makes the index's next insert a new one,
 * with its own place in the order.
 */
static __always_inline int clear(u64 *shared, u64 id)
{
	/* Pairs with the claim, or the cancel, that left nothing to stop. */
	u64 old = smp_load_acquire(shared);

	while (likely(tw_word_holds(old, id)))
		if (likely(try_cmpxchg64(shared, &old, 0)))
			return 1;
	return 0;
}

static noinline int cancel_checked(struct twheel *wheel, u64 id)
{
	int ret = tw_id_check(id, wheel->limit);

	if (ret || !tw_handle_covers(wheel, TWHEEL_ID_INDEX(id)))
		return ret;
	return clear(&wheel->words[TWHEEL_ID_INDEX(id)], id);
}

int twheel_cancel(struct twheel *wheel, uint64_t id)
{
	if (unlikely(id >= READ_ONCE(wheel->capacity)))
		return cancel_checked(wheel, id);
	return clear(&wheel->words[id], 0);
}
