/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The interface of /dev/twheel. These comments are its specification.
 *
 * Each open file is one wheel of timers. It needs no set-up: insert timers,
 * poll the descriptor, and read() a struct twheel_expiry for each that fires.
 * Any thread or process that shares the file may call anything at any time.
 * The wheel lives until its last descriptor and its last mapping have gone.
 *
 * Times are nanoseconds on the wheel's clock, in the time namespace of the
 * process that opened the wheel, or that last set it up before it froze. A timer
 * fires on the first tick at or after its deadline, never before. "Wall clocks"
 * below has what differs on a clock that can be set.
 *
 * Every struct has one layout for 32-bit and 64-bit callers. Unknown flags and
 * non-zero reserved fields are refused with EINVAL, and unknown commands with
 * ENOTTY. An ioctl returns 0 on success. A refused call changes no timer and no
 * setting, unless its buffers are unmapped while it runs; it may have written to
 * its output. ENOMEM stands for any limit that the kernel puts on pinned memory.
 */
#ifndef _UAPI_LINUX_TWHEEL_H
#define _UAPI_LINUX_TWHEEL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define TWHEEL_DEVICE "/dev/twheel"

/*
 * The caller names each timer. An id is an index below the wheel's limit
 * (else ERANGE) and an 8-bit tag; its other bits are zero (else EINVAL), but see
 * TWHEEL_MAP_GENERATIONS. A plain index is an id with tag 0. An index holds one timer,
 * and memory follows the highest index. Change the tag when an index is reused: records
 * carry the tag back, and a cancel with a stale tag does nothing.
 */
#define TWHEEL_ID(index, tag) ((__u64)(__u32)(index) | (__u64)(__u8)(tag) << 32)
#define TWHEEL_ID_INDEX(id)   ((__u32)(id))
#define TWHEEL_ID_TAG(id)     ((__u8)((__u64)(id) >> 32))

/*
 * A deadline too far off for a word, about 71 years after the wheel's epoch,
 * means never: the timer stays armed, can be cancelled, and reports this deadline.
 */
#define TWHEEL_NEVER (~0ULL)

#define TWHEEL_TICK_MIN_NS     10000ULL
#define TWHEEL_TICK_DEFAULT_NS 1000000ULL
#define TWHEEL_TICK_MAX_NS     1000000000ULL
#define TWHEEL_LIMIT_DEFAULT   (1U << 24)
#define TWHEEL_LIMIT_MAX       (1U << 26)
#define TWHEEL_BATCH_MAX       4096U
#define TWHEEL_NAME_SIZE       32

/**
 * enum twheel_state - what an index holds
 * @TWHEEL_IDLE: no timer
 * @TWHEEL_ARMED: a one-shot timer that has not been read, due or not
 * @TWHEEL_FIRED: a one-shot timer that has been read and not claimed. For a
 *	reader that does not claim its records, this means delivered.
 * @TWHEEL_PERIODIC: a periodic timer
 */
enum twheel_state {
	TWHEEL_IDLE = 0,
	TWHEEL_ARMED = 1,
	TWHEEL_FIRED = 2,
	TWHEEL_PERIODIC = 3,
};

/*
 * Due timers are read high first, then normal, then low, except that a waiting
 * class that TWHEEL_FAIR_SHARE records have passed gets the next one, as soon as
 * the kernel has worked through any stale timers ahead of it.
 *
 * Within a class the earlier tick comes first, then the earlier insertion. A
 * timer that was moved has no promised place within its tick.
 *
 * A timer armed in the past queues behind those already due, with two provisos.
 * Through the mapping, a move to a later time that is still past, or an insert
 * just as the wheel comes due, may take its own tick's place instead. And while the
 * reader lags, timers that came due since may pass it, and a refused insert on
 * its index, a redelivery or a death may send it to the back again. After a wall clock
 * is set back by 0.1 s or less, a timer for the time that repeats may count as such.
 *
 * While the reader lags, a due timer that is moved with no hint may keep its old place, if
 * its new deadline has come by the time that the reader gets there. See "Hinting" below.
 */
enum twheel_priority {
	TWHEEL_PRIORITY_NORMAL = 0,
	TWHEEL_PRIORITY_HIGH = 1,
	TWHEEL_PRIORITY_LOW = 2,
};

#define TWHEEL_FAIR_SHARE 64

/**
 * enum twheel_missed - what a periodic timer does when it is read late
 * @TWHEEL_MISSED_COUNT: one record counts all elapsed periods; keeps the phase
 * @TWHEEL_MISSED_BURST: one record for each elapsed period; keeps the phase
 * @TWHEEL_MISSED_DELAY: one record. If the next period's tick has come too, that
 *	period starts at the read instead; otherwise it keeps the phase.
 */
enum twheel_missed {
	TWHEEL_MISSED_COUNT = 0,
	TWHEEL_MISSED_BURST = 1,
	TWHEEL_MISSED_DELAY = 2,
};

