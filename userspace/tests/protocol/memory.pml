/* SPDX-License-Identifier: MIT */
/* The mapping, and the ways to touch it. */

/*
 * Each thread is one atomic sequence that gives way before every access to
 * shared memory, so private steps add no states. Spin ends a thread's turn when
 * it sends on a rendezvous channel.
 */
chan turns = [0] of { bit };

active proctype scheduler()
{
end:	do
	:: turns ? _
	od
}

/* Set while a turn has done nothing that others could see, so need not end. */
bool turn_unused;

inline give_way()
{
	if
	:: turn_unused -> turn_unused = false
	:: else -> turns ! 0
	fi
}

/* The next access shares a turn with the last, if the queue is not the subject. */
#ifdef COARSE_QUEUE
#define queue_detail() turn_unused = true
#else
#define queue_detail() skip
#endif

/* struct twheel_map, as cells. */
#define WAKE		0
#define HEAD		1
#define TAIL		2
#define ENTRY(position) (3 + (position) % QUEUE_SIZE)
#ifdef NEXT_TIME
#define NEXT  (3 + QUEUE_SIZE)
#define CELLS (4 + QUEUE_SIZE)
#else
#define CELLS (3 + QUEUE_SIZE)
#endif

byte map[CELLS];
bool ready;
byte words[TIMERS];

/* Words that have memory, and how many of them the map admits to. */
#ifdef GROWTH
byte backed, published_capacity;
#endif

inline load_word(index, value)
{
	give_way();
#ifdef GROWTH
	check(in_bounds, index < backed);
#endif
	value = words[index]
}

#ifdef WEAK_MEMORY

/* A store waits here, seen only by its writer. Cells drain in any order. */
byte buffered[CELLS];
byte writer[CELLS];
byte buffered_cells;
hidden byte scanned;

#define ALL_VISIBLE (!buffered_cells)

inline make_visible(cell)
{
	if
	:: writer[cell] ->
		map[cell] = buffered[cell];
		buffered[cell] = 0;
		writer[cell] = 0;
		buffered_cells--
	:: else
	fi
}

active [CELLS] proctype store_buffer()
{
end:	do
	:: d_step { writer[_pid % CELLS]; make_visible(_pid % CELLS) }
	od
}

inline write(cell, value)
{
	if
	:: writer[cell] != ME -> make_visible(cell); buffered_cells++
	:: else
	fi;
	buffered[cell] = value;
	writer[cell] = ME
}

/* Whatever orders this thread's earlier stores before its next access. */
inline barrier()
{
	give_way();
	d_step {
		for (scanned : 0 .. CELLS - 1) {
			if
			:: writer[scanned] == ME -> make_visible(scanned)
			:: else
			fi
		}
		skip
	}
}

#define READ(cell) (writer[cell] == ME -> buffered[cell] : map[cell])

#else

#define ALL_VISIBLE	   true
#define make_visible(cell) skip
#define write(cell, value) map[cell] = value
#define barrier()	   skip
#define READ(cell)	   map[cell]

#endif

inline load(cell, value)
{
	give_way();
	value = READ(cell)
}

inline store(cell, value)
{
	give_way();
	write(cell, value)
}

/*
 * An exchange that orders nothing: only one can win, but the winner's store is
 * buffered like any other.
 */
inline exchange(cell, expected, value, won)
{
	give_way();
	if
	:: map[cell] == expected -> make_visible(cell)
	:: else
	fi;
	won = map[cell] == expected;
	if
	:: won -> write(cell, value)
	:: else
	fi
}
