// SPDX-License-Identifier: MIT
/* Shared ids on a default wheel. */
#include <twheel.h>

#include "prefork.h"

static struct twheel *wheel;

static void create(uint32_t sessions)
{
	int ret = twheel_open(&wheel, &(struct twheel_options){ .limit = sessions });

	if (ret)
		unable(twheel_open_error(ret), NULL);
	check(twheel_reserve(wheel, sessions), "twheel_reserve");
}

static uint64_t open_session(uint64_t deadline_ns)
{
	uint64_t id;

	check(twheel_insert_new(wheel, deadline_ns, &id), "twheel_insert_new");
	return id;
}

static bool extend(uint64_t id, uint64_t deadline_ns)
{
	return twheel_insert(wheel, id, deadline_ns) > 0;
}

static bool close_session(uint64_t id)
{
	return twheel_cancel(wheel, id) > 0;
}

static void pass_on(void *handler, const struct twheel_expiry *expiry)
{
	((void (*)(uint64_t))handler)(expiry->id);
}

static void expire(int worker, uint64_t now_ns, void (*handler)(uint64_t id))
{
	while (twheel_due(wheel) && check(twheel_dispatch(wheel, pass_on, handler), "a dispatch"))
		;
}

const struct store wheel_store = { "twheel", create, open_session, extend, close_session, expire };