/**
 * struct twheel_expiry - the record of a timer that fired
 * @id: the id that it was armed with
 * @deadline_ns: for a one-shot timer, its deadline after slack, rounded up to a
 *	microsecond and no earlier than the epoch; for a periodic timer, the
 *	exact deadline of the first period that this record stands for
 * @count: periods that this record stands for; 1 for a one-shot timer
 * @token: the timer's word as read() left it, and perhaps TWHEEL_TOKEN_REPEATED;
 *	see "Claiming" below
 *
 * read() returns whole records and never 0. With none due it blocks, or fails
 * with EAGAIN if non-blocking. It fails with EINVAL if the buffer cannot hold
 * one record, and loses nothing on EFAULT or EINTR. It may write to the buffer
 * beyond the length that it returns. A read that leaves records behind wakes
 * the waiters again. One that has found none yet first works through any stale
 * timers that are due, even if non-blocking.
 *
 * Once the descriptor has been reported readable, the wheel is silent until it
 * is next read or polled. So answer every edge-triggered or exclusive event with a
 * read. A waiter that is stopped before it does keeps the event from the others,
 * until a read, TWHEEL_IOC_REDELIVER, or the close of any of the wheel's
 * descriptors, as by its death, signals again.
 */
struct twheel_expiry {
	__u64 id;
	__u64 deadline_ns;
	__u64 count;
	__u64 token;
};

/* A reader had begun to act on this record, and went away. See "Journals" below. */
#define TWHEEL_TOKEN_REPEATED	0x4ULL
#define TWHEEL_REPEATED(expiry) (((expiry)->token & TWHEEL_TOKEN_REPEATED) != 0)

/* Run on CLOCK_BOOTTIME, which counts suspend, instead of CLOCK_MONOTONIC. */
#define TWHEEL_SETUP_BOOTTIME (1U << 0)
/*
 * Give up the order within a tick, so that a cancelled timer may keep its place;
 * see "Stopping" below. An insert that reuses the place counts as a move.
 */
#define TWHEEL_SETUP_ANY_ORDER (1U << 1)
/*
 * Promise that one thread makes every change and every read; see "One thread"
 * below. The kernel only records this, for whoever attaches to the wheel.
 */
#define TWHEEL_SETUP_ONE_THREAD (1U << 2)
/* Run on CLOCK_REALTIME, or on CLOCK_TAI. At most one flag names a clock (else EINVAL). */
#define TWHEEL_SETUP_REALTIME (1U << 3)
#define TWHEEL_SETUP_TAI      (1U << 4)

/*
 * Wall clocks
 * -----------
 * On these two clocks, times are nanoseconds since 1970, in every time namespace.
 * The epoch is 0, and words count in TWHEEL_WALL_UNIT_NS: read that for each
 * microsecond of a deadline or a word in this file. So words reach to 2255. The
 * tick is whole units, and at least TWHEEL_WALL_TICK_MIN_NS (else EDOM).
 *
 * After a step forward, the timers that it passed are due at once, in the usual
 * order. After a step back, no timer is read before the clock reaches its deadline,
 * even one that had been due. That one then counts as moved, as may one that was
 * inserted since the step while records waited. A record that was read stays read.
 *
 * TWHEEL_RELATIVE only gives a deadline, which then follows the clock like any other.
 * So do periods: those that a step forward skips were missed, and none comes again
 * after a step back.
 *
 * Such a wheel reports TWHEEL_FEATURE_WALL without TWHEEL_FEATURE_MAP, so that a
 * program that knows only the other unit keeps off its words. It can be mapped.
 */
#define TWHEEL_WALL_UNIT_NS	4000ULL
#define TWHEEL_WALL_TICK_MIN_NS 40000ULL

/**
 * struct twheel_setup - a wheel's settings
 * @tick_ns: whole microseconds from TWHEEL_TICK_MIN_NS to TWHEEL_TICK_MAX_NS
 *	(else EDOM), or 0 for the default
 * @limit: indexes are below this; at most TWHEEL_LIMIT_MAX (else EOVERFLOW), or
 *	0 for the default
 * @flags: TWHEEL_SETUP_*
 * @name: shown to operators; any bytes, ending in NUL (else ENAMETOOLONG)
 * @reserved: zero
 *
 * Flags, tick and limit freeze at the first insert, reservation or mapping.
 * After that a set-up must repeat them (else EBUSY), and changes only the name.
 */
struct twheel_setup {
	__u64 tick_ns;
	__u32 limit;
	__u32 flags;
	char name[TWHEEL_NAME_SIZE];
	__u64 reserved[2];
};

/* Raised when the protocol of the mapping changes. libtwheel works only with its own. */
#define TWHEEL_PROTOCOL 1

/*
 * A module sets a feature bit for each thing that it offers, and never takes
 * one back. A program checks for the bits that it needs and ignores the rest.
 */
