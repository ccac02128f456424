/* SPDX-License-Identifier: MIT */
/*
 * The module. One process stands for whoever holds the wheel's lock: a caller
 * hands it a job for each hold, and others may take the lock in between.
 */

mtype = {
	PASS, PASS_SIGNAL_AGAIN, DEFER, DEFERRED_PASS, PEEK, NOTE, COMMIT,
	KICK, KICK_HINT, INSERT, INSERT_IF_IDLE, CANCEL, RESERVE, REDELIVER, SHARE
};

/* The job, its caller and two arguments; then the caller and an answer. */
chan lock = [0] of { mtype, byte, byte, byte };
chan unlock = [0] of { byte, bit };
hidden byte answered, reply;

/* struct tw_run and the buffer that it is copied to, for each dispatcher. */
typedef batch {
	byte timer[ROOM];
	byte token[ROOM];
	byte noted;
	byte fired
};
batch batches[DISPATCHERS];

/* The clock. It moves only when it is read, as nobody could tell otherwise. */
byte now;
/* When the hrtimer expires, and whether an edge waits for a dispatcher. */
byte alarm = NEVER;
bool signalled;
/* The work item is queued. */
bool deferred_pass;

/* struct tw_table. */
#ifdef GROWTH
byte capacity;
#else
#define capacity TIMERS
#endif
byte head;
byte wake = NEVER;
bool needs_pass;

/* struct tw_wheel: for each timer, its slot's first tick or NEVER, lane and level. */
byte slot[TIMERS] = NEVER;
byte lane_of[TIMERS];
byte level[TIMERS];
byte cursor[LANES];

#ifdef BLIND
/* The map's floor, as a tick. NEVER stands for all ones. */
byte floor = 1;
/* The handle's lock is held. lock.pml shows that it is a mutex. */
bool in_call;

/* tw_table_raise_floor() */
inline raise_floor(tick)
{
	give_way();
	floor = MAX(floor, tick)
}
#endif

/* The process engine runs only under the handle's lock. */
#ifdef PROCESS_ENGINE
#define MAY_INTERRUPT (!in_call)
#else
#define MAY_INTERRUPT true
#endif

#define QUIET  0
#define READY  1
#define BEHIND 2

/* tw_wheel_remove() */
inline remove(index)
{
	slot[index] = NEVER;
	lane_of[index] = 0;
	level[index] = 0
}

/* tw_wheel_add() */
inline add(index, class, tick)
{
	lane_of[index] = class;
#ifdef CASCADES
	level[index] = (tick ^ cursor[class]) > 1;
#endif
	slot[index] = tick & ~level[index]
}

/*
 * Where tw_exchange() may give up, as an option of an "if". The ioctls and sweeps
 * then change nothing, and try again or fail, so only the others are modelled.
 */
#ifdef GIVING_UP
#define MAY_GIVE_UP true
#else
#define MAY_GIVE_UP false
#endif

/* tw_table_place(), tw_table_link() and tw_word_flip_filed(), for "word". */
inline place(index, past_tick)
{
#ifndef MUTANT_PASS_BY_REQUESTED_TIME
	needs_pass = needs_pass || TIME(word) < wake;
#endif
	remove(index);
	if
	:: TIME(word) <= MAX(past_tick, cursor[PRIORITY(word)]) ->
		/* tw_table_place_overdue() and tw_wheel_add_overdue() */
		lane_of[index] = PRIORITY(word);
		slot[index] = now;
		if
		:: put_off = false
		/* Another timer may hold the older of the two queues. */
		:: TIMERS > 1 && slot[TIMERS - 1 - index] <= now -> put_off = true
		fi
	:: else -> add(index, PRIORITY(word), TIME(word))
	fi;
	if
	:: put_off != UNFILED(word) && !STOPPED(word) ->
		give_way();
		if
		:: MAY_GIVE_UP
		:: words[index] = (words[index] == word -> word ^ FILED : words[index])
		fi
	:: else
	fi;
	put_off = false
}

