// SPDX-License-Identifier: MIT
/*
 * The whole table against the model, through the library's manual engine.
 * Usage: table [FIRST-SEED [SEEDS]]
 */
#include <stdlib.h>
#include <string.h>

#include "model.h"

#define STEPS	 1000
#define HELD	 64
#define MAX_READ 300

#define SEEDS 150
/* Most of the code is the same, and the suite is a quick one. */
#define SEEDS_WITH_FLAGS 30

struct held_record {
	struct twheel_expiry record;
	struct model_timer timer;
};

struct run {
	struct twheel *wheel;
	struct model model;
	uint64_t seed;
	/* Each run has habits of its own, so that some reach what an even mix would not. */
	uint32_t indexes, priorities, distance_bits, read_odds;
	uint64_t busy_ns, records;
	struct held_record held[HELD];
};

static uint64_t first_seed, seeds, current_seed;

static uint64_t below(struct run *run, uint64_t bound)
{
	return random_below(&run->seed, bound);
}

static bool one_in(struct run *run, uint64_t odds)
{
	return !below(run, odds);
}

static uint64_t distance_ns(struct run *run)
{
	return below(run, run->model.tick_us * USEC << below(run, run->distance_bits));
}

static uint64_t random_deadline(struct run *run, const struct model_timer *timer)
{
	uint64_t now_ns = run->model.now_ns;

	switch (below(run, 16)) {
	case 0:
		return one_in(run, 2) ? 0 : below(run, now_ns + 1);
	case 1:
		return one_in(run, 4) ? TWHEEL_NEVER - below(run, 2) : now_ns;
	case 2 ... 4:
		return timer->time_us < TWHEEL_WORD_TIME_NEVER ?
			       timer->time_us * USEC + distance_ns(run) :
			       now_ns;
	case 5 ... 7:
		return now_ns + distance_ns(run);
	default:
		return run->busy_ns + below(run, 2 * run->model.tick_us * USEC);
	}
}

static struct twheel_request random_request(struct run *run)
{
	static const uint32_t presence[] = { 0, TWHEEL_IF_ARMED, TWHEEL_IF_IDLE };
	static const uint32_t direction[] = { 0, TWHEEL_IF_EARLIER, TWHEEL_IF_LATER };
	uint32_t index = below(run, run->indexes);
	const struct model_timer *timer = &run->model.timers[index];
	struct twheel_request request = {
		.id = TWHEEL_ID(index, one_in(run, 8) ? below(run, 2) * 255 :
							TWHEEL_ID_TAG(timer->request.id)),
	};

	if (one_in(run, 5)) {
		request.op = one_in(run, 4) ? TWHEEL_OP_QUERY : TWHEEL_OP_CANCEL;
		return request;
	}
	request.time_ns = random_deadline(run, timer);
	request.priority = one_in(run, 3) ? below(run, run->priorities) : timer->request.priority;
	if (one_in(run, 6))
		request.flags = presence[below(run, 3)] | direction[below(run, 3)] |
				below(run, 2) * TWHEEL_FIRED_IS_IDLE;
	if (one_in(run, 10) && request.time_ns >= run->model.now_ns) {
		request.time_ns -= run->model.now_ns;
		request.flags |= TWHEEL_RELATIVE;
	}
	if (one_in(run, 10))
		request.slack_ns = distance_ns(run);
	if (one_in(run, 25)) {
		request.period_ns = 1 + distance_ns(run);
		request.missed = below(run, 3);
	}
	return request;
}

/* Use the plainest call that can express @request, as each has a path of its own. */
static void change_mapped(struct run *run, const struct twheel_request *request)
{
	struct twheel_result result, expected = model_apply(&run->model, request, true);
	int applied = expected.flags & TWHEEL_RESULT_APPLIED;
	int replaced = applied ? expected.state != TWHEEL_IDLE : -ECANCELED;

	if (applied && expected.state == TWHEEL_FIRED && (request->flags & TWHEEL_FIRED_IS_IDLE))
		replaced = 0;
	result = expected;
	if (request->op == TWHEEL_OP_CANCEL)
		assert_int_equal(twheel_cancel(run->wheel, request->id), applied);
	else if (request->op == TWHEEL_OP_QUERY)
		assert_int_equal(twheel_peek(run->wheel, request->id, &result), applied);
	else if (request->flags || request->slack_ns || request->period_ns || one_in(run, 8))
		assert_int_equal(twheel_arm(run->wheel, request, &result), replaced);
	else if (request->priority)
		assert_int_equal(twheel_insert_priority(run->wheel, request->id, request->time_ns,
							request->priority),
				 replaced);
	else
		assert_int_equal(twheel_insert(run->wheel, request->id, request->time_ns),
				 replaced);
	assert_memory_equal(&result, &expected, sizeof(result));
}

