/* SPDX-License-Identifier: MIT */
/*
 * A Spin model of journals and shared ids, on one index. Two workers make ids, cancel and
 * move them, and dispatch, and either may die between any two of its steps. A third only
 * dispatches, and lives. With PERIODIC, the index has a periodic timer instead.
 *
 * What is checked, for each arming or period:
 *
 *   - nothing_lost: it is cancelled, or some handler of it returns. Then its index is free.
 *   - rightly_marked: it comes without the mark only the first time, and with it only if
 *     its last handler's process died before it had cleared its own mark.
 *   - cancel_is_final: no handler begins before or after a cancel that returned 1.
 *   - ids_differ: a call changes no timer but its id's, and no id is given twice.
 *
 * What is left out: time, the queue and wake-ups, which protocol.pml has; a handler that
 * arms its own id; and weak memory, as a process's stores are all done before its journal ends.
 */

#ifndef CALLS
#define CALLS 2
#endif
#define WORKERS 3
#define MORTALS 2
/* Ids or periods, counted from 1. The first and third have the same tag. */
#define LAST 3

#define IDLE	0
#define ARMED	1
#define FIRED	2
#define CYCLING 3
#define REPEATED 4
/* The number stands for the deadline, and the mark for a key. A taken word has number 0. */
#define WORD(state, number, mark) ((state) | (number) << 3 | (mark) << 5)
#define STATE(word)		  ((word) & 3)
#define NUMBER(word)		  ((word) >> 3 & 3)
#define HOLDS(word, id)		  (STATE(word) != IDLE && NUMBER(word) % 2 == (id) % 2)
#define CLAIMABLE(token)	  ((token) & ~REPEATED)

#ifdef MUTANT_ONE_KEY
#define KEY(worker) 1
#else
#define KEY(worker) ((worker) + 1)
#endif
#ifdef MUTANT_CLAIM_LEAVES_NO_MARK
#define RUNNING(token, worker) 0
#else
#define RUNNING(token, worker) WORD(IDLE, NUMBER(token), KEY(worker))
#endif
#define TAKEN(worker) WORD(IDLE, 0, KEY(worker))

#ifdef PERIODIC
byte word = CYCLING;
bool filed = true;
#else
byte word;
/* The wheel has the timer, or an announcement of it. */
bool filed;
#endif
byte generation, periods_read;

/* Each worker's journal has room for one record. */
byte token[WORKERS], number[WORKERS];
bool inserting[WORKERS], orphan[WORKERS];
bool dead[WORKERS];

/* The ledger. A runner is 1 more than a worker's number. */
bool made[LAST + 1], cancelled[LAST + 1], returned[LAST + 1], unmarked[LAST + 1];
byte runner[LAST + 1];
bool nothing_lost = true, rightly_marked = true, cancel_is_final = true, ids_differ = true;

/* tw_word_owed() */
#define OWED(worker) \
	(token[worker] == 0 -> 0 : \
	 (word == CLAIMABLE(token[worker]) -> token[worker] : \
	  (word != 0 && STATE(token[worker]) != CYCLING && word == RUNNING(token[worker], worker) -> \
	   word | REPEATED : 0)))

#define CANCEL_IS_FINAL(id) (!cancelled[id] || !runner[id])
#define RIGHTLY_MARKED(id, mark) \
	(runner[id] -> (mark) && dead[runner[id] - 1] && !unmarked[id] : !(mark))

/* arm_new() */
inline insert_new(me)
{
#ifndef MUTANT_INSERT_IS_NOT_NOTED
	inserting[me] = true;
#endif
#ifdef MUTANT_GENERATION_BEFORE_TAKING
	atomic { id = generation + 1; ok = word == 0 && id <= LAST };
	atomic { ok = ok && word == 0; word = (ok -> TAKEN(me) : word) };
#else
	atomic { ok = word == 0 && generation < LAST; word = (ok -> TAKEN(me) : word); id = generation + 1 };
#endif
	if
	:: ok ->
		generation = id;
		atomic { ids_differ = !made[id]; assert(ids_differ); word = WORD(ARMED, id, 0); made[id] = true; filed = false };
		filed = true
	:: else
	fi;
	inserting[me] = false
}

/* tw_cancel_slowly(), or tw_arm() for a move. */
inline change(me, cancels)
{
#ifdef MUTANT_GENERATION_BEFORE_WORD
	ok = generation == id;
	old = word;
#else
	old = word;
	ok = generation == id;
#endif
	inserting[me] = !cancels;
	atomic {
		ok = ok && HOLDS(old, id) && word == old;
		if
		:: ok ->
			ids_differ = NUMBER(old) == id;
			assert(ids_differ);
			word = (cancels -> 0 : WORD(ARMED, id, 0));
			cancelled[id] = cancels;
			cancel_is_final = CANCEL_IS_FINAL(id); assert(cancel_is_final);
			filed = false
		:: else
		fi
	};
	atomic { filed = filed || ok; inserting[me] = false }
}

