/* SPDX-License-Identifier: MIT */
/* What an engine gives a handle: a descriptor, a clock, a map and the device's calls. */
#ifndef TW_ENGINE_H
#define TW_ENGINE_H

#include <time.h>
#include <twheel.h>

#include "core/setup.h"

struct tw_engine;

/* Errors are negative errno values. */
struct tw_engine_calls {
	int (*ioctl)(struct tw_engine *engine, unsigned long command, void *argument);
	/* Never blocks. Returns how many records, which may be 0. */
	int (*read)(struct tw_engine *engine, struct twheel_expiry *records, u32 count);
	void (*close)(struct tw_engine *engine);
};

/* Constant once open, but for a manual clock. */
struct tw_engine {
	const struct tw_engine_calls *calls;
	struct twheel_map *map;
	enum twheel_engine kind;
	int fd;
	u32 limit;
	/* TWHEEL_SETUP_* that the engine has applied, and its TWHEEL_FEATURE_*. */
	u32 flags;
	u64 features;
	clockid_t clock;
	s64 clock_offset_ns;
	/* Changed under the process engine's lock, and loaded without it. */
	__aligned_u64 manual_ns;
	/* The state of a wheel inside the process, or NULL on the device. */
	struct tw_process *process;
};

/* Take on a wheel whose settings are frozen. */
static inline void tw_engine_adopt(struct tw_engine *engine, const struct twheel_info *info,
				   struct twheel_map *map)
{
	engine->map = map;
	engine->limit = info->setup.limit;
	engine->flags = info->setup.flags;
	engine->features = info->features;
	engine->clock = tw_setup_clock(&info->setup);
	engine->clock_offset_ns = info->clock_offset_ns;
}

/* What is left of @flags for a module with @features. Each only allows a short cut. */
static inline u32 tw_flags_offered(u32 flags, u64 features)
{
	if (!(features & TWHEEL_FEATURE_ANY_ORDER))
		flags &= ~TWHEEL_SETUP_ANY_ORDER;
	if (!(features & TWHEEL_FEATURE_ONE_THREAD))
		flags &= ~TWHEEL_SETUP_ONE_THREAD;
	return flags;
}

static inline u64 tw_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (u64)now.tv_sec * NSEC_PER_SEC + (u64)now.tv_nsec;
}

static inline u64 tw_engine_now(const struct tw_engine *engine)
{
	if (unlikely(engine->kind == TWHEEL_ENGINE_MANUAL))
		return READ_ONCE(engine->manual_ns);
	return tw_clock_ns(engine->clock) + (u64)engine->clock_offset_ns;
}

/* A 32-bit time_t ends sooner than a deadline can, so waits may end early. */
static inline struct timespec tw_timespec(u64 ns)
{
	const u64 most = sizeof(time_t) < sizeof(u64) ? INT32_MAX : INT64_MAX;

	return (struct timespec){
		.tv_sec = (time_t)min(ns / NSEC_PER_SEC, most),
		.tv_nsec = (long)(ns % NSEC_PER_SEC),
	};
}

#endif /* TW_ENGINE_H */
