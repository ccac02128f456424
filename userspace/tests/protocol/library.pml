/* SPDX-License-Identifier: MIT */
/* The threads: libtwheel, and the parts of a system call that are outside the lock. */

/* With one thread, the producers and dispatchers are its calls, which cannot overlap. */
#if defined(ONE_THREAD) && !defined(MUTANT_SECOND_THREAD)
bool in_call;
#define MAY_CALL     (!in_call)
#define begin_call() in_call = true
#define end_call()   in_call = false
#else
#define MAY_CALL     true
#define begin_call() skip
#define end_call()   skip
#endif

/* A plain store is a step apart from the load that it was decided on. */
#ifdef ONE_THREAD
#define before_store() give_way()
#else
#define before_store() skip
#endif

inline hold_lock(job, subject, argument)
{
	give_way();
	lock ! job, ME, subject, argument;
	unlock ? eval(ME), answer
}

/* An ioctl, which ends in tw_instance_unlock(): its pass is a second hold. */
inline ioctl(job, subject, argument)
{
	give_way();
	lock ! job, ME, subject, argument;
	unlock ? eval(ME), answer;
	if
	:: answer -> running++; hold_lock(PASS, 0, 0); running--; answer = false
	:: else
	fi
}

/* tw_queue_put_at_tail(), or else tw_queue_put(). Sets "won". */
inline put(value)
{
	load(TAIL, position);
	queue_detail();
	exchange(ENTRY(position), FREE(position), value, won);
	if
	:: won
	:: else ->
		position = 0;
		queue_detail();
		load(HEAD, seen_head);
		queue_detail();
		load(TAIL, position);
		position = MAX(seen_head, position)
	fi;
	do
#ifdef MUTANT_NO_QUEUE_BOUND
	:: !won && position - seen_head < 2 * QUEUE_SIZE ->
#else
	:: !won && position - seen_head < QUEUE_SIZE ->
#endif
		queue_detail();
		exchange(ENTRY(position), FREE(position), value, won);
		position = position + !won
	:: else -> break
	od;
	seen_head = 0;
	if
	:: won ->
		/* tw_queue_fill() is fully ordered, which also does for the tail's release. */
#if !defined(MUTANT_TAIL_WITHOUT_RELEASE) && !defined(MUTANT_ENTRY_WITHOUT_BARRIER)
		barrier();
#endif
		queue_detail();
		/* This mutant leaves the tail alone, so that only the wake time is at stake. */
#ifndef MUTANT_ENTRY_WITHOUT_BARRIER
		store(TAIL, position + 1);
#endif
		position = 0;
#ifdef MUTANT_TAIL_WITHOUT_RELEASE
		barrier();
#endif
	:: else -> position = 0
	fi
}

/* hint(), after a silent move or a cancel, which stands without it. */
inline hint(kind)
{
#ifdef HINTS
	finish_arming(timer);
	old = 0;
	new_word = 0;
	if
	:: put(HINT(timer | kind));
		if
		:: won -> won = false
		:: else -> ioctl(KICK_HINT, timer | kind, 0)
		fi
	:: true
	fi
#else
	skip
#endif
}

#ifdef MUTANT_UNDO_OF_LATER_MOVE
#define WILL_BE_MET false
#else
#define WILL_BE_MET (STATE(old) == ARMED && TIME(old) <= TIME(new_word))
#endif

#ifdef MUTANT_NO_UNDO
#define MAY_UNDO false
#elif defined(MUTANT_UNDO_WITHOUT_EXCHANGE)
#define MAY_UNDO true
#else
#define MAY_UNDO ((words[timer] & ~FILED) == new_word)
#endif

/* kick_or_undo(), once the kick has been refused. Its loop of exchanges comes to one step. */
inline undo()
{
	give_way();
	if
	:: !WILL_BE_MET && MAY_UNDO ->
		begin_arming(timer, DEADLINE(old), true, ME);
		words[timer] = (STATE(old) == IDLE -> 0 : old & ~FILED);
		if
		:: STATE(old) == ARMED -> put(timer); won = false
		:: else
		fi
	:: else
	fi
}

