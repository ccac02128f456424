/* SPDX-License-Identifier: MIT */
/*
 * A Spin model of the lock-free protocol: word, queue, wake time, ready and claim. Two
 * producers and one or two dispatchers (library.pml) run against the kernel
 * (kernel.pml) on shared memory (memory.pml). objects.pml adds blind stores, and
 * lock.pml is a model of its own. Each part names the C function that it stands for.
 * "search" checks one configuration.
 *
 * What is checked, in every state that can be reached:
 *
 *   woken_in_time  Once an insert has returned, a dispatcher has been signalled
 *                  or the hrtimer is set for no later than its deadline. This
 *                  holds wherever in userspace the producers stand, so either
 *                  may stop for good at any step.
 *   ready_in_time  The same for a busy loop, which sees no signal and may outrank
 *                  the work item: "ready" is set, or the hrtimer is.
 *   next_in_time   Once an insert has returned, the map's next_ns is past, or no later
 *                  than its deadline. While another thread is in a read, or in any
 *                  system call or pass if the insert was a silent move, it may lag.
 *                  A wheel's one thread never sees that.
 *   all_claimed    No record stays unclaimed while all dispatchers sleep.
 *   never_early    A handler runs no sooner than the deadline last asked for.
 *   one_end        An arming ends once, by its handler, a cancel or an insert,
 *                  and the call knows it. So no handler runs twice, or after a
 *                  cancel that won.
 *   in_bounds      Nobody touches a word that has no memory.
 *
 * What is left out:
 *
 *   - Size. The suite has at most two timers, four calls, five ticks, two lanes,
 *     two levels and two queue entries. A tick is one unit of a word's time.
 *   - Most combinations of features: the suite takes one or two at a time.
 *   - The lists, idle_until, the order of delivery and the fair share. The wheel is
 *     just the tick at which each timer will next be looked at.
 *   - Tags, periodic timers, slack, the other conditions, the bound on an
 *     ioctl's races, the sweep that cancels, and rubbish in the map.
 *   - Blocking reads. A dispatcher waits for an edge, which wakes only one.
 *   - The signal that closing a descriptor sends.
 *   - Held records, and a record that the objects put off: tw_word_unfire(), then a kick.
 *   - The hrtimer's rests, resume_precascade() among them, and its races with its own callback.
 *   - Loads that pass loads. WEAK_MEMORY delays and reorders stores to the queue,
 *     head, tail and wake; "ready" and the words are sequentially consistent, but for
 *     blind stores. NEXT_TIME and BLIND are not checked with it.
 *   - The process engine's timerfd, and its short cuts for one thread, beside which
 *     nothing runs.
 *   - Pending records, and the signals that they cause.
 *   - A refused kick beside a second producer, or of an insert that replaced a record.
 *     Neither undo is exact: the other producer's timer may be left with no wake-up,
 *     and the record may have been dropped meanwhile, until a redelivery.
 *
 * Lint checks that each C function named here exists. That the two agree is for
 * their reader to see: change them together.
 */

/* Sizes. A configuration overrides these, and defines the features that it wants. */
#ifndef TIMERS
#define TIMERS 1
#endif
/* How many calls the first producer makes, and the second. */
#ifndef CALLS
#define CALLS 2
#endif
#ifndef RIVAL_CALLS
#define RIVAL_CALLS 1
#endif
#ifndef DISPATCHERS
#define DISPATCHERS 1
#endif
/* Deadlines range over these ticks. The clock starts at 0. */
#ifndef FIRST_TICK
#define FIRST_TICK 1
#endif
#ifndef LAST_TICK
#define LAST_TICK 2
#endif
#ifndef LANES
#define LANES 1
#endif
#ifndef QUEUE_SIZE
#define QUEUE_SIZE 2
#endif
/* Records in a read. */
#ifndef ROOM
#define ROOM 1
#endif

/*
 * Features:
 *
 *   ANY_ORDER       TWHEEL_SETUP_ANY_ORDER: a cancel keeps a filed timer's place
 *   BACKLOG         the run starts with the hrtimer set, and stale entries queued
 *   BLIND           the first producer is the owner of a timer object, and there is no second
 *   BUDGET=n        a pass or a note looks at no more than n timers
 *   CASCADES        a second level, whose slots span two ticks
 *   COARSE_QUEUE    finding an entry is one step, and so is taking one
 *   CONDITIONS      producers may also insert on the condition TWHEEL_IF_IDLE
 *   DEATH           a dispatcher may die once, and is replaced
 *   DEFERRAL        an interrupt may have no time for a pass
 *   DIRECT_READ     with BLIND: another thread reads without the lock, and delivers with it
 *   FAULT           one copy to a reader may stop short
 *   FOREIGN_READ    with SHARING: the dispatcher is in another process
 *   GROWTH          the table starts with no memory
 *   HINTS           any silent move or cancel may be inside the horizon, which is advice
 *   IOCTLS          the first producer may also insert and cancel by ioctl
 *   NEXT_TIME       a pass publishes next_ns
 *   NO_LIVELOCK     also check that every run ends, as the calls do
 *   NO_WAIT         with SHARING: nobody waits for a blind store that is under way
 *   ONE_THREAD      TWHEEL_SETUP_ONE_THREAD: plain stores, beside the interrupt alone
 *   PROCESS_ENGINE  with BLIND: every pass holds the lock, and a restart is blind too
 *   REFUSAL         any kick for an insert may be refused
 *   SHARING         with BLIND: the second producer is another process
 *   WEAK_MEMORY     store buffers
 *
 * Each MUTANT_* breaks one rule, to show that the checks notice.
 */