#define TWHEEL_FEATURE_CORE	  (1ULL << 0) /* the ioctls and records below */
#define TWHEEL_FEATURE_MAP	  (1ULL << 1) /* struct twheel_map and its protocol */
#define TWHEEL_FEATURE_NETLINK	  (1ULL << 2) /* the generic netlink family */
#define TWHEEL_FEATURE_ANY_ORDER  (1ULL << 3) /* TWHEEL_SETUP_ANY_ORDER */
#define TWHEEL_FEATURE_ONE_THREAD (1ULL << 4) /* TWHEEL_SETUP_ONE_THREAD */
#define TWHEEL_FEATURE_NEXT	  (1ULL << 5) /* twheel_map.next_ns */
#define TWHEEL_FEATURE_HORIZON	  (1ULL << 6) /* twheel_map.horizon, and hints */
#define TWHEEL_FEATURE_WAITING	  (1ULL << 7) /* twheel_map.waiting */
#define TWHEEL_FEATURE_WALL	  (1ULL << 8) /* TWHEEL_SETUP_REALTIME and TWHEEL_SETUP_TAI */
#define TWHEEL_FEATURE_JOURNAL	  (1ULL << 9) /* journals and generations */

/**
 * struct twheel_info - what a wheel is; all output
 * @setup: the settings in force, with the defaults filled in
 * @features: TWHEEL_FEATURE_*
 * @now_ns: the wheel's clock
 * @clock_offset_ns: add this to the caller's clock to get the wheel's; 0 unless
 *	the caller is in another time namespace
 * @epoch_ns: the time from which words count and ticks are laid out
 * @map_size: bytes to map for every index below the limit
 * @capacity: indexes below this have memory
 * @wheel_id: the number by which netlink and tracepoints know this wheel
 * @protocol: the module's TWHEEL_PROTOCOL
 * @reserved: written as zero
 */
struct twheel_info {
	struct twheel_setup setup;
	__u64 features;
	__u64 now_ns;
	__s64 clock_offset_ns;
	__u64 epoch_ns;
	__u64 map_size;
	__u32 capacity;
	__u32 wheel_id;
	__u64 protocol;
	__u64 reserved;
};

enum twheel_op {
	TWHEEL_OP_INSERT = 0,
	TWHEEL_OP_CANCEL = 1,
	TWHEEL_OP_QUERY = 2,
};

/* @time_ns is a delay from a fresh reading of the clock. */
#define TWHEEL_RELATIVE (1U << 0)
/* Insert only if the index holds a timer with this id's tag. */
#define TWHEEL_IF_ARMED (1U << 1)
/* Insert only if the index holds no timer. Excludes TWHEEL_IF_ARMED. */
#define TWHEEL_IF_IDLE (1U << 2)
/* Replace a timer only with an earlier deadline, compared in microseconds. */
#define TWHEEL_IF_EARLIER (1U << 3)
/* Replace a timer only with a later deadline. Excludes TWHEEL_IF_EARLIER. */
#define TWHEEL_IF_LATER (1U << 4)
/* For readers that do not claim: treat a TWHEEL_FIRED timer as no timer. */
#define TWHEEL_FIRED_IS_IDLE (1U << 5)

/**
 * struct twheel_request - one operation on one timer
 * @id: the timer
 * @time_ns: its deadline. One whose tick has come, 0 included, is due at once.
 * @period_ns: 0 for a one-shot timer. Periods are not rounded to ticks. A
 *	periodic timer is armed again when it is read.
 * @slack_ns: how much later it may fire. Each deadline moves to the roundest
 *	tick in that window, so that neighbours share a wake-up.
 * @flags: TWHEEL_RELATIVE, TWHEEL_IF_* and TWHEEL_FIRED_IS_IDLE
 * @op: enum twheel_op
 * @priority: enum twheel_priority
 * @missed: enum twheel_missed; 0 for a one-shot timer
 * @reserved: zero
 *
 * An insert replaces whatever the index holds, under any tag, with its priority
 * and period. It fails with ENOMEM if the table has to grow and cannot. A cancel
 * or query sets only @id and @op. A cancel or conditional insert fails with
 * EAGAIN if it loses 64 races in a row against changes to the mapped word or,
 * on arm64 without LSE atomics, to its cache line.
 */
struct twheel_request {
	__u64 id;
	__u64 time_ns;
	__u64 period_ns;
	__u64 slack_ns;
	__u32 flags;
	__u8 op;
	__u8 priority;
	__u8 missed;
	__u8 reserved;
};

/* The insert met its conditions, or the cancel or query found its id. */
#define TWHEEL_RESULT_APPLIED (1U << 0)
/* The timer's tick had come, and it had not been read. */
#define TWHEEL_RESULT_DUE (1U << 1)

/**
 * struct twheel_result - what the index held just before a request; all output
 * @deadline_ns: as in struct twheel_expiry; the next one for a periodic timer
 * @period_ns: its period, or 0
 * @error: 0, or the negative errno for which an item of a batch was refused
 * @state: enum twheel_state. If idle, the deadline, period, tag, priority and
 *	policy are 0.
 * @flags: TWHEEL_RESULT_*
 * @tag: its tag, which need not be the request's
 * @priority: enum twheel_priority
 * @missed: enum twheel_missed
 * @reserved: written as zero
 *
 * An insert or cancel ended an arming if it was applied and @state is not idle,
 * nor, for a reader that does not claim, TWHEEL_FIRED.
 */