/* The end of replace(): enqueue(), needs_kick() and kick_or_undo(). */
inline announce()
{
#ifdef MUTANT_WAKE_LOAD_BEFORE_ENTRY
	load(WAKE, seen_wake);
	put(timer);
#elif defined(MUTANT_HINT_FOR_AN_ANNOUNCEMENT)
	put(HINT(timer));
	load(WAKE, seen_wake);
#else
	put(timer);
	if
	:: won -> load(WAKE, seen_wake)
	:: else
	fi;
#endif
	if
	:: !won || TIME(new_word) < seen_wake -> answer = true
	/* The deadline may have passed by the producer's own reading of the clock. */
	:: won && !seen_wake -> answer = true
	:: won && TIME(new_word) >= seen_wake && (seen_wake || TIME(new_word) > now)
	fi;
	won = false;
	seen_wake = 0;
#ifndef REFUSAL
	new_word = 0;
#endif
	if
	:: answer -> ioctl(KICK, timer, 0)
#ifdef REFUSAL
	:: answer && STATE(old) != FIRED -> answer = false; undo()
#endif
	:: else
	fi
}

#ifdef MUTANT_NO_FILED_BIT
#define SAME_ROUTE(old, word) (ROUTE(old | FILED) == ROUTE(word | FILED))
#else
#define SAME_ROUTE(old, word) (ROUTE(old) == ROUTE(word | FILED))
#endif

/* tw_word_follows(), with TW_WORD_ROUTE and with TW_WORD_PLACE. */
#define FOLLOWS(old, word)	 (SAME_ROUTE(old, word) && TIME(old) <= TIME(word))
#define FOLLOWS_PLACE(old, word) (FOLLOWS(old, word) || STOPPED(old) && FOLLOWS(old | ARMED, word))

inline move()
{
	begin_arming(timer, TIME(new_word), STATE(old) != IDLE, ME);
#ifdef NEXT_TIME
	moved[timer] = true;
#endif
	words[timer] = new_word | FILED;
	hint(0)
}

inline arm()
{
	begin_arming(timer, TIME(new_word), STATE(old) != IDLE, ME);
	words[timer] = new_word;
#ifndef REFUSAL
	old = 0;
#endif
	announce()
}

/*
 * tw_insert() and tw_insert_slowly(): tw_word_move(), or else tw_word_arm(). A
 * failed exchange changes nothing and is tried again, so the loop comes to the one
 * step that succeeds.
 */
inline replace()
{
	if
	:: FOLLOWS_PLACE(old, new_word) -> move()
	:: else -> arm()
	fi
}

/*
 * The same for a sole writer on the device. Only the move of a stopped word is an
 * exchange, and if that fails the word is armed anew.
 */
inline replace_alone()
{
	if
	:: FOLLOWS_PLACE(old, new_word) ->
		give_way();
#ifdef MUTANT_START_BY_STORE
		won = true
#else
		won = FOLLOWS(old, new_word) || words[timer] == old
#endif
	:: else
	fi;
	if
	:: won -> won = false; move()
	:: else -> old = 0; load_word(timer, old); give_way(); arm()
	fi
}

/* twheel_arm() with TWHEEL_IF_IDLE. A refused caller relies on the timer that it met. */
inline insert_if_idle()
{
	load_word(timer, old);
	if
	:: STATE(old) == IDLE -> replace()
#ifndef MUTANT_REFUSAL_TRUSTS_UNFILED_WORD
	:: UNFILED(old) -> old = 0; ioctl(INSERT_IF_IDLE, timer, new_word)
#endif
	:: else -> unfinished[timer] = ME
	fi
}

#ifndef ANY_ORDER
#define KEEPS_PLACE(word) false
#else
#define KEEPS_PLACE(word) ((word) & FILED)
#endif

/*
 * tw_cancel_slowly() and tw_word_cancel(), whose loop of exchanges also comes to one
 * step; and tw_cancel(), a short cut to the same change.
 */
inline mapped_cancel()
{
	load_word(timer, old);
	if
	:: STATE(old) == IDLE -> end_arming(timer, false)
	:: else ->
		before_store();
		end_arming(timer, true);
		words[timer] = (KEEPS_PLACE(old) -> old & ~3 : 0);
		hint(IF_IDLE)
	fi
}

/* tw_make_word(), for a producer that believes the published capacity. */
inline cover()
{
	give_way();
	if
	:: timer >= published_capacity -> ioctl(RESERVE, timer, 0)
	:: else
	fi
}

inline choose_word()
{
	select (old : FIRST_TICK .. LAST_TICK);
	select (new_word : 0 .. LANES - 1);
	new_word = WORD(old, new_word);
	old = 0
}

#define mine batches[self]

#ifdef BLIND
#include "objects.pml"
#endif

