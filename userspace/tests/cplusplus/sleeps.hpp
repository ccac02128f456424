/* SPDX-License-Identifier: MIT */
/* The awaitable sleep. */

/* Runs at once, is destroyed with this object, and lets exceptions out. */
struct task {
	struct promise_type {
		task get_return_object()
		{
			return task(std::coroutine_handle<promise_type>::from_promise(*this));
		}
		std::suspend_never initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
			throw;
		}
	};

	explicit task(std::coroutine_handle<> made) : coroutine(made)
	{
	}
	task(task &&other) : coroutine(std::exchange(other.coroutine, nullptr))
	{
	}
	~task()
	{
		if (coroutine)
			coroutine.destroy();
	}

	std::coroutine_handle<> coroutine;
};

static task after(twheelpp::sleeper sleep, std::function<void()> then)
{
	co_await sleep;
	then();
}

static bool has_objects(const wheel &w)
{
	uint64_t cursor = 0;

	return twheel_timer_next(w.get(), &cursor);
}

static task sleep_in_each_way(wheel &w)
{
	const auto begin = w.now();
	auto twice = twheelpp::sleep_for(w, -1s);

	co_await twheelpp::sleep_for(w, 5ms);
	assert(w.now() >= begin + 5ms);
	co_await twheelpp::sleep_until(w, begin + 10ms);
	assert(w.now() >= begin + 10ms);
	co_await twice;
	co_await twice;
	assert(!has_objects(w));
}

TEST(a_dispatch_ends_each_sleep)
{
	wheel w(options);
	const task sleeping = sleep_in_each_way(w);

	deliver(w, 4);
	assert(sleeping.coroutine.done());
}

TEST(a_sleeping_coroutine_may_be_destroyed)
{
	wheel w(options);

	after(twheelpp::sleep_until(w, past), abort);
	assert(!has_objects(w) && w.wait_for(5ms) == 0);
}

TEST(also_by_another_of_its_batch)
{
	wheel w(options);
	const auto deadline = w.now() + 20ms;
	std::optional<task> second;
	const task first = after(twheelpp::sleep_until(w, deadline), [&] { second.reset(); });

	second.emplace(after(twheelpp::sleep_until(w, deadline), abort));
	deliver(w, 1);
	assert(w.wait_for(5ms) == 0);
}

TEST(a_coroutine_may_destroy_the_wheel_under_another)
{
	std::optional<wheel> w(options);
	const task left = after(twheelpp::sleep_for(*w, std::chrono::hours::max()), abort);
	const task closing = after(twheelpp::sleep_for(*w, 1ms), [&] { w.reset(); });

	assert(w->wait() == 1);
	assert(!w && closing.coroutine.done() && !left.coroutine.done());
}

TEST(a_coroutines_exception_passes_through_the_dispatch)
{
	wheel w(options);
	const task throwing = after(twheelpp::sleep_until(w, past),
				    [] { throw std::system_error(EIO, std::generic_category()); });

	assert(error_of([&] { w.wait(); }) == EIO && !has_objects(w));
}

static task note_error(wheel &w, int &noted)
{
	try {
		co_await twheelpp::sleep_for(w, 1s);
	} catch (const std::system_error &error) {
		noted = error.code().value();
	}
}

TEST(a_sleep_that_fails_throws_in_the_coroutine)
{
	twheel_options chosen = options;
	int noted = 0;

	chosen.limit = 1;
	wheel w(chosen);
	const timer only(w, abort);

	assert(note_error(w, noted).coroutine.done() && noted == ENOSPC);
}
