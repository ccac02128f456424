/* SPDX-License-Identifier: MIT */
/*
 * One timer object, which is timer 0, and its owner: the thread that makes blind stores.
 *
 * A process that attaches waits for a blind store that is under way, and all is exact. With
 * NO_WAIT it does not, as when its patience runs out or it uses the descriptor alone. Then
 * one store may "straddle" the sharing: its first look at the floor came before, and it
 * reaches memory afterwards. Two promises bend for that one:
 *
 *   - Its result is the copy's, so it may claim to have ended an arming that the other
 *     process has cancelled or delivered.
 *   - Until its kick, a move by the other process may rely on a place that is gone.
 *
 * And a timer that a direct read has crossed may be late until that record is delivered.
 *
 * What is left out, besides what protocol.pml lists:
 *
 *   - A second object, tags, priorities, and calls on the object by other threads, which
 *     take the lock and then do as the owner does.
 *   - Callbacks that are waited for, objects that are moved or copied, sweeps and forks.
 *   - The change to lock-free objects, which then are the producers of library.pml.
 *   - The horizon. It raises the floor sooner, and so only turns blind stores away.
 *   - A floor that is seen late. Here it is seen at once; floor.litmus shows that it is
 *     seen by the time of a claim.
 *   - A refused kick in tw_refile().
 */

/* The object's copy of its word. */
byte copy;
/* The owner's call has passed its first look at the floor, and has made its store. */
bool in_blind_call, has_stored;
/* tw_instance_share() has finished, and a store has straddled that. */
bool shared, straddled;

/* The owner's store buffer: a word, and whether its call said that it ended an arming. */
bool store_waits, store_told;
byte stored;

/* Records that were read without the lock, and have yet to reach twheel_deliver(). */
byte records_out;

#define BELOW_FLOOR(word) (TIME(word) < floor)

#ifdef NO_WAIT
#define MAY_BE_INEXACT (shared && !straddled && store_told)
#define MAY_BE_LATE    (has_stored && straddled)
#else
#define MAY_BE_INEXACT false
#define MAY_BE_LATE    false
#endif
#define REPAIR_IS_OWED (store_waits || records_out || MAY_BE_LATE)

/* The map's flag. Its clearing is a release, and so waits for the store before it. */
#ifdef MUTANT_STORING_AFTER_FIRST_LOOK
#define STORING (has_stored || store_waits)
#else
#define STORING (in_blind_call || store_waits)
#endif

/* The store reaches memory, and only then counts for the checks. */
inline flush()
{
	if
	:: store_waits ->
		store_told = (MAY_BE_INEXACT -> promised[0] != NEVER : store_told);
		begin_arming(0, DEADLINE(stored), store_told, 0);
		words[0] = stored;
		straddled = shared;
		stored = 0;
		store_told = false;
		store_waits = false
	:: else
	fi
}

#ifndef PROCESS_ENGINE
active proctype owners_store_buffer()
{
end:	do
	:: d_step { store_waits; flush() }
	od
}
#endif

/* The module's interrupt may let go of a stopped word, whatever the floor is. */
#if defined(PROCESS_ENGINE) || defined(MUTANT_BLIND_RESTART_ON_DEVICE)
#define KEEPS_COPY(word) true
#else
#define KEEPS_COPY(word) (!STOPPED(word))
#endif

/* A store that finds the last one still waiting takes its place. */
inline store_word(value)
{
	in_blind_call = true;
	give_way();
	store_told = (store_waits -> store_told : STATE(copy) == ARMED);
	stored = value;
	store_waits = true;
	has_stored = true;
#ifdef PROCESS_ENGINE
	flush();
#endif
	copy = (KEEPS_COPY(value) -> value : 0)
}

/* tw_lock() by a dispatcher. Either it is the owner, or it revokes the owner's bias. */
inline lock_handle()
{
	give_way();
#ifdef PROCESS_ENGINE
	/* The caller itself is running, and no pass may be. */
	!in_call && running == 1;
#else
	!in_call;
#endif
	in_call = true;
	flush()
}

/* tw_instance_admit() and tw_instance_share(), by another process; then await_blind_store(). */
inline share()
{
	if
	:: !shared ->
#ifndef MUTANT_SHARING_LEAVES_FLOOR
		hold_lock(SHARE, 0, 0);
#endif
		give_way();
#ifndef MUTANT_SHARING_WITHOUT_BARRIER
		flush();
#endif
#if !defined(NO_WAIT) && !defined(MUTANT_ATTACH_DOES_NOT_WAIT)
		!STORING;
#endif
		shared = true
	:: else
	fi
}

