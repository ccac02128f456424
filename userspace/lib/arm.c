// SPDX-License-Identifier: MIT
/* Insert, move and cancel on the mapped words: the producer's side of linux/twheel.h. */
#include "core/queue.h"
#include "core/request.h"
#include "engine/process.h"
#include "arm.h"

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

/* Once the timer is in the queue. Return: @replaced, unless a kick failed. */
static __always_inline int kick_if_needed(struct twheel *wheel, struct twheel_map *map, u32 index,
					  u64 time, int replaced)
{
	u64 wake = tw_wake_time(map);

	if (unlikely(time < wake))
		return kick(wheel, index, replaced);
	return likely(wake) ? replaced : kick_if_past(wheel, index, time, replaced);
}

static noinline int announce_by_search(struct twheel *wheel, u32 index, u64 time, int replaced)
{
	struct twheel_map *map = wheel->engine.map;

	if (!tw_queue_put(map, index))
		return kick(wheel, index, replaced);
	return kick_if_needed(wheel, map, index, time, replaced);
}

/* Tell the engine of @word, which has replaced @old. Return: as twheel_insert(). */
static __always_inline int announce(struct twheel *wheel, u32 index, u64 word, u64 old)
{
	struct twheel_map *map = wheel->engine.map;
	int replaced = tw_word_state(old) != TWHEEL_IDLE;
	u64 time = tw_word_time(word);

	if (!tw_queue_put_at_tail(map, index))
		return announce_by_search(wheel, index, time, replaced);
	return kick_if_needed(wheel, map, index, time, replaced);
}

/* The change stands, whether or not the engine hears of it. */
static noinline int hint(struct twheel *wheel, const u64 *shared, u64 flags, int replaced)
{
	u64 entry = TWHEEL_QUEUE_HINT | flags | (u64)(shared - wheel->words);
	struct twheel_map *map = wheel->engine.map;

	if (!tw_queue_put_at_tail(map, entry) && !tw_queue_put(map, entry))
		twheel_ioctl_kick(wheel, entry);
	return replaced;
}

/* After @old was moved in silence. Return: as twheel_insert(). */
static __always_inline int moved(struct twheel *wheel, const u64 *shared, u64 old)
{
	int replaced = (int)(old & TW_WORD_WAITING);

	return tw_mapped_watched(wheel->words, old) ? hint(wheel, shared, 0, replaced) : replaced;
}

/* One attempt to put @word in place of @old. Return: false if that had changed. */
static __always_inline bool replace(struct twheel *wheel, size_t index, u64 old, u64 word, int *ret)
{
	u64 *shared = &wheel->words[index];

	if (tw_word_move(shared, old, word, TW_WORD_PLACE))
		*ret = moved(wheel, shared, old);
	else if (tw_word_arm(shared, old, word, false))
		*ret = announce(wheel, index, word, old);
	else
		return false;
	return true;
}

static noinline int store_again(struct twheel *wheel, size_t index, u64 word)
{
	int ret;

	while (!replace(wheel, index, READ_ONCE(wheel->words[index]), word, &ret))
		;
	return ret;
}

/* The rest of tw_mapped_store(), which could not move the timer. */
noinline int tw_mapped_store_anew(struct twheel *wheel, size_t index, u64 word)
{
	u64 *shared = &wheel->words[index];

	if (unlikely(READ_ONCE(*shared) || !tw_word_arm(shared, 0, word, false)))
		return store_again(wheel, index, word);
	return announce(wheel, index, word, 0);
}

static noinline int replan(struct twheel *wheel, int replaced)
{
	tw_process_pass(&wheel->engine, false);
	return replaced;
}

static noinline int announce_alone(struct twheel *wheel, u64 *shared, u64 word)
{
	u64 old = READ_ONCE(*shared);

	tw_word_arm(shared, old, word, true);
	return announce(wheel, shared - wheel->words, word, old);
}

noinline int tw_mapped_store_anew_alone(struct twheel *wheel, u64 *shared, u64 word)
{
	struct tw_process *process = wheel->engine.process;
	int replaced;
	u64 tick;

	if (!process || !tw_process_can_file(process, word, &tick))
		return announce_alone(wheel, shared, word);
	replaced = tw_word_state(READ_ONCE(*shared)) != TWHEEL_IDLE;
	tw_process_file(process, shared, word, tick);
	return tw_process_must_replan(process) ? replan(wheel, replaced) : replaced;
}

/* An idle word comes here too, once there is a horizon. */
noinline int tw_mapped_store_watched_alone(struct twheel *wheel, u64 *shared, u64 word)
{
	u64 old = READ_ONCE(*shared);

	if (tw_word_move_alone(shared, old, word, wheel->alone_mask))
		return hint(wheel, shared, 0, (int)(old & TW_WORD_WAITING));
	return tw_mapped_store_anew_alone(wheel, shared, word);
}

