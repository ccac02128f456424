// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "model.h"

#define NEVER_US TWHEEL_WORD_TIME_NEVER

/* Records that may pass a class while the timer that it is owed is being found. */
#define SEARCH_RECORDS 256

static const int rank_of[PRIORITIES] = {
	[TWHEEL_PRIORITY_HIGH] = 0,
	[TWHEEL_PRIORITY_NORMAL] = 1,
	[TWHEEL_PRIORITY_LOW] = 2,
};

static struct model_timer *end_of(struct model *model)
{
	return model->timers + MODEL_TIMERS;
}

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? TWHEEL_NEVER : a + b;
}

static uint64_t divide_up(uint64_t value, uint64_t divisor)
{
	return value / divisor + !!(value % divisor);
}

static uint64_t now_tick(const struct model *model)
{
	return model->now_ns / USEC / model->tick_us;
}

static uint64_t time_after_slack(const struct model *model, const struct twheel_request *request)
{
	uint64_t time_us = divide_up(request->time_ns, USEC);
	uint64_t first = divide_up(time_us, model->tick_us);
	uint64_t last = saturating_sum(request->time_ns, request->slack_ns) / USEC / model->tick_us;
	uint64_t step = 1ULL << 62;

	if (time_us >= NEVER_US)
		return NEVER_US;
	if (last <= first)
		return time_us;
	while (divide_up(first, step) * step > last)
		step /= 2;
	return divide_up(first, step) * step * model->tick_us;
}

static void enqueue(struct model *model, struct model_timer *timer)
{
	timer->tick = divide_up(timer->time_us, model->tick_us);
	timer->queued = ++model->sequence;
	timer->queued_tick = now_tick(model);
	timer->may_have_requeued = false;
	timer->place = timer->tick <= now_tick(model) ? BEHIND_THOSE_DUE : BY_TICK_AND_INSERTION;
}

static bool is_waiting(const struct model_timer *timer)
{
	return timer->state == TWHEEL_ARMED || timer->state == TWHEEL_PERIODIC;
}

bool model_is_due(const struct model *model, const struct model_timer *timer)
{
	return is_waiting(timer) && timer->tick <= now_tick(model);
}

/* Return: a bit for each class with a due timer. The others are owed nothing. */
static unsigned int waiting_classes(struct model *model)
{
	unsigned int classes = 0;

	for (struct model_timer *timer = model->timers; timer < end_of(model); timer++)
		if (model_is_due(model, timer))
			classes |= 1U << timer->request.priority;
	for (int priority = 0; priority < PRIORITIES; priority++)
		if (!(classes & 1U << priority))
			model->passed_least[priority] = 0;
	return classes;
}

bool model_any_due(struct model *model)
{
	return waiting_classes(model);
}

static struct twheel_result describe(const struct model *model, const struct model_timer *timer)
{
	struct twheel_result result = {
		.deadline_ns = timer->request.period_ns ? timer->request.time_ns :
							  timer->time_us * USEC,
		.period_ns = timer->request.period_ns,
		.state = timer->state,
		.flags = model_is_due(model, timer) ? TWHEEL_RESULT_DUE : 0,
		.tag = TWHEEL_ID_TAG(timer->request.id),
		.priority = timer->request.priority,
		.missed = timer->request.missed,
	};

	if (timer->time_us == NEVER_US)
		result.deadline_ns = TWHEEL_NEVER;
	return timer->state == TWHEEL_IDLE ? (struct twheel_result){ 0 } : result;
}

static bool meets_conditions(const struct model_timer *old, const struct model_timer *new)
{
	uint32_t flags = new->request.flags;
	bool held = is_waiting(old) ||
		    (old->state == TWHEEL_FIRED && !(flags & TWHEEL_FIRED_IS_IDLE));

	return !((flags & TWHEEL_IF_ARMED) && !(held && old->request.id == new->request.id)) &&
	       !((flags & TWHEEL_IF_IDLE) && held) &&
	       !((flags & TWHEEL_IF_EARLIER) && held && new->time_us >= old->time_us) &&
	       !((flags & TWHEEL_IF_LATER) && held && new->time_us <= old->time_us);
}

static bool insert(struct model *model, struct model_timer *old,
		   const struct twheel_request *request, bool mapped)
{
	struct model_timer new = {
		.state = request->period_ns ? TWHEEL_PERIODIC : TWHEEL_ARMED,
		.request = *request,
		.arming = ++model->sequence,
	};

	if (request->flags & TWHEEL_RELATIVE)
		new.request.time_ns = saturating_sum(model->now_ns, request->time_ns);
	new.time_us = time_after_slack(model, &new.request);
	if (!meets_conditions(old, &new)) {
		old->may_have_requeued = true;
		return false;
	}
	enqueue(model, &new);
	if (is_waiting(old) && new.place == BY_TICK_AND_INSERTION)
		new.place = BY_TICK;
	/* A due timer moved later, but still into the past, may keep its place in the wheel. */
	else if (mapped && old->state == TWHEEL_ARMED && old->time_us <= new.time_us)
		new.place = ANYWHERE;
	/* An insert that reuses a place counts as a move. */
	else if (mapped && old->stopped && old->time_us <= new.time_us)
		new.place = new.place == BY_TICK_AND_INSERTION ? BY_TICK : ANYWHERE;
	*old = new;
	return true;
}

