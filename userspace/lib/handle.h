/* SPDX-License-Identifier: MIT */
/*
 * A handle is a struct twheel: one process's way into a wheel. This file has its fields, its
 * lock, its words and its engine's ioctls. docs/design.md defines the terms.
 */
#ifndef TW_HANDLE_H
#define TW_HANDLE_H

#include "bitmap.h"
#include "engine/engine.h"
#include "pending.h"

#define TW_FREE_CACHE 64

#define TW_JOURNAL_PAGES 32

/* See journal.h. A position counts the records of all its pages. */
struct tw_journal {
	struct twheel_journal *pages[TW_JOURNAL_PAGES];
	u32 more_pages;
	/* The next read goes to @next or beyond. All positions up to @free_until are free. */
	u32 next, free_until;
	/* How many undelivered records @next has stepped over since it was last 0. */
	u32 passed;
	/* Where a search starts. */
	u32 last_found;
	/* It may have records that twheel_read() gave to the program. */
	bool program_reads;
	/* The program claims such records, so until then they count as undelivered. */
	bool program_claims;
	/* The one thread that counts its inserts, and where. With no page, that is @unseen. */
	uintptr_t inserter;
	u32 *inserting, unseen;
	/* Other threads have inserted too, and the first page says so. */
	bool unsure;
};

/*
 * The part of a handle that a child of fork() finds zeroed (MADV_WIPEONFORK). Each fast
 * path depends on some field here, so a child takes the slow one at no cost to its parent.
 */
struct tw_local {
	/*
	 * Ids below one of these need no check: the first on a wheel with no flag, the second
	 * with TWHEEL_SETUP_ONE_THREAD. Both are 0 once tw_ids_need_checks().
	 */
	__aligned_u64 plain_limit;
	u64 one_thread_limit;
	/* Indexes below this have a word and a generation. */
	u64 shared_limit;
	/* This process, once it has made a call that needs to know. */
	pid_t pid;
	/* The handle is this process's: it opened it, or took it over. See inherit.h. */
	bool ours;
	/* A child has waited once for its parent to exit. */
	bool waited;
	/* The pending records and the calls' marks are this process's, and not a parent's. */
	bool own_records;
	/* See tw_has_joined(). */
	bool joined;
	/* The objects' mode is TW_LOCK_FREE. */
	bool lock_free;
	/* The bounds of bounds.h are true, but for inserts by ioctl. */
	bool bounds_hold;
	/* A thread is searching them. */
	__aligned_u64 searching;
	/* Guards the rest of the handle, and a process engine. Never held during a callback. */
	struct tw_lock lock;
	struct tw_journal journal;
};

/* The part that a process and its forked children share. */
struct tw_family {
	/* The process whose handle it is, or 0 once that has closed it. */
	pid_t pid;
	/* A child may have changed raw ids on the device. */
	bool shares_words;
};

/* How timer objects are started and stopped. A handle only goes down this list. */
enum tw_object_mode {
	/* Under the lock, with blind stores where possible. See blind.h. */
	TW_BLIND,
	/* By compare-exchange, because threads or processes really share the wheel. */
	TW_LOCK_FREE,
	/* Under the lock, and checked against their owners, because one has been copied. */
	TW_CHECKED,
};

struct twheel {
	struct tw_local *local;
	/* The bias whose holder may make blind stores. Otherwise one that nobody holds. */
	struct tw_bias *blind_bias;
	/* A loop's turn starts many timers for one deadline, which is converted once. */
	__aligned_u64 last_ns;
	u64 last_time_bits;
	/* A word's only writer may move it with a store if these bits are as in the new word. */
	u64 move_mask;
	/* What a cancel keeps of a filed word, and what the destroy of an object does. */
	u64 cancel_mask;
	u64 destroy_mask;
	/* Words below this can be used. Unlike the map's capacity, nobody else can write it. */
	u64 capacity;
	/* So many generations are mapped. */
	u64 generation_count;
	/* What marks this process's running words, or 0 if claims leave none. */
	u64 key;
	/* What this handle put in the map's @owner, or 0. */
	u64 owner_key;
	/* The calls that are under way. See call.h. */
	struct tw_call *calls;
	/* See bounds.h. NULL until twheel_earliest() is called. */
	struct tw_bounds *bounds;
	bool one_thread;
	bool attached;
	bool has_owners;
	/* The program has used twheel_read(), and so does not read the descriptor itself. */
	bool reads_records;
	struct tw_engine engine;

	/* A struct tw_owner for each index, and those that have one or are in the cache. */
	struct tw_segments owners;
	struct tw_bitmap in_use;
	/* Free indexes for the next objects, the last first: its word is likely to be cached. */
	u32 free_count;
	u32 free_cache[TW_FREE_CACHE];

	enum tw_object_mode object_mode;
	/* Calls of twheel_cancel_all() under way, during which no store is blind. */
	u32 sweeps;
	/* Who last changed or dispatched objects, and how often that has been another thread. */
	uintptr_t last_thread;
	u32 handovers, handover_period;

	struct tw_pending pending;
	struct tw_call *idle_calls;
	/* A futex, which changes when a callback that a thread waits for has returned. */
	u32 callbacks_ended;

