// SPDX-License-Identifier: MIT
/* The third of ten callbacks throws, and the loop catches that and goes on. */
#include <stdexcept>
#include <thread>

#include "program.h"

static twheel_timer timers[TIMERS];
static int calls[TIMERS], total;

static void on_timer(void *, twheel_timer *timer, const twheel_expiry *)
{
	calls[timer - timers]++;
	if (++total % TIMERS == 3)
		throw std::runtime_error("third");
}

int main(int, char **argv)
{
	const twheel_options options = options_for(argv[1]);
	int caught = 0;
	twheel *wheel;

	assert(!twheel_open(&wheel, &options));
	for (twheel_timer &timer : timers)
		assert(!twheel_timer_init(wheel, &timer, on_timer));
	for (int round = 1; round <= 2; round++) {
		for (twheel_timer &timer : timers)
			assert(twheel_timer_start(&timer, 0) == 0);
		while (total < round * TIMERS) {
			await_readable(twheel_fd(wheel));
			try {
				twheel_dispatch(wheel, nullptr, nullptr);
			} catch (const std::runtime_error &) {
				/* This hangs unless the library has seen the exception go by. */
				std::thread([] {
					assert(!twheel_timer_stop_wait(&timers[2]));
				}).join();
				caught++;
			}
		}
	}
	for (twheel_timer &timer : timers)
		assert(calls[&timer - timers] == 2 && !twheel_timer_destroy(&timer));
	twheel_close(wheel);
	return caught != 2;
}
