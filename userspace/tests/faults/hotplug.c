// SPDX-License-Identifier: MIT
/* An hrtimer waits on the CPU that started it. These take that CPU away. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "faults.h"

#define CPUS	       4
#define ANY_CPU	       (-1)
#define CYCLES	       3
#define CHAINED_TIMERS 64

/* Timers that are armed again as they fire: if one is lost, its count stops. */
struct chain {
	struct twheel *wheel;
	pthread_t thread;
	uint64_t random;
	atomic_uint fired[CHAINED_TIMERS];
	atomic_bool early;
};

static atomic_bool stopping;

static void set_online(int cpu, bool online)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	write_setting(path, online ? "1" : "0");
}

/*
 * Nothing stays pinned while its CPU goes: when the scheduler has to break an
 * affinity, lockdep complains of the scheduler's own locks.
 */
static void pin(pthread_t thread, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	for (int i = 0; i < CPUS; i++)
		if (cpu == i || cpu == ANY_CPU)
			CPU_SET(i, &set);
	assert_int_equal(pthread_setaffinity_np(thread, sizeof(set), &set), 0);
}

/* epoll_wait() does not poll the wheel until it has signalled, so only the hrtimer can end it. */
static void timer_outlives_its_cpu(void **state)
{
	struct epoll_event event = { .events = EPOLLIN };
	struct twheel_expiry record;
	struct twheel *wheel;

	for (uint64_t delay_ns = 500 * MSEC, gone_ns = TWHEEL_NEVER, due_ns = 0; gone_ns >= due_ns;
	     delay_ns *= 2) {
		int epoll = epoll_create1(0);

		assert_int_equal(twheel_open(&wheel, NULL), 0);
		assert_return_code(epoll_ctl(epoll, EPOLL_CTL_ADD, twheel_fd(wheel), &event),
				   errno);
		pin(pthread_self(), 1);
		due_ns = monotonic_ns() + delay_ns;
		assert_int_equal(twheel_insert(wheel, 0, due_ns), 0);
		pin(pthread_self(), ANY_CPU);
		set_online(1, false);
		/* If the host was so slow that it fired first, go again with a longer delay. */
		gone_ns = monotonic_ns();

		assert_int_equal(epoll_wait(epoll, &event, 1, PATIENCE_MS), 1);
		assert_int_equal(twheel_read(wheel, &record, 1), 1);
		assert_true(monotonic_ns() >= due_ns);
		set_online(1, true);
		twheel_close(wheel);
		close(epoll);
	}
}

static void arm_again(void *context, const struct twheel_expiry *expiry)
{
	struct chain *chain = context;

	if (monotonic_ns() < expiry->deadline_ns)
		chain->early = true;
	chain->fired[expiry->id]++;
	twheel_insert_after(chain->wheel, expiry->id, random_below(&chain->random, 50 * MSEC));
}

static void *run_chain(void *context)
{
	struct chain *chain = context;

	while (!stopping && is_readable(twheel_fd(chain->wheel), -1))
		twheel_dispatch(chain->wheel, arm_again, chain);
	return NULL;
}

static void assert_all_fire_again(struct chain *chains)
{
	uint64_t give_up_ns = monotonic_ns() + PATIENCE_MS * MSEC;

	for (int cpu = 0; cpu < CPUS; cpu++)
		for (int i = 0; i < CHAINED_TIMERS; i++)
			chains[cpu].fired[i] = 0;
	for (int cpu = 0; cpu < CPUS; cpu++) {
		for (int i = 0; i < CHAINED_TIMERS; i++)
			while (!chains[cpu].fired[i]) {
				assert_true(monotonic_ns() < give_up_ns);
				sleep_ns(10 * MSEC);
			}
		assert_false(chains[cpu].early);
	}
}

static void timers_keep_firing_as_cpus_come_and_go(void **state)
{
	const struct twheel_options options = { .tick_ns = TWHEEL_TICK_MIN_NS };
	static struct chain chains[CPUS];

	for (struct chain *chain = chains; chain < chains + CPUS; chain++) {
		chain->random = chain - chains;
		assert_int_equal(twheel_open(&chain->wheel, &options), 0);
		for (int i = 0; i < CHAINED_TIMERS; i++)
			assert_int_equal(twheel_insert(chain->wheel, i, 0), 0);
		assert_int_equal(pthread_create(&chain->thread, NULL, run_chain, chain), 0);
	}
	for (int cycle = 0; cycle < CYCLES; cycle++) {
		for (int cpu = 0; cpu < CPUS; cpu++)
			pin(chains[cpu].thread, cpu);
		assert_all_fire_again(chains);
		for (int cpu = 0; cpu < CPUS; cpu++)
			pin(chains[cpu].thread, ANY_CPU);
		for (int cpu = 1; cpu < CPUS; cpu++)
			set_online(cpu, false);
		assert_all_fire_again(chains);
		for (int cpu = 1; cpu < CPUS; cpu++)
			set_online(cpu, true);
	}
	stopping = true;
	for (struct chain *chain = chains; chain < chains + CPUS; chain++) {
		pthread_join(chain->thread, NULL);
		twheel_close(chain->wheel);
	}
}

/* Otherwise an idle CPU's timers may be started on a busy one. */
static int keep_timers_local(void **state)
{
	write_setting("/proc/sys/kernel/timer_migration", "0");
	return 0;
}

int test_hotplug(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timer_outlives_its_cpu),
		cmocka_unit_test(timers_keep_firing_as_cpus_come_and_go),
	};

	return cmocka_run_group_tests_name("hotplug", tests, keep_timers_local, NULL);
}