struct twheel_result {
	__u64 deadline_ns;
	__u64 period_ns;
	__s16 error;
	__u8 state;
	__u8 flags;
	__u8 tag;
	__u8 priority;
	__u8 missed;
	__u8 reserved;
};

/* For TWHEEL_IOC_INSERT. The request's op is TWHEEL_OP_INSERT, which is 0. */
struct twheel_insertion {
	struct twheel_request request;
	struct twheel_result result;
};

/* For TWHEEL_IOC_CANCEL and TWHEEL_IOC_QUERY. */
struct twheel_lookup {
	__u64 id;
	struct twheel_result result;
};

/**
 * struct twheel_batch - many requests in one call
 * @requests: address of @count struct twheel_request
 * @results: address of @count struct twheel_result, apart from the requests
 * @count: at most TWHEEL_BATCH_MAX (else E2BIG)
 * @flags: zero
 *
 * Items apply in order, and other callers' operations may come between them. A
 * refused item has its error in its result, and does not stop the others.
 */
struct twheel_batch {
	__u64 requests;
	__u64 results;
	__u32 count;
	__u32 flags;
};

/**
 * struct twheel_sweep - for calls that visit every index
 * @flags: zero
 * @reserved: zero
 * @armed: output; armed and periodic timers that the call cancelled
 * @fired: output; unclaimed records that it cancelled, or will deliver again
 *
 * A sweep is not atomic: it may or may not meet a timer inserted meanwhile.
 */
struct twheel_sweep {
	__u32 flags;
	__u32 reserved;
	__u64 armed;
	__u64 fired;
};

#define TWHEEL_LEVELS		6
#define TWHEEL_LATENESS_BUCKETS 24

/**
 * struct twheel_counters - totals since the wheel was opened
 * @fired: records read
 * @cascaded: times that the kernel looked at a timer in a slot above level 0
 * @interrupts: runs of the hrtimer
 * @kicks: TWHEEL_IOC_KICK calls
 * @wakeups: times that the waiters were told of a record
 * @lateness_sum_us: the sum of what @lateness counts
 * @lateness: records by the whole microseconds that they waited to be read: from
 *	their tick, or from when they were armed or redelivered if that is later.
 *	Bucket n takes what is under 2^n and fits no earlier one; the last takes
 *	the rest. Timers armed in the past share these times: one may be counted
 *	from a later one's arming, or be out by up to a tick, or while the reader lags, be
 *	counted like the record before it. None is counted from before the wheel noticed
 *	a step back, or one forward of over 0.1 s.
 */
struct twheel_counters {
	__u64 fired;
	__u64 cascaded;
	__u64 interrupts;
	__u64 kicks;
	__u64 wakeups;
	__u64 lateness_sum_us;
	__u64 lateness[TWHEEL_LATENESS_BUCKETS];
};

/**
 * struct twheel_stats - a wheel's figures; all output
 * @armed: armed and periodic timers. Counting takes time in proportion to the
 *	capacity, and is exact for the timers that do not change meanwhile.
 * @due: those of @armed whose tick has come
 * @unclaimed: timers in TWHEEL_FIRED
 * @memory_bytes: the wheel's memory, mapped and private
 * @occupied_slots: slots in use at each level, over all priorities; the last
 *	entry is for what lies beyond the six levels
 * @counters: running totals
 * @reserved: written as zero
 */
struct twheel_stats {
	__u64 armed;
	__u64 due;
	__u64 unclaimed;
	__u64 memory_bytes;
	__u64 occupied_slots[TWHEEL_LEVELS + 1];
	struct twheel_counters counters;
	__u64 reserved[7];
};

#define TWHEEL_IOC_TYPE 0xD7

#define TWHEEL_IOC_SETUP  _IOW(TWHEEL_IOC_TYPE, 0x00, struct twheel_setup)
#define TWHEEL_IOC_INFO	  _IOR(TWHEEL_IOC_TYPE, 0x01, struct twheel_info)
#define TWHEEL_IOC_INSERT _IOWR(TWHEEL_IOC_TYPE, 0x02, struct twheel_insertion)
#define TWHEEL_IOC_CANCEL _IOWR(TWHEEL_IOC_TYPE, 0x03, struct twheel_lookup)
#define TWHEEL_IOC_QUERY  _IOWR(TWHEEL_IOC_TYPE, 0x04, struct twheel_lookup)
#define TWHEEL_IOC_BATCH  _IOW(TWHEEL_IOC_TYPE, 0x05, struct twheel_batch)
/*
 * Give memory to all indexes below a count, which is at most the limit (else
 * ERANGE). One-shot inserts below it then need no memory.
 */
