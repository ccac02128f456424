/* SPDX-License-Identifier: MIT */
/* What a wheel inside the process consists of. All of it is under the handle's lock. */
#ifndef TW_PROCESS_STATE_H
#define TW_PROCESS_STATE_H

#include "core/setup.h"

#define TW_AT_ONCE 0

struct tw_process {
	struct tw_table table;
	/* When the descriptor turns readable. It may be loaded without the lock. */
	__aligned_u64 alarm_ns;
	/* The alarm is the earlier of these: for the next pass, and for tw_engine_signal(). */
	u64 pass_ns;
	u64 signal_ns;
	/* From when a pass is owed: no earlier than the last read, and perhaps still ahead. */
	u64 owed_ns;
	/* The last pass asked for the next at once, and not just because a record waits. */
	bool behind;
	/* The sum of the steps of a manual clock, modulo 2^64. */
	u64 manual_steps_ns;

	/* tw_process_find_slot()'s last word and its slot. Any other work zeroes the word. */
	u64 linked_word;
	size_t linked_head;

	size_t wheel_size;
	u32 period_groups_used;
	/* Indexes below this are known to have their pages. */
	u32 populated;
	struct twheel_map map;
};

#endif /* TW_PROCESS_STATE_H */
