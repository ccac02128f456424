// SPDX-License-Identifier: MIT
/* Usage: leaks live|forgotten. It exits with objects that only the wheel knows of. */
#include <stdio.h>

#include "program.h"

/* Not static, or the compiler need not keep it where LeakSanitizer looks. */
struct twheel *wheel;

static void on_timer(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
}

/* In a thread, whose stack and registers are gone by the time of the check. */
static void *make_objects(void *forget)
{
	for (int i = 0; i < 50000; i++) {
		struct twheel_timer *timer = malloc(sizeof(*timer));

		assert(!twheel_timeout_begin(wheel, timer, on_timer, TWHEEL_NEVER));
		if (forget && i == 1000)
			twheel_timer_destroy(timer);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const struct twheel_options options = options_for("process");
	pthread_t thread;

	assert(!twheel_open(&wheel, &options));
	assert(!pthread_create(&thread, NULL, make_objects, strcmp(argv[1], "live") ? argv : NULL));
	pthread_join(thread, NULL);
	fputs("live objects were made\n", stderr);
	return 0;
}