inline take_orphan(me, other)
{
	orphan[other] = false;
#ifdef MUTANT_REPEAT_IS_NOT_MARKED
	token[me] = (OWED(other) == (word | REPEATED) && STATE(word) == IDLE -> token[other] : OWED(other));
	word = (token[me] && STATE(word) == IDLE -> CLAIMABLE(token[me]) : word);
#else
	token[me] = OWED(other);
#endif
	number[me] = number[other];
	token[other] = 0
}

/* read_due(), which no death interrupts. */
inline read(me)
{
	if
	:: orphan[0] -> take_orphan(me, 0)
	:: orphan[1] -> take_orphan(me, 1)
	:: STATE(word) == ARMED && filed ->
		word = WORD(FIRED, NUMBER(word), 0);
		filed = false;
		token[me] = word;
		number[me] = NUMBER(word)
	:: STATE(word) == CYCLING && periods_read < LAST ->
		periods_read++;
		made[periods_read] = true;
		token[me] = word;
		number[me] = periods_read
#ifdef MUTANT_UNFIRED_COPY_STAYS
	:: STATE(word) == CYCLING && periods_read < LAST && me < MORTALS ->
		token[me] = word;
		number[me] = periods_read + 1;
		dead[me] = true;
		orphan[me] = true
#endif
	fi;
	old = token[me];
	id = number[me]
}

inline begin_handler(me)
{
	rightly_marked = RIGHTLY_MARKED(id, old & REPEATED); assert(rightly_marked);
	runner[id] = me + 1;
	cancel_is_final = CANCEL_IS_FINAL(id); assert(cancel_is_final)
}

/* claim() or claim_period(), the handler, and tw_call_unmark() */
inline deliver(me)
{
	if
	:: old == 0
	:: STATE(old) == CYCLING ->
		atomic {
#ifndef MUTANT_PERIOD_IS_NOT_MARKED
			token[me] = old | REPEATED;
#endif
			begin_handler(me)
		};
		returned[id] = true;
		atomic {
#ifndef MUTANT_PERIOD_IS_NOT_ERASED
			token[me] = 0;
#endif
			unmarked[id] = true
		}
	:: else ->
		atomic {
			ok = word == CLAIMABLE(old);
			if
			:: ok -> word = RUNNING(old, me); begin_handler(me)
			:: else
			fi
		};
		if
		:: ok ->
			returned[id] = true;
			atomic { word = (word == RUNNING(old, me) -> 0 : word); unmarked[id] = true }
		:: else
		fi
	fi
}

#define READABLE \
	(orphan[0] || orphan[1] || (STATE(word) == ARMED && filed) || \
	 (STATE(word) == CYCLING && periods_read < LAST))

active [WORKERS] proctype worker() provided (!dead[_pid])
{
	byte calls, id, old;
	bool ok;

end:	do
	:: atomic { READABLE && (_pid == MORTALS || calls < CALLS) -> read(_pid) };
		deliver(_pid);
		atomic { calls = (_pid < MORTALS -> calls + 1 : 0); id = 0; old = 0; ok = false }
#ifndef PERIODIC
	:: _pid < MORTALS && calls < CALLS ->
		if
		:: insert_new(_pid)
		:: atomic { made[1] -> id = 1 }; change(_pid, true)
		:: atomic { made[2] -> id = 2 }; change(_pid, true)
		:: atomic { made[1] -> id = 1 }; change(_pid, false)
		fi;
		atomic { calls++; id = 0; old = 0; ok = false }
#endif
	od
}

/* A death, and then journal_close() */
active [MORTALS] proctype reaper()
{
	byte victim = _pid - WORKERS;

	if
	:: dead[victim] = true;
		orphan[victim] = true;
		atomic {
			if
			:: inserting[victim] ->
#ifndef MUTANT_TAKEN_WORD_STAYS
				word = (word == TAKEN(victim) -> 0 : word);
#endif
				filed = filed || STATE(word) == ARMED
			:: else
			fi
		}
	:: skip
	fi
}

#define ENDED(id) (!made[id] || cancelled[id] || returned[id])

active proctype auditor()
{
	atomic {
		timeout;
		nothing_lost = ENDED(1) && ENDED(2) && ENDED(3) && (word == 0 || word == CYCLING);
		assert(nothing_lost)
	}
}
