// SPDX-License-Identifier: MIT
/* The calls that are one ioctl each, but for the checks of their ids. */
#include "engine/process-memory.h"
#include "inherit.h"
#include "journal.h"
#include "object.h"

/* Requests whose ids are checked at a time. */
#define CHUNK 128

static int permitted_ioctl(struct twheel *wheel, enum tw_need need, unsigned long command,
			   void *argument)
{
	return tw_permit(wheel, need) ?: tw_ioctl(wheel, command, argument, 0);
}

/*
 * Make @request fit for the engine. One that is refused here becomes a query. For an object's
 * id, this takes the lock unless *@access says that it is held. Return: 0, or the refusal.
 */
static int prepare(struct twheel *wheel, struct twheel_request *request, enum tw_access *access)
{
	int ret = tw_owner_check(wheel, request->id);

	if (ret == -EINVAL || ret == -ERANGE)
		return 0;
	/* The engine checks the generation again, as the index may be reused meanwhile. */
	if (ret == TW_SHARED_ID)
		tw_shared_id_restrict(wheel, request);
	else
		request->id = TW_TAGGED_ID(request->id);
	if (ret == TW_OBJECT_ID && request->op != TWHEEL_OP_QUERY && !*access) {
		ret = tw_permit(wheel, TW_NEED_OWNERS) ?: ret;
		if (ret == TW_OBJECT_ID) {
			tw_lock(wheel);
			*access = TW_LOCKED;
		}
	}
	if (ret == TW_OBJECT_ID && *access)
		tw_object_forget_word_at(wheel, TWHEEL_ID_INDEX(request->id));
	ret = ret ?: tw_make_word_for(wheel, request);
	if (ret >= 0)
		return 0;
	*request = (struct twheel_request){ .id = request->id, .op = TWHEEL_OP_QUERY };
	return ret;
}

/* Turn the result of that query into the answer to @op. */
static void answer(struct twheel_result *result, u8 op, int why)
{
	if (why == -ECHILD || why == -ENOMEM || (why && op == TWHEEL_OP_INSERT))
		*result = (struct twheel_result){ .error = (s16)why };
	else if (why)
		result->flags &= ~TWHEEL_RESULT_APPLIED;
}

static int apply_one(struct twheel *wheel, struct twheel_request request,
		     struct twheel_result *result)
{
	struct twheel_insertion insertion = { .request = request };
	int why, ret = tw_permit(wheel, TW_NEED_WORDS);
	enum tw_access access = 0;

	if (ret)
		return ret;
	why = prepare(wheel, &insertion.request, &access);
	if (insertion.request.op == TWHEEL_OP_INSERT) {
		ret = tw_ioctl(wheel, TWHEEL_IOC_INSERT, &insertion, access);
	} else {
		struct twheel_lookup lookup = { .id = insertion.request.id };

		ret = tw_ioctl(wheel,
			       insertion.request.op == TWHEEL_OP_CANCEL ? TWHEEL_IOC_CANCEL :
									  TWHEEL_IOC_QUERY,
			       &lookup, access);
		insertion.result = lookup.result;
	}
	if (access)
		tw_unlock(wheel);
	answer(&insertion.result, request.op, why);
	ret = ret ?: insertion.result.error;
	if (!ret && result)
		*result = insertion.result;
	return ret;
}

int twheel_ioctl_insert(struct twheel *wheel, const struct twheel_request *request,
			struct twheel_result *result)
{
	return request->op == TWHEEL_OP_INSERT ? apply_one(wheel, *request, result) : -EINVAL;
}

int twheel_ioctl_cancel(struct twheel *wheel, uint64_t id, struct twheel_result *result)
{
	return apply_one(wheel, (struct twheel_request){ .id = id, .op = TWHEEL_OP_CANCEL },
			 result);
}

int twheel_ioctl_query(struct twheel *wheel, uint64_t id, struct twheel_result *result)
{
	return apply_one(wheel, (struct twheel_request){ .id = id, .op = TWHEEL_OP_QUERY }, result);
}

