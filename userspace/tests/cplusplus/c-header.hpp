/* SPDX-License-Identifier: MIT */
/* Uses of twheel.h on which a C++ compiler must not warn. */

struct peer {
	virtual ~peer() = default;
	int fd = 0;
};

/* Not of standard layout, which offsetof() would warn of. */
struct client : peer {
	twheel_timer idle = {};
	struct {
		twheel_timer timers[2];
	} inner = {};
};

TEST(container_of_finds_any_class)
{
	client one;
	const twheel_timer *constant = &one.idle;

	assert(twheel_container_of(constant, client, idle) == &one);
	assert(twheel_container_of(&one.inner.timers[1], client, inner.timers[1]) == &one);
}

#if __cplusplus >= 202002L
TEST(options_may_be_designated)
{
	wheel slow({ .engine = options.engine, .tick_ns = 2000000 });
	twheel_info info;

	assert(!twheel_get_info(slow.get(), &info));
	assert(info.setup.tick_ns == 2000000 && info.setup.limit == TWHEEL_LIMIT_DEFAULT);
}
#endif
