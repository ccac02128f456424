/* SPDX-License-Identifier: MIT */
/* Making, moving and destroying wheels and timers. The sanitizers judge much of this. */
#include <fcntl.h>
#include <functional>
#include <optional>

static_assert(std::is_nothrow_move_constructible_v<timer> && !std::is_copy_constructible_v<timer>);
static_assert(std::is_nothrow_move_assignable_v<wheel> && !std::is_copy_constructible_v<wheel>);
static_assert(sizeof(timer) == sizeof(void *));

static void assert_empty(timer &empty)
{
	assert(!empty && !empty.active() && !empty.stop());
	assert(error_of([&] { empty.start(past); }) == EINVAL);
	assert(error_of([&] { empty.start_after(1s); }) == EINVAL);
	assert(error_of([&] { empty.start_every(1s); }) == EINVAL);
}

TEST(a_timer_starts_stops_and_fires)
{
	wheel w(options);
	int calls = 0;
	timer t(w, [&] { calls++; });

	assert(twheel_get_engine(w.get()) == options.engine && w.fd() == twheel_fd(w.get()));
	assert(t && !t.active() && w.due_at() == twheelpp::time_point::max() && !w.due());
	assert(!t.start_after(1h) && t.start(w.now() + 2h) && t.active());
	assert(w.dispatch() == 0 && t.stop() && !t.stop());
	assert(!t.start(past));
	await_readable(w.fd());
	assert(w.due() && w.due_at() < twheelpp::time_point::max());
	assert(w.dispatch() == 1 && calls == 1 && !t.active());
}

static int plain_calls;

static void plain_function()
{
	plain_calls++;
}

TEST(any_callable_will_do)
{
	struct alignas(128) aligned {
		[[nodiscard]] int operator()()
		{
			assert(reinterpret_cast<uintptr_t>(this) % 128 == 0);
			return ++plain_calls;
		}
	};
	const std::function<void()> copied = plain_function;
	wheel w(options);
	timer timers[] = {
		{ w, plain_function },
		{ w, copied },
		{ w, std::ref(copied) },
		{ w, aligned() },
		{ w, [one = std::make_unique<int>(1)]() mutable { plain_calls += *one; } },
		{ w, [](const twheel_expiry &expiry) { plain_calls += expiry.count == 1; } },
		{ w, [](auto expiry) { plain_calls += expiry.count == 1; } },
	};

	for (timer &t : timers)
		t.start(past);
	deliver(w, 7);
	assert(plain_calls == 7 && copied);
}

TEST(a_failure_throws_and_keeps_nothing)
{
	const auto token = std::make_shared<int>();
	twheel_options chosen = options;

	chosen.tick_ns = 1;
	try {
		wheel refused(chosen);
		abort();
	} catch (const std::system_error &error) {
		assert(error.code().value() == EDOM && strstr(error.what(), "the tick must be"));
	}
	chosen.tick_ns = 0;
	chosen.limit = 1;

	wheel w(chosen);
	timer only(w, [] {});

	assert(error_of([&] { timer second(w, [token] {}); }) == ENOSPC);
	assert(token.use_count() == 1);
}

TEST(a_timer_may_go_first)
{
	const auto token = std::make_shared<int>();
	wheel w(options);

	timer(w, [token] { abort(); }).start(past);
	assert(token.use_count() == 1 && w.wait_for(5ms) == 0);
}

TEST(a_wheel_may_go_first)
{
	std::optional<wheel> w(options);
	const int fd = w->fd();
	std::vector<timer> timers(1000);

	for (timer &t : timers)
		t = timer(*w, abort);
	timers[0].start(past);
	timers[999].start_every(1h);
	w.reset();
	assert(fcntl(fd, F_GETFD) == -1);
	for (timer &t : timers)
		assert_empty(t);
}

TEST(a_moved_wheel_keeps_its_timers_and_ends_those_it_replaces)
{
	twheel *handle;

	assert(!twheel_open(&handle, &options));
	wheel first = wheel::adopt(handle), second(options);
	timer kept(first, [] {}), replaced(second, abort);

	kept.start(past);
	replaced.start(past);
	second = std::move(first);
	assert(second.get() == handle);
	assert_empty(replaced);
	deliver(second, 1);
}

