/* SPDX-License-Identifier: MIT */
/* Not cmocka, whose failures jump past destructors. A failure here aborts. */
#ifndef CPLUSPLUS_HARNESS_HPP
#define CPLUSPLUS_HARNESS_HPP

#include <twheel.hpp>
#include <vector>

#include "../runtime/program.h"

using namespace std::chrono_literals;
using twheelpp::timer;
using twheelpp::wheel;

struct test {
	const char *name;
	void (*run)();
};

inline std::vector<test> tests;
inline twheel_options options;
/* A deadline that is due at once. */
constexpr twheelpp::time_point past;

#define TEST(name)                                                          \
	static void name();                                                 \
	static const test &listed_##name                                    \
		[[maybe_unused]] = tests.emplace_back(test{ #name, name }); \
	static void name()

/* Dispatch until @count timers have been delivered. */
inline void deliver(wheel &from, int count)
{
	while (count > 0) {
		const int delivered = from.wait_for(30s);

		assert(delivered > 0);
		count -= delivered;
	}
	assert(count == 0);
}

/* The errno that @call throws, or 0. */
template <class Call> int error_of(Call call)
{
	try {
		call();
	} catch (const std::system_error &error) {
		assert(error.code().category() == std::generic_category());
		return error.code().value();
	}
	return 0;
}

#endif /* CPLUSPLUS_HARNESS_HPP */