/* tw_table_let_go() and tw_word_let_go(), for a "word" that is not armed. */
inline let_go(index)
{
	if
#ifdef PROCESS_ENGINE
	/* Any tick above the floor may be too far ahead to raise it for. */
	:: STOPPED(word) && TIME(word) >= floor -> may_forget = false
#endif
#ifndef MUTANT_MODULE_NEVER_LETS_GO
	:: STOPPED(word) ->
#if defined(PROCESS_ENGINE) && !defined(MUTANT_LET_GO_ABOVE_FLOOR)
		raise_floor(TIME(word) + 1);
#endif
		give_way();
		if
		:: MAY_GIVE_UP -> may_forget = false
		:: may_forget = words[index] == word
		fi;
		words[index] = (may_forget -> 0 : words[index])
#endif
	:: else -> may_forget = true
	fi
}

/* tw_table_file(). If it cannot let go, it files the timer by the stopped word. */
inline file(index, past_tick)
{
	load_word(index, word);
	if
	:: STATE(word) == ARMED -> place(index, past_tick)
	:: else ->
		let_go(index);
#ifdef MUTANT_FILE_WITHOUT_REFILING
		may_forget = true;
#endif
		if
		:: may_forget -> may_forget = false; remove(index)
		:: else -> place(index, past_tick)
		fi
	fi
}

/* take_hint() */
inline take_hint(index)
{
	if_idle = (index & IF_IDLE) != 0;
	index = index & ~IF_IDLE;
	load_word(index, word);
	if
	:: slot[index] != NEVER &&
	   (STATE(word) == IDLE ||
	    !if_idle && (word & FILED) && TIME(word) > cursor[PRIORITY(word)]) ->
		if_idle = false;
#ifdef MUTANT_HINT_DROPS_BY_FIRST_LOOK
		if
		:: STATE(word) == IDLE -> remove(index)
		:: else -> file(index, 0)
		fi
#else
		word = 0;
		file(index, 0)
#endif
#ifndef MUTANT_HINT_IGNORES_LOST_TIMER
	:: slot[index] == NEVER && (word & FILED) -> if_idle = false; word = 0; file(index, 0)
#endif
	:: else -> if_idle = false
	fi
}

/* tw_table_drain() and drain_queue(), whose short cut does what tw_table_file() does. */
inline drain()
{
	past = now;
	select (now : past .. LAST_TICK);
#if defined(BLIND) && !defined(MUTANT_FIRE_ABOVE_FLOOR)
	if
	:: now >= floor -> raise_floor(now + 1)
	:: else
	fi;
#endif
	do
	:: capacity && drained < QUEUE_SIZE ->
		load(ENTRY(head), entry);
		if
		:: entry == FREE(head) -> break
		:: else
		fi;
		queue_detail();
		store(ENTRY(head), FREE(head + QUEUE_SIZE));
		if
		:: entry < capacity -> file(entry, past)
#ifdef HINTS
		:: entry >= HINT(0) && (entry & ~IF_IDLE) < HINT(capacity) ->
			entry = entry - HINT(0);
			take_hint(entry)
#endif
		:: else
		fi;
		word = 0;
		head++;
		drained++
	:: else -> break
	od;
	if
	:: drained ->
#ifndef MUTANT_HEAD_WITHOUT_RELEASE
		barrier();
#endif
		queue_detail();
		store(HEAD, head);
		needs_pass = true
	:: else
	fi;
	entry = 0;
	drained = 0;
	past = 0
}

/* tw_cascade_slot() and cascade_unusual(), for one timer. */
inline lower(index)
{
	load_word(index, word);
	if
	:: STATE(word) != ARMED ->
		remove(index);
		let_go(index);
#ifdef MUTANT_CASCADE_WITHOUT_REFILING
		may_forget = true;
#endif
		if
		:: may_forget -> may_forget = false
		:: else -> file(index, 0)
		fi
	:: else ->
		if
		:: PRIORITY(word) == lane_of[index] && (TIME(word) & ~1) == slot[index] ->
			slot[index] = TIME(word);
			level[index] = 0
#ifdef MUTANT_CASCADE_DROPS_MOVED_TIMER
		:: TIME(word) > slot[index] + 1 -> remove(index)
#endif
		:: ROUTE(word) == ROUTE(WORD(0, lane_of[index]) | FILED) &&
		   TIME(word) > slot[index] + 1 ->
			add(index, PRIORITY(word), TIME(word))
		:: else -> file(index, 0)
		fi
	fi
}

