// SPDX-License-Identifier: MIT
/*
 * Watching delays no timer by more than a tick. This needs the counted guest,
 * whose one CPU the dump and the probe share. TWHEEL_WATCH_TIMERS and
 * TWHEEL_WATCH_WHEELS choose the sizes.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>

#include "rig.h"

#define TICK_NS TWHEEL_TICK_DEFAULT_NS

/* A real-time thread that has a timer on every tick of the wheel being watched. */
static struct {
	pthread_t thread;
	struct twheel *wheel;
	uint64_t started_ns, worst_ns, samples;
	atomic_bool stop;
} probe;

static uint32_t size_from(const char *variable, uint32_t otherwise)
{
	return getenv(variable) ? strtoul(getenv(variable), NULL, 10) : otherwise;
}

static void *run_probe(void *unused)
{
	uint64_t deadline_ns = twheel_now(probe.wheel) / TICK_NS * TICK_NS;

	while (!probe.stop) {
		uint64_t late_ns;

		deadline_ns += TICK_NS;
		MUST(!twheel_insert(probe.wheel, 0, deadline_ns));
		read_records(probe.wheel, 1, true);
		late_ns = twheel_now(probe.wheel) - deadline_ns;
		if (late_ns > probe.worst_ns)
			probe.worst_ns = late_ns;
		probe.samples++;
	}
	return NULL;
}

static void start_probe(struct twheel *wheel)
{
	probe.wheel = wheel;
	probe.worst_ns = 0;
	probe.samples = 0;
	probe.stop = false;
	assert_int_equal(pthread_create(&probe.thread, NULL, run_probe, NULL), 0);
	assert_int_equal(pthread_setschedparam(probe.thread, SCHED_FIFO,
					       &(struct sched_param){ .sched_priority = 1 }),
			 0);
	probe.started_ns = monotonic_ns();
}

static void expect_probe_on_time(const char *work)
{
	uint64_t elapsed_ns = monotonic_ns() - probe.started_ns;

	probe.stop = true;
	assert_int_equal(pthread_join(probe.thread, NULL), 0);
	printf("# %s: %llu ms, in which the latest of %llu probes was %llu us late\n", work,
	       elapsed_ns / MSEC, probe.samples + 0ULL, probe.worst_ns / USEC);
	assert_true(probe.samples >= elapsed_ns / TICK_NS);
	assert_in_range(probe.worst_ns, 0, TICK_NS);
}

static void an_unwatched_probe_is_on_time(void **state)
{
	struct twheel *wheel = open_wheel(NULL);

	assert_int_equal(twheel_reserve(wheel, 1), 0);
	start_probe(wheel);
	sleep_ns(100 * MSEC);
	expect_probe_on_time("no watching");
}

static int count_timer(void *count, const struct twheel_lookup *timer, uint64_t now_ns)
{
	*(uint32_t *)count += timer->id != 0;
	return 0;
}

static void dumping_many_timers_delays_none(void **state)
{
	uint32_t timers = size_from("TWHEEL_WATCH_TIMERS", 1000000), listed = 0;
	struct twheel *wheel = open_wheel(NULL);
	uint32_t id = id_of(wheel);
	struct wheel one;

	assert_int_equal(twheel_reserve(wheel, timers + 1), 0);
	arm_range(wheel, 1, timers);
	start_probe(wheel);
	assert_int_equal(client_get_wheel(&client, id, &one), 0);
	assert_int_equal(client_visit_timers(&client, id, count_timer, &listed), 0);
	expect_probe_on_time(format("counting and listing %u timers", timers));
	assert_in_range(one.stats.armed, timers, timers + 1);
	assert_int_equal(listed, timers);
}

static void searching_a_large_empty_table_delays_none(void **state)
{
	uint32_t indexes = size_from("TWHEEL_WATCH_TIMERS", 1000000), listed = 0;
	struct twheel *wheel = open_wheel(NULL);
	uint32_t id = id_of(wheel);

	arm_range(wheel, indexes, 1);
	start_probe(wheel);
	assert_int_equal(client_visit_timers(&client, id, count_timer, &listed), 0);
	expect_probe_on_time(format("listing the last of %u indexes", indexes));
	assert_int_equal(listed, 1);
}

static void dumping_many_wheels_delays_none(void **state)
{
	uint32_t count = size_from("TWHEEL_WATCH_WHEELS", 10000);
	struct twheel *wheel = open_wheel(NULL);
	struct wheels all;

	assert_int_equal(twheel_reserve(wheel, 1), 0);
	/* They stay open, so this test comes last. */
	for (uint32_t i = 1; i < count; i++) {
		struct twheel_insertion insertion = { .request.time_ns = 1000 * HOUR };

		assert_int_equal(ioctl(open(TWHEEL_DEVICE, O_RDWR), TWHEEL_IOC_INSERT, &insertion),
				 0);
	}
	start_probe(wheel);
	assert_int_equal(client_get_wheels(&client, &all), 0);
	expect_probe_on_time(format("dumping %u wheels", count));
	assert_int_equal(all.count, count);
	free(all.items);
}

int main(void)
{
	const struct CMUnitTest delay[] = {
		WATCH_TEST(an_unwatched_probe_is_on_time),
		WATCH_TEST(dumping_many_timers_delays_none),
		WATCH_TEST(searching_a_large_empty_table_delays_none),
		WATCH_TEST(dumping_many_wheels_delays_none),
	};

	cmocka_set_message_output(CM_OUTPUT_TAP);
	return cmocka_run_group_tests(delay, NULL, NULL);
}
