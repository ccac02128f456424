// SPDX-License-Identifier: MIT
/*
 * The crew on the process engine: threads of the director's process. None can be killed or
 * stopped alone, so a signal makes one sleep wherever it is.
 */
#include <pthread.h>
#include <signal.h>

#include "torture.h"

#define STOP_NS (300 * USEC)

static pthread_t threads[ACTORS];

static void stop_a_while(int signal)
{
	int saved = errno, cancel_state;

	/* The thread may hold a lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	sleep_ns(STOP_NS);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
}

void threads_start(uint64_t *random)
{
	sigaction(SIGUSR2, &(const struct sigaction){ .sa_handler = stop_a_while }, NULL);
	for (uint32_t i = 0; i < ACTORS; i++) {
		crew_prepare(&stage->actors[i], random);
		must(-pthread_create(&threads[i], NULL, crew_play, &stage->actors[i]),
		     "pthread_create");
	}
}

void threads_harass(uint64_t *random)
{
	bool stop = !random_below(random, 4);

	pthread_kill(threads[random_below(random, ACTORS)], stop ? SIGUSR2 : SIGUSR1);
	tally.stops += stop;
	tally.signals += !stop;
}

/* Each is waiting, or soon will be. */
void threads_dismiss(void)
{
	for (uint32_t i = 0; i < ACTORS; i++) {
		pthread_cancel(threads[i]);
		pthread_join(threads[i], NULL);
	}
}
