/* SPDX-License-Identifier: MIT */
/*
 * libtwheel for C++17, with an awaitable sleep from C++20 on. See libtwheel(3).
 *
 *   twheelpp::wheel wheel;
 *   twheelpp::timer idle(wheel, [&] { hang_up(); });
 *
 *   idle.start(wheel.now() + 30s);    and again whenever the deadline moves
 *   wheel.dispatch();                 when wheel.fd() is readable
 *
 * A wheel and its timers may be moved, and destroyed in either order, also by a callback.
 * What a callback throws comes out of the dispatch, and the next one delivers the rest.
 * A call that fails throws std::system_error, or aborts if exceptions are off.
 *
 * Each member is the call of that name in twheel.h, with the same rules for threads.
 * get() gives the C object, for the calls that are not here.
 */
#ifndef TWHEEL_HPP
#define TWHEEL_HPP

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>
#include <type_traits>
#include <utility>

#include <twheel.h>

#if defined(__cpp_impl_coroutine) && __has_include(<coroutine>)
#include <coroutine>
#define TWHEEL_HAS_COROUTINES 1
#endif

/* "twheel" is taken, by the struct. */
namespace twheelpp
{

/* Each wheel chooses its clock, so wheel::now() reads it, and no other clock's times convert. */
struct wheel_clock {
	using duration = std::chrono::nanoseconds;
};

template <class Duration> using wheel_time = std::chrono::time_point<wheel_clock, Duration>;
/* Its max() means never. */
using time_point = wheel_time<std::chrono::nanoseconds>;

namespace detail
{

[[noreturn, gnu::cold, gnu::noinline]] inline void fail(int error, const char *what)
{
#ifdef __cpp_exceptions
	throw std::system_error(-error, std::generic_category(), what);
#else
	errno = -error;
	std::perror(what);
	std::abort();
#endif
}

inline int check(int ret, const char *what)
{
	if (ret < 0)
		fail(ret, what);
	return ret;
}

constexpr uint64_t add(uint64_t a, uint64_t b) noexcept
{
	return a > TWHEEL_NEVER - b ? TWHEEL_NEVER : a + b;
}

/* Rounds up, so that no timer is early. std::chrono::ceil() would overflow. */
template <class Rep, class Period>
constexpr uint64_t to_ns(std::chrono::duration<Rep, Period> time) noexcept
{
	using scale = std::ratio_divide<Period, std::nano>;
	constexpr uint64_t num = scale::num, den = scale::den;

	if constexpr (std::is_integral_v<Rep> && sizeof(Rep) <= 8 && num <= TWHEEL_NEVER / den) {
		const uint64_t count = time.count() > 0 ? static_cast<uint64_t>(time.count()) : 0;

		if (count / den > TWHEEL_NEVER / num)
			return TWHEEL_NEVER;
		return add(count / den * num, (count % den * num + den - 1) / den);
	} else {
		const auto ns = static_cast<std::common_type_t<Rep, double>>(time.count()) * num /
				den;

		if (ns >= 0x1p64)
			return TWHEEL_NEVER;
		const uint64_t whole = ns > 0 ? static_cast<uint64_t>(ns) : 0;

		return whole + (static_cast<decltype(ns)>(whole) < ns);
	}
}

constexpr time_point to_time_point(uint64_t ns) noexcept
{
	return ns > INT64_MAX ? time_point::max() : time_point(std::chrono::nanoseconds(ns));
}

/*
 * A timer's object and callable stay in one place on the heap. Moving the object would slow
 * the whole wheel down, and the callable may be running when its timer is moved or destroyed.
 */
struct node {
	/* First, for node_of(). */
	twheel_timer object;
	void (*dispose)(node *);
	bool running;
	/* Its timer has gone, so the call that is running disposes of it. */
	bool orphaned;
};

/* Stands in for a null pointer, which a start would have to test for. It is never written. */
inline node no_node;

inline node *node_of(twheel_timer *object) noexcept
{
	return reinterpret_cast<node *>(object);
}

class running_scope
{
public:
	explicit running_scope(node *running) noexcept : node_(running)
	{
		node_->running = true;
	}
	running_scope(const running_scope &) = delete;
	~running_scope()
	{
		node_->running = false;
		if (node_->orphaned)
			node_->dispose(node_);
	}

private:
	node *node_;
};

template <class Callable> struct node_with : node {
	template <class Given>
	node_with(std::in_place_t, Given &&given) :
		node{ {}, dispose_of, false, false }, callable(std::forward<Given>(given))
	{
	}

	static void dispose_of(node *self)
	{
		delete static_cast<node_with *>(self);
	}

	static void call(void *, twheel_timer *fired, [[maybe_unused]] const twheel_expiry *expiry)
	{
		auto *self = static_cast<node_with *>(node_of(fired));
		const running_scope scope(self);

		if constexpr (std::is_invocable_v<Callable &>)
			static_cast<void>(self->callable());
		else
			static_cast<void>(self->callable(*expiry));
	}

	Callable callable;
};

inline void release(void *, twheel_timer *object)
{
	node_of(object)->dispose(node_of(object));
}

inline void retire(node *old) noexcept
{
	if (!old->dispose)
		return;
	/* Two callbacks are waiting for each other, so leave it to the other's thread. */
	if (twheel_timer_destroy(&old->object) == -EDEADLK &&
	    twheel_timer_destroy_nowait(&old->object, release) == -EINPROGRESS)
		return;
	/* The destroy has waited for any other thread, so this can only be our own call. */
	if (old->running)
		old->orphaned = true;
	else
		old->dispose(old);
}

struct closer {
	void operator()(twheel *handle) const noexcept
	{
		uint64_t cursor = 0;

		/* A destroyed object forgets its wheel, and so may outlive it. */
		while (twheel_timer *object = twheel_timer_next(handle, &cursor))
			twheel_timer_destroy(object);
		twheel_close(handle);
	}
};

} /* namespace detail */

/* One that has been moved from can only be assigned to or destroyed. */
class wheel
{
public:
	wheel() : wheel(twheel_options{})
	{
	}