#define TWHEEL_IOC_RESERVE _IOW(TWHEEL_IOC_TYPE, 0x06, __u64)
/* File an index below the capacity (else ERANGE); see "Announcing" and "Hinting" below. */
#define TWHEEL_IOC_KICK _IOW(TWHEEL_IOC_TYPE, 0x07, __u64)
/* Cancel every timer and every unclaimed record, except those whose handler has begun. */
#define TWHEEL_IOC_CANCEL_ALL _IOWR(TWHEEL_IOC_TYPE, 0x08, struct twheel_sweep)
/*
 * For whoever takes a wheel over: make every TWHEEL_FIRED timer due again, and
 * finish every insert that was never announced. These queue in order of index.
 * Periodic timers just go on: a record of theirs that was read is not repeated.
 * It is of use only if the wheel's readers claim their records.
 */
#define TWHEEL_IOC_REDELIVER _IOWR(TWHEEL_IOC_TYPE, 0x09, struct twheel_sweep)
#define TWHEEL_IOC_STATS     _IOR(TWHEEL_IOC_TYPE, 0x0a, struct twheel_stats)
/*
 * "Claiming" below, without the mapping. ESTALE means: drop the record. What no
 * read can have given is refused: an index beyond the capacity with ERANGE, and a
 * token that is armed, or idle and not repeated, with EINVAL.
 */
#define TWHEEL_IOC_CLAIM _IOW(TWHEEL_IOC_TYPE, 0x0b, struct twheel_expiry)

/*
 * The mapped table
 * ----------------
 * mmap() any part of the first twheel_info.map_size bytes, rounded up to pages,
 * with MAP_SHARED (else EINVAL). A struct twheel_map comes first; the word of
 * index i is at TWHEEL_MAP_WORDS + 8 * i. Touching a word at or beyond the
 * capacity may raise SIGBUS: call TWHEEL_IOC_RESERVE first. The ioctls work on
 * the same words, and the two ways can be mixed. Whatever a process writes here
 * can spoil only this wheel's timers.
 *
 * All accesses are atomic and sequentially consistent, unless said otherwise.
 *
 *   63                            13 12    5 4        3   2   1     0
 *  |              time              |  tag  | priority | filed | state |
 *
 * The time is the deadline in microseconds after the epoch, rounded up; all
 * ones means never. In a periodic timer's word it is a serial number instead.
 * An idle word is 0, but see "Stopping" and "Journals". Priority 3 is reserved, and
 * such a timer need not fire.
 *
 * Inserting. Compare-exchange the word with a TWHEEL_ARMED one. If the old word
 * is armed, filed, of the same priority and no later, keep the filed bit, and
 * that is all. Otherwise clear the bit and announce the index. The kernel then
 * sets the bit. Periodic timers are inserted by ioctl. An armed word without the
 * bit may be the work of a caller that died before announcing it: do not decide
 * against an insert on the strength of one, but make the insert by ioctl.
 *
 * Cancelling. If the word is not idle and has the id's tag, compare-exchange it
 * with 0.
 *
 * Stopping. A cancel of a filed word may instead clear only its state, if the next
 * insert there may count as a move, as with TWHEEL_SETUP_ANY_ORDER. Such a word is no
 * timer, and its other fields say only where its place is. An insert treats it as
 * armed when it decides whether to keep the filed bit. When the kernel meets one, it
 * compare-exchanges it with 0, and lets go of the place only if that succeeds.
 *
 * Announcing. Load head, and let p be the larger of head and tail. While p is
 * below head + TWHEEL_QUEUE_SIZE, compare-exchange queue[p % TWHEEL_QUEUE_SIZE]
 * from TWHEEL_QUEUE_FREE(p) to the index, and on failure try p + 1. On success
 * store p + 1 in tail (release), and then load wake. Call TWHEEL_IOC_KICK with
 * the index if no entry was free, or if the word's time is below wake. To keep
 * the promised order, also call it if wake is 0 and the deadline has passed.
 *
 * Hinting. The kernel takes longer to find a move or a cancel than they take to
 * make, so a crowd of them just before their deadline would make other timers
 * late. After a cancel of an armed or periodic word, or an insert that kept the
 * filed bit, see if the old word is below horizon; any recent load will do. If so,
 * put the index with TWHEEL_QUEUE_HINT in the queue as above, but ignore wake: give
 * that value to TWHEEL_IOC_KICK only if no entry was free. After a cancel, add
 * TWHEEL_QUEUE_IF_IDLE, so that a late hint leaves a newer timer its place. A move
 * counts as going on until its hint is given. Hints are optional.
 *
 * Claiming. Just before acting on a record, compare-exchange its word from the
 * token, less TWHEEL_TOKEN_REPEATED, to 0; if the token's state is TWHEEL_PERIODIC, only
 * check that the word equals that. On failure drop the record: the timer was cancelled or replaced
 * after the read, and the caller who did that was told that it won. A claim does
 * not change a periodic timer, so a cancel that stops one says nothing of a
 * record that has been claimed already.
 *
 * One thread. With TWHEEL_SETUP_ONE_THREAD, a plain store will do for each
 * compare-exchange of a word, except the one that keeps the filed bit of a
 * stopped word. Announcing is as above.
 *
 * Blind stores. A caller that is the only one in its process to change a word may
 * keep a copy of it, and move or cancel an armed timer with a plain store and no
 * load. Once the timer has been announced, the copy counts as filed. The copy must
 * be at or above floor before the store. If it is below floor after the store, call
 * TWHEEL_IOC_KICK with the index. A read by another thread may still cross the store
 * unseen, so if a record of such a timer cannot be claimed, give TWHEEL_IOC_KICK its
 * index with TWHEEL_QUEUE_HINT and TWHEEL_QUEUE_IF_IDLE. A stopped word always needs
 * its compare-exchange to be armed again. Set storing from before the first look at
 * floor until after any kick. A newcomer that means to change or read such timers first
 * maps the wheel, which raises floor, and then waits for storing to be 0.
 *
 * Pending records. A process that reads several records, and may be interrupted before
 * it has delivered them, can first store its process id in its entry of pending. While
 * that is there, the descriptor polls readable for that process, and each kick by it,
 * or read of more than one record, wakes the waiters. Processes may share an entry, so
 * take it by an exchange from 0, and clear it only if that succeeded.
 */