TEST(moved_timers_keep_their_order)
{
	wheel w(options);
	const auto deadline = w.now() + 20ms;
	std::vector<timer> timers;
	int next = 0;

	for (int i = 0; i < 300; i++)
		timers.emplace_back(w, [&next, i] { assert(next++ == i); }).start(deadline);
	deliver(w, 300);
	assert(next == 300);
}

TEST(assignment_ends_the_old_timer)
{
	wheel w(options);
	timer from(w, [] {}), to(w, abort), &same = to, never_made;

	from.start(past);
	to.start(past);
	to = std::move(from);
	to = std::move(same);
	assert_empty(from);
	assert_empty(never_made);
	deliver(w, 1);
}

/* What a callback can do to its surroundings. Each is tried with a return and with a throw. */
struct scene {
	std::unique_ptr<wheel> w = std::make_unique<wheel>(options);
	std::unique_ptr<timer> self, other;
	timer elsewhere;
	int other_calls = 0;
};

/* Return: whether the callable outlived its call. */
static bool play(scene &s, void (*act)(scene &), bool throws)
{
	auto token = std::make_shared<int>();
	const std::weak_ptr<int> watch = token;
	bool acted = false, caught = false;

	s.self = std::make_unique<timer>(*s.w, [&, act, throws, token = std::move(token)] {
		act(s);
		acted = token.use_count() == 1;
		if (throws)
			throw 7;
	});
	s.other = std::make_unique<timer>(*s.w, [&s] { s.other_calls++; });
	assert(!twheel_timer_set_priority(s.self->get(), TWHEEL_PRIORITY_HIGH));
	s.self->start(past);
	s.other->start(past);
	try {
		s.w->wait();
	} catch (int) {
		caught = true;
	}
	assert(acted && caught == throws);
	while (s.w && s.w->wait_for(5ms))
		;
	return !watch.expired();
}

static void expect(void (*act)(scene &), bool outlives, int other_calls)
{
	for (bool throws : { false, true }) {
		scene s;

		assert(play(s, act, throws) == outlives && s.other_calls == other_calls);
	}
}

TEST(an_exception_loses_no_other_timer)
{
	expect([](scene &) {}, true, 1);
}

TEST(a_callback_may_destroy_or_replace_its_timer)
{
	expect([](scene &s) { s.self.reset(); }, false, 1);
	expect([](scene &s) { *s.self = timer(*s.w, abort); }, false, 1);
}

TEST(a_callback_may_move_its_timer)
{
	expect(
		[](scene &s) {
			s.elsewhere = std::move(*s.self);
			s.self.reset();
			assert(!s.elsewhere.start_after(1h));
		},
		true, 1);
}

TEST(a_callback_may_destroy_a_timer_of_its_batch)
{
	expect([](scene &s) { s.other.reset(); }, true, 0);
}

TEST(a_callback_may_destroy_or_move_the_wheel)
{
	expect([](scene &s) { s.w.reset(); }, true, 0);
	expect([](scene &s) { s.w.reset(), s.self.reset(); }, false, 0);
	expect([](scene &s) { s.self.reset(), s.w.reset(); }, false, 0);
	expect([](scene &s) { s.w = std::make_unique<wheel>(std::move(*s.w)); }, true, 1);
}

TEST(an_inner_callback_may_destroy_the_outer_timer)
{
	expect(
		[](scene &s) {
			*s.other = timer(*s.w, [&s] { s.self.reset(); });
			s.other->start(past);
			deliver(*s.w, 1);
		},
		false, 0);
}

TEST(a_callable_may_own_the_wheel)
{
	auto owned = std::make_unique<wheel>(options);
	wheel &w = *owned;
	timer t;

	t = timer(w, [&t, owned = std::move(owned)] { t = timer(); });
	t.start(past);
	assert(w.wait() == 1);
	assert_empty(t);
}
