// SPDX-License-Identifier: MIT
/* Random inserts, moves and cancels, through every door. */
#include "torture.h"

#define BATCH_MAX    64
#define HOT_INDEXES  8
#define WARM_INDEXES 256

/* Hot indexes are fought over; on the others a timer lives long enough to fire. */
static uint64_t pick_id(struct producer *producer)
{
	uint32_t ranges[] = { HOT_INDEXES, WARM_INDEXES, stage->ceiling, stage->ceiling };
	uint32_t dice = roll(producer, 64);

	return TWHEEL_ID(roll(producer, ranges[dice % 4]), dice < 48 ? 0 : dice / 4);
}

uint64_t producer_deadline(struct producer *producer)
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
		.time_ns = producer_deadline(producer),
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

void producer_insert(struct producer *producer, uint64_t id, uint64_t deadline_ns)
{
	struct entry *entry = log_begin(producer->log, TWHEEL_ID_INDEX(id),
					key_of(id, deadline_ns, TWHEEL_PRIORITY_NORMAL, false));

	if (must(twheel_insert(producer->wheel, id, deadline_ns), "twheel_insert"))
		entry->ended = UNNAMED_KEY;
}

static void insert_with_priority(struct producer *producer)
{
	uint64_t id = pick_id(producer), deadline_ns = producer_deadline(producer);
	uint32_t priority = pick_priority(producer);
	struct entry *entry = log_begin(producer->log, TWHEEL_ID_INDEX(id),
					key_of(id, deadline_ns, priority, false));
	int ret = twheel_insert_priority(producer->wheel, id, deadline_ns, priority);

	if (must(ret, "twheel_insert_priority"))
		entry->ended = UNNAMED_KEY;
}

void producer_cancel(struct producer *producer, uint64_t id)
{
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
	uint64_t id;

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
		producer_cancel(producer, pick_id(producer));
		break;
	case 56 ... 71:
		insert_with_priority(producer);
		break;
	default:
		id = pick_id(producer);
		producer_insert(producer, id, producer_deadline(producer));
	}
	log_finish(producer->log);
}

void producer_call(struct producer *producer)
{
	if (stage->restarted)
		restart_call(producer);
	else if (stage->cast == CAST_OBJECTS)
		objects_call(producer);
	else
		make_call(producer);
}

struct producer producer_of(struct actor *actor)
{
	return (struct producer){
		.wheel = stage->wheel,
		.actor = actor,
		.log = actor->log,
		.random = actor->random,
		.now_ns = twheel_now(stage->wheel),
	};
}

void *producer_run(void *context)
{
	struct actor *actor = context;
	struct producer producer = producer_of(actor);

	for (;;) {
		while (sem_wait(&actor->start))
			;
		for (uint32_t calls = 0; actor->log->done < actor->quota; calls++) {
			if (calls % PER_READING == 0)
				producer.now_ns = twheel_now(stage->wheel);
			producer_call(&producer);
		}
		actor->resting = true;
	}
}