#define TWHEEL_WORD_STATE_MASK	   0x3ULL
#define TWHEEL_WORD_FILED	   0x4ULL
#define TWHEEL_WORD_PRIORITY_SHIFT 3
#define TWHEEL_WORD_PRIORITY_MASK  (0x3ULL << TWHEEL_WORD_PRIORITY_SHIFT)
#define TWHEEL_WORD_TAG_SHIFT	   5
#define TWHEEL_WORD_TAG_MASK	   (0xffULL << TWHEEL_WORD_TAG_SHIFT)
#define TWHEEL_WORD_TIME_SHIFT	   13
#define TWHEEL_WORD_TIME_NEVER	   (~0ULL >> TWHEEL_WORD_TIME_SHIFT)

#define TWHEEL_QUEUE_SIZE	    256
#define TWHEEL_QUEUE_FREE(position) ((1ULL << 63) | (position))
#define TWHEEL_QUEUE_HINT	    (1ULL << 62)
#define TWHEEL_QUEUE_IF_IDLE	    (1ULL << 61)
#define TWHEEL_PENDING_SIZE	    256
#define TWHEEL_MAP_WORDS	    4096

#define TWHEEL_WAITING(priority) (1ULL << (priority))
#define TWHEEL_WAITING_MIXED	 (1ULL << 8)

/**
 * struct twheel_map - the start of the mapping
 * @capacity: indexes below this have memory; only grows. The kernel writes it.
 * @wake: the earliest time, in a word's units, that the kernel will meet
 *	without a kick; 0 if it waits for a read instead. The kernel writes it.
 * @head: the next position that the kernel will take. The kernel writes it.
 * @ready: not 0 when a read is worth making: a record is due, or the kernel has
 *	put off finding out. A busy loop may load it in place of a poll. The
 *	kernel writes it.
 * @next_ns: no record comes due before this time on the wheel's clock, which may
 *	be past, or TWHEEL_NEVER. It may not yet allow for a timer that another
 *	thread is inserting. The kernel writes it.
 * @waiting: 0 until the wheel has held a timer that is not of normal priority.
 *	From then on TWHEEL_WAITING_MIXED, and TWHEEL_WAITING() of each priority
 *	that may have had a due record at the last read or poll. A reader can so
 *	tell what should pass the rest of its batch. The kernel writes it.
 * @ioctl_inserts: how many inserts have been made by ioctl. It rises before each such call
 *	returns, so a program can tell that words have changed. The kernel writes it.
 * @reserved1: left alone; keeps @horizon off the kernel's cache line
 * @horizon: a word; see "Hinting". The kernel may raise or lower it at any time.
 * @floor: a word; see "Blind stores". The kernel raises it above each word that it
 *	fires or wants hints for. It becomes all ones, for good, before the wheel's
 *	start is mapped a second time, or a process other than the opener maps it,
 *	reads it, or makes a request or a sweep.
 * @storing: not 0 during a blind store. Its maker writes it.
 * @owner: 0, or the key of a journal. libtwheel notes here who has the timer objects.
 * @id_bound: 0, or how many indexes libtwheel's shared ids use. The kernel ignores it.
 * @reserved3: left alone; keeps @tail off that line too
 * @tail: a hint at the first free position. Producers write it.
 * @id_search: where the search for a free shared id goes on. The kernel ignores it.
 * @reserved2: left alone
 * @pending: see "Pending records". A process's entry is its id modulo the size.
 * @queue: announcements. Positions never wrap.
 */
