// SPDX-License-Identifier: MIT
/* twheel itself: through the mapping, by single ioctls, in batches, and in the process. */
#include "twheel.h"

#define BATCH	       64
#define FEATURE_TIMERS 192

static struct twheel *wheel;

struct twheel *wheel_open(const struct peer_setup *setup, enum twheel_engine engine, uint32_t flags)
{
	struct twheel_options options = { .engine = engine,
					  .flags = flags,
					  .tick_ns = setup->tick_ns };
	int ret;

	if (setup->timers + FEATURE_TIMERS > TWHEEL_LIMIT_DEFAULT)
		options.limit = TWHEEL_LIMIT_MAX;
	ret = twheel_open(&wheel, &options);
	if (ret)
		unable(twheel_open_error(ret), NULL);
	/* The other peers, too, are handed the memory of their timers beforehand. */
	check(twheel_reserve(wheel, setup->timers), "twheel_reserve");
	loop_watch(twheel_fd(wheel), 0);
	return wheel;
}

static void device_open(const struct peer_setup *setup)
{
	wheel_open(setup, TWHEEL_ENGINE_DEVICE, 0);
}

static void process_open(const struct peer_setup *setup)
{
	wheel_open(setup, TWHEEL_ENGINE_PROCESS, 0);
}

static void any_order_open(const struct peer_setup *setup)
{
	wheel_open(setup, TWHEEL_ENGINE_DEVICE, TWHEEL_SETUP_ANY_ORDER);
}

static void device_flags_open(const struct peer_setup *setup)
{
	wheel_open(setup, TWHEEL_ENGINE_DEVICE, BOTH_FLAGS);
}

static void process_flags_open(const struct peer_setup *setup)
{
	wheel_open(setup, TWHEEL_ENGINE_PROCESS, BOTH_FLAGS);
}

/* Beside the workload's timers go others that use every feature, a day ahead. */
static void features_open(const struct peer_setup *setup)
{
	struct peer_setup larger = *setup;

	larger.timers += FEATURE_TIMERS;
	device_open(&larger);
	for (uint32_t i = 0; i < FEATURE_TIMERS; i++) {
		const struct twheel_request request = {
			.id = setup->timers + i,
			.time_ns = 24 * 3600 * SEC + i * SEC,
			.flags = TWHEEL_RELATIVE,
			.period_ns = i % 2 ? 15 * SEC : 0,
			.slack_ns = i / 2 % 2 ? 250 * MSEC : 0,
			.priority = i % 3,
		};

		check(twheel_arm(wheel, &request, NULL), "twheel_arm");
	}
}

static void handle(void *context, const struct twheel_expiry *expiry)
{
	loop_fired(TWHEEL_ID_INDEX(expiry->id));
}

static void readable(uint32_t key)
{
	check(twheel_dispatch(wheel, handle, NULL), "twheel_dispatch");
}

void wheel_wait(void)
{
	loop_poll(LOOP_FOREVER, readable);
}

static int insert_periodic(uint32_t index, uint64_t deadline_ns, uint64_t period_ns)
{
	const struct twheel_request request = { .id = index,
						.time_ns = deadline_ns,
						.period_ns = period_ns,
						.missed = TWHEEL_MISSED_BURST };

	return twheel_arm(wheel, &request, NULL);
}

static int mapped_set(uint32_t index, uint64_t deadline_ns)
{
	return twheel_insert(wheel, index, deadline_ns);
}

static int mapped_cancel(uint32_t index)
{
	return twheel_cancel(wheel, index);
}

static int mapped_insert_shared(uint32_t index, uint64_t deadline_ns, unsigned int priority)
{
	return twheel_insert_priority(wheel, index, deadline_ns, priority);
}

#define ONE_THREAD_OPERATIONS                                                                  \
	.insert = mapped_set, .move = mapped_set, .cancel = mapped_cancel, .wait = wheel_wait, \
	.insert_periodic = insert_periodic
