/* SPDX-License-Identifier: MIT */
/* From std::chrono to nanoseconds, and waiting. */
#include <csignal>
#include <limits>

using std::chrono::duration;
using twheelpp::detail::to_ns;

static_assert(to_ns(0s) == 0 && to_ns(-1ns) == 0 && to_ns(std::chrono::hours::min()) == 0);
static_assert(to_ns(90min) == 5400000000000 && to_ns(duration<uint8_t>(255)) == 255000000000);
static_assert(to_ns(18446744073s) == 18446744073000000000U && to_ns(18446744074s) == TWHEEL_NEVER);
static_assert(to_ns(duration<int, std::pico>(1000)) == 1);
static_assert(to_ns(duration<int, std::pico>(1001)) == 2);
static_assert(to_ns(duration<int, std::ratio<1, 3>>(4)) == 1333333334);
static_assert(to_ns(duration<int64_t, std::ratio<1, 3>>(55340232222)) == TWHEEL_NEVER);
static_assert(to_ns(duration<uint64_t, std::milli>::max()) == TWHEEL_NEVER);
static_assert(to_ns(0.25s) == 250000000 && to_ns(duration<double>(0.1)) == 100000000);
static_assert(to_ns(0.1ns) == 1 && to_ns(-0.5s) == 0 && to_ns(1e11s) == TWHEEL_NEVER);

/* The deadline that the wheel has for a timer. */
static uint64_t deadline_of(const wheel &w, const timer &t)
{
	twheel_result result;

	assert(twheel_peek(w.get(), twheel_timer_id(t.get()), &result) == 1);
	return result.deadline_ns;
}

TEST(a_time_that_is_too_large_means_never)
{
	wheel w(options);
	timer t(w, abort);

	t.start(twheelpp::time_point::max());
	assert(deadline_of(w, t) == TWHEEL_NEVER);
	t.start(twheelpp::wheel_time<std::chrono::hours>::max());
	assert(deadline_of(w, t) == TWHEEL_NEVER);
	t.start_after(std::chrono::seconds::max());
	assert(deadline_of(w, t) == TWHEEL_NEVER);
	t.start_after(duration<float>(std::numeric_limits<float>::infinity()));
	assert(deadline_of(w, t) == TWHEEL_NEVER);
	t.start_every(std::chrono::hours::max());
	assert(deadline_of(w, t) == TWHEEL_NEVER && w.wait_for(5ms) == 0);
}

TEST(a_negative_time_is_due)
{
	wheel w(options);
	timer t(w, [] {});

	t.start(w.now() - 24h * 365 * 100);
	deliver(w, 1);
	t.start_after(std::chrono::hours::min());
	deliver(w, 1);
	t.start_after(duration<double>(std::numeric_limits<double>::quiet_NaN()));
	deliver(w, 1);
	assert(error_of([&] { t.start_every(-1s); }) == EINVAL);
	assert(w.wait_for(-1h) == 0 && w.wait_until(twheelpp::time_point::min()) == 0);
}

TEST(periods_are_counted_and_never_early)
{
	wheel w(options);
	const auto begin = w.now();
	int periods = 0;
	timer t(w, [&](const twheel_expiry &expiry) { periods += static_cast<int>(expiry.count); });

	t.start_every(2.5ms);
	while (periods < 4)
		w.wait_for(std::chrono::hours::max());
	assert(w.now() - begin >= periods * 2.5ms);
}

TEST(a_wait_ends_at_its_deadline)
{
	wheel w(options);
	const auto deadline = w.now() + 10ms;

	assert(w.wait_until(deadline) == 0 && w.now() >= deadline);
}

static void wait_on_a_manual_clock(wheel &w)
{
	w.advance(1.5s);
	w.advance(-1s);
	assert(w.now() == past + 1500ms);
	assert(error_of([&] { w.wait_until(w.due_at()); }) == EDEADLK);
}

static void wait_for_a_signal(wheel &w)
{
	const pthread_t waiter = pthread_self();
	std::atomic<bool> done = false;

	assert(error_of([&] { w.advance(1s); }) == EOPNOTSUPP);
	signal(SIGUSR1, [](int) {});
	std::thread sender([&] {
		for (; !done; std::this_thread::sleep_for(5ms))
			pthread_kill(waiter, SIGUSR1);
	});
	assert(w.wait() == 0);
	done = true;
	sender.join();
}

TEST(a_wait_for_nothing_ends_as_its_clock_allows)
{
	wheel w(options);

	(options.engine == TWHEEL_ENGINE_MANUAL ? wait_on_a_manual_clock : wait_for_a_signal)(w);
}
