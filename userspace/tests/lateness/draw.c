// SPDX-License-Identifier: MIT
/* Loads of every shape, from a seed. */
#include <inttypes.h>
#include <stdio.h>

#include "load.h"

/* The longest slot whose boundary is waited for. Longer ones need a wall clock. */
#define LONGEST_WAIT_NS (50 * SEC)
#define PROBES		200
/* No more ticks of a ticker than this, which would only take the emulator's time. */
#define MOST_PERIODS 1500

static uint64_t state;

static bool one_in(uint32_t chances)
{
	return !random_below(&state, chances);
}

/* Each order of magnitude from @least to @most is about as likely. */
static uint64_t any_scale(uint64_t least, uint64_t most)
{
	uint32_t doublings = 64 - __builtin_clzll(most / least | 1);
	uint64_t scale = least << random_below(&state, doublings);
	uint64_t value = scale + scale * random_below(&state, 1024) / 1024;

	return value < most ? value : most;
}

static enum twheel_priority any_priority(void)
{
	return one_in(2) ? TWHEEL_PRIORITY_NORMAL : random_below(&state, 3);
}

static void draw_loop(struct load *load, enum twheel_engine engine)
{
	static const uint64_t ticks_us[] = { 10, 40, 250, 1000, 1000, 1000, 4000, 100000 };
	uint64_t tick_ns = ticks_us[random_below(&state, ARRAY_SIZE(ticks_us))] * USEC;

	load->level = 1 + random_below(&state, TWHEEL_LEVELS - 1);
	load->options.engine = engine;
	load->options.flags = one_in(2) ? 0 : random_below(&state, 4) * TWHEEL_SETUP_ANY_ORDER;
	if (tick_ns << 6 * load->level > LONGEST_WAIT_NS) {
		load->options.flags |= TWHEEL_SETUP_REALTIME;
		tick_ns = divide_up(tick_ns, TWHEEL_WALL_TICK_MIN_NS) * TWHEEL_WALL_TICK_MIN_NS;
	}
	load->options.tick_ns = tick_ns;
	load->wheels = one_in(4) ? any_scale(2, MOST_WHEELS) : 1;
	load->objects = one_in(3);
	load->work_ns = one_in(2) ? 0 : any_scale(100 * USEC, 20 * MSEC);
	load->handler_ns = one_in(3) ? any_scale(USEC, 100 * USEC) : 0;
}

static struct group draw_crowd(uint32_t timers)
{
	/* The notice that docs/promises.md asks for. */
	const uint64_t notice_ns = 2 * USEC * timers + 10 * MSEC;
	const uint64_t timeout_ns = any_scale(notice_ns, 30 * SEC);
	struct group crowd = { .priority = any_priority(), .scattered = one_in(2) };

	crowd.due_ns = BOUNDARY + any_scale(USEC, 200 * MSEC) - (one_in(4) ? 100 * MSEC : 0);
	crowd.spread_ns = one_in(3) ? 0 : any_scale(100 * USEC, SEC);
	crowd.started_ns = crowd.due_ns - timeout_ns;
	if (one_in(3))
		return crowd;
	crowd.changes = 1;
	crowd.before_ns = any_scale(MSEC, timeout_ns);
	crowd.together = one_in(3);
	if (one_in(3))
		return crowd;
	/* Out of the way for good; or a little at a time, as busy connections are. */
	crowd.moved_by_ns = 60 * SEC;
	if (one_in(2)) {
		crowd.changes += random_below(&state, 3);
		crowd.moved_by_ns = crowd.spread_ns + any_scale(MSEC, 300 * MSEC);
	}
	return crowd;
}

static void describe(const struct load *load, uint64_t seed)
{
	printf("# seed %" PRIu64 ": %u wheels of %s, flags %#x, level %u; in us: tick %" PRIu64
	       ", work %" PRIu64 ", handler %" PRIu64 "\n",
	       seed, load->wheels, load->objects ? "objects" : "ids", load->options.flags,
	       load->level, (uint64_t)(load->options.tick_ns / USEC),
	       (uint64_t)(load->work_ns / USEC), (uint64_t)(load->handler_ns / USEC));
	for (uint32_t i = 0; i < load->group_count; i++) {
		const struct group *group = &load->groups[i];

		printf("#   %u of priority %u; in ms: started %.1f, due %.1f + %.1f, ",
		       group->count, group->priority,
		       (double)(int64_t)(group->started_ns - BOUNDARY) / MSEC,
		       (double)(int64_t)(group->due_ns - BOUNDARY) / MSEC,
		       (double)group->spread_ns / MSEC);
		printf("period %.1f, changed %u times%s %.1f before, by %.1f\n",
		       (double)group->period_ns / MSEC, group->changes,
		       group->together ? " together" : "", (double)group->before_ns / MSEC,
		       (double)group->moved_by_ns / MSEC);
	}
}

struct load load_draw(enum twheel_engine engine, uint64_t seed, uint32_t most_timers)
{
	struct load load = { .end_ns = BOUNDARY };
	uint64_t first_ns = BOUNDARY, started_ns = 0, length_ns;
	uint32_t timers, crowds;

	state = seed * 0x9e3779b97f4a7c15ULL;
	draw_loop(&load, engine);
	timers = any_scale(most_timers / 64 + 1, most_timers);
	crowds = 1 + random_below(&state, 4);
	while (load.group_count < crowds) {
		struct group crowd = draw_crowd(timers);
		uint64_t last_ns = crowd.due_ns + crowd.spread_ns;

		crowd.count = timers / crowds / load.wheels + 1;
		last_ns += crowd.moved_by_ns < 60 * SEC ? crowd.changes * crowd.moved_by_ns : 0;
		first_ns = crowd.due_ns < first_ns ? crowd.due_ns : first_ns;
		started_ns = crowd.started_ns > started_ns ? crowd.started_ns : started_ns;
		load.end_ns = last_ns > load.end_ns ? last_ns : load.end_ns;
		load.groups[load.group_count++] = crowd;
	}
	first_ns -= 64 * MSEC;
	load.end_ns += 10 * MSEC + load.options.tick_ns;
	length_ns = load.end_ns - first_ns;

	/* Probes are started last, so that each is behind the crowds in its slot. */
	for (uint32_t priority = 0; priority < 3; priority++) {
		bool used = one_in(4);

		for (uint32_t i = 0; i < crowds; i++)
			used |= load.groups[i].priority == priority;
		if (used)
			load.groups[load.group_count++] = (struct group){
				.count = PROBES / load.wheels + 1,
				.priority = priority,
				.started_ns = started_ns,
				.due_ns = first_ns + any_scale(USEC, MSEC),
				.spread_ns = length_ns - MSEC,
			};
	}
	if (one_in(3))
		load.groups[load.group_count++] = (struct group){
			.count = 1,
			.priority = random_below(&state, 3),
			.started_ns = first_ns,
			.due_ns = first_ns,
			.period_ns = any_scale(MSEC, 10 * MSEC) +
				     length_ns * load.wheels / MOST_PERIODS / MSEC * MSEC,
		};
	describe(&load, seed);
	return load;
}
