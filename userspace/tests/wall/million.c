// SPDX-License-Identifier: MIT
/* Steps under a million timers. The function-graph tracer times the work under the lock. */
#include "fixture.h"

#define TIMERS	1000000
#define TRACING "/sys/kernel/tracing/"
/* What a pass through moved timers can take on any clock; see docs/performance.md. */
#define LONGEST_HOLD_US 45
/* Every slot of the six levels is still ahead. */
#define START ((TODAY / TICK >> 36 << 36) * TICK)

static void set_tracing(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static void start_tracing(void)
{
	set_tracing(TRACING "current_tracer", "nop");
	set_tracing(TRACING "buffer_size_kb", "16384");
	set_tracing(TRACING "set_ftrace_filter", "tw_wall_follow tw_pass_run tw_delivery_collect");
	set_tracing(TRACING "tracing_thresh", "1");
	set_tracing(TRACING "current_tracer", "function_graph");
}

/* Following a step and the call after it share one hold. The trace then starts anew. */
static void check_holds(const char *what)
{
	FILE *trace = fopen(TRACING "trace", "r");
	double longest = 0, following = 0;
	char line[256];

	assert_non_null(trace);
	while (fgets(line, sizeof(line), trace)) {
		char *unit = strstr(line, " us ");
		double us;

		if (!unit)
			continue;
		*unit = '\0';
		us = following + strtod(strrchr(line, ' '), NULL);
		following = strstr(unit + 1, "tw_wall_follow") ? us : 0;
		longest = us > longest ? us : longest;
	}
	fclose(trace);
	set_tracing(TRACING "trace", "");
	print_message("# %s: the longest hold is %.1f us\n", what, longest);
	assert_in_range((uint64_t)(longest * 1000), 1, LONGEST_HOLD_US * 1000);
}

/* Return: how many were due. */
static uint64_t read_in_order(void)
{
	static struct twheel_expiry records[4096];
	struct twheel_expiry last[3] = { 0 };
	uint64_t total = 0;

	for (int count; (count = twheel_read(wheel, records, COUNT_OF(records))); total += count) {
		uint64_t now_ns = now();

		assert_true(count > 0);
		for (const struct twheel_expiry *record = records; record < records + count;
		     record++) {
			struct twheel_expiry *before = &last[record->id % 3];

			if (record->deadline_ns > now_ns ||
			    record->deadline_ns < before->deadline_ns ||
			    (record->deadline_ns == before->deadline_ns &&
			     record->id <= before->id))
				fail_msg("timer %llu is early or out of order", record->id);
			*before = *record;
		}
	}
	return total;
}

/* Each priority has timers in every slot of levels 1 to 5, and most are in a crowd just ahead. */
static void fill(void)
{
	uint64_t seed = 1;

	set_clock(START - HOUR);
	for (uint64_t id = 0; id < TIMERS; id++) {
		uint64_t ticks =
			id % 16 ? 4096 + random_below(&seed, 1024) :
				  (1 + random_below(&seed, 63))
					  << 6 * (1 + random_below(&seed, TWHEEL_LEVELS - 1));

		if (twheel_insert_priority(wheel, id, START + ticks * TICK, id % 3))
			fail_msg("timer %llu was refused", (unsigned long long)id);
	}
}

static void no_step_holds_the_lock_longer_than_other_work(void **state)
{
	uint64_t fired;

	fill();
	start_tracing();
	set_clock(START);
	/* Time for the wheel to catch up. The first timer is 64 ticks off. */
	let_pass(50 * TICK);
	set_clock(START - SEC);
	expect_nothing_for(SEC / 2);
	check_holds("forward an hour, and back a second with five levels full");

	set_clock(START);
	assert_int_equal(twheel_sleep_until(wheel, START + 4095 * TICK), 0);
	fired = read_in_order();
	set_clock(IN_1970);
	expect_nothing_for(SEC);
	check_holds("back to 1970, with a precascaded crowd");

	set_clock(TODAY + 100 * YEAR);
	assert_int_equal(fired + read_in_order(), TIMERS);
	check_holds("forward 156 years, past every timer");
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(no_step_holds_the_lock_longer_than_other_work),
};

const struct group million_group = { "million", tests, COUNT_OF(tests) };
