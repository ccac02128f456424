// SPDX-License-Identifier: MIT
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "call.h"
#include "journal.h"

#define SERIAL_STEP 2
/* Nothing tells of a thread that jumped out of a callback and then ended. */
#define CHECK_THREAD_NS 100000000

/*
 * Calls of closed wheels. They are used again and not freed, as a fiber that is still
 * parked in a callback will load its serial number if it ever goes on.
 */
static struct tw_call *spare_calls;

static void add_spare(struct tw_call *call)
{
	do {
		call->next = READ_ONCE(spare_calls);
	} while (!__sync_bool_compare_and_swap(&spare_calls, call->next, call));
}

/* Taking the whole list needs no lock, which a fork could leave held. */
static struct tw_call *take_spares(void)
{
	return __atomic_exchange_n(&spare_calls, NULL, __ATOMIC_SEQ_CST);
}

static __attribute__((__destructor__)) void free_spares(void)
{
	for (struct tw_call *call = take_spares(), *next; call; call = next) {
		next = call->next;
		free(call);
	}
}

bool tw_call_reserve(struct twheel *wheel)
{
	struct tw_call *call = take_spares() ?: calloc(1, sizeof(*call));

	if (!call)
		return false;
	for (struct tw_call *other = call->next, *next; other; other = next) {
		next = other->next;
		add_spare(other);
	}
	call->next = wheel->idle_calls;
	wheel->idle_calls = call;
	return true;
}

/*
 * The C library puts a thread's control block between its stack and most other memory. So
 * a position on the far side of that is on another stack, and the callback may yet go on.
 */
static bool has_been_left(const struct tw_call *call, uintptr_t position)
{
	return position > call->frame && (call->frame < call->thread) == (position < call->thread);
}

bool tw_call_end_if_over(struct twheel *wheel, struct tw_call *call, uintptr_t position)
{
	struct timespec used;

	if (tw_call_is_this_threads(call) ?
		    !has_been_left(call, position) :
		    !clock_gettime(call->thread_clock, &used) || errno != EINVAL)
		return false;
	tw_call_end(wheel, call);
	return true;
}

struct tw_call *tw_call_begin(struct twheel *wheel, uintptr_t position, uintptr_t frame)
{
	const uintptr_t self = tw_this_thread();
	struct tw_call *call, *next;

	/* Asking after another thread is a system call, so only if something depends on it. */
	for (call = wheel->calls; call; call = next) {
		next = call->next;
		if (call->thread &&
		    (call->thread == self || call->has_follow_up || !wheel->idle_calls))
			tw_call_end_if_over(wheel, call, position);
	}
	if (!wheel->idle_calls && !tw_call_reserve(wheel))
		return NULL;
	call = wheel->idle_calls;
	wheel->idle_calls = call->next;
	call->next = wheel->calls;
	call->index = TW_NO_INDEX;
	call->thread = self;
	pthread_getcpuclockid(pthread_self(), &call->thread_clock);
	call->frame = frame;
	call->waits_for = TW_NO_INDEX;
	call->handler = NULL;
	call->timerfd = -1;
	wheel->calls = call;
	return call;
}

/* If the program has closed that of a wait which never returned, the number is not ours. */
static void close_timerfd(struct tw_call *call)
{
	if (call->timerfd >= 0 && tw_timerfd_has_mark(call->timerfd, tw_call_timerfd_mark(call)))
		syscall(SYS_close, call->timerfd);
	call->timerfd = -1;
}

void tw_call_end(struct twheel *wheel, struct tw_call *call)
{
	struct tw_call **link = &wheel->calls;

	tw_call_returned(wheel, call);
	close_timerfd(call);
	WRITE_ONCE(call->serial, call->serial + SERIAL_STEP);
	call->thread = 0;
	if (call->release)
		return;
	while (*link != call)
		link = &(*link)->next;
	*link = call->next;
	call->next = wheel->idle_calls;
	wheel->idle_calls = call;
}

static void add_periods(struct twheel *wheel, struct twheel_expiry *sum,
			const struct twheel_expiry *record)
{
	struct twheel_expiry *sum_entry = tw_journal_find(wheel, sum);
	struct twheel_expiry *entry = tw_journal_find(wheel, record);

	sum->count += record->count;
	sum->token |= record->token;
	if (sum_entry)
		*sum_entry = *sum;
	if (entry)
		entry->token = 0;
}

void tw_call_defer(struct twheel *wheel, struct tw_call *call, const struct twheel_expiry *record)
{
	struct twheel_expiry *sum = &call->deferred;

	call->has_follow_up = true;
	wheel->pending.deferred += !sum->count;
	/* @record is of the timer's present arming, so that of any other is void. */
	if (sum->count && tw_word_claimable(sum->token) == tw_word_claimable(record->token) &&
	    tw_word_state(record->token) == TWHEEL_PERIODIC)
		add_periods(wheel, sum, record);
	else
		*sum = *record;
}