	explicit wheel(const twheel_options &options)
	{
		twheel *handle;
		const int ret = twheel_open(&handle, &options);

		if (ret)
			detail::fail(ret, twheel_open_error(ret));
		handle_.reset(handle);
	}

	/* Own a handle from twheel_open() or twheel_attach(). */
	static wheel adopt(twheel *handle) noexcept
	{
		return { std::in_place, handle };
	}

	twheel *get() const noexcept
	{
		return handle_.get();
	}

	int fd() const noexcept
	{
		return twheel_fd(get());
	}

	time_point now() const noexcept
	{
		return detail::to_time_point(twheel_now(get()));
	}

	bool due() const noexcept
	{
		return twheel_due(get());
	}

	time_point due_at() const noexcept
	{
		return detail::to_time_point(twheel_due_at(get()));
	}

	int dispatch()
	{
		return detail::check(twheel_dispatch(get(), nullptr, nullptr), "twheel_dispatch");
	}

	/* These return how many timers they delivered: 0 at the deadline, or after a signal. */
	int wait()
	{
		return wait_until_ns(TWHEEL_NEVER);
	}

	template <class Duration> int wait_until(wheel_time<Duration> deadline)
	{
		return deadline.time_since_epoch() == Duration::max() ?
			       wait() :
			       wait_until_ns(detail::to_ns(deadline.time_since_epoch()));
	}

	template <class Rep, class Period> int wait_for(std::chrono::duration<Rep, Period> delay)
	{
		return wait_until_ns(detail::add(twheel_now(get()), detail::to_ns(delay)));
	}

	template <class Rep, class Period> void advance(std::chrono::duration<Rep, Period> delay)
	{
		detail::check(twheel_advance(get(), detail::to_ns(delay)), "twheel_advance");
	}

private:
	wheel(std::in_place_t, twheel *handle) noexcept : handle_(handle)
	{
	}

	int wait_until_ns(uint64_t deadline_ns)
	{
		const int ret = twheel_wait(get(), deadline_ns, nullptr, nullptr);

		return ret == -EINTR ? 0 : detail::check(ret, "twheel_wait");
	}

	std::unique_ptr<twheel, detail::closer> handle_;
};

/*
 * A timer is empty if it was made so or moved from, or if its wheel has gone. It then has
 * nothing to stop, and a start fails with EINVAL.
 *
 * Times are rounded up to nanoseconds. A negative one counts as 0, and one that is too
 * large means never.
 */
class timer
{
public:
	timer() noexcept = default;

