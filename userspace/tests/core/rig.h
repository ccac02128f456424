/* SPDX-License-Identifier: MIT */
/* One lane of the bare wheel on a virtual clock, checked against a sorted list. */
#ifndef TESTS_RIG_H
#define TESTS_RIG_H

#include "core/wheel.h"
#include "support.h"

#define UNLIMITED UINT32_MAX

struct entry {
	/* For an overdue timer, the tick on which it was added. */
	u64 tick;
	u32 timer;
};

struct sorted_list {
	struct entry *entries;
	u32 first, end;
};

struct rig {
	struct tw_wheel *wheel;
	struct tw_lane *lane;
	u64 now;
	u64 *ticks;
	struct sorted_list waiting, overdue;
	/* Fail on a timer that fires after its tick. */
	bool punctual;

	u64 fired, passes, searches, cascaded_when_due, precascaded, banks_recalled;
};

static inline u64 slot_ticks(u32 level)
{
	return 1ULL << (level * TW_LEVEL_BITS);
}

struct rig *rig_new(u32 capacity, u64 now, u32 pace, u32 lane);
void rig_free(struct rig *rig);
void rig_add(struct rig *rig, u32 timer, u64 tick);
void rig_remove(struct rig *rig, u32 timer);
void rig_step_back(struct rig *rig, u64 ticks);
void rig_expire(struct rig *rig, u32 budget);
void rig_precascade(struct rig *rig, u32 budget);
void rig_take_and_put_back(struct rig *rig, u32 count);
u64 rig_next_work(const struct rig *rig);
void rig_run_until(struct rig *rig, u64 tick);

#endif /* TESTS_RIG_H */
