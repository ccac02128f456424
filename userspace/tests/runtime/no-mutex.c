// SPDX-License-Identifier: MIT
/* It is linked so that the library's calls to lock a mutex come here. */
#include "program.h"

static int locks;

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
	locks++;
	return pthread_mutex_timedlock(mutex, &(struct timespec){ .tv_sec = time(NULL) + 60 });
}

int __wrap_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
	return __wrap_pthread_mutex_lock(mutex);
}

static void on_timer(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	twheel_timer_destroy(timer);
}

static int locks_with(struct twheel_options options)
{
	struct twheel_timer timer;
	struct twheel_stats stats;
	struct twheel *wheel;
	uint64_t id;

	locks = 0;
	assert(!twheel_open(&wheel, &options) && !twheel_id_alloc(wheel, &id));
	assert(!twheel_insert(wheel, id, 1000) && !twheel_label(wheel, id, "raw"));
	assert(!twheel_timeout_begin(wheel, &timer, on_timer, 2000000));
	assert(twheel_dispatch_until(wheel, 0, NULL, NULL) == 0);
	while (twheel_timer_wheel(&timer))
		assert(twheel_wait(wheel, twheel_now(wheel) + 1000000, NULL, NULL) >= 0);
	assert(!twheel_get_stats(wheel, &stats) && !twheel_cancel_all(wheel));
	twheel_close(wheel);
	return locks;
}

int main(int argc, char **argv)
{
	struct twheel_options options = options_for(argv[1]);

	assert(locks_with(options) > 0);
	options.flags = TWHEEL_SETUP_ONE_THREAD;
	return !!locks_with(options);
}