#define NEVER 15

#define IDLE  0
#define ARMED 1
#define FIRED 2
#define FILED 4

#define WORD(time, class) ((time) << 4 | (class) << 3 | ARMED)
#define STATE(word)	     ((word) & 3)
#define PRIORITY(word)	     ((word) >> 3 & 1)
#define ROUTE(word)	     ((word) & 15)
#define TIME(word)	     ((word) >> 4)
#define DEADLINE(word)	     (STATE(word) == IDLE -> NEVER : TIME(word))
#define TOKEN(word)	     ((word) & ~7 | FIRED)
#define UNFILED(word)	     (((word) & 7) == ARMED)
#define STOPPED(word)	     (((word) & 7) == FILED)
#define HINT(index)	     (64 | (index))
#define IF_IDLE		     32
#define FREE(position)	     (128 | (position))

#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define ME	  (_pid + 1)

/* A failure is reported by the name of the property. */
#define check(property, condition) \
	if :: (condition) :: else -> property = false; assert(property) fi

bool woken_in_time = true, ready_in_time = true, all_claimed = true;
bool never_early = true, one_end = true, in_bounds = true, next_in_time = true;

/*
 * What the checks know and the protocol does not: the deadline of the arming
 * that has not ended, and whose call has yet to finish it.
 */
byte promised[TIMERS] = NEVER;
byte unfinished[TIMERS];
#ifdef NEXT_TIME
/* That arming was a silent move. */
bool moved[TIMERS];
#endif
/* Threads that are sure to go on: in a system call, or woken and yet to read. */
byte running;
byte awake;

inline end_arming(index, told)
{
	check(one_end, (told) == (promised[index] != NEVER));
	promised[index] = NEVER;
#ifdef NEXT_TIME
	moved[index] = false;
#endif
	unfinished[index] = 0
}

inline begin_arming(index, time, replaced, caller)
{
	end_arming(index, replaced);
	promised[index] = time;
	unfinished[index] = caller
}

inline finish_arming(index)
{
	unfinished[index] = (unfinished[index] == ME -> 0 : unfinished[index])
}

#include "memory.pml"
#include "kernel.pml"
#include "library.pml"

#ifndef BLIND
#define REPAIR_IS_OWED false
#endif

#define AT_REST (!running && !signalled && !deferred_pass && ALL_VISIBLE)
#define OVERSLEPT(index) \
	(STATE(words[index]) == ARMED && !unfinished[index] && !REPAIR_IS_OWED && \
	 alarm > MAX(promised[index], now))
#define UNCLAIMED(index) (STATE(words[index]) == FIRED)

#ifdef ONE_THREAD
#define MAY_LAG(index) (!MAY_CALL)
#else
#define MAY_LAG(index) (running && (awake || moved[index]))
#endif
#define NEXT_IS_LATE(index) \
	(STATE(words[index]) == ARMED && !unfinished[index] && !MAY_LAG(index) && \
	 map[NEXT] > MAX(promised[index], now))

active proctype monitor()
{
end:	if
	:: d_step { AT_REST && (OVERSLEPT(0) || OVERSLEPT(TIMERS - 1)); check(woken_in_time, false) }
	:: d_step { !running && (signalled || deferred_pass) && ALL_VISIBLE && !ready &&
		    (OVERSLEPT(0) || OVERSLEPT(TIMERS - 1));
		    check(ready_in_time, false) }
	:: d_step { AT_REST && !awake && (UNCLAIMED(0) || UNCLAIMED(TIMERS - 1));
		    check(all_claimed, false) }
#ifdef NEXT_TIME
	:: d_step { NEXT_IS_LATE(0) || NEXT_IS_LATE(TIMERS - 1); check(next_in_time, false) }
#endif
	fi
}

init
{
	byte i;

	atomic {
		map[WAKE] = NEVER;
		for (i : 0 .. QUEUE_SIZE - 1) {
			map[ENTRY(i)] = FREE(i)
		}
#ifdef BACKLOG
		/* What is left when timer 0 has been inserted and cancelled a few times. */
		alarm = LAST_TICK;
		wake = LAST_TICK;
		map[WAKE] = LAST_TICK;
		slot[0] = LAST_TICK;
		do
		:: map[TAIL] < QUEUE_SIZE -> map[ENTRY(map[TAIL])] = 0; map[TAIL]++
		:: break
		od;
#endif
#ifdef NEXT_TIME
		map[NEXT] = alarm;
#endif
		run kernel();
#ifdef BLIND
		run owner(CALLS);
#ifdef SHARING
		run producer(RIVAL_CALLS, true);
#endif
#else
		run producer(CALLS, true);
		run producer(RIVAL_CALLS, false);
#endif
		for (i : 0 .. DISPATCHERS - 1) {
			run dispatcher(i)
		}
	}
}
