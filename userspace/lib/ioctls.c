// SPDX-License-Identifier: MIT
/* The calls that are one ioctl each. */
#include "handle.h"

int twheel_ioctl_setup(struct twheel *wheel, const struct twheel_setup *setup)
{
	struct twheel_setup copy = *setup;

	copy.flags = tw_flags_offered(copy.flags, wheel->engine.features);
	return tw_ioctl(wheel, TWHEEL_IOC_SETUP, &copy);
}

int twheel_ioctl_insert(struct twheel *wheel, const struct twheel_request *request,
			struct twheel_result *result)
{
	struct twheel_insertion insertion = { .request = *request };
	int ret = tw_handle_check_raw(wheel, request->id);

	if (ret)
		return ret;
	tw_handle_note_priority(wheel, request->priority);
	ret = tw_ioctl(wheel, TWHEEL_IOC_INSERT, &insertion);
	if (!ret && result)
		*result = insertion.result;
	return ret;
}

static int look_up(struct twheel *wheel, unsigned long command, u64 id,
		   struct twheel_result *result)
{
	struct twheel_lookup lookup = { .id = id };
	int ret = tw_ioctl(wheel, command, &lookup);

	if (!ret && result)
		*result = lookup.result;
	return ret;
}

int twheel_ioctl_cancel(struct twheel *wheel, uint64_t id, struct twheel_result *result)
{
	return look_up(wheel, TWHEEL_IOC_CANCEL, id, result);
}

int twheel_ioctl_query(struct twheel *wheel, uint64_t id, struct twheel_result *result)
{
	return look_up(wheel, TWHEEL_IOC_QUERY, id, result);
}

static int apply_batch(struct twheel *wheel, const struct twheel_request *requests,
		       struct twheel_result *results, size_t count)
{
	struct twheel_batch batch = {
		.requests = (uintptr_t)requests,
		.results = (uintptr_t)results,
		.count = (u32)min(count, UINT32_MAX),
	};

	return tw_ioctl(wheel, TWHEEL_IOC_BATCH, &batch);
}

/* Items apply one by one anyway, so the batch can be cut at each that is refused here. */
static int apply_around_objects(struct twheel *wheel, const struct twheel_request *requests,
				struct twheel_result *results, size_t count)
{
	size_t done = 0;

	for (size_t i = 0; i < count; i++) {
		int ret = requests[i].op == TWHEEL_OP_INSERT ?
				  tw_handle_check_raw(wheel, requests[i].id) :
				  0;

		if (!ret)
			continue;
		results[i] = (struct twheel_result){ .error = (s16)ret };
		ret = apply_batch(wheel, requests + done, results + done, i - done);
		if (ret)
			return ret;
		done = i + 1;
	}
	return apply_batch(wheel, requests + done, results + done, count - done);
}

int twheel_ioctl_batch(struct twheel *wheel, const struct twheel_request *requests,
		       struct twheel_result *results, size_t count)
{
	if (!count || count > TWHEEL_BATCH_MAX)
		return apply_batch(wheel, requests, results, count);
	/* Only a delivery that is under way needs telling. */
	if (unlikely(READ_ONCE(wheel->users) > 1))
		for (size_t i = 0; i < count; i++)
			tw_handle_note_priority(wheel, requests[i].priority);
	if (tw_handle_guarded(wheel))
		return apply_around_objects(wheel, requests, results, count);
	return apply_batch(wheel, requests, results, count);
}

int twheel_ioctl_kick(struct twheel *wheel, uint64_t index)
{
	return tw_ioctl(wheel, TWHEEL_IOC_KICK, &index);
}

int twheel_ioctl_claim(struct twheel *wheel, const struct twheel_expiry *expiry)
{
	struct twheel_expiry copy = *expiry;

	return tw_ioctl(wheel, TWHEEL_IOC_CLAIM, &copy);
}

int twheel_cancel_all(struct twheel *wheel)
{
	struct twheel_sweep sweep = { 0 };
	int ret = tw_ioctl(wheel, TWHEEL_IOC_CANCEL_ALL, &sweep);

	return ret ? ret : (int)(sweep.armed + sweep.fired);
}

int twheel_redeliver(struct twheel *wheel)
{
	struct twheel_sweep sweep = { 0 };
	int ret = tw_ioctl(wheel, TWHEEL_IOC_REDELIVER, &sweep);

	return ret ? ret : (int)sweep.fired;
}

int twheel_get_info(struct twheel *wheel, struct twheel_info *info)
{
	return tw_ioctl(wheel, TWHEEL_IOC_INFO, info);
}

int twheel_get_stats(struct twheel *wheel, struct twheel_stats *stats)
{
	return tw_ioctl(wheel, TWHEEL_IOC_STATS, stats);
}