#define IN_LANE(index, class) (slot[index] != NEVER && lane_of[index] == class)
#define FRONT(class) \
	(IN_LANE(0, class) && \
	 !(IN_LANE(TIMERS - 1, class) && slot[TIMERS - 1] < slot[0]) -> 0 : TIMERS - 1)

#ifdef MUTANT_TRUST_THE_SLOT
#define IS_DUE(word, class) (STATE(word) == ARMED)
#else
#define IS_DUE(word, class) \
	(STATE(word) == ARMED && PRIORITY(word) == class && TIME(word) <= cursor[class])
#endif

/* tw_due_advance() and tw_wheel_advance(). If ready, "front" and "word" are the timer. */
inline advance_lane(class)
{
	do
#ifdef BUDGET
	:: spent == BUDGET -> state = BEHIND; break
#endif
	:: else ->
		front = FRONT(class);
		if
		:: !IN_LANE(front, class) || slot[front] > now ->
			cursor[class] = now;
			state = QUIET;
			break
#ifdef CASCADES
		:: IN_LANE(front, class) && slot[front] <= now && level[front] ->
			cursor[class] = slot[front] - 1;
			lower(front)
#endif
		:: else ->
			cursor[class] = MAX(cursor[class], slot[front]);
			load_word(front, word);
			if
			:: IS_DUE(word, class) -> state = READY; break
#ifdef MUTANT_CANCELLED_TIMER_STAYS
			:: STATE(word) != ARMED
#elif defined(MUTANT_SETTLE_WITHOUT_SECOND_LOOK)
			:: STATE(word) != ARMED -> let_go(front); may_forget = false; remove(front)
#else
			:: !word -> remove(front)
#endif
			:: else -> file(front, 0)
			fi
		fi;
#ifdef BUDGET
		spent++;
#endif
		word = 0
	od
}

/* tw_due_choose_lane(). If ready, "first" and "first_word" are the timer. */
inline choose_lane()
{
	for (lane : 0 .. LANES - 1) {
		advance_lane(lane);
		if
		:: outcome == QUIET && state == READY ->
			outcome = READY;
			first = front;
			first_word = word
		:: outcome == QUIET && state == BEHIND ->
			outcome = BEHIND;
			break
		:: else
		fi
	}
	lane = 0;
	state = 0;
	front = 0;
	word = 0
}

/* precascade(): any slot may be crowded, and any pass may leave it to the next. */
inline precascade()
{
	for (front : 0 .. TIMERS - 1) {
		if
		:: level[front] -> lower(front)
		:: true
		fi
	}
	front = 0;
	word = 0
}

/* run_pass(), tw_pass_run() and set_alarm(), from tw_wake_withdraw() to tw_wake_publish(). */
inline pass(after_read)
{
#ifdef MUTANT_DRAIN_BEFORE_WAKE_STORE
	drain();
	store(WAKE, NEVER);
#else
	store(WAKE, NEVER);
#ifndef MUTANT_PASS_WITHOUT_BARRIER
	barrier();
#endif
	drain();
#endif
	choose_lane();
	first = 0;
	first_word = 0;
#ifdef CASCADES
	precascade();
#endif
	if
	:: outcome == READY ->
		if
		:: alarm = NEVER
#ifdef CASCADES
		/* Work ahead goes on while a record waits. */
		:: level[0] || level[TIMERS - 1] -> alarm = now
#endif
		fi;
#ifdef MUTANT_NO_SECOND_SIGNAL
		signal = wake != 0;
#else
		signal = wake != 0 || after_read;
#endif
	:: else ->
		/* next_work() */
		alarm = (slot[0] < slot[TIMERS - 1] -> slot[0] : slot[TIMERS - 1]);
#ifdef MUTANT_ALARM_FOR_ONE_LANE
		alarm = (lane_of[0] -> NEVER : alarm);
#endif
#ifdef MUTANT_NO_ALARM_WHEN_BEHIND
		alarm = (outcome == BEHIND -> NEVER : alarm);
#else
		alarm = (outcome == BEHIND -> now : alarm);
#endif
	fi;
	needs_pass = false;
	wake = (outcome == READY -> 0 : MAX(alarm, now + 1));
#if defined(NEXT_TIME) && !defined(MUTANT_NEXT_AFTER_WAKE)
#ifdef MUTANT_NEXT_IGNORES_RECORDS
	store(NEXT, alarm);
#else
	store(NEXT, alarm * (wake != 0));
#endif
#endif
	store(WAKE, wake);
#ifdef MUTANT_NEXT_AFTER_WAKE
	store(NEXT, alarm * (wake != 0));
#endif
#ifndef MUTANT_PASS_WITHOUT_READY
	ready = !wake;
#endif
	signalled = signalled || signal;
#ifdef DEFERRAL
	/* The work item goes on by itself with a pass that is behind. */
	if
	:: job == DEFERRED_PASS && outcome == BEHIND ->
		alarm = NEVER;
		deferred_pass = true;
		ready = true
	:: else
	fi
#endif
}

