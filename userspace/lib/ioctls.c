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
	int ret;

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

int twheel_ioctl_batch(struct twheel *wheel, const struct twheel_request *requests,
		       struct twheel_result *results, size_t count)
{
	struct twheel_batch batch = {
		.requests = (uintptr_t)requests,
		.results = (uintptr_t)results,
		.count = (u32)min(count, UINT32_MAX),
	};

	return tw_ioctl(wheel, TWHEEL_IOC_BATCH, &batch);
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
