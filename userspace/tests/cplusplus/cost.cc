// SPDX-License-Identifier: MIT
/* For callgrind: the same moves by twheel.h and by twheel.hpp. Each checks for an error. */
#include <twheel.hpp>

#define TIMERS 1000
#define ROUNDS 100
#define HOUR   3600000000000

static twheel_timer objects[TIMERS];
static twheelpp::timer timers[TIMERS];

extern "C" [[gnu::noinline]] void start_in_c(twheel_timer *object, uint64_t deadline_ns)
{
	if (twheel_timer_start(object, deadline_ns) < 0)
		abort();
}

extern "C" [[gnu::noinline]] void start_in_cxx(twheelpp::timer *timer, int64_t deadline_ns)
{
	timer->start(twheelpp::time_point(std::chrono::nanoseconds(deadline_ns)));
}

int main()
{
	twheel_options options = {};

	options.engine = TWHEEL_ENGINE_MANUAL;
	twheelpp::wheel wheel(options);

	for (int i = 0; i < TIMERS; i++) {
		twheel_timeout_begin(
			wheel.get(), &objects[i], [](auto...) {}, HOUR);
		/* By way of a move, which must not make the wheel slower. */
		twheelpp::timer made(wheel, [] {});

		made.start_after(std::chrono::hours(1));
		timers[i] = std::move(made);
	}
	for (int64_t round = 1; round <= ROUNDS; round++) {
		for (twheel_timer &object : objects)
			start_in_c(&object, HOUR + round * 1000000);
		for (twheelpp::timer &timer : timers)
			start_in_cxx(&timer, HOUR + round * 1000000);
	}
}
