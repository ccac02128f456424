/* SPDX-License-Identifier: MIT */
/* What a struct twheel is, and what an engine has to offer it. */
#ifndef TW_HANDLE_H
#define TW_HANDLE_H

#include <sys/types.h>
#include <time.h>
#include <twheel.h>

#include "core/word.h"

/* Both engines speak the device's interface, and return negative errno values. */
struct tw_engine {
	int (*ioctl)(struct twheel *wheel, unsigned long command, void *argument);
	/* Never blocks. Returns how many records, which may be 0. */
	int (*read)(struct twheel *wheel, struct twheel_expiry *records, u32 count);
	void (*close)(struct twheel *wheel);
};

/*
 * Constant once open, but for the capacity and the ids. All protocol state is in
 * the map, so a forked child's copy works on.
 */
struct twheel {
	/* A trusted lower bound of the wheel's: nobody else can write it. */
	__aligned_u64 capacity;
	u64 *words;
	struct twheel_map *map;
	struct tw_scale scale;
	u32 limit;

	int fd;
	enum twheel_engine kind;
	const struct tw_engine *engine;
	clockid_t clock;
	s64 clock_offset_ns;

	/* The process engine's state, or NULL on the device. */
	struct tw_process *process;
	/* NULL until the first id or timer object is asked for. */
	struct tw_ids *ids;
};

/* Each fills in a zeroed handle. On failure it leaves nothing to undo. */
int tw_device_open(struct twheel *wheel, struct twheel_setup *setup);
int tw_device_attach(struct twheel *wheel, int fd);
int tw_process_open(struct twheel *wheel, struct twheel_setup *setup, enum twheel_engine kind);

u64 tw_process_manual_now(const struct tw_process *process);
bool tw_process_due(const struct twheel *wheel);
void tw_process_populate(struct twheel *wheel, u32 count);

static inline int tw_ioctl(struct twheel *wheel, unsigned long command, void *argument)
{
	return wheel->engine->ioctl(wheel, command, argument);
}

static inline clockid_t tw_clock_of(const struct twheel_setup *setup)
{
	return setup->flags & TWHEEL_SETUP_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

/* Take on a wheel whose settings are frozen. */
static inline void tw_handle_adopt(struct twheel *wheel, const struct twheel_info *info,
				   struct twheel_map *map)
{
	wheel->capacity = info->capacity;
	wheel->map = map;
	wheel->words = tw_map_words(map);
	wheel->scale.epoch_ns = info->epoch_ns;
	wheel->scale.tick_us = info->setup.tick_ns / NSEC_PER_USEC;
	wheel->limit = info->setup.limit;
	wheel->clock = tw_clock_of(&info->setup);
	wheel->clock_offset_ns = info->clock_offset_ns;
}

/* Make room for @count indexes. */
int tw_handle_grow(struct twheel *wheel, u64 count);
/* Catch up with growth, whoever caused it. */
u64 tw_handle_refresh(struct twheel *wheel);

static inline bool tw_handle_covers(struct twheel *wheel, u32 index)
{
	return likely(index < READ_ONCE(wheel->capacity)) || index < tw_handle_refresh(wheel);
}

static inline int tw_handle_make_room(struct twheel *wheel, u32 index)
{
	return tw_handle_covers(wheel, index) ? 0 : tw_handle_grow(wheel, (u64)index + 1);
}

/* The record's index is covered. */
static __always_inline bool tw_claim(u64 *words, const struct twheel_expiry *expiry)
{
	return tw_word_claim(&words[TWHEEL_ID_INDEX(expiry->id)], expiry->token);
}

#endif /* TW_HANDLE_H */
