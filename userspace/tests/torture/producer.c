// SPDX-License-Identifier: MIT
/* Random inserts, moves and cancels, through every door. */
#include "torture.h"

#define BATCH_MAX    64
#define PER_READING  32
#define HOT_INDEXES  8
#define WARM_INDEXES 256

struct producer {
	struct twheel *wheel;
	struct log *log;
	uint64_t random;
	uint64_t now_ns;
};

static uint32_t roll(struct producer *producer, uint32_t sides)
{
	return (random_next(&producer->random) >> 32) * sides >> 32;
}

/* Hot indexes are fought over; on the others a timer lives long enough to fire. */
static uint64_t pick_id(struct producer *producer)
{
	uint32_t ranges[] = { HOT_INDEXES, WARM_INDEXES, stage->ceiling, stage->ceiling };
	uint32_t dice = roll(producer, 64);

	return TWHEEL_ID(roll(producer, ranges[dice % 4]), dice < 48 ? 0 : dice / 4);
}

static uint64_t pick_deadline(struct producer *producer)
{
	uint64_t horizon_ns = stage->horizon_ns;
	uint64_t near_ns = producer->now_ns + roll(producer, horizon_ns);

	switch (roll(producer, 32)) {
	case 0:
		return roll(producer, 2) ? 0 : near_ns - horizon_ns;
	case 1:
		return roll(producer, 2) ? TWHEEL_NEVER :
					   near_ns + (2 * FAR_NS << roll(producer, 16));
	case 2 ... 9:
		/* Shared by many, to crowd a slot and to repeat a word exactly. */
		return near_ns - near_ns % horizon_ns + horizon_ns;
	case 10 ... 19:
		/* As a server does it, so that most of these are silent moves. */
		return producer->now_ns + horizon_ns;
	default:
		return near_ns;
	}
}

static uint32_t pick_priority(struct producer *producer)
{
	uint32_t dice = roll(producer, 8);

	return dice <= TWHEEL_PRIORITY_LOW ? dice : TWHEEL_PRIORITY_NORMAL;
}

static struct twheel_request pick_insert(struct producer *producer)
{
	static const uint32_t conditions[8] = {
		TWHEEL_IF_ARMED,
		TWHEEL_IF_IDLE,
		TWHEEL_IF_EARLIER,
		TWHEEL_IF_LATER,
		TWHEEL_IF_ARMED | TWHEEL_IF_LATER,
	};
	struct twheel_request request = {
		.id = pick_id(producer),
		.time_ns = pick_deadline(producer),
		.flags = conditions[roll(producer, COUNT_OF(conditions))],
		.priority = pick_priority(producer),
	};

	if (!roll(producer, 128)) {
		uint32_t index = TWHEEL_ID_INDEX(request.id);

		index += PERIODIC_PLACE - index % CEILING_STEP;
		request.id = TWHEEL_ID(index, roll(producer, 256));
		request.time_ns = producer->now_ns + roll(producer, stage->horizon_ns);
		request.period_ns = period_of(index);
		request.missed = policy_of(index);
	}
	return request;
}

static struct twheel_request pick_cancel(struct producer *producer)
{
	return (struct twheel_request){ .id = pick_id(producer), .op = TWHEEL_OP_CANCEL };
}

static struct entry *begin(struct producer *producer, const struct twheel_request *request)
{
	return log_begin(producer->log, TWHEEL_ID_INDEX(request->id),
			 request->op == TWHEEL_OP_CANCEL ?
				 NO_KEY :
				 key_of(request->id, request->time_ns, request->priority,
					request->period_ns));
}

/* What was tested and what was replaced must be the same arming. */
static bool may_apply(const struct twheel_request *request, const struct twheel_result *previous)
{
	bool idle = previous->state == TWHEEL_IDLE;

	if (request->op == TWHEEL_OP_CANCEL || (request->flags & TWHEEL_IF_ARMED))
		if (idle || previous->tag != TWHEEL_ID_TAG(request->id))
			return false;
	if (idle)
		return true;
	if (request->flags & TWHEEL_IF_EARLIER)
		return request->time_ns <= previous->deadline_ns;
	if (request->flags & TWHEEL_IF_LATER)
		return request->time_ns >= previous->deadline_ns;
	return !(request->flags & TWHEEL_IF_IDLE);
}

