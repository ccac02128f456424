// SPDX-License-Identifier: MIT
/* Choosing the engine, for a program that knows nothing of twheel. */
#include "engine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int open_on(struct twheel **wheel, enum twheel_engine engine)
{
	const struct twheel_options options = {
		.engine = engine,
		/* The queue restores the order, and a loop has one thread at a time. */
		.flags = TWHEEL_SETUP_ANY_ORDER | TWHEEL_SETUP_ONE_THREAD,
		.tick_ns = MSEC,
		.name = "libuv",
	};

	return twheel_open(wheel, &options);
}

/* Few programs look at why a loop could not be made, so say it. */
static int refuse(const char *name, const char *why, int error)
{
	fprintf(stderr, "libuv: TWHEEL_ENGINE=%s: %s\n", name, why);
	return error;
}

int engine_open(struct twheel **wheel)
{
	const char *name = secure_getenv("TWHEEL_ENGINE");
	int ret;

	/* Even a forbidden device must not stop a program that runs on the stock library. */
	if (!name || !*name)
		return open_on(wheel, TWHEEL_ENGINE_DEVICE_IF_PERMITTED);
	if (!strcmp(name, "device"))
		ret = open_on(wheel, TWHEEL_ENGINE_DEVICE);
	else if (!strcmp(name, "process"))
		ret = open_on(wheel, TWHEEL_ENGINE_PROCESS);
	else
		return refuse(name, "the engines are device and process", -EINVAL);
	return ret ? refuse(name, twheel_open_error(ret), ret) : 0;
}