	/* A stopped timer. @callable takes nothing, or a const twheel_expiry &. */
	template <class Callable> timer(wheel &owner, Callable &&callable)
	{
		using stored = std::decay_t<Callable>;
		using node = detail::node_with<stored>;
		static_assert(std::is_invocable_v<stored &> ||
				      std::is_invocable_v<stored &, const twheel_expiry &>,
			      "a timer's callback takes nothing, or a const twheel_expiry &");
		auto made = std::make_unique<node>(std::in_place, std::forward<Callable>(callable));

		detail::check(twheel_timer_init(owner.get(), &made->object, node::call),
			      "twheel_timer_init");
		node_ = made.release();
	}

	timer(timer &&other) noexcept : node_(std::exchange(other.node_, &detail::no_node))
	{
	}

	timer &operator=(timer &&other) noexcept
	{
		/* Last, as the old callable may own either timer. */
		detail::retire(std::exchange(node_, std::exchange(other.node_, &detail::no_node)));
		return *this;
	}

	/* Waits for its callback, if that is running in another thread. */
	~timer()
	{
		detail::retire(node_);
	}

	explicit operator bool() const noexcept
	{
		return twheel_timer_wheel(get());
	}

	twheel_timer *get() const noexcept
	{
		return &node_->object;
	}

	/* Each start returns whether the timer was armed already. */
	template <class Duration> bool start(wheel_time<Duration> deadline)
	{
		const uint64_t deadline_ns = detail::to_ns(deadline.time_since_epoch());

		return detail::check(twheel_timer_start(get(), deadline_ns), "twheel_timer_start");
	}

	template <class Rep, class Period>
	bool start_after(std::chrono::duration<Rep, Period> delay)
	{
		return detail::check(twheel_timer_start_after(get(), detail::to_ns(delay)),
				     "twheel_timer_start_after");
	}

	template <class Rep, class Period>
	bool start_every(std::chrono::duration<Rep, Period> period)
	{
		return detail::check(twheel_timer_start_every(get(), detail::to_ns(period)),
				     "twheel_timer_start_every");
	}

	bool stop()
	{
		return detail::check(twheel_timer_stop(get()), "twheel_timer_stop");
	}

	bool active() const noexcept
	{
		return twheel_timer_active(get());
	}

private:
	detail::node *node_ = &detail::no_node;
};

#ifdef TWHEEL_HAS_COROUTINES

/*
 * To be awaited. A dispatch resumes the coroutine, even if the deadline had passed already.
 * The coroutine may be destroyed while it sleeps. If the wheel goes first, it is never resumed.
 */
class [[nodiscard]] sleeper
{
public:
	sleeper(twheel *handle, uint64_t deadline_ns) noexcept :
		handle_(handle), deadline_ns_(deadline_ns)
	{
	}

	/* Task libraries pass an awaitable on by value before they await it. */
	sleeper(const sleeper &other) noexcept : sleeper(other.handle_, other.deadline_ns_)
	{
	}

	sleeper &operator=(const sleeper &) = delete;

	~sleeper()
	{
		twheel_timer_destroy(&object_);
	}

	bool await_ready() const noexcept
	{
		return false;
	}

	void await_suspend(std::coroutine_handle<> coroutine)
	{
		coroutine_ = coroutine;
		detail::check(twheel_timer_init(handle_, &object_, wake), "twheel_timer_init");
		detail::check(twheel_timer_start(&object_, deadline_ns_), "twheel_timer_start");
	}

	void await_resume() noexcept
	{
		twheel_timer_destroy(&object_);
	}

private:
	static void wake(void *, twheel_timer *fired, const twheel_expiry *)
	{
		reinterpret_cast<sleeper *>(fired)->coroutine_.resume();
	}

	/* First, for wake(). */
	twheel_timer object_ = {};
	twheel *handle_;
	uint64_t deadline_ns_;
	std::coroutine_handle<> coroutine_;
};

template <class Duration> sleeper sleep_until(wheel &owner, wheel_time<Duration> deadline) noexcept
{
	return { owner.get(), detail::to_ns(deadline.time_since_epoch()) };
}

template <class Rep, class Period>
sleeper sleep_for(wheel &owner, std::chrono::duration<Rep, Period> delay) noexcept
{
	return { owner.get(), detail::add(twheel_now(owner.get()), detail::to_ns(delay)) };
}

#endif /* TWHEEL_HAS_COROUTINES */

} /* namespace twheelpp */

#endif /* TWHEEL_HPP */