struct twheel_map {
	__aligned_u64 capacity;
	__aligned_u64 wake;
	__aligned_u64 head;
	__aligned_u64 ready;
	__aligned_u64 next_ns;
	__aligned_u64 waiting;
	__aligned_u64 ioctl_inserts;
	__aligned_u64 reserved1[1];
	__aligned_u64 horizon;
	__aligned_u64 floor;
	__aligned_u64 storing;
	__aligned_u64 owner;
	__aligned_u64 id_bound;
	__aligned_u64 reserved3[3];
	__aligned_u64 tail;
	__aligned_u64 id_search;
	__aligned_u64 reserved2[110];
	__u32 pending[TWHEEL_PENDING_SIZE];
	__aligned_u64 queue[TWHEEL_QUEUE_SIZE];
};

/*
 * Journals
 * --------
 * A journal tells the kernel what a process has left unfinished. Each mmap() of one
 * page at TWHEEL_MAP_JOURNAL, with MAP_SHARED, makes a new one, which counts as the
 * wheel's memory. A process may have TWHEEL_JOURNALS_MAX of one wheel (else ENOMEM), and a
 * child of fork() does not inherit them. A journal ends when it is unmapped, as by exit, a
 * fatal signal or execve().
 *
 * Read records into the journal. Claim a one-shot timer with its running word in place
 * of 0. That is the token, with its three low bits cleared, exclusive-or the key. Such a
 * word is idle to everyone. When the record has been acted on, compare-exchange it with
 * 0. For a periodic timer, set TWHEEL_TOKEN_REPEATED in the journal's token after the
 * claim, and zero that token at the end.
 *
 * A record in the journal is owed while its word equals the token, less
 * TWHEEL_TOKEN_REPEATED, or is its running word. When the journal ends, the next reads
 * give each record that is still owed, ahead of all others. One that was running has its
 * word for a token, with TWHEEL_TOKEN_REPEATED. A read zeroes the records that it wrote
 * beyond the length that it returns.
 */
#define TWHEEL_MAP_JOURNAL     0x30000000
#define TWHEEL_JOURNAL_RECORDS 127
#define TWHEEL_JOURNALS_MAX    64

/**
 * struct twheel_journal - a journal's page; it starts as zeroes, but for the key
 * @key: random, not 0, and all within a word's time. A process may give its journals
 *	one key. When the journal ends, twheel_map.owner is zeroed if it equals this.
 * @inserting: not 0 while an insert may have changed a word and not yet announced it.
 *	If the journal ends then, the kernel looks at every word. It finishes those inserts,
 *	and zeroes each word that is the key with priority 3, which marks an index as taken.
 *	It does the same if twheel_map.storing is set, and twheel_map.owner is the key.
 * @unsure: has the effect of @inserting, for threads that do not keep that up
 * @pid: when the journal ends, this process id is taken out of twheel_map.pending
 * @reserved: left alone
 * @records: in any order. One whose token or count is 0 is not owed.
 */
struct twheel_journal {
	__aligned_u64 key;
	__u32 inserting;
	__u32 unsure;
	__u32 pid;
	__u32 reserved[3];
	struct twheel_expiry records[TWHEEL_JOURNAL_RECORDS];
};

/*
 * From this offset, a __u32 for each index below the limit can be mapped, with MAP_SHARED.
 * The mmap() gives zeroed memory to all up to its end (else ENOMEM), which lasts as long
 * as the wheel. libtwheel counts the uses of each index there, and the kernel never writes them.
 *
 * At an index that has such a generation and is below the capacity, the id of an insert,
 * cancel or query may have a whole generation, above 255, for its upper half. Its low byte
 * is the tag. The request is then conditional, and is applied only if the index has that
 * generation after its word has been loaded. Without TWHEEL_IF_ARMED, an insert still
 * revives an id that has ended, if its index has not been used again.
 */
#define TWHEEL_MAP_GENERATIONS 0x40000000

/*
 * Watching from outside
 * ---------------------
 * A generic netlink family reports on open wheels. It needs no access to the
 * device, and changes nothing.
 *
 * CAP_SYS_PTRACE in the initial user namespace shows every wheel. Otherwise a
 * wheel is shown only if it was opened with the requester's effective uid, from
 * the requester's pid namespace or one below; a later kernel may hide more. The
 * credentials that opened the socket must have that capability or uid too. A
 * hidden wheel is treated as absent. Network namespaces make no difference.
 */
#define TWHEEL_GENL_NAME    "twheel"
#define TWHEEL_GENL_VERSION 1