/* store_blind() and repair() */
inline store_blind(value)
{
	old = copy;
	store_word(value);
#ifndef MUTANT_NO_SECOND_LOOK
	give_way();
	if
	:: BELOW_FLOOR(old) -> copy = 0; give_way(); flush(); turn_unused = true; ioctl(KICK, 0, 0)
	:: else
	fi
#endif
}

/* Off the blind path, the owner makes an exchange before anything that others can see. */
inline load_own_word()
{
	give_way();
	flush();
	old = words[0]
}

/* start_locked(), and tw_process_link() on the process engine. */
inline start_locked()
{
	copy = new_word | FILED;
	load_own_word();
	if
#ifdef PROCESS_ENGINE
	:: !FOLLOWS_PLACE(old, new_word) && wake && TIME(new_word) >= wake &&
	   TIME(new_word) > now && map[TAIL] == head ->
		begin_arming(0, TIME(new_word), STATE(old) != IDLE, ME);
		words[0] = copy;
		add(0, 0, TIME(new_word))
#endif
	:: else -> replace()
	fi
}

#ifdef MUTANT_BLIND_MOVE_TO_EARLIER
#define IS_EARLIER(word, old) false
#else
#define IS_EARLIER(word, old) (TIME(word) < TIME(old))
#endif

/* twheel_timer_start(). start_from_table() has only short cuts to what start_locked() does. */
inline start()
{
	if
	:: BELOW_FLOOR(copy) || IS_EARLIER(new_word, copy) -> start_locked()
	:: else -> store_blind(new_word | FILED)
	fi
}

/* tw_object_stop(), or if the place is not kept, tw_object_destroy(). */
inline stop_locked(keeps_place)
{
	copy = 0;
	load_own_word();
	end_arming(0, STATE(old) != IDLE);
	words[0] = (keeps_place && (old & FILED) -> old & ~3 : 0)
}

/* twheel_timer_stop() */
inline stop()
{
	if
	:: BELOW_FLOOR(copy) -> stop_locked(true)
	:: else -> store_blind(copy & ~3)
	fi
}

/*
 * twheel_timer_destroy(), and twheel_timer_init() of the next object at this index. With
 * TWHEEL_SETUP_ANY_ORDER, the place is kept for that.
 */
inline renew()
{
	if
	:: BELOW_FLOOR(copy) -> stop_locked(false)
	:: !BELOW_FLOOR(copy) -> store_word(0)
#ifdef ANY_ORDER
	:: !BELOW_FLOOR(copy) ->
		old = copy;
		store_word(old & ~3);
		copy = 0;
		give_way();
		if
		:: BELOW_FLOOR(old) -> give_way(); flush(); turn_unused = true; ioctl(KICK, 0, 0)
		:: else
		fi
#endif
	fi
}

/* The process engine's passes hold the lock too. */
#ifdef PROCESS_ENGINE
#define LOCK_IS_FREE (!in_call && !running)
#else
#define LOCK_IS_FREE (!in_call)
#endif

/* A call's first step takes the lock, and looks at the floor. */
proctype owner(byte calls)
{
	byte timer, old, new_word, position, seen_head, seen_wake;
	bool won, answer;

end:	do
	:: atomic {
		calls && LOCK_IS_FREE -> calls--;
		in_call = true;
		turn_unused = false;
		if
		:: choose_word(); start()
		:: true -> stop()
		:: true -> renew()
		fi;
		finish_arming(0);
		in_blind_call = false;
		has_stored = false;
		in_call = false;
		old = 0;
		new_word = 0
	}
	od
}

/* tw_fill(); or a read by the program itself, or by another process. */
inline read_objects()
{
#ifdef FOREIGN_READ
	share();
	read()
#elif defined(DIRECT_READ)
	records_out++;
	read();
	records_out = records_out - !mine.fired
#elif defined(PROCESS_ENGINE)
	read()
#else
#ifndef MUTANT_READ_WITHOUT_LOCK
	lock_handle();
#endif
	read();
#ifndef MUTANT_READ_WITHOUT_LOCK
	in_call = false
#endif
#endif
}

/* deliver(), after add_given() if the program read the record. Another process has no lock. */
inline deliver(index, record)
{
#ifdef FOREIGN_READ
	claim(index, record)
#else
#ifdef PROCESS_ENGINE
	give_way();
	LOCK_IS_FREE -> in_call = true;
#elif !defined(MUTANT_DELIVER_WITHOUT_LOCK)
	lock_handle();
#endif
#ifdef DIRECT_READ
#ifndef MUTANT_NO_REPAIR
	if
	:: words[index] & FILED -> ioctl(KICK_HINT, index | IF_IDLE, 0)
	:: else
	fi;
#endif
	records_out--;
#endif
	claim(index, record);
#ifndef MUTANT_DELIVER_WITHOUT_LOCK
	in_call = false
#endif
#endif
}
