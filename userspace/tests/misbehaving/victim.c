// SPDX-License-Identifier: MIT
/* What the cases share: the wheel that they misuse, and threads to keep it busy. */
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "misbehaving.h"

#define LOAD_THREADS 2

struct load {
	void (*step)(void *context, uint64_t *random);
	void *context;
	atomic_ulong seeds;
	atomic_bool stopping;
	pthread_t threads[LOAD_THREADS];
};

void victim_open_with(struct victim *victim, uint64_t tick_ns, uint32_t capacity, uint32_t flags)
{
	/* The mapping goes on beyond the memory. */
	const struct twheel_options options = { .tick_ns = tick_ns,
						.limit = 2 * capacity,
						.flags = flags };

	assert_int_equal(twheel_open(&victim->wheel, &options), 0);
	assert_int_equal(twheel_reserve(victim->wheel, capacity), 0);
	victim->fd = twheel_fd(victim->wheel);
	victim->capacity = capacity;
	victim->map_size = TWHEEL_MAP_WORDS + options.limit * sizeof(uint64_t);
	victim->map = mmap(NULL, victim->map_size, PROT_READ | PROT_WRITE, MAP_SHARED, victim->fd,
			   0);
	assert_ptr_not_equal(victim->map, MAP_FAILED);
}

void victim_open(struct victim *victim, uint64_t tick_ns, uint32_t capacity)
{
	static uint64_t random;

	victim_open_with(victim, tick_ns, capacity, random_next(&random) & BOTH_FLAGS);
}

void victim_close(struct victim *victim)
{
	munmap(victim->map, victim->map_size);
	twheel_close(victim->wheel);
}

void victim_arm_periodic(const struct victim *victim, uint32_t index, uint64_t period_ns)
{
	const struct twheel_request request = {
		.id = index,
		.time_ns = period_ns,
		.period_ns = period_ns,
		.flags = TWHEEL_RELATIVE,
		.priority = index % 3,
		.missed = index / 3 % 3,
	};

	assert_true(twheel_arm(victim->wheel, &request, NULL) >= 0);
}

struct twheel_stats victim_stats(const struct victim *victim)
{
	struct twheel_stats stats;

	assert_int_equal(twheel_get_stats(victim->wheel, &stats), 0);
	return stats;
}

/* Whatever was done to it, the wheel can be emptied, and then works. */
void assert_wheel_recovers(int fd)
{
	struct twheel_insertion insertion = { .request.time_ns = MSEC,
					      .request.flags = TWHEEL_RELATIVE };
	struct twheel_expiry records[2];
	struct twheel_sweep sweep = {};
	ssize_t bytes;

	assert_return_code(ioctl(fd, TWHEEL_IOC_CANCEL_ALL, &sweep), errno);
	assert_return_code(ioctl(fd, TWHEEL_IOC_INSERT, &insertion), errno);
	assert_true(is_readable(fd, PATIENCE_MS));
	bytes = read(fd, records, sizeof(records));
	assert_int_equal(bytes, RECORD_BYTES);
	assert_int_equal(records[0].id, 0);
}

static void *run_load(void *context)
{
	struct load *load = context;
	uint64_t random = ++load->seeds;

	while (!load->stopping)
		load->step(load->context, &random);
	return NULL;
}

struct load *load_start(void (*step)(void *context, uint64_t *random), void *context)
{
	struct load *load = test_malloc(sizeof(*load));

	*load = (struct load){ .step = step, .context = context };
	for (int i = 0; i < LOAD_THREADS; i++)
		assert_int_equal(pthread_create(&load->threads[i], NULL, run_load, load), 0);
	return load;
}

void load_stop(struct load *load)
{
	load->stopping = true;
	for (int i = 0; i < LOAD_THREADS; i++)
		pthread_join(load->threads[i], NULL);
	test_free(load);
}