/* With BLIND, this is another process. */
proctype producer(byte calls; bool uses_ioctls)
{
	byte timer, old, new_word, position, seen_head, seen_wake;
	bool won, answer;

end:	do
	:: atomic {
		calls && MAY_CALL -> calls--;
		begin_call();
		turn_unused = true;
		select (timer : 0 .. TIMERS - 1);
#ifdef SHARING
		share();
#endif
#ifdef GROWTH
		cover();
#endif
		if
#ifdef ONE_THREAD
		:: choose_word(); load_word(timer, old); replace_alone()
#else
		:: choose_word(); load_word(timer, old); replace()
#endif
		:: mapped_cancel()
#ifdef CONDITIONS
		:: choose_word(); insert_if_idle()
#endif
#ifdef IOCTLS
		:: uses_ioctls -> choose_word(); ioctl(INSERT, timer, new_word)
		:: uses_ioctls -> ioctl(CANCEL, timer, 0)
#endif
		fi;
		finish_arming(timer);
		end_call();
		timer = 0;
		old = 0;
		new_word = 0
	}
	od
}

bool faulted, died;

/* read_due(): a loop of tw_read_collect() and tw_read_commit(). */
inline read()
{
	do
	:: hold_lock(NOTE, self, 0);
		if
		:: mine.noted == mine.fired -> break
		:: else
		fi;
		if
		:: i = mine.noted
#ifdef FAULT
		:: !faulted -> faulted = true; select (i : mine.fired .. mine.noted - 1)
#endif
		fi;
		hold_lock(COMMIT, self, i);
		i = 0;
		/* It may go on while there is room, or lose patience. */
		if
		:: mine.fired < ROOM
		:: break
		fi
	od;
	hold_lock(PASS_SIGNAL_AGAIN, 0, 0);
	answer = false
}

/* tw_word_claim(), and the handler's start. */
inline claim(index, claimed)
{
	give_way();
	if
#ifdef MUTANT_NO_CLAIM
	:: true ->
#else
	:: words[index] == claimed ->
#endif
		before_store();
		words[index] = 0;
		check(one_end, promised[index] == TIME(claimed));
		check(never_early, promised[index] <= now);
		end_arming(index, true)
	:: else
	fi
}

inline forget_records()
{
	for (i : 0 .. ROOM - 1) {
		mine.timer[i] = 0;
		mine.token[i] = 0
	}
	mine.noted = 0;
	mine.fired = 0;
	i = 0
}

/* twheel_redeliver(), which also answers for the inserts that are under way. */
inline take_over()
{
	died = true;
	forget_records();
	give_way();
	turn_unused = true;
	/* An edge for the dead dispatcher's epoll set is gone with it. */
	signalled = signalled && DISPATCHERS > 1;
	for (i : 0 .. TIMERS - 1) {
		unfinished[i] = (unfinished[i] -> ME : 0)
	}
#ifndef MUTANT_NO_REDELIVERY
	for (i : 0 .. TIMERS - 1) {
		ioctl(REDELIVER, i, 0)
	}
#endif
	for (i : 0 .. TIMERS - 1) {
		finish_arming(i)
	}
	i = 0
}

/* A handler, or the loop after the read, may change timers before the next claim. */
inline let_handler_call()
{
#ifdef ONE_THREAD
	end_call();
	give_way();
	MAY_CALL -> begin_call()
#else
	skip
#endif
}

/* An event loop around twheel_dispatch(). */
proctype dispatcher(byte self)
{
	byte i;
	bool answer;

end:	do
	:: atomic {
		signalled && MAY_CALL -> signalled = false;
		begin_call();
		turn_unused = true;
		awake++;
		running++;
#ifdef PROCESS_ENGINE
		lock_handle();
#endif

		/* tw_poll(): epoll asks before it reports an edge, and when a file is added. */
#ifdef MUTANT_POLL_WITHOUT_PASS
poll:		hold_lock(PEEK, 0, 0);
#else
poll:		hold_lock(PASS, 0, 0);
#endif
		if
#ifdef BLIND
		:: answer -> read_objects()
#else
		:: answer -> read()
#endif
		:: else
#ifdef DEATH
		:: !died -> take_over(); goto poll
#endif
		fi;
		running--;
#ifdef PROCESS_ENGINE
		in_call = false;
#endif

		do
#ifdef BLIND
		:: i < mine.fired -> deliver(mine.timer[i], mine.token[i]); i++
#else
		:: i < mine.fired -> let_handler_call(); claim(mine.timer[i], mine.token[i]); i++
#endif
		:: i == mine.fired -> break
#ifdef DEATH
		:: !died -> running++; take_over(); goto poll
#endif
		od;
		forget_records();
		end_call();
		awake--
	}
	od
}
