/* SPDX-License-Identifier: MIT */
/*
 * The dispatches and waits that are under way, which are called "calls" here.
 *
 * A callback need not return: it may jump out, throw, end its thread, or stay parked on a
 * fiber. So a call's state is on the heap and not on its stack, and whoever finds that it
 * is over may end it. If it does go on after all, its serial number tells it so.
 * All of this is under the lock.
 */
#ifndef TW_CALL_H
#define TW_CALL_H

#include "object.h"

#define TW_NO_INDEX UINT32_MAX

struct tw_call {
	struct tw_call *next;
	/* Goes up when the call is ended, and may be loaded at any time, even after a close. */
	__aligned_u64 serial;
	/* The object whose callback is running, or TW_NO_INDEX. */
	u32 index;
	/*
	 * While a handler or callback runs, *@marked has the value @mark, which tells the module
	 * to repeat the timer if this process dies. It is the timer's word, or for a periodic
	 * timer the token in the journal. @mark is 0 if there is none.
	 */
	u64 mark, *marked;
	/* One of the three fields below asks for more work when that has returned. */
	bool has_follow_up;
	/* A thread waits for it. */
	bool awaited;
	/* Records of the object that came due meanwhile, added up. None if the count is 0. */
	struct twheel_expiry deferred;
	/* Unless NULL, the object is to be destroyed, which sets @destroyed, and given to this. */
	twheel_release *release;
	struct tw_timer *destroyed;

	/* Its thread, or 0 once it has ended; and that one's CPU clock, which goes when it does. */
	uintptr_t thread;
	clockid_t thread_clock;
	/* A position on its stack, never followed. A thread that is above it has left the call. */
	uintptr_t frame;
	/* The object whose callback this thread is waiting for, or TW_NO_INDEX. */
	u32 waits_for;
	/* What a dispatch inside a callback uses if it is given none. */
	twheel_handler *handler;
	void *handler_context, *context;
	/* A wait's, or -1. */
	int timerfd;
};

/* What a call's serial number goes up by if the wheel is closed with a release still to make. */
#define TW_CLOSED_WITH_RELEASE 1

#define TW_STACK_POSITION ((uintptr_t)__builtin_dwarf_cfa())

/* Give the wheel one more idle call. Return: false if out of memory. */
bool tw_call_reserve(struct twheel *wheel);
/* For a caller at @position, whose callbacks will run below @frame. NULL if out of memory. */
struct tw_call *tw_call_begin(struct twheel *wheel, uintptr_t position, uintptr_t frame);
/* It stays listed if it has a release to make, for the next dispatch to do that. */
void tw_call_end(struct twheel *wheel, struct tw_call *call);
/* Return: true if @call is over, and has now been ended. */
bool tw_call_end_if_over(struct twheel *wheel, struct tw_call *call, uintptr_t position);
void tw_call_follow_up(struct twheel *wheel, struct tw_call *call);
/* Keep a @record that was taken from the pending queue until @call's callback has returned. */
void tw_call_defer(struct twheel *wheel, struct tw_call *call, const struct twheel_expiry *record);
/* The call that is running the callback of the object at @index, or NULL. */
struct tw_call *tw_call_running(struct twheel *wheel, u32 index);
/* Drop the lock until that may have returned. Return: 0, or -EDEADLK. */
int tw_call_await(struct twheel *wheel, struct tw_call *call);
/* For a close: treat every handler as having returned. */
void tw_calls_unmark(struct twheel *wheel);
/* @word is about to be marked anew, perhaps with the same value. */
void tw_calls_drop_marks_on(struct twheel *wheel, const u64 *word);
bool tw_calls_have_marks(const struct twheel *wheel);
/* Before a read: free the whole journal, if no record is queued or running. */
void tw_calls_restart_journal(struct twheel *wheel);
void tw_calls_close(struct twheel *wheel);
/* With no lock: for a call that found TW_CLOSED_WITH_RELEASE. */
void tw_call_release_after_close(struct tw_call *call);

static inline bool tw_call_is_this_threads(const struct tw_call *call)
{
	return call->thread == tw_this_thread();
}

/* As tw_call_running(), but the call may be over. */
static __always_inline struct tw_call *tw_call_find(const struct twheel *wheel, u32 index)
{
	struct tw_call *call = wheel->calls;

	while (call && call->index != index)
		call = call->next;
	return call;
}

/* A child of fork() has copies of the calls, but their marks on the device are the parent's. */
static inline bool tw_marks_are_ours(const struct twheel *wheel)
{
	return wheel->engine.process || READ_ONCE(wheel->local->own_records);
}

/* From here on, the timer does not come again if this process dies. */
static __always_inline void tw_call_unmark(struct twheel *wheel, struct tw_call *call)
{
	if (!call->mark)
		return;
	tw_word_unmark(call->marked, call->mark, wheel->one_thread);
	call->mark = 0;
}

static __always_inline void tw_call_returned(struct twheel *wheel, struct tw_call *call)
{
	if (!tw_marks_are_ours(wheel))
		call->mark = 0;
	tw_call_unmark(wheel, call);
	if (unlikely(call->has_follow_up))
		tw_call_follow_up(wheel, call);
	call->index = TW_NO_INDEX;
}

static inline u64 tw_call_timerfd_mark(const struct tw_call *call)
{
	return (uintptr_t)call ^ call->serial << 32;
}

#endif /* TW_CALL_H */
