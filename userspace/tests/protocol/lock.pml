/* SPDX-License-Identifier: MIT */
/*
 * A Spin model of the biased lock in userspace/lib/engine/lock.c. Threads take and drop
 * it for ever, and any hold of the mutex may end in a grant of the bias.
 *
 * What is checked: one_holder, that no two threads hold it at once; and that the threads
 * are never all stuck.
 *
 * What is left out:
 *
 *   - The streak, and running out of biases. Both only withhold a grant.
 *   - A refused membarrier(). The pause that stands in for it is taken to do the same.
 *   - TWHEEL_SETUP_ONE_THREAD, and a signal handler that takes the lock.
 *   - Any reordering but that of a load before a store to a busy flag. The litmus
 *     tests have the rest.
 */

#ifndef THREADS
#define THREADS 3
#endif
#define NOBODY THREADS

/* struct tw_lock. Each thread's struct tw_bias has that thread's number. */
byte bias = NOBODY;
bool holder[THREADS], busy[THREADS];
/* Its floor is the lock's, and not tw_no_floor. */
bool has_floor[THREADS];
bool mutex, held_by_mutex;

#ifdef MUTANT_ONE_BUSY_FLAG
#define FLAG(thread) 0
#else
#define FLAG(thread) (thread)
#endif

/* Each thread's stores to busy flags that others cannot see yet: the flag, and its value. */
chan buffer[THREADS] = [2] of { byte, bool };
hidden byte flag, value;

byte holders;
bool one_holder = true;

inline drain_one(thread)
{
	buffer[thread] ? flag, value;
	busy[flag] = value
}

inline drain(thread)
{
	do
	:: nempty(buffer[thread]) -> drain_one(thread)
	:: empty(buffer[thread]) -> break
	od;
	skip
}

active [THREADS] proctype store_buffer()
{
end:	do
	:: d_step { nempty(buffer[_pid]); drain_one(_pid) }
	od
}

/* tw_bias_leave() */
inline leave(which)
{
	buffer[self] ! FLAG(which), false
}

/*
 * tw_bias_enter() or tw_blind_begin(), with a pointer of any age. Another thread's bias
 * fails the first look.
 */
inline enter()
{
	if
	:: holder[self] ->
		buffer[self] ! FLAG(self), true;
#ifdef MUTANT_NO_SECOND_LOOK_AT_BIAS
		entered = true
#else
		if
		:: entered = holder[self]
		:: entered = has_floor[self]
		fi;
		if
		:: entered
		:: else -> leave(self)
		fi
#endif
	:: true
	fi
}

/* revoke_bias() */
inline revoke()
{
	holder[bias] = false;
#ifndef MUTANT_REVOCATION_LEAVES_FLOOR
	has_floor[bias] = false;
#endif
#ifndef MUTANT_NO_MEMBARRIER
	/* Each processor has its barrier at a moment of its own. */
	for (other : 0 .. THREADS - 1) {
		d_step { drain(other) }
	}
	other = 0;
#endif
#ifndef MUTANT_REVOKER_DOES_NOT_WAIT
	!busy[FLAG(bias)]
#endif
}

/* tw_lock_slowly() and grant_bias(). Taking and dropping the mutex are barriers. */
inline lock_slowly()
{
	d_step { !mutex; mutex = true; drain(self) }
	if
	:: bias != NOBODY && holder[bias] -> revoke()
	:: else
	fi;
	if
	:: held_by_mutex = true
	:: has_floor[self] = true;
#ifndef MUTANT_GRANT_WITHOUT_BUSY
		buffer[self] ! FLAG(self), true;
#endif
		holder[self] = true;
		bias = self;
		d_step { drain(self); mutex = false }
	fi
}

/* tw_lock_take(), and then tw_lock_drop(). */
active [THREADS] proctype user()
{
	byte self = _pid - THREADS, other;
	bool entered;

	do
	:: enter();
		if
		:: entered -> entered = false
		:: else -> lock_slowly()
		fi;
		d_step { holders++; one_holder = holders == 1; assert(one_holder) }
		holders--;
		if
		:: held_by_mutex -> held_by_mutex = false; d_step { drain(self); mutex = false }
		:: else -> leave(bias)
		fi
	od
}