static int apply_batch(struct twheel *wheel, const struct twheel_request *requests,
		       struct twheel_result *results, size_t count, enum tw_access access)
{
	struct twheel_batch batch = {
		.requests = (uintptr_t)requests,
		.results = (uintptr_t)results,
		.count = (u32)min(count, UINT32_MAX),
	};

	return tw_ioctl(wheel, TWHEEL_IOC_BATCH, &batch, access);
}

static int apply_chunk(struct twheel *wheel, const struct twheel_request *requests,
		       struct twheel_result *results, size_t count)
{
	struct twheel_request prepared[CHUNK];
	enum tw_access access = 0;
	int why[CHUNK], ret;

	for (size_t i = 0; i < count; i++) {
		prepared[i] = requests[i];
		why[i] = prepare(wheel, &prepared[i], &access);
	}
	ret = apply_batch(wheel, prepared, results, count, access);
	if (access)
		tw_unlock(wheel);
	for (size_t i = 0; i < count && !ret; i++)
		answer(&results[i], requests[i].op, why[i]);
	return ret;
}

/* Whether the ids are all the engine's own, and have words. */
static bool need_no_checks(struct twheel *wheel, const struct twheel_request *requests,
			   size_t count)
{
	u64 highest = 0;

	if (tw_ids_need_checks(wheel))
		return false;
	for (const struct twheel_request *request = requests; request < requests + count; request++)
		highest = max(highest, request->id);
	return highest < tw_capacity(wheel);
}

int twheel_ioctl_batch(struct twheel *wheel, const struct twheel_request *requests,
		       struct twheel_result *results, size_t count)
{
	int ret = tw_permit(wheel, TW_NEED_WORDS);

	if (!ret && (count > TWHEEL_BATCH_MAX || need_no_checks(wheel, requests, count)))
		return apply_batch(wheel, requests, results, count, 0);
	for (size_t done = 0; done < count && !ret; done += CHUNK)
		ret = apply_chunk(wheel, requests + done, results + done, min(count - done, CHUNK));
	return ret;
}

int twheel_ioctl_setup(struct twheel *wheel, const struct twheel_setup *setup)
{
	struct twheel_setup copy = *setup;

	return permitted_ioctl(wheel, TW_NEED_WORDS, TWHEEL_IOC_SETUP, &copy);
}

int twheel_ioctl_kick(struct twheel *wheel, uint64_t index)
{
	return permitted_ioctl(wheel, TW_NEED_WORDS, TWHEEL_IOC_KICK, &index);
}

int twheel_ioctl_claim(struct twheel *wheel, const struct twheel_expiry *expiry)
{
	struct twheel_expiry copy = *expiry;
	int ret;

	copy.id = TW_TAGGED_ID(copy.id);
	ret = tw_has_shared_ids(wheel) ?
		      -EINVAL :
		      permitted_ioctl(wheel, TW_NEED_RECORDS, TWHEEL_IOC_CLAIM, &copy);
	if (!ret)
		tw_journal_claimed(wheel, &copy);
	return ret;
}

int twheel_redeliver(struct twheel *wheel)
{
	struct twheel_sweep sweep = { 0 };
	int ret = permitted_ioctl(wheel, TW_NEED_ALL_WORDS, TWHEEL_IOC_REDELIVER, &sweep);

	return ret ?: (int)sweep.fired;
}

int twheel_reserve(struct twheel *wheel, uint64_t count)
{
	int ret = tw_permit(wheel, TW_NEED_WORDS) ?: tw_handle_grow(wheel, count);

	if (!ret && wheel->engine.process) {
		tw_lock(wheel);
		tw_process_populate(&wheel->engine, (u32)count);
		tw_unlock(wheel);
	}
	return ret;
}

int twheel_get_info(struct twheel *wheel, struct twheel_info *info)
{
	return tw_ioctl(wheel, TWHEEL_IOC_INFO, info, 0);
}

int twheel_get_stats(struct twheel *wheel, struct twheel_stats *stats)
{
	return tw_ioctl(wheel, TWHEEL_IOC_STATS, stats, 0);
}
