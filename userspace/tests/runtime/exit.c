// SPDX-License-Identifier: MIT
/*
 * A callback restarts its timer, another thread reads that record and leaves it to the
 * callback's thread, and this exits. A C program has no unwinder until then.
 */
#include <semaphore.h>

#include "program.h"

static struct twheel *wheel;
static sem_t restarted, left;
static int calls;

static void on_timer(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	if (calls++)
		return;
	twheel_timer_start(timer, 0);
	sem_post(&restarted);
	sem_wait(&left);
	pthread_exit(NULL);
}

static void *dispatch(void *unused)
{
	twheel_dispatch(wheel, NULL, NULL);
	abort();
}

int main(int argc, char **argv)
{
	const struct twheel_options options = options_for(argv[1]);
	struct twheel_timer timer;
	pthread_t thread;

	sem_init(&restarted, 0, 0);
	sem_init(&left, 0, 0);
	assert(!twheel_open(&wheel, &options) && !twheel_timer_init(wheel, &timer, on_timer));
	twheel_timer_start(&timer, 0);
	assert(!pthread_create(&thread, NULL, dispatch, NULL));
	sem_wait(&restarted);
	assert(twheel_dispatch(wheel, NULL, NULL) == 0);
	sem_post(&left);
	pthread_join(thread, NULL);

	await_readable(twheel_fd(wheel));
	assert(twheel_dispatch(wheel, NULL, NULL) == 1 && !twheel_timer_destroy(&timer));
	twheel_close(wheel);
	return 0;
}
