// SPDX-License-Identifier: MIT
/* Usage: cplusplus device|process|manual. It passes by exiting with 0. */
#include "harness.hpp"

/* One unit, as each would take seconds to compile the standard library's headers. */
#include "c-header.hpp"
#include "lives.hpp"
#include "threads.hpp"
#include "times.hpp"
#if __cplusplus >= 202002L
#include "sleeps.hpp"
#endif
#include "guide.hpp"

int main(int, char **argv)
{
	options = options_for(argv[1]);
	assert(!tests.empty());
	for (const test &one : tests) {
		fprintf(stderr, "%s: %s\n", argv[1], one.name);
		one.run();
	}
}
