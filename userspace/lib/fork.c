// SPDX-License-Identifier: MIT
/*
 * A wheel of its own for a child of fork(). The fork has copied a wheel that is
 * inside the process already. The device's words stay shared, and the parent goes
 * on changing them, so they are noted beforehand and inserted into a new wheel.
 */
#include <stdlib.h>

#include "call.h"
#include "engine/device.h"
#include "engine/process.h"
#include "inherit.h"
#include "owner.h"

#define COPY_BATCH 256

struct tw_snapshot {
	size_t count;
	struct twheel_request timers[];
};

static int note_timers(struct twheel *wheel, struct tw_snapshot **snapshot)
{
	struct twheel_result timer;
	uint64_t cursor = 0, id;

	for (size_t count = 0, size = 0;; count++) {
		int ret;

		if (count == size) {
			struct tw_snapshot *larger;

			size = 2 * size + COPY_BATCH;
			larger = realloc(*snapshot,
					 sizeof(*larger) + size * sizeof(*larger->timers));
			if (!larger)
				return -ENOMEM;
			*snapshot = larger;
		}
		(*snapshot)->count = count;
		ret = twheel_next(wheel, &cursor, &id, &timer);
		if (ret <= 0)
			return ret;
		(*snapshot)->timers[count] = (struct twheel_request){
			.id = TW_TAGGED_ID(id),
			.time_ns = timer.deadline_ns,
			.period_ns = timer.period_ns,
			.priority = timer.priority,
			.missed = timer.missed,
		};
	}
}

void twheel_fork_parent(struct twheel *wheel)
{
	free(wheel->snapshot);
	wheel->snapshot = NULL;
}

int twheel_fork_prepare(struct twheel *wheel)
{
	int ret;

	if (wheel->engine.process)
		return 0;
	/* The copies would have the same ids as timers that other processes go on using. */
	ret = tw_has_shared_ids(wheel) ? -EOPNOTSUPP : note_timers(wheel, &wheel->snapshot);
	if (ret)
		twheel_fork_parent(wheel);
	return ret;
}

static int by_deadline(const void *left, const void *right)
{
	const struct twheel_request *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

static int insert_all(struct twheel *wheel, struct tw_snapshot *snapshot)
{
	struct twheel_result results[COPY_BATCH];

	/* Those that are overdue queue in the order that they come in. */
	qsort(snapshot->timers, snapshot->count, sizeof(*snapshot->timers), by_deadline);
	for (size_t done = 0; done < snapshot->count; done += COPY_BATCH) {
		size_t count = min(snapshot->count - done, COPY_BATCH);
		int ret = twheel_ioctl_batch(wheel, snapshot->timers + done, results, count);

		for (size_t i = 0; i < count && !ret; i++)
			ret = results[i].error;
		if (ret)
			return ret;
	}
	return 0;
}

/* The copy is whole before the handle turns to it, so a failure changes nothing. */
static int make_copy(struct twheel *wheel, struct twheel **copy)
{
	struct twheel_info info;
	int ret = wheel->snapshot ? 0 : twheel_fork_prepare(wheel);

	ret = ret ?: twheel_get_info(wheel, &info);
	if (ret)
		return ret;
	ret = twheel_open(copy, &(struct twheel_options){
					.flags = info.setup.flags,
					.tick_ns = info.setup.tick_ns,
					.name = info.setup.name,
					.limit = info.setup.limit,
				});
	ret = ret ?: twheel_reserve(*copy, tw_capacity(wheel));
	return ret ?: insert_all(*copy, wheel->snapshot);
}

static int turn_to_copy(struct twheel *wheel, struct twheel *copy)
{
	const struct tw_journal journal = wheel->local->journal;
	int ret = tw_handle_catch_up(copy, 0);

	if (ret < 0)
		return ret;
	ret = tw_device_swap(&wheel->engine, &copy->engine);
	if (ret)
		return ret;
	copy->engine.lock = &copy->local->lock;
	wheel->engine.lock = &wheel->local->lock;
	tw_lock_set_floor(wheel->engine.lock, wheel->engine.map);
	wheel->capacity = copy->capacity;
	/* The copy's close ends the old journal, which hands back what it has read. */
	wheel->local->journal = copy->local->journal;
	copy->local->journal = journal;
	wheel->key = copy->key;
	/* The epoch is another if the child is in another time namespace. */
	wheel->last_ns = 0;
	wheel->last_time_bits = 0;
	wheel->local->bounds_hold = false;
	/* The token of a record from the old wheel may be that of another arming here. */
	tw_forget_records(wheel);
	twheel_fork_parent(wheel);
	return 0;
}

int twheel_fork_child(struct twheel *wheel)
{
	struct tw_family *family = tw_family_create();
	struct twheel *copy = NULL;
	int ret = family ? 0 : -ENOMEM;

	tw_notice_process(wheel);
	if (!ret && !wheel->engine.process)
		ret = make_copy(wheel, &copy);
	tw_lock(wheel);
	if (!ret)
		ret = copy ? turn_to_copy(wheel, copy) :
			     tw_process_renew_alarm(&wheel->engine, true);
	if (!ret) {
		struct tw_family *parents = wheel->family;

		wheel->family = family;
		family = parents;
		tw_take_over(wheel);
	} else if (!wheel->engine.process) {
		WRITE_ONCE(wheel->family->shares_words, true);
	}
	tw_unlock(wheel);
	tw_family_free(family);
	twheel_close(copy);
	return ret;
}