/* defer_interrupt() and tw_wake_put_off(). It wakes the waiters, but must not depend on them. */
inline defer()
{
#ifndef MUTANT_NO_WORK_ITEM
	deferred_pass = true;
#endif
#ifndef MUTANT_DEFERRAL_WITHOUT_READY
	ready = true;
#endif
	select (signal : 0 .. 1);
	signalled = signalled || signal
}

/* insert() and insert_plain() in request.c, with TWHEEL_IF_IDLE if "if_idle". */
inline insert(index, new_word, if_idle)
{
	load_word(index, word);
	if
	:: if_idle && STATE(word) != IDLE ->
		unfinished[index] = caller;
		if
		:: UNFILED(word) -> word = 0; file(index, now)
		:: else
		fi
	:: else ->
		begin_arming(index, TIME(new_word), STATE(word) != IDLE, caller);
		word = new_word | FILED;
		words[index] = word;
#ifdef MUTANT_PASS_BY_REQUESTED_TIME
		/* It files the word that it finds, but judges by the one that it stored. */
		file(index, now);
		needs_pass = needs_pass || TIME(new_word) < wake
#else
		place(index, now)
#endif
	fi
}

/* look_up() in request.c, whose loop of exchanges comes to one step. */
inline cancel(index)
{
	load_word(index, word);
	end_arming(index, STATE(word) != IDLE);
	if
	:: STATE(word) != IDLE -> words[index] = 0; remove(index)
	:: else
	fi
}

/* tw_delivery_collect() */
inline note(records)
{
	drain();
	choose_lane();
	lane = lane_of[first];
	do
	:: outcome == READY ->
		remove(first);
		records.timer[records.noted] = first;
		records.token[records.noted] = TOKEN(first_word);
		records.noted++;
		if
		:: records.noted == ROOM -> break
		:: else
		fi;
		advance_lane(lane);
		outcome = state;
		first = front;
		first_word = word
	:: else -> break
	od
}

/* tw_delivery_commit() and tw_word_fire() */
inline commit(records, copied)
{
	do
	:: records.fired < copied ->
		front = records.timer[records.fired];
		load_word(front, word);
		word = records.token[records.fired] - FIRED + ARMED | word & FILED;
		give_way();
#ifndef MUTANT_FIRE_WITHOUT_EXCHANGE
		if
		:: words[front] != word -> break
		:: else
		fi;
		if
		:: MAY_GIVE_UP -> break
		:: true
		fi;
#endif
		words[front] = records.token[records.fired];
		records.fired++
	:: else -> break
	od;
	do
	:: records.noted > records.fired ->
		records.noted--;
		front = records.timer[records.noted];
#ifndef MUTANT_NO_TAKE_BACK
		/* tw_wheel_put_back() */
		if
		:: slot[front] == NEVER ->
			lane_of[front] = PRIORITY(records.token[records.noted]);
			slot[front] = 0
		:: else
		fi;
#endif
		records.timer[records.noted] = 0;
		records.token[records.noted] = 0
	:: else -> break
	od
}

