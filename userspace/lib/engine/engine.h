/* SPDX-License-Identifier: MIT */
/*
 * An engine keeps the timers: the module, or the same wheel inside the process. Either
 * gives a handle a descriptor, a clock, the table of words, and the device's calls.
 */
#ifndef TW_ENGINE_H
#define TW_ENGINE_H

#include <sys/types.h>
#include <twheel.h>

#include "clock.h"
#include "core/setup.h"
#include "lock.h"

struct tw_engine;

/* When the descriptor is to be readable for records that the library has read already. */
enum tw_signal {
	TW_SIGNAL_NONE,
	/* They are being delivered: within a tick, in case a callback never returns. */
	TW_SIGNAL_SOON,
	TW_SIGNAL_NOW,
};

/*
 * Errors are negative errno values. None is a cancellation point. All but @map_words
 * need the lock, except that the device's @ioctl does not.
 */
struct tw_engine_calls {
	int (*ioctl)(struct tw_engine *engine, unsigned long command, void *argument);
	/* Never blocks. Returns how many. If @signal, several records imply TW_SIGNAL_SOON. */
	int (*read)(struct tw_engine *engine, struct twheel_expiry *records, u32 count,
		    bool signal);
	/* Bring the map's word of waiting priorities up to date. */
	void (*poll)(struct tw_engine *engine);
	/* Act on the engine's field of that name. */
	void (*signal)(struct tw_engine *engine);
	/* Follow the table's growth, and set *@usable to how many words there now are, or 0. */
	int (*map_words)(struct tw_engine *engine, u64 *usable);
	void (*close)(struct tw_engine *engine);
};

struct tw_engine {
	struct twheel_map *map;
	/* The state of a wheel inside the process, or NULL on the device. */
	struct tw_process *process;
	struct tw_scale scale;
	const struct tw_engine_calls *calls;
	struct tw_lock *lock;
	enum tw_signal signal;
	/* On the device: this handle holds its process's slot in the map's @pending. */
	bool has_slot;
	enum twheel_engine kind;
	int fd;
	pid_t pid;
	u32 limit;
	/* TWHEEL_SETUP_* */
	u32 flags;
	clockid_t clock;
	s64 clock_offset_ns;
	/* Changed under the lock, and loaded without it. */
	__aligned_u64 manual_ns;
	struct tw_segments words;
	/* For shared ids. */
	struct tw_segments generations;
};

/* After a failed mmap(). EAGAIN stands for the limit on locked memory. */
static inline int tw_mmap_error(void)
{
	return errno == EAGAIN ? -ENOMEM : -errno;
}

/* Take on the settings of a wheel, which can no longer change. */
static inline void tw_engine_adopt(struct tw_engine *engine, const struct twheel_info *info)
{
	engine->scale = tw_scale_of(&info->setup, info->epoch_ns);
	engine->limit = info->setup.limit;
	engine->flags = info->setup.flags;
	engine->clock = tw_setup_clock(&info->setup);
	engine->clock_offset_ns = info->clock_offset_ns;
}

static inline bool tw_engine_on_wall(const struct tw_engine *engine)
{
	return unlikely(engine->flags & TW_WALL_CLOCKS);
}

static inline u64 tw_engine_now(const struct tw_engine *engine)
{
	if (unlikely(engine->kind == TWHEEL_ENGINE_MANUAL))
		return READ_ONCE(engine->manual_ns);
	return tw_clock_ns(engine->clock) + (u64)engine->clock_offset_ns;
}

/* @ns on the caller's clock. It is capped first, so that no offset carries "never" to the past. */
static inline u64 tw_engine_local_ns(const struct tw_engine *engine, u64 ns)
{
	return min(ns, U64_MAX / 2) - (u64)engine->clock_offset_ns;
}

static inline void tw_engine_signal(struct tw_engine *engine, enum tw_signal signal)
{
	if (signal == engine->signal && signal != TW_SIGNAL_NOW)
		return;
	WRITE_ONCE(engine->signal, signal);
	engine->calls->signal(engine);
}

#endif /* TW_ENGINE_H */