static void settle(struct entry *entry, const struct twheel_request *request,
		   const struct twheel_result *result, int ret)
{
	/* It lost too many races, and changed nothing. */
	if (ret == -EAGAIN) {
		entry->armed = NO_KEY;
		return;
	}
	must(ret == -ECANCELED ? 0 : ret, "a request");
	if ((result->flags & TWHEEL_RESULT_APPLIED) && !may_apply(request, result))
		errx(1, "index %u: a request was applied against its conditions", entry->index);
	log_result(entry, result);
}

static void mapped_insert(struct producer *producer, bool with_priority)
{
	uint64_t id = pick_id(producer), deadline_ns = pick_deadline(producer);
	uint32_t priority = with_priority ? pick_priority(producer) : TWHEEL_PRIORITY_NORMAL;
	struct entry *entry = log_begin(producer->log, TWHEEL_ID_INDEX(id),
					key_of(id, deadline_ns, priority, false));
	int ret = with_priority ?
			  twheel_insert_priority(producer->wheel, id, deadline_ns, priority) :
			  twheel_insert(producer->wheel, id, deadline_ns);

	if (must(ret, "twheel_insert"))
		entry->ended = UNNAMED_KEY;
}

static void mapped_cancel(struct producer *producer)
{
	uint64_t id = pick_id(producer);
	struct entry *entry = log_begin(producer->log, TWHEEL_ID_INDEX(id), NO_KEY);

	if (must(twheel_cancel(producer->wheel, id), "twheel_cancel"))
		entry->ended = UNNAMED_KEY;
}

static int ioctl_cancel(struct twheel *wheel, const struct twheel_request *request,
			struct twheel_result *result)
{
	return twheel_ioctl_cancel(wheel, request->id, result);
}

static void submit(struct producer *producer, struct twheel_request request,
		   typeof(twheel_arm) *door)
{
	struct entry *entry = begin(producer, &request);
	struct twheel_result result;

	settle(entry, &request, &result, door(producer->wheel, &request, &result));
}

static void submit_batch(struct producer *producer)
{
	uint32_t count = 1 + roll(producer, BATCH_MAX);
	struct twheel_request requests[BATCH_MAX];
	struct twheel_result results[BATCH_MAX];
	struct entry *entries[BATCH_MAX];

	for (uint32_t i = 0; i < count; i++) {
		requests[i] = roll(producer, 4) ? pick_insert(producer) : pick_cancel(producer);
		entries[i] = begin(producer, &requests[i]);
	}
	must(twheel_ioctl_batch(producer->wheel, requests, results, count), "a batch");
	for (uint32_t i = 0; i < count; i++)
		settle(entries[i], &requests[i], &results[i], results[i].error);
}

static void make_call(struct producer *producer)
{
	switch (roll(producer, 128)) {
	case 0:
		submit_batch(producer);
		break;
	case 1 ... 2:
		submit(producer, pick_insert(producer), twheel_ioctl_insert);
		break;
	case 3:
		submit(producer, pick_cancel(producer), ioctl_cancel);
		break;
	case 4 ... 31:
		submit(producer, pick_insert(producer), twheel_arm);
		break;
	case 32 ... 55:
		mapped_cancel(producer);
		break;
	case 56 ... 71:
		mapped_insert(producer, true);
		break;
	default:
		mapped_insert(producer, false);
	}
	log_finish(producer->log);
}

void *producer_run(void *context)
{
	struct actor *actor = context;
	struct producer producer = { .wheel = stage->wheel,
				     .log = actor->log,
				     .random = actor->random };

	for (;;) {
		while (sem_wait(&actor->start))
			;
		for (uint32_t calls = 0; actor->log->done < actor->quota; calls++) {
			if (calls % PER_READING == 0)
				producer.now_ns = twheel_now(stage->wheel);
			make_call(&producer);
		}
		actor->resting = true;
	}
}
