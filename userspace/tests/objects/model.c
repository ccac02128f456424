// SPDX-License-Identifier: MIT
/*
 * Random calls, from the loop and from callbacks, some of which never return. A plain
 * model says what each call returns, and which timers have to be delivered.
 */
#include "fixture.h"

#define TIMERS	  48
#define DEPTH_MAX 3

struct timer {
	struct twheel_timer object;
	/* Odd ones are allocated ids. */
	uint64_t id;
	bool live, armed;
	/* Its callback is on the stack. */
	bool running;
	/* For a periodic timer, that of its next period. */
	uint64_t deadline_ns, period_ns;
};

static struct timer timers[TIMERS];
static uint64_t seed;
static jmp_buf way_out;
static int depth, deliveries, jumps;
static bool calm;

static void act(void);

static bool is_object(const struct timer *timer)
{
	return !((timer - timers) % 2);
}

static void expire(struct timer *timer, const struct twheel_expiry *expiry)
{
	assert_true(timer->live && timer->armed);
	assert_in_range(expiry->deadline_ns, timer->deadline_ns, twheel_now(wheel));
	if (timer->period_ns) {
		assert_int_equal(expiry->deadline_ns, timer->deadline_ns);
		timer->deadline_ns += expiry->count * timer->period_ns;
	} else {
		timer->armed = false;
	}
	deliveries++;
	if (calm)
		return;
	depth++;
	for (uint64_t calls = random_below(&seed, 3); calls; calls--)
		act();
	if (!random_below(&seed, 12))
		longjmp(way_out, 1);
	depth--;
}

static void on_object(void *context, struct twheel_timer *object,
		      const struct twheel_expiry *expiry)
{
	struct timer *timer = twheel_container_of(object, struct timer, object);
	const uint64_t life = timer->id;

	assert_ptr_equal(context, timers);
	assert_false(timer->running);
	timer->running = true;
	expire(timer, expiry);
	if (timer->id == life)
		timer->running = false;
}

static void on_id(void *context, const struct twheel_expiry *expiry)
{
	struct timer *timer = timers + 1;

	assert_ptr_equal(context, timers);
	while (timer->id != expiry->id || !timer->live) {
		timer += 2;
		assert_true(timer < timers + TIMERS);
	}
	expire(timer, expiry);
}

static void begin_or_end(struct timer *timer)
{
	if (timer->live)
		assert_int_equal(is_object(timer) ? twheel_timer_destroy(&timer->object) :
						    twheel_id_free(wheel, timer->id),
				 timer->armed);
	else if (is_object(timer))
		assert_int_equal(twheel_timer_init(wheel, &timer->object, on_object), 0);
	/* For an object, this only counts its lives. */
	timer->id = is_object(timer) || timer->live ? timer->id + 1 : new_id();
	timer->live = !timer->live;
	timer->armed = false;
	timer->running = false;
}

static uint64_t id_of(struct timer *timer)
{
	return is_object(timer) ? twheel_timer_id(&timer->object) : timer->id;
}

static void start(struct timer *timer)
{
	/* On a manual clock, these are reached too, by way of cascades. */
	const uint64_t far_ns = options.engine == TWHEEL_ENGINE_MANUAL ? 9 * SEC : FAR;
	const uint64_t delays[] = { 0, 2 * MSEC, far_ns, far_ns + random_below(&seed, far_ns) };
	struct twheel_request request = { .time_ns = twheel_now(wheel) };
	int ret;

	request.time_ns += delays[random_below(&seed, COUNT_OF(delays))];
	if (!random_below(&seed, 8)) {
		request.period_ns = far_ns / 8;
		request.missed = random_below(&seed, 2);
	} else if (!random_below(&seed, 4)) {
		request.time_ns = 0;
	}
	if (!is_object(timer) || !random_below(&seed, 16)) {
		request.id = id_of(timer);
		ret = twheel_arm(wheel, &request, NULL);
	} else if (request.period_ns) {
		ret = twheel_timer_arm(&timer->object, &request, NULL);
	} else {
		ret = twheel_timer_start(&timer->object, request.time_ns);
	}
	assert_int_equal(ret, timer->armed);
	timer->armed = true;
	timer->deadline_ns = request.time_ns;
	timer->period_ns = request.period_ns;
}