	struct tw_family *family;
	/* From twheel_fork_prepare() until the fork is over. */
	struct tw_snapshot *snapshot;
	/* For twheelctl. */
	struct tw_segments labels;
	struct tw_debug_page *debug_page;
	/* In a debug build, the thread of a one-thread wheel, once it is known. */
	uintptr_t only_thread;
};

/* So that no id which the library hands out looks like one that the caller named. */
#define TW_FIRST_GENERATION (1U << (TW_ID_BITS - 32))

/* What a caller that changes a word can rely on: any of these, or nothing. */
enum tw_access {
	/* It holds the lock, or needs none. */
	TW_LOCKED = 1,
	/* Nobody else changes the word, except the module's interrupt. A store will do. */
	TW_SOLE_WRITER = 2,
	TW_ONE_THREAD = TW_LOCKED | TW_SOLE_WRITER,
	/* Inside an insert: its index is in the queue already. */
	TW_QUEUED = 4,
};

int tw_ioctl(struct twheel *wheel, unsigned long command, void *argument, enum tw_access access);
/* Catch up with growth, whoever caused it. Return: 1 if @index has a word, 0, or an error. */
int tw_handle_catch_up(struct twheel *wheel, u64 index);
/* Give words to @count indexes. The caller does not hold the lock. */
int tw_handle_grow(struct twheel *wheel, u64 count);
/* Make this the one handle that has objects. Unless @seize, -EBUSY if another is. */
int tw_handle_own(struct twheel *wheel, bool seize);
/* Set the limits in struct tw_local, after a change to anything that they depend on. */
void tw_handle_update_limits(struct twheel *wheel);

#ifdef TWHEEL_DEBUG
void tw_handle_check_thread(struct twheel *wheel);
#else
static inline void tw_handle_check_thread(struct twheel *wheel)
{
}
#endif

static __always_inline void tw_lock(struct twheel *wheel)
{
	tw_handle_check_thread(wheel);
	tw_lock_take(&wheel->local->lock);
}

static __always_inline void tw_unlock(struct twheel *wheel)
{
	tw_lock_drop(&wheel->local->lock);
}

static __always_inline int tw_unlock_with(struct twheel *wheel, int ret)
{
	tw_unlock(wheel);
	return ret;
}

static inline bool tw_handle_is_ours(const struct twheel *wheel)
{
	/* Pairs with tw_take_over(). */
	return likely(smp_load_acquire(&wheel->local->ours));
}

/* For a handle that has had objects: whether another has adopted them since. */
static __always_inline bool tw_handle_superseded(const struct twheel *wheel)
{
	return unlikely(READ_ONCE(wheel->engine.map->owner) != READ_ONCE(wheel->owner_key));
}

/* For any handle. Return: 0, or -ESTALE if it is superseded, or -EBUSY if another has objects. */
static __always_inline int tw_handle_check_owner(const struct twheel *wheel)
{
	/* Pairs with tw_handle_own(). */
	const u64 ours = smp_load_acquire(&wheel->owner_key);
	const u64 owner = READ_ONCE(wheel->engine.map->owner);

	if (likely(owner == ours) || (owner && owner == READ_ONCE(wheel->key)))
		return 0;
	return ours ? -ESTALE : -EBUSY;
}

static __always_inline bool tw_has_shared_ids(const struct twheel *wheel)
{
	return unlikely(READ_ONCE(wheel->engine.map->id_bound));
}

static __always_inline bool tw_ids_need_checks(const struct twheel *wheel)
{
	return READ_ONCE(wheel->has_owners) || tw_has_shared_ids(wheel);
}

static inline enum tw_access tw_raw_access(const struct twheel *wheel)
{
	return wheel->one_thread ? TW_ONE_THREAD : 0;
}

static __always_inline u64 tw_capacity(const struct twheel *wheel)
{
	/* Pairs with tw_handle_catch_up(): the words' segments are there. */
	return smp_load_acquire(&wheel->capacity);
}

static __always_inline u64 tw_generation_count(const struct twheel *wheel)
{
	/* Pairs with tw_generations_catch_up(): their segments are there. */
	return smp_load_acquire(&wheel->generation_count);
}

/* As tw_handle_catch_up(). */
static __always_inline int tw_has_word(struct twheel *wheel, u64 index)
{
	return likely(index < tw_capacity(wheel)) ? 1 : tw_handle_catch_up(wheel, index);
}

static inline int tw_make_word(struct twheel *wheel, u32 index)
{
	return likely(index < tw_capacity(wheel)) ? 0 : tw_handle_grow(wheel, (u64)index + 1);
}

static __always_inline u64 *tw_word_of(const struct twheel *wheel, size_t index)
{
	return tw_word_in(&wheel->engine.words, index);
}

/* The time bits of a word for @deadline_ns. This needs the lock, or a one-thread wheel. */
static __always_inline u64 tw_time_bits(struct twheel *wheel, u64 deadline_ns)
{
	if (unlikely(deadline_ns != wheel->last_ns)) {
		wheel->last_ns = deadline_ns;
		wheel->last_time_bits = tw_word_at(&wheel->engine.scale, deadline_ns, 0);
	}
	return wheel->last_time_bits;
}

#endif /* TW_HANDLE_H */
