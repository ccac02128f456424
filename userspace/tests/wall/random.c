// SPDX-License-Identifier: MIT
/* Seeded steps, crowds and slow reads on the manual clock, against an array of deadlines. */
#include "fixture.h"

#define TIMERS 3000
#define ROUNDS 300
#define SEEDS  40

static struct timer {
	/* 0 while it is not armed. */
	uint64_t tick;
	uint64_t sequence;
	uint8_t priority;
	/* It was moved, or was due when the clock went back, or was armed in the past. */
	bool any_place, any_tick;
} timers[TIMERS];

static uint64_t seed, sequence, tick_ns;

static uint64_t now_tick(void)
{
	return now() / tick_ns;
}

static uint64_t random_ticks(void)
{
	return random_below(&seed, 2ULL << random_below(&seed, random_below(&seed, 4) ? 14 : 30));
}

static void arm_some(void)
{
	uint64_t count = random_below(&seed, 6) ? 3 : 1200;
	uint64_t first = now_tick() - 2 + random_ticks();
	uint64_t spread = 1 + (random_below(&seed, 2) ? random_ticks() : 0);
	uint8_t priority = random_below(&seed, 3);

	while (count--) {
		uint64_t id = random_below(&seed, TIMERS);
		uint64_t tick = first + random_below(&seed, spread);

		ARM(.id = id, .time_ns = tick * tick_ns, .priority = priority);
		timers[id] = (struct timer){
			.tick = tick,
			.sequence = sequence++,
			.priority = priority,
			.any_place = timers[id].tick,
			.any_tick = tick <= now_tick(),
		};
	}
}

static void step_back(void)
{
	for (struct timer *timer = timers; timer < timers + TIMERS; timer++)
		timer->any_place |= timer->tick <= now_tick();
	set_clock(now() - random_ticks() * tick_ns - 1);
}

/* A timer that was armed in the past, and is ahead again, takes its own tick's place. */
static void check_order(const struct timer *fired)
{
	for (const struct timer *other = timers; other < timers + TIMERS; other++) {
		if (!other->tick || other->priority != fired->priority || other->any_tick)
			continue;
		assert_true(other->tick >= fired->tick);
		if (other->tick == fired->tick && !other->any_place && !fired->any_place)
			assert_true(other->sequence >= fired->sequence);
	}
}

/* Return: whether it stopped for lack of records. */
static bool read_some(uint64_t most)
{
	struct twheel_expiry record;

	for (; most && twheel_read(wheel, &record, 1) == 1; most--) {
		struct timer *timer = &timers[record.id];

		assert_in_range(timer->tick, 1, now_tick());
		assert_int_equal(record.deadline_ns, timer->tick * tick_ns);
		assert_int_equal(twheel_claim(wheel, &record), 1);
		if (!timer->any_tick && !random_below(&seed, 8))
			check_order(timer);
		timer->tick = 0;
	}
	return most;
}

/* Whatever is left must be ahead, and no sooner than the wheel means to look. */
static void check_nothing_is_late(void)
{
	uint64_t due_ns = twheel_due_at(wheel);

	for (const struct timer *timer = timers; timer < timers + TIMERS; timer++)
		if (timer->tick)
			assert_true(timer->tick > now_tick() && timer->tick * tick_ns >= due_ns);
}

static void run_round(void)
{
	uint64_t due_ns = twheel_due_at(wheel);
	uint64_t id = random_below(&seed, TIMERS);

	switch (random_below(&seed, 10)) {
	case 0 ... 1:
		arm_some();
		break;
	case 2:
		assert_int_equal(twheel_cancel(wheel, id), !!timers[id].tick);
		timers[id].tick = 0;
		break;
	case 3:
		step_back();
		break;
	case 4:
		set_clock(now() + random_ticks() * tick_ns);
		break;
	case 5 ... 7:
		if (due_ns > now() && due_ns != TWHEEL_NEVER)
			let_pass(due_ns - now());
		break;
	default:
		if (read_some(random_below(&seed, 2) ? 5 : UINT64_MAX))
			check_nothing_is_late();
	}
}

static void random_steps_lose_no_timer_and_keep_the_order(void **state)
{
	for (uint64_t run = 0; run < SEEDS; run++) {
		seed = run;
		tick_ns = run % 2 ? TICK : TWHEEL_WALL_TICK_MIN_NS;
		memset(timers, 0, sizeof(timers));
		reopen(tick_ns);
		/* On a boundary of every level that the run reaches. */
		set_clock((TODAY / tick_ns >> 36 << 36) * tick_ns);
		for (int round = 0; round < ROUNDS; round++)
			run_round();
		set_clock(TODAY + 100 * YEAR);
		read_some(UINT64_MAX);
		check_nothing_is_late();
	}
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(random_steps_lose_no_timer_and_keep_the_order),
};

const struct group random_group = { "random", tests, COUNT_OF(tests) };