static void wake_waiters(struct twheel *wheel, u32 index)
{
	for (struct tw_call *call = wheel->calls; call; call = call->next)
		if (call->waits_for == index)
			call->waits_for = TW_NO_INDEX;
	WRITE_ONCE(wheel->callbacks_ended, wheel->callbacks_ended + 1);
	syscall(SYS_futex, &wheel->callbacks_ended, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* The callback has returned, or is about to destroy its own object. */
void tw_call_follow_up(struct twheel *wheel, struct tw_call *call)
{
	struct tw_owner *owner = tw_owner_of(wheel, call->index);

	if (call->deferred.count) {
		wheel->pending.deferred--;
		tw_pending_put_back(&wheel->pending, &call->deferred);
		call->deferred.count = 0;
	}
	if (call->awaited) {
		/* Done for the waiters, as it could be running again by the time that they wake. */
		owner->restart_undone |= tw_object_stop(wheel, owner->timer);
		call->awaited = false;
		wake_waiters(wheel, call->index);
	}
	if (call->release) {
		call->destroyed = owner->timer;
		tw_object_destroy(wheel, owner->timer);
	}
	call->has_follow_up = false;
}

struct tw_call *tw_call_running(struct twheel *wheel, u32 index)
{
	struct tw_call *call = tw_call_find(wheel, index);

	if (!call || !tw_call_end_if_over(wheel, call, TW_STACK_POSITION))
		return call;
	/* It may have left a record or a release, and only a dispatch sees to those. */
	if (tw_handle_is_ours(wheel) && (wheel->pending.count || call->release))
		tw_engine_signal(&wheel->engine, TW_SIGNAL_NOW);
	return NULL;
}

bool tw_calls_have_marks(const struct twheel *wheel)
{
	const struct tw_call *call = wheel->calls;

	while (call && !call->mark)
		call = call->next;
	return call;
}

void tw_calls_restart_journal(struct twheel *wheel)
{
	if (!wheel->engine.process && !wheel->pending.count && !wheel->pending.deferred &&
	    !tw_calls_have_marks(wheel))
		tw_journal_restart(wheel);
}

static void set_waits_for(struct twheel *wheel, u32 index)
{
	for (struct tw_call *call = wheel->calls; call; call = call->next)
		if (tw_call_is_this_threads(call))
			call->waits_for = index;
}

int tw_call_await(struct twheel *wheel, struct tw_call *call)
{
	/* The system call's own timespec, which on 32-bit machines is not the library's. */
	const long timeout[] = { 0, CHECK_THREAD_NS };
	const u32 seen = wheel->callbacks_ended;

	for (u32 index = call->waits_for; index != TW_NO_INDEX;) {
		const struct tw_call *other = tw_call_find(wheel, index);

		if (other && tw_call_is_this_threads(other))
			return -EDEADLK;
		index = other ? other->waits_for : TW_NO_INDEX;
	}
	call->awaited = true;
	call->has_follow_up = true;
	set_waits_for(wheel, call->index);
	tw_unlock(wheel);
	syscall(SYS_futex, &wheel->callbacks_ended, FUTEX_WAIT_PRIVATE, seen, timeout);
	tw_lock(wheel);
	set_waits_for(wheel, TW_NO_INDEX);
	return 0;
}

void tw_call_release_after_close(struct tw_call *call)
{
	struct twheel_timer *timer = (struct twheel_timer *)call->destroyed;
	twheel_release *release = call->release;
	void *context = call->context;

	/* Pairs with tw_object_wheel(). */
	smp_store_release(&call->destroyed->wheel, NULL);
	call->release = NULL;
	add_spare(call);
	release(context, timer);
}

void tw_calls_unmark(struct twheel *wheel)
{
	if (!tw_marks_are_ours(wheel))
		return;
	for (struct tw_call *call = wheel->calls; call; call = call->next)
		tw_call_unmark(wheel, call);
}

void tw_calls_drop_marks_on(struct twheel *wheel, const u64 *word)
{
	for (struct tw_call *call = wheel->calls; call; call = call->next)
		if (call->marked == word)
			call->mark = 0;
}

void tw_calls_close(struct twheel *wheel)
{
	struct tw_call *call;

	while ((call = wheel->calls)) {
		wheel->calls = call->next;
		close_timerfd(call);
		call->has_follow_up = false;
		call->awaited = false;
		call->mark = 0;
		call->deferred.count = 0;
		if (!call->release || !tw_handle_is_ours(wheel)) {
			call->release = NULL;
			WRITE_ONCE(call->serial, call->serial + SERIAL_STEP);
			add_spare(call);
		} else if (call->thread) {
			/* The callback may still be using its object. */
			call->destroyed = tw_owner_of(wheel, call->index)->timer;
			WRITE_ONCE(call->serial, call->serial + TW_CLOSED_WITH_RELEASE);
		} else {
			tw_call_release_after_close(call);
		}
	}
	while ((call = wheel->idle_calls)) {
		wheel->idle_calls = call->next;
		add_spare(call);
	}
}
