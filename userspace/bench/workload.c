// SPDX-License-Identifier: MIT
/* The steps that workloads share. */
#include "workload.h"

#include <assert.h>
#include <stdio.h>

/* A wheel's ticks count from clock zero, so its slots start at multiples of these. */
#define LEVEL_2_NS (MSEC << 12)
#define LEVEL_3_NS (MSEC << 18)
#define PHASE_NS   (500 * MSEC)

struct run run;

static uint64_t inserting_ns;

bool workload_suits_all(const struct peer *peer)
{
	return true;
}

void workload_open(void (*fired)(uint32_t index))
{
	ledger_open(run.timers);
	loop_open(run.peer, &(struct peer_setup){ .timers = run.timers }, fired);
}

uint64_t workload_start(uint64_t span_ns)
{
	uint64_t slot_ns = divide_up(clock_now(), LEVEL_2_NS) * LEVEL_2_NS;

	/* Where waiting takes real time, wait for a boundary only if it is in the way. */
	if (meter_counted || slot_ns % LEVEL_3_NS + PHASE_NS + span_ns > LEVEL_3_NS)
		slot_ns = divide_up(slot_ns, LEVEL_3_NS) * LEVEL_3_NS;
	sleep_until(slot_ns + PHASE_NS);
	return slot_ns + PHASE_NS;
}

uint64_t workload_start_before_boundary(uint64_t lead_ns)
{
	uint64_t start_ns = divide_up(clock_now() + lead_ns, LEVEL_3_NS) * LEVEL_3_NS - lead_ns;

	sleep_until(start_ns);
	return start_ns;
}

uint32_t *workload_order(void)
{
	uint32_t *order = allocate(run.timers, sizeof(*order));

	for (uint32_t i = 0; i < run.timers; i++)
		order[i] = i;
	return order;
}

void workload_shuffle(uint32_t *order, uint32_t from, uint32_t to)
{
	uint32_t timers = run.timers;
	uint64_t random = run.random;

	for (uint32_t i = from; i < to; i++) {
		uint32_t other = i + random_below(&random, timers - i);
		uint32_t drawn = order[other];

		order[other] = order[i];
		order[i] = drawn;
	}
	run.random = random;
}

void workload_draw_deadlines(uint64_t from_ns, uint64_t span_ns)
{
	uint32_t timers = run.timers;
	uint64_t random = run.random;

	for (uint32_t i = 0; i < timers; i++)
		ledger_deadlines[i] = from_ns + random_below(&random, span_ns / USEC) * USEC;
	run.random = random;
}

void workload_insert_all(uint64_t now_ns)
{
	for (uint32_t i = 0; i < run.timers; i++)
		check(run.peer->insert(i, ledger_deadlines[i]), "insert");
}

void workload_move_all(uint64_t now_ns)
{
	for (uint32_t i = 0; i < run.timers; i++)
		check(run.peer->move(i, ledger_deadlines[i]), "move");
}

void workload_cancel_all(uint64_t now_ns)
{
	for (uint32_t i = 0; i < run.timers; i++) {
		check(run.peer->cancel(i), "cancel");
		ledger_deadlines[i] = 0;
	}
}

static void insert_all_timed(uint64_t now_ns)
{
	inserting_ns = meter_running_ns();
	workload_insert_all(now_ns);
	if (run.peer->flush)
		run.peer->flush();
	inserting_ns = meter_running_ns() - inserting_ns;
}

uint64_t workload_cost_of_delivery(uint64_t last_ns)
{
	/* The meter cannot be read once the timers are armed. */
	uint64_t busy_ns = meter_busy_ns();

	loop_at(0, insert_all_timed);
	loop_drain(last_ns + 2 * MSEC, run.timers);
	busy_ns = meter_busy_ns() - busy_ns;
	workload_verify();
	return busy_ns - inserting_ns;
}

void workload_verify(void)
{
	if (!run.peer->empty)
		ledger_verify(NULL);
}

void workload_record_lateness(void)
{
	uint64_t *late_ns = allocate(ledger_count(), sizeof(*late_ns));

	record_percentiles("", late_ns, ledger_verify(late_ns));
	free(late_ns);
}

void workload_record_lone_lateness(void)
{
	uint64_t *late_ns = allocate(ledger_count(), sizeof(*late_ns));

	ledger_verify(late_ns);
	record("late", UNIT_MICROSECONDS, (double)*late_ns / USEC);
	free(late_ns);
}

static void record_as(const char *prefix, const char *metric, enum unit unit, double value)
{
	struct figure *figure = &run.figures->items[run.figures->count++];

	assert(run.figures->count <= MOST_FIGURES);
	snprintf(figure->metric, sizeof(figure->metric), "%s%s", prefix, metric);
	figure->unit = unit;
	figure->value = value;
}

void record(const char *metric, enum unit unit, double value)
{
	record_as("", metric, unit, value);
}

void record_busy(const char *metric, enum unit unit, uint64_t busy_ns, double among)
{
	/* A meter with coarse steps can seem to go backwards. */
	record(metric, unit, (double)(int64_t)busy_ns / among);
	run.figures->items[run.figures->count - 1].noise = (double)meter_step_ns / among;
}

static int compare_times(const void *a, const void *b)
{
	uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

void sort_times(uint64_t *times_ns, size_t count)
{
	qsort(times_ns, count, sizeof(*times_ns), compare_times);
}

void record_percentiles(const char *prefix, uint64_t *late_ns, size_t count)
{
	static const struct {
		const char *metric;
		unsigned int per_mille;
	} ranks[] = { { "p50", 500 }, { "p99", 990 }, { "p99.9", 999 }, { "worst", 1000 } };
	uint64_t sum_ns = 0;

	if (!count)
		errx(EXIT_FAILURE, "no timer fired, so there is no lateness; use more timers");
	sort_times(late_ns, count);
	for (size_t i = 0; i < count; i++)
		sum_ns += late_ns[i];
	record_as(prefix, "mean", UNIT_MICROSECONDS, (double)sum_ns / count / USEC);
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++)
		record_as(prefix, ranks[i].metric, UNIT_MICROSECONDS,
			  (double)late_ns[divide_up(count * ranks[i].per_mille, 1000) - 1] / USEC);
}