/**
 * enum twheel_command - requests, and the command of their replies
 * @TWHEEL_CMD_UNSPEC: unused
 * @TWHEEL_CMD_GET_WHEEL: with TWHEEL_A_ID, describe that wheel (else ENOENT).
 *	As a dump, with no attribute, describe each wheel in order of id. A
 *	reply has every attribute but TWHEEL_A_NOW_NS and TWHEEL_A_TIMER.
 * @TWHEEL_CMD_GET_TIMERS: a dump, with TWHEEL_A_ID (else ENOENT), of every index
 *	that is not idle, in order. Each reply has TWHEEL_A_ID, TWHEEL_A_NOW_NS,
 *	then one or more TWHEEL_A_TIMER. If the wheel is closed meanwhile, the
 *	NLMSG_DONE carries ENOENT.
 * @TWHEEL_CMD_GET_JOURNALS: a dump, with TWHEEL_A_ID (else ENOENT), of the wheel's
 *	journals, oldest first. Each reply has TWHEEL_A_PID, for the process that made it,
 *	or 0 once it has ended; and TWHEEL_A_UNCLAIMED, for the records that it owes.
 *
 * A dump is not atomic: what stays unchanged throughout appears exactly once.
 * A missing or unexpected attribute in a request is refused with EINVAL.
 */
enum twheel_command {
	TWHEEL_CMD_UNSPEC = 0,
	TWHEEL_CMD_GET_WHEEL = 1,
	TWHEEL_CMD_GET_TIMERS = 2,
	TWHEEL_CMD_GET_JOURNALS = 3,
};

/**
 * enum twheel_attribute - what replies hold; skip those that you do not know
 * @TWHEEL_A_UNSPEC: unused
 * @TWHEEL_A_PAD: aligns the next attribute
 * @TWHEEL_A_ID: u32; twheel_info.wheel_id, which is never 0
 * @TWHEEL_A_NAME: string of any bytes; twheel_setup.name
 * @TWHEEL_A_PID: u32; the process that opened the wheel, in the requester's pid
 *	namespace; 0 if it is outside that, or has gone
 * @TWHEEL_A_UID: u32; its effective uid then, in the requester's user namespace
 * @TWHEEL_A_COMM: string of any bytes; its name then
 * @TWHEEL_A_CLOCK: u32; CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_REALTIME or CLOCK_TAI
 * @TWHEEL_A_TICK_NS: u64; as in struct twheel_setup
 * @TWHEEL_A_LIMIT: u32; as in struct twheel_setup
 * @TWHEEL_A_CAPACITY: u32; as in struct twheel_info
 * @TWHEEL_A_ARMED: u64; as in struct twheel_stats
 * @TWHEEL_A_DUE: u64; likewise
 * @TWHEEL_A_UNCLAIMED: u64; likewise
 * @TWHEEL_A_MEMORY_BYTES: u64; likewise
 * @TWHEEL_A_OCCUPIED_SLOTS: array of u64; likewise
 * @TWHEEL_A_FIRED: u64; as in struct twheel_counters
 * @TWHEEL_A_CASCADED: u64; likewise
 * @TWHEEL_A_INTERRUPTS: u64; likewise
 * @TWHEEL_A_KICKS: u64; likewise
 * @TWHEEL_A_WAKEUPS: u64; likewise
 * @TWHEEL_A_LATENESS_SUM_US: u64; likewise
 * @TWHEEL_A_LATENESS: array of u64; likewise
 * @TWHEEL_A_NOW_NS: u64; the wheel's clock when this reply's timers were read
 * @TWHEEL_A_TIMER: struct twheel_lookup, aligned to 4 bytes only; a timer's id,
 *	and its result from TWHEEL_IOC_QUERY without TWHEEL_RESULT_APPLIED.
 *	Accept a longer payload, here and in the arrays.
 * @TWHEEL_A_USER_BYTES: u64; the memory of all wheels that count against the
 *	same user as this one; see twheel(4).
 * @TWHEEL_A_USER_MAX_BYTES: u64; the cap on that, for callers without CAP_IPC_LOCK
 */
enum twheel_attribute {
	TWHEEL_A_UNSPEC = 0,
	TWHEEL_A_PAD = 1,
	TWHEEL_A_ID = 2,
	TWHEEL_A_NAME = 3,
	TWHEEL_A_PID = 4,
	TWHEEL_A_UID = 5,
	TWHEEL_A_COMM = 6,
	TWHEEL_A_CLOCK = 7,
	TWHEEL_A_TICK_NS = 8,
	TWHEEL_A_LIMIT = 9,
	TWHEEL_A_CAPACITY = 10,
	TWHEEL_A_ARMED = 11,
	TWHEEL_A_DUE = 12,
	TWHEEL_A_UNCLAIMED = 13,
	TWHEEL_A_MEMORY_BYTES = 14,
	TWHEEL_A_OCCUPIED_SLOTS = 15,
	TWHEEL_A_FIRED = 16,
	TWHEEL_A_CASCADED = 17,
	TWHEEL_A_INTERRUPTS = 18,
	TWHEEL_A_KICKS = 19,
	TWHEEL_A_WAKEUPS = 20,
	TWHEEL_A_LATENESS_SUM_US = 21,
	TWHEEL_A_LATENESS = 22,
	TWHEEL_A_NOW_NS = 23,
	TWHEEL_A_TIMER = 24,
	TWHEEL_A_USER_BYTES = 25,
	TWHEEL_A_USER_MAX_BYTES = 26,
};

#endif /* _UAPI_LINUX_TWHEEL_H */