struct twheel_result model_apply(struct model *model, const struct twheel_request *request,
				 bool mapped)
{
	struct model_timer *timer = &model->timers[TWHEEL_ID_INDEX(request->id)];
	struct twheel_result result = describe(model, timer);
	bool applied = timer->state != TWHEEL_IDLE && timer->request.id == request->id;

	if (request->op == TWHEEL_OP_INSERT) {
		applied = insert(model, timer, request, mapped);
	} else if (request->op == TWHEEL_OP_CANCEL && applied) {
		timer->stopped = model->any_order && mapped && timer->state == TWHEEL_ARMED;
		timer->state = TWHEEL_IDLE;
	}
	if (applied)
		result.flags |= TWHEEL_RESULT_APPLIED;
	if (applied && (result.flags & TWHEEL_RESULT_DUE))
		waiting_classes(model);
	return result;
}

static bool must_precede(const struct model_timer *a, const struct model_timer *b)
{
	if (a->place == ANYWHERE || b->place == ANYWHERE)
		return false;
	if (a->place == BEHIND_THOSE_DUE)
		return b->place == BEHIND_THOSE_DUE && a->queued < b->queued &&
		       !a->may_have_requeued;
	if (b->place == BEHIND_THOSE_DUE)
		return a->tick <= b->queued_tick;
	if (a->tick != b->tick)
		return a->tick < b->tick;
	return a->place != BY_TICK && b->place != BY_TICK && a->queued < b->queued;
}

static void print_timer(const char *role, const struct model_timer *timer)
{
	print_message("# %s: id %#llx, place %d, tick %" PRIu64 ", queued as %" PRIu64
		      " on tick %" PRIu64 "\n",
		      role, timer->request.id, timer->place, timer->tick, timer->queued,
		      timer->queued_tick);
}

static void fail_on_order(const struct model_timer *read, const struct model_timer *passed)
{
	print_timer("read", read);
	print_timer("ahead of", passed);
	fail();
}

static void check_turn(struct model *model, int served)
{
	unsigned int waiting = waiting_classes(model);
	bool may_be_owed = model->passed_most[served] >= TWHEEL_FAIR_SHARE;

	for (int priority = 0; priority < PRIORITIES; priority++) {
		bool waits = waiting & 1U << priority;

		if (rank_of[priority] < rank_of[served] && waits) {
			assert_true(may_be_owed);
			model->fair_turns++;
		} else if (rank_of[priority] > rank_of[served]) {
			/* When two are owed a turn, one of them has to go second. */
			model->late_turns += model->passed_least[priority] ==
					     TWHEEL_FAIR_SHARE + (uint64_t)may_be_owed;
			assert_in_range(model->passed_least[priority], 0,
					TWHEEL_FAIR_SHARE + SEARCH_RECORDS);
			model->passed_least[priority] += waits;
			model->passed_most[priority]++;
		}
	}
	model->passed_least[served] = 0;
	model->passed_most[served] = 0;
}

/* Return: how many periods this read stands for. */
static uint64_t rearm(struct model *model, struct model_timer *timer)
{
	struct twheel_request *request = &timer->request;
	uint64_t count = 1;

	if (request->missed == TWHEEL_MISSED_COUNT)
		count += (model->now_ns - request->time_ns) / request->period_ns;
	request->time_ns = saturating_sum(request->time_ns, count * request->period_ns);
	if (request->missed == TWHEEL_MISSED_DELAY &&
	    divide_up(time_after_slack(model, request), model->tick_us) <= now_tick(model))
		request->time_ns = saturating_sum(model->now_ns, request->period_ns);
	timer->time_us = time_after_slack(model, request);
	enqueue(model, timer);
	return count;
}

/* Check that @record may come next. Return: its timer, for model_claim(). */
struct model_timer model_deliver(struct model *model, const struct twheel_expiry *record)
{
	struct model_timer *timer = &model->timers[TWHEEL_ID_INDEX(record->id)];

	assert_true(model_is_due(model, timer));
	assert_int_equal(record->id, timer->request.id);
	assert_int_equal(record->deadline_ns, describe(model, timer).deadline_ns);
	check_turn(model, timer->request.priority);
	for (struct model_timer *other = model->timers; other < end_of(model); other++)
		if (is_waiting(other) && other->request.priority == timer->request.priority &&
		    must_precede(other, timer))
			fail_on_order(timer, other);

	if (timer->state == TWHEEL_ARMED)
		timer->state = TWHEEL_FIRED;
	assert_int_equal(record->count, timer->state == TWHEEL_FIRED ? 1 : rearm(model, timer));
	return *timer;
}

bool model_claim(struct model *model, const struct model_timer *delivered)
{
	struct model_timer *timer = &model->timers[TWHEEL_ID_INDEX(delivered->request.id)];

	if (timer->state != delivered->state)
		return false;
	if (timer->state == TWHEEL_PERIODIC)
		return timer->arming == delivered->arming;
	/* Records of two armings that are alike in everything are interchangeable. */
	if (timer->request.id != delivered->request.id || timer->time_us != delivered->time_us ||
	    timer->request.priority != delivered->request.priority)
		return false;
	timer->state = TWHEEL_IDLE;
	return true;
}

int model_cancel_all(struct model *model)
{
	int count = 0;

	for (struct model_timer *timer = model->timers; timer < end_of(model); timer++) {
		count += timer->state != TWHEEL_IDLE;
		timer->state = TWHEEL_IDLE;
	}
	return count;
}

int model_redeliver(struct model *model)
{
	int count = 0;

	for (struct model_timer *timer = model->timers; timer < end_of(model); timer++) {
		timer->may_have_requeued = true;
		if (timer->state == TWHEEL_FIRED) {
			timer->state = TWHEEL_ARMED;
			enqueue(model, timer);
			count++;
		}
	}
	return count;
}
