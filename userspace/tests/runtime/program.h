/* SPDX-License-Identifier: MIT */
/* For small programs that pass by exiting with 0. The first argument names the engine. */
#ifndef RUNTIME_PROGRAM_H
#define RUNTIME_PROGRAM_H

#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <twheel.h>

#define TIMERS 10

static inline struct twheel_options options_for(const char *engine)
{
	struct twheel_options options = {};

	if (strcmp(engine, "device"))
		options.engine = strcmp(engine, "manual") ? TWHEEL_ENGINE_PROCESS :
							    TWHEEL_ENGINE_MANUAL;
	return options;
}

static inline void await_readable(int fd)
{
	struct pollfd waiter = { fd, POLLIN, 0 };

	assert(poll(&waiter, 1, 30000) == 1);
}

#endif /* RUNTIME_PROGRAM_H */