#define MAPPED_OPERATIONS ONE_THREAD_OPERATIONS, .insert_shared = mapped_insert_shared

static const struct peer mapped = {
	.name = "twheel",
	.summary = "the device, through the mapping",
	.wheel = &(const struct twheel_options){ .engine = TWHEEL_ENGINE_DEVICE },
	.open = device_open,
	MAPPED_OPERATIONS,
};

PEER(mapped);

static const struct peer features = {
	.name = "twheel-features",
	.summary = "the same, beside timers with periods, slack and priorities",
	.open = features_open,
	MAPPED_OPERATIONS,
};

PEER(features);

static const struct peer process = {
	.name = "twheel-process",
	.summary = "the process engine, which needs no module",
	.wheel = &(const struct twheel_options){ .engine = TWHEEL_ENGINE_PROCESS },
	.open = process_open,
	MAPPED_OPERATIONS,
};

PEER(process);

static const struct peer any_order = {
	.name = "twheel-any-order",
	.summary = "the mapping, in any order, for any number of threads",
	.wheel = &(const struct twheel_options){ .flags = TWHEEL_SETUP_ANY_ORDER },
	.open = any_order_open,
	MAPPED_OPERATIONS,
};

PEER(any_order);

static const struct peer device_flags = {
	.name = "twheel-flags",
	.summary = "the mapping, in any order and for one thread",
	.wheel = &(const struct twheel_options){ .flags = BOTH_FLAGS },
	.open = device_flags_open,
	ONE_THREAD_OPERATIONS,
};

PEER(device_flags);

static const struct peer process_flags = {
	.name = "twheel-process-flags",
	.summary = "the process engine, in any order and for one thread",
	.wheel = &(const struct twheel_options){ .engine = TWHEEL_ENGINE_PROCESS,
						 .flags = BOTH_FLAGS },
	.open = process_flags_open,
	ONE_THREAD_OPERATIONS,
};

PEER(process_flags);

static int single_set(uint32_t index, uint64_t deadline_ns)
{
	const struct twheel_request request = { .id = index, .time_ns = deadline_ns };
	struct twheel_result result;

	return twheel_ioctl_insert(wheel, &request, &result);
}

static int single_cancel(uint32_t index)
{
	struct twheel_result result;

	return twheel_ioctl_cancel(wheel, index, &result);
}

static const struct peer single = {
	.name = "twheel-ioctl",
	.summary = "the device, with an ioctl for each operation",
	.open = device_open,
	.insert = single_set,
	.move = single_set,
	.cancel = single_cancel,
	.wait = wheel_wait,
	.insert_periodic = insert_periodic,
};

PEER(single);

static struct twheel_request requests[BATCH];
static size_t queued;

static void batch_flush(void)
{
	struct twheel_result results[BATCH];

	if (!queued)
		return;
	check(twheel_ioctl_batch(wheel, requests, results, queued), "twheel_ioctl_batch");
	for (size_t i = 0; i < queued; i++)
		check(results[i].error, "an item of a batch");
	queued = 0;
}

static int batch_add(enum twheel_op op, uint32_t index, uint64_t deadline_ns)
{
	requests[queued].op = op;
	requests[queued].id = index;
	requests[queued].time_ns = deadline_ns;
	if (++queued == BATCH)
		batch_flush();
	return 0;
}

static int batch_set(uint32_t index, uint64_t deadline_ns)
{
	return batch_add(TWHEEL_OP_INSERT, index, deadline_ns);
}

static int batch_cancel(uint32_t index)
{
	return batch_add(TWHEEL_OP_CANCEL, index, 0);
}

static const struct peer batch = {
	.name = "twheel-batch",
	.summary = "the device, with an ioctl for each 64 operations",
	.open = device_open,
	.insert = batch_set,
	.move = batch_set,
	.cancel = batch_cancel,
	.wait = wheel_wait,
	.flush = batch_flush,
};

PEER(batch);
