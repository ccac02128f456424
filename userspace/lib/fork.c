// SPDX-License-Identifier: MIT
/*
 * A wheel of its own for a child of fork(). The fork has copied a wheel that is
 * inside the process already. The device's words stay shared, and the parent goes
 * on changing them, so they are noted beforehand and inserted into a new wheel.
 */
#include <stdlib.h>

#include "engine/device.h"
#include "engine/process.h"
#include "handle.h"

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
			.id = id,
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
	int ret = wheel->engine.process ? 0 : note_timers(wheel, &wheel->snapshot);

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

static int open_alike(struct twheel *wheel, struct twheel **other)
{
	struct twheel_info info;
	int ret = twheel_get_info(wheel, &info);

	if (ret)
		return ret;
	return twheel_open(other, &(struct twheel_options){
					  .flags = info.setup.flags,
					  .tick_ns = info.setup.tick_ns,
					  .name = info.setup.name,
					  .limit = info.setup.limit,
				  });
}

/* The copy is whole before the handle turns to it, so a failure changes nothing. */
static int copy_device(struct twheel *wheel)
{
	struct twheel *copy = NULL;
	int ret = wheel->snapshot ? 0 : twheel_fork_prepare(wheel);

	if (!ret)
		ret = open_alike(wheel, &copy);
	if (!ret)
		ret = twheel_reserve(copy, READ_ONCE(wheel->capacity));
	if (!ret)
		ret = insert_all(copy, wheel->snapshot);
	if (!ret)
		ret = tw_device_switch(&wheel->engine, &copy->engine);
	if (!ret) {
		/* The epoch is another if the child is in another time namespace. */
		wheel->scale = copy->scale;
		wheel->last_ns = 0;
		wheel->last_time_bits = 0;
		/* The token of a record from the old wheel may be that of another arming here. */
		tw_held_forget(&wheel->held);
		tw_rest_forget(&wheel->rests);
		wheel->generation++;
		twheel_fork_parent(wheel);
	}
	twheel_close(copy);
	return ret;
}

int twheel_fork_child(struct twheel *wheel)
{
	return wheel->engine.process ? tw_process_renew_alarm(&wheel->engine) : copy_device(wheel);
}