static void change_by_ioctl(struct run *run, size_t count)
{
	struct twheel_request requests[40] = { 0 };
	struct twheel_result results[40];

	for (size_t i = 0; i < count; i++)
		requests[i] = random_request(run);
	assert_int_equal(twheel_ioctl_batch(run->wheel, requests, results, count), 0);
	for (size_t i = 0; i < count; i++) {
		struct twheel_result expected = model_apply(&run->model, &requests[i], false);

		assert_memory_equal(&results[i], &expected, sizeof(expected));
	}
}

static void change_some(struct run *run, uint32_t count)
{
	while (count--) {
		struct twheel_request request = random_request(run);

		change_mapped(run, &request);
	}
}

static void claim(struct run *run, const struct held_record *held)
{
	if (held->record.count)
		assert_int_equal(twheel_claim(run->wheel, &held->record),
				 model_claim(&run->model, &held->timer));
}

static int read_some(struct run *run, size_t room)
{
	struct twheel_expiry records[MAX_READ];
	struct held_record batch[MAX_READ];
	bool due = model_any_due(&run->model);
	int count = twheel_read(run->wheel, records, room);

	assert_in_range(count, due, room);
	for (int i = 0; i < count; i++)
		batch[i] = (struct held_record){ records[i],
						 model_deliver(&run->model, &records[i]) };
	for (int i = 0; i < count; i++) {
		if (one_in(run, 4))
			run->held[below(run, HELD)] = batch[i];
		else
			claim(run, &batch[i]);
	}
	run->records += count;
	return count;
}

/* A timer that owes a record for each of countless periods would never let it end. */
static void catch_up(struct run *run)
{
	for (uint32_t index = 0; index < run->indexes; index++) {
		const struct model_timer *timer = &run->model.timers[index];
		struct twheel_request cancel = { .id = timer->request.id, .op = TWHEEL_OP_CANCEL };

		if (model_is_due(&run->model, timer) &&
		    timer->request.missed == TWHEEL_MISSED_BURST &&
		    (run->model.now_ns - timer->request.time_ns) / timer->request.period_ns > 20)
			change_mapped(run, &cancel);
	}
	while (read_some(run, 1 + below(run, MAX_READ)))
		;
}

static void advance(struct run *run, uint64_t delay_ns)
{
	run->model.now_ns += delay_ns;
	assert_int_equal(twheel_advance(run->wheel, delay_ns), 0);
	assert_int_equal(is_readable(twheel_fd(run->wheel), 0), model_any_due(&run->model));
	if (run->busy_ns < run->model.now_ns)
		run->busy_ns = run->model.now_ns + 8 * distance_ns(run);
}

static void compare_counts(struct run *run)
{
	struct twheel_stats stats, expected = { 0 };

	for (uint32_t index = 0; index < run->indexes; index++) {
		const struct model_timer *timer = &run->model.timers[index];

		expected.armed += timer->state == TWHEEL_ARMED || timer->state == TWHEEL_PERIODIC;
		expected.due += model_is_due(&run->model, timer);
		expected.unclaimed += timer->state == TWHEEL_FIRED;
	}
	assert_int_equal(twheel_get_stats(run->wheel, &stats), 0);
	assert_int_equal(stats.armed, expected.armed);
	assert_int_equal(stats.due, expected.due);
	assert_int_equal(stats.unclaimed, expected.unclaimed);
	assert_int_equal(stats.counters.fired, run->records);
}

static void do_something_rare(struct run *run)
{
	switch (below(run, 12)) {
	case 0:
		assert_int_equal(twheel_cancel_all(run->wheel), model_cancel_all(&run->model));
		break;
	case 1 ... 2:
		assert_int_equal(twheel_redeliver(run->wheel), model_redeliver(&run->model));
		break;
	case 3 ... 5:
		change_some(run, run->indexes);
		break;
	case 6 ... 7:
		run->indexes += below(run, MODEL_TIMERS - run->indexes + 1);
		break;
	case 8:
		compare_counts(run);
		break;
	default:
		catch_up(run);
	}
}