/* redeliver() in sweep.c, and tw_word_unfire() */
inline redeliver(index)
{
	load_word(index, word);
	if
	:: STATE(word) == FIRED ->
		give_way();
		if
		:: words[index] == word -> words[index] = word - FIRED + ARMED; file(index, now)
		:: else
		fi
#ifndef MUTANT_REDELIVER_ONLY_RECORDS
	:: word && STATE(word) != FIRED && (UNFILED(word) || slot[index] == NEVER) ->
		file(index, now)
#endif
	:: else
	fi
}

/* grow_table() and tw_table_adopt() */
inline grow(count)
{
	give_way();
#ifdef MUTANT_CAPACITY_BEFORE_MEMORY
	published_capacity = MAX(capacity, count);
	give_way();
#endif
	backed = MAX(capacity, count);
	capacity = backed;
	published_capacity = capacity
}

proctype kernel()
{
	mtype job;
	byte caller, subject, argument;
	byte word, entry, drained, past, spent;
#if defined(HINTS) || defined(DIRECT_READ)
	bool if_idle;
#endif
	byte lane, state, outcome, front, first, first_word;
	bool answer, signal, put_off, may_forget;

end:	do
	:: atomic {
		if
		:: lock ? job, caller, subject, argument
		:: alarm != NEVER && MAY_INTERRUPT ->
			/* alarm_expired() */
			now = MAX(now, alarm);
			alarm = NEVER;
			if
			:: job = PASS
#ifdef DEFERRAL
			:: job = DEFER
#endif
			fi
		/* run_deferred_passes() */
		:: deferred_pass -> deferred_pass = false; job = DEFERRED_PASS
		fi;
		running++;
		turn_unused = true;

		if
		:: job == PASS || job == PASS_SIGNAL_AGAIN || job == DEFERRED_PASS ->
			if
			:: capacity -> pass(job == PASS_SIGNAL_AGAIN)
			:: else
			fi;
			answer = wake == 0
		:: job == KICK ->
			/* tw_table_kick() */
			drain();
#ifndef MUTANT_KICK_WITHOUT_INDEX
			file(subject, now);
#endif
			needs_pass = true;
			answer = needs_pass
#if defined(HINTS) || defined(DIRECT_READ)
		:: job == KICK_HINT -> drain(); take_hint(subject); needs_pass = true; answer = true
#endif
		:: job == NOTE -> note(batches[subject])
		:: job == COMMIT -> commit(batches[subject], argument)
#ifdef SHARING
		:: job == SHARE -> raise_floor(NEVER)
#endif
#ifdef DEFERRAL
		:: job == DEFER -> defer()
#endif
#if defined(IOCTLS) || defined(CONDITIONS)
		/* tw_request_apply() */
		:: job == INSERT || job == INSERT_IF_IDLE || job == CANCEL ->
			drain();
#ifdef MUTANT_NO_PASS_AFTER_DRAIN
			needs_pass = false;
#endif
			if
			:: job == CANCEL -> cancel(subject)
			:: else -> insert(subject, argument, job == INSERT_IF_IDLE)
			fi;
			answer = needs_pass
#endif
#ifdef DEATH
		/* tw_sweep_step() */
		:: job == REDELIVER -> drain(); redeliver(subject); answer = needs_pass
#endif
#ifdef GROWTH
		:: job == RESERVE -> grow(subject + 1)
#endif
#ifdef MUTANT_POLL_WITHOUT_PASS
		/* A poll that answers truly, but leaves wake and the hrtimer as they are. */
		:: job == PEEK -> choose_lane(); answer = outcome == READY
#endif
		fi;

		running--;
		turn_unused = false;

		/* Values that nothing will read again would only multiply the states. */
		d_step {
			job = 0; subject = 0; argument = 0; word = 0; spent = 0; signal = false;
			lane = 0; state = 0; outcome = 0; front = 0; first = 0; first_word = 0;
			answered = caller; caller = 0; reply = answer; answer = false
		}
		if
		:: answered -> unlock ! answered, reply
		:: else
		fi
	}
	od
}
