// SPDX-License-Identifier: MIT
/* Usage: objects device|process|manual. It runs with each setting of the flags. */
#include <err.h>
#include <string.h>

#include "fixture.h"

struct twheel *wheel;
static struct twheel_options options;

int open_wheel(void **state)
{
	return twheel_open(&wheel, &options);
}

int close_wheel(void **state)
{
	twheel_close(wheel);
	return 0;
}

void on_probe(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	struct probe *probe = twheel_container_of(timer, struct probe, timer);

	probe->last = *expiry;
	probe->periods += expiry->count;
	probe->calls++;
	if (probe->then)
		probe->then(probe);
}

struct probe *new_probe(void (*then)(struct probe *probe))
{
	struct probe *probe = calloc(1, sizeof(*probe));

	assert_non_null(probe);
	probe->then = then;
	assert_int_equal(twheel_timer_init(wheel, &probe->timer, on_probe), 0);
	return probe;
}

void free_probe(struct probe *probe)
{
	assert_true(twheel_timer_destroy(&probe->timer) >= 0);
	free(probe);
}

int dispatch(void)
{
	return twheel_dispatch(wheel, NULL, NULL);
}

struct twheel_expiry read_record(void)
{
	struct twheel_expiry record;

	while (twheel_read(wheel, &record, 1) != 1)
		twheel_sleep_until(wheel, twheel_now(wheel) + MSEC);
	return record;
}

int main(int argc, char **argv)
{
	static const char *const engines[] = { "device", "process", "manual" };
	int failed = 0;

	while (argc != 2 || strcmp(argv[1], engines[options.engine]))
		if (++options.engine == COUNT_OF(engines))
			errx(2, "usage: objects device|process|manual");
	/* A lost wake-up would otherwise hang until the suite's limit. */
	alarm(240);
	do {
		print_message("# %s%s\n", argv[1], flags_suffix(options.flags));
		failed |= run_timer_tests() | run_helper_tests() | run_porting_tests();
		if (!(options.flags & TWHEEL_SETUP_ONE_THREAD))
			failed |= run_thread_tests();
		if (options.engine == TWHEEL_ENGINE_DEVICE)
			failed |= run_restart_tests();
	} while ((options.flags = next_flags(options.flags)));
	return failed;
}