static void step(struct run *run)
{
	switch (below(run, 16)) {
	case 0 ... 4:
		change_some(run, 1 + below(run, 4));
		break;
	case 5 ... 6:
		change_by_ioctl(run, one_in(run, 8) ? below(run, 41) : 1);
		break;
	case 7:
		advance(run, below(run, 2 * run->model.tick_us * USEC));
		break;
	case 8:
		advance(run,
			one_in(run, 3) ? distance_ns(run) : (run->busy_ns - run->model.now_ns) / 2);
		break;
	case 9:
		claim(run, &run->held[below(run, HELD)]);
		break;
	case 10:
		if (one_in(run, 2))
			do_something_rare(run);
		break;
	default:
		if (one_in(run, run->read_odds))
			read_some(run, 1 + below(run, one_in(run, 4) ? MAX_READ : 8));
	}
	if (model_any_due(&run->model))
		assert_true(twheel_due(run->wheel));
}

static void start(struct run *run, uint32_t flags)
{
	static const uint64_t ticks_us[] = { 10, 10, 37, 1000 };
	struct twheel_options options = { .engine = TWHEEL_ENGINE_MANUAL, .flags = flags };

	run->model.any_order = flags & TWHEEL_SETUP_ANY_ORDER;
	run->model.tick_us = ticks_us[below(run, COUNT_OF(ticks_us))];
	run->indexes = 1 + below(run, one_in(run, 2) ? 20 : MODEL_TIMERS);
	run->priorities = one_in(run, 3) ? 1 : PRIORITIES;
	run->distance_bits = 2 + below(run, one_in(run, 4) ? 30 : 14);
	run->read_odds = 1 + below(run, 8);
	options.tick_ns = run->model.tick_us * USEC;
	assert_int_equal(twheel_open(&run->wheel, &options), 0);
	advance(run,
		(options.tick_ns << 6 * (1 + below(run, 6))) - below(run, 64 * options.tick_ns));
}

static void random_operations_match_the_model(void **state)
{
	const uint32_t flags = (uintptr_t)*state;
	const uint64_t count = seeds ? seeds : flags ? SEEDS_WITH_FLAGS : SEEDS;
	static struct run run;
	uint64_t records = 0, fair_turns = 0, late_turns = 0;

	for (uint64_t seed = first_seed; seed < first_seed + count; seed++) {
		current_seed = seed;
		memset(&run, 0, sizeof(run));
		run.seed = current_seed;
		start(&run, flags);
		for (int i = 0; i < STEPS; i++)
			step(&run);
		advance(&run, 4 * (run.model.tick_us * USEC << run.distance_bits));
		catch_up(&run);
		compare_counts(&run);
		twheel_close(run.wheel);
		records += run.records;
		fair_turns += run.model.fair_turns;
		late_turns += run.model.late_turns;
	}
	print_message("# %llu records, %llu of them by the fair share\n",
		      (unsigned long long)records, (unsigned long long)fair_turns);
	assert_true(records > 0 && fair_turns > 0);
	/* Only a class with a backlog of cascades has to wait for its turn. */
	assert_in_range(late_turns, 0, fair_turns / 100);
}

/* The next setting starts over, so a failure's seed has to be told now. */
static int tell_seed(void **state)
{
	print_message("# flags %#x ended on seed %llu\n", (unsigned int)(uintptr_t)*state,
		      (unsigned long long)current_seed);
	return 0;
}

#define WITH_FLAGS(description, flags)                                                      \
	{                                                                                   \
		.name = "random operations match the model, with " description,             \
		.test_func = random_operations_match_the_model, .teardown_func = tell_seed, \
		.initial_state = (void *)(uintptr_t)(flags)                                 \
	}

int main(int argc, char **argv)
{
	static const struct CMUnitTest table[] = {
		WITH_FLAGS("no flag", 0),
		WITH_FLAGS("any order", TWHEEL_SETUP_ANY_ORDER),
		WITH_FLAGS("one thread", TWHEEL_SETUP_ONE_THREAD),
		WITH_FLAGS("both flags", BOTH_FLAGS),
	};

	if (argc > 1)
		first_seed = strtoull(argv[1], NULL, 0);
	if (argc > 2)
		seeds = strtoull(argv[2], NULL, 0);
	return cmocka_run_group_tests(table, NULL, NULL);
}
