// SPDX-License-Identifier: MIT
/* A 32-bit program has little address space, and still gets hundreds of wheels on each engine. */
#include <stdio.h>
#include <stdlib.h>
#include <twheel.h>

#define WHEELS 500
#define TIMERS 1000

static struct twheel *wheels[WHEELS];

static void on_timeout(void *context, struct twheel_timer *timer,
		       const struct twheel_expiry *expiry)
{
	++*(int *)context;
}

/* Return: whether it opened, took its timers, and delivered the last. */
static int works(struct twheel **wheel, uint32_t engine, struct twheel_timer *timers)
{
	const struct twheel_options options = { .engine = engine };
	int calls = 0;

	if (twheel_open(wheel, &options))
		return 0;
	for (int i = 1; i <= TIMERS; i++)
		if (twheel_timeout_begin(*wheel, timers++, on_timeout,
					 i < TIMERS ? TWHEEL_NEVER : 0))
			return 0;
	return twheel_wait(*wheel, TWHEEL_NEVER, NULL, &calls) == 1 && calls == 1;
}

int main(void)
{
	static const char *const engines[] = { "device", "process", "manual" };

	printf("1..4\n%s 1 - the program has 32 bits\n", sizeof(void *) == 4 ? "ok" : "not ok");
	for (uint32_t engine = 0; engine < 3; engine++) {
		struct twheel_timer(*timers)[TIMERS] = calloc(WHEELS, sizeof(*timers));
		int count = 0;

		while (timers && count < WHEELS && works(&wheels[count], engine, timers[count]))
			count++;
		printf("%s %u - %s: %d wheels of %d timers\n", count == WHEELS ? "ok" : "not ok",
		       engine + 2, engines[engine], count, TIMERS);
		while (count)
			twheel_close(wheels[--count]);
		free(timers);
	}
	return 0;
}