noinline int tw_mapped_clear_watched(struct twheel *wheel, u64 *shared, u64 id)
{
	for (;;) {
		u64 old = tw_word_observe(shared);

		if (!tw_word_holds(old, id))
			return 0;
		if (tw_word_cancel(shared, old, wheel->kept, wheel->alone))
			return old & TW_WORD_WAITING ?
				       hint(wheel, shared, TWHEEL_QUEUE_IF_IDLE, 1) :
				       1;
	}
}

static __always_inline int insert_covered(struct twheel *wheel, size_t index, u8 tag,
					  u64 deadline_ns, u32 priority, bool alone)
{
	u64 rest = tw_word_filed(0, TWHEEL_ID(0, tag), priority);

	if (alone)
		return tw_mapped_store_alone(wheel, &wheel->words[index], deadline_ns, rest);
	return tw_mapped_store(wheel, index, deadline_ns, rest);
}

static noinline int insert_checked(struct twheel *wheel, u64 id, u64 deadline_ns, u32 priority)
{
	int ret = priority < TW_LANES ? tw_id_check(id, wheel->engine.limit) : -EINVAL;

	if (!ret)
		ret = tw_handle_check_raw(wheel, id);
	if (!ret)
		ret = tw_handle_make_room(wheel, TWHEEL_ID_INDEX(id));
	if (ret)
		return ret;
	return insert_covered(wheel, TWHEEL_ID_INDEX(id), TWHEEL_ID_TAG(id), deadline_ns, priority,
			      wheel->alone);
}

static noinline int insert_tagged(struct twheel *wheel, u64 id, u64 deadline_ns, u32 priority)
{
	if (unlikely(id >> TW_ID_BITS || TWHEEL_ID_INDEX(id) >= READ_ONCE(wheel->raw_capacity) ||
		     priority >= TW_LANES))
		return insert_checked(wheel, id, deadline_ns, priority);
	return insert_covered(wheel, TWHEEL_ID_INDEX(id), TWHEEL_ID_TAG(id), deadline_ns, priority,
			      wheel->alone);
}

int twheel_insert(struct twheel *wheel, uint64_t id, uint64_t deadline_ns)
{
	if (id < READ_ONCE(wheel->plain_capacity))
		return insert_covered(wheel, id, 0, deadline_ns, TWHEEL_PRIORITY_NORMAL, false);
	if (likely(id < wheel->alone_capacity))
		return insert_covered(wheel, id, 0, deadline_ns, TWHEEL_PRIORITY_NORMAL, true);
	return insert_tagged(wheel, id, deadline_ns, TWHEEL_PRIORITY_NORMAL);
}

int twheel_insert_after(struct twheel *wheel, uint64_t id, uint64_t delay_ns)
{
	return twheel_insert(wheel, id, tw_add_or_never(twheel_now(wheel), delay_ns));
}

int twheel_insert_priority(struct twheel *wheel, uint64_t id, uint64_t deadline_ns,
			   enum twheel_priority priority)
{
	tw_handle_note_priority(wheel, priority);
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
	int ret = tw_insert_check(request, wheel->engine.limit);
	u64 deadline_ns = request->time_ns;
	u64 time, word, old;

	if (ret)
		return ret;
	tw_handle_check_thread(wheel);
	if (request->period_ns ||
	    (unlikely(index >= READ_ONCE(wheel->raw_capacity)) &&
	     (!tw_handle_covers(wheel, index) || tw_handle_check_raw(wheel, request->id))))
		return arm_by_ioctl(wheel, request, previous);
	tw_handle_note_priority(wheel, request->priority);
	if (request->flags & TWHEEL_RELATIVE)
		deadline_ns = tw_add_or_never(twheel_now(wheel), deadline_ns);
	time = tw_time_with_slack(&wheel->scale, deadline_ns, request->slack_ns);
	word = tw_word_filed(time, request->id, request->priority);

	for (;;) {
		old = tw_word_observe(&wheel->words[index]);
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
		if (replace(wheel, index, old, word, &ret))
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

static noinline int cancel_checked(struct twheel *wheel, u64 id)
{
	int ret = tw_id_check(id, wheel->engine.limit);

	if (ret || !tw_handle_covers(wheel, TWHEEL_ID_INDEX(id)))
		return ret;
	tw_handle_check_thread(wheel);
	return tw_mapped_clear(wheel, wheel->words, &wheel->words[TWHEEL_ID_INDEX(id)], id,
			       wheel->kept, wheel->alone);
}

int twheel_cancel(struct twheel *wheel, uint64_t id)
{
	if (id < READ_ONCE(wheel->plain_capacity))
		return tw_mapped_clear(wheel, wheel->words, &wheel->words[id], 0, 0, false);
	if (likely(id < wheel->alone_capacity))
		return tw_mapped_clear_alone(wheel, &wheel->words[id], 0);
	return cancel_checked(wheel, id);
}