static void stop(struct timer *timer)
{
	assert_int_equal(is_object(timer) && random_below(&seed, 8) ?
				 twheel_timer_stop(&timer->object) :
				 twheel_cancel(wheel, id_of(timer)),
			 timer->armed);
	timer->armed = false;
}

static void deliver_somehow(void)
{
	/* Inside a callback, these may be left out. */
	const bool given = !depth || random_below(&seed, 2);
	twheel_handler *handler = given ? on_id : NULL;
	void *context = given ? timers : NULL;
	const uint64_t now_ns = twheel_now(wheel);
	struct twheel_expiry records[5];
	int ret;

	switch (random_below(&seed, 4)) {
	case 0:
		ret = twheel_dispatch(wheel, handler, context);
		break;
	case 1:
		ret = twheel_dispatch_until(wheel, now_ns - random_below(&seed, 3 * MSEC), handler,
					    context);
		break;
	case 2:
		ret = twheel_wait(wheel, now_ns, handler, context);
		break;
	default:
		ret = twheel_deliver(wheel, records, twheel_read(wheel, records, COUNT_OF(records)),
				     handler, context);
	}
	assert_true(ret >= 0);
}

static void cancel_all(void)
{
	int armed = 0;

	for (struct timer *timer = timers; timer < timers + TIMERS; timer++) {
		armed += timer->armed;
		timer->armed = false;
	}
	assert_int_equal(twheel_cancel_all(wheel), armed);
}

static void act(void)
{
	struct timer *timer = &timers[random_below(&seed, TIMERS)];
	const uint64_t dice = random_below(&seed, 1000);

	if (!timer->live || dice < 60)
		begin_or_end(timer);
	else if (dice < 600)
		start(timer);
	else if (dice < 750)
		stop(timer);
	else if (dice < 800 && is_object(timer))
		assert_int_equal(twheel_timer_active(&timer->object),
				 timer->armed || timer->running);
	else if (dice < 800)
		assert_int_equal(twheel_peek(wheel, timer->id, NULL), timer->armed);
	else if (dice < 820 && is_object(timer) && seed % 2)
		twheel_timer_set_priority(&timer->object, random_below(&seed, 3));
	else if (dice < 850)
		twheel_advance(wheel, random_below(&seed, 1ULL << random_below(&seed, 34)));
	else if (dice < 852)
		cancel_all();
	else if (depth < DEPTH_MAX)
		deliver_somehow();
}

static bool any_is_due(uint64_t now_ns)
{
	for (const struct timer *timer = timers; timer < timers + TIMERS; timer++)
		if (timer->armed && timer->deadline_ns <= now_ns)
			return true;
	return false;
}

/* Whatever has happened, a loop that goes by the descriptor gets all that is due. */
static void catch_up(void)
{
	const uint64_t now_ns = twheel_now(wheel);

	calm = true;
	wait_past(now_ns);
	twheel_dispatch(wheel, on_id, timers);
	while (any_is_due(now_ns)) {
		assert_true(is_readable(twheel_fd(wheel), 30000));
		twheel_dispatch(wheel, on_id, timers);
	}
	calm = false;
}

static void random_calls_match_a_plain_model(void **state)
{
	static int step;

	seed = 18 + options.flags;
	deliveries = 0;
	jumps = 0;
	step = 0;
	twheel_advance(wheel, SEC);
	if (setjmp(way_out)) {
		jumps++;
		for (struct timer *timer = timers; timer < timers + TIMERS; timer++)
			timer->running = false;
	}
	depth = 0;
	while (++step < (options.engine == TWHEEL_ENGINE_MANUAL ? 100000 : 10000)) {
		act();
		if (step % 500 == 0)
			catch_up();
	}
	for (struct timer *timer = timers; timer < timers + TIMERS; timer++)
		if (timer->live)
			begin_or_end(timer);
	assert_true(deliveries > 1000 && jumps > 50);
}

int run_model_tests(void)
{
	const struct CMUnitTest model[] = { TEST(random_calls_match_a_plain_model) };

	return cmocka_run_group_tests(model, NULL, NULL);
}
