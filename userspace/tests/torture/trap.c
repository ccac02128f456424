// SPDX-License-Identifier: MIT
/*
 * Holding a thread up between a blind store's first look at the floor and the store
 * itself, which a signal would seldom do. A page of words is made read-only until it faults.
 */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "handle.h"
#include "torture.h"

#define HELD_NS (500 * USEC)

enum {
	HOLD_NONE,
	HOLD_WANTED,
	HOLD_BEGUN
};

static pthread_t victim;
static char *page;
static size_t page_size;
static atomic_bool sprung;
static atomic_int hold;
static _Atomic uint64_t longest_hold_ns;

static void protect(int protection)
{
	if (mprotect(page, page_size, protection))
		err(1, "mprotect");
}

/* Return: false if the other thread came first. */
static bool leave_wanted(int next)
{
	int wanted = HOLD_WANTED;

	return atomic_compare_exchange_strong(&hold, &wanted, next);
}

static void spring(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	if ((size_t)((char *)info->si_addr - page) >= page_size) {
		signal(SIGSEGV, SIG_DFL);
		return;
	}
	protect(PROT_READ | PROT_WRITE);
	if (pthread_equal(pthread_self(), victim)) {
		const uint64_t start_ns = monotonic_ns();
		const bool held = blind_is_moving() && leave_wanted(HOLD_BEGUN);

		sprung = true;
		do {
			sleep_ns(HELD_NS);
		} while (hold == HOLD_BEGUN && monotonic_ns() - start_ns < longest_hold_ns);
		if (held)
			hold = HOLD_NONE;
	}
	errno = saved;
}

void trap_prepare(void)
{
	struct sigaction action = { .sa_sigaction = spring, .sa_flags = SA_SIGINFO };
	char *word = (char *)tw_word_of(stage->wheel, objects_index(0));

	victim = pthread_self();
	page_size = getpagesize();
	page = word - (uintptr_t)word % page_size;
	/* Another handler that touched a word in this one would be killed. */
	sigfillset(&action.sa_mask);
	sigaction(SIGSEGV, &action, NULL);
}

void trap_set(void)
{
	protect(PROT_READ);
}

bool trap_hold_a_move(uint64_t longest_ns)
{
	longest_hold_ns = longest_ns;
	sprung = false;
	hold = HOLD_WANTED;
	trap_set();
	while (stage->playing && !sprung)
		sleep_ns(USEC);
	return !leave_wanted(HOLD_NONE);
}

bool trap_release(void)
{
	return atomic_exchange(&hold, HOLD_NONE) == HOLD_BEGUN;
}
