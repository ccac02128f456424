// SPDX-License-Identifier: MIT
/* Writing rubbish to the mapping, and taking it or the file away, while timers fire. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "misbehaving.h"

#define CAPACITY     8192
#define HEADER_WORDS (TWHEEL_MAP_WORDS / sizeof(uint64_t))
#define BUSY_TIMERS  256

static uint64_t stopped(uint64_t word)
{
	return (word & ~TWHEEL_WORD_STATE_MASK) | TWHEEL_WORD_FILED;
}

/* Random bytes are almost never due, and almost never an index. These are. */
static uint64_t plausible_word(uint64_t *random, uint64_t now_us)
{
	uint64_t low_bits = random_below(random, 1 << TWHEEL_WORD_TIME_SHIFT);

	if (!random_below(random, 4))
		low_bits = stopped(low_bits);
	switch (random_below(random, 4)) {
	case 0:
		return random_below(random, 2 * CAPACITY);
	case 1:
		/* Among these are the serial numbers of real periodic timers. */
		return random_below(random, 2 * BUSY_TIMERS) << TWHEEL_WORD_TIME_SHIFT | low_bits;
	case 2:
		return TWHEEL_QUEUE_FREE(random_next(random) >> random_below(random, 64));
	default:
		return (now_us + random_below(random, 5000)) << TWHEEL_WORD_TIME_SHIFT | low_bits;
	}
}

static void scribble(void *context, uint64_t *random)
{
	const uint64_t spans[] = { HEADER_WORDS, HEADER_WORDS + BUSY_TIMERS,
				   HEADER_WORDS + CAPACITY };
	uint64_t span = spans[random_below(random, COUNT_OF(spans))];
	atomic_ulong *map = (atomic_ulong *)((struct victim *)context)->map;
	uint64_t now_us = monotonic_ns() / USEC;

	for (int i = 0; i < 256; i++)
		atomic_store_explicit(&map[random_below(random, span)],
				      i % 4 ? plausible_word(random, now_us) : random_next(random),
				      memory_order_relaxed);
}

static void scribble_and_rest(void *context, uint64_t *random)
{
	for (int i = 0; i < 16; i++)
		scribble(context, random);
	sleep_ns(100 * USEC);
}

/* Made-up words may fire, but like any timer: within the table, and not early. */
static size_t read_sane_records(int fd)
{
	struct twheel_expiry records[300];
	ssize_t bytes = read(fd, records, sizeof(records));
	uint64_t now_ns = monotonic_ns();

	if (bytes < 0) {
		assert_int_equal(errno, EAGAIN);
		return 0;
	}
	for (size_t i = 0; i < bytes / RECORD_BYTES; i++) {
		assert_true(TWHEEL_ID_INDEX(records[i].id) < CAPACITY);
		assert_true(records[i].deadline_ns <= now_ns);
	}
	return bytes / RECORD_BYTES;
}

void scribbling(void)
{
	struct twheel_result result;
	struct victim victim;
	uint64_t random = 0;
	size_t records = 0;
	struct load *load;

	victim_open(&victim, FINEST_TICK, CAPACITY);
	load = load_start(scribble_and_rest, &victim);
	for (uint32_t turn = 0; turn < 5000; turn++) {
		const struct twheel_request request = {
			.id = random_below(&random, CAPACITY),
			.time_ns = random_below(&random, MSEC),
			.flags = TWHEEL_RELATIVE,
		};

		victim_arm_periodic(&victim, turn % BUSY_TIMERS, 1 + random_below(&random, MSEC));
		assert_int_equal(twheel_ioctl_insert(victim.wheel, &request, &result), 0);
		scribble(&victim, &random);
		assert_int_equal(twheel_ioctl_kick(victim.wheel, random_below(&random, CAPACITY)),
				 0);
		records += read_sane_records(victim.fd);
		if (turn % 64 == 0) {
			assert_return_code(ioctl(victim.fd, TWHEEL_IOC_REDELIVER,
						 &(struct twheel_sweep){ 0 }),
					   errno);
			assert_true(victim_stats(&victim).armed <= CAPACITY);
			is_readable(victim.fd, 1);
		}
	}
	load_stop(load);
	assert_true(records > 0);
	assert_wheel_recovers(victim.fd);
	victim_close(&victim);
}

/* Few, so that each changes again and again while the kernel tries to let go of it. */
#define HAMMERED 4

/* Any tag and priority, the reserved one too; long past, about now, or never. */
static void hammer(void *context, uint64_t *random)
{
	atomic_ulong *words = (atomic_ulong *)((struct victim *)context)->map + HEADER_WORDS;
	uint64_t now_us = monotonic_ns() / USEC;
	const uint64_t times[] = { 0, now_us, now_us + 100, now_us + 2000, TWHEEL_WORD_TIME_NEVER };
	uint64_t word = times[random_below(random, COUNT_OF(times))] << TWHEEL_WORD_TIME_SHIFT |
			random_below(random, 4) << TWHEEL_WORD_PRIORITY_SHIFT;

	for (uint64_t i = 0; i < 16384; i++) {
		uint64_t tag = (uint8_t)(i / HAMMERED);

		atomic_store_explicit(&words[i % HAMMERED],
				      stopped(word | tag << TWHEEL_WORD_TAG_SHIFT),
				      memory_order_relaxed);
	}
	sleep_ns(100 * USEC);
}

/* The kernel may fail to let go for ever. It must not retry for ever, nor deliver one. */
void hammering_stopped_words(void)
{
	struct victim victim;
	struct load *load;

	victim_open(&victim, FINEST_TICK, CAPACITY);
	load = load_start(hammer, &victim);
	for (uint32_t turn = 0; turn < 3000; turn++) {
		assert_int_equal(twheel_ioctl_kick(victim.wheel, turn % HAMMERED), 0);
		assert_int_equal(read_sane_records(victim.fd), 0);
		if (turn % 64 == 0) {
			assert_int_equal(twheel_redeliver(victim.wheel), 0);
			assert_int_equal(victim_stats(&victim).armed, 0);
			sleep_ns(MSEC);
		}
	}
	load_stop(load);
	assert_wheel_recovers(victim.fd);
	victim_close(&victim);
}

/* A view that comes and goes, inside a range that nothing else will be given. */
struct window {
	struct victim victim;
	char *base;
	size_t size;
};

/* The words of the upper half are never written to, and so have to survive. */
#define KEPT_FROM    (CAPACITY / 2)
#define EXPOSED_SIZE (TWHEEL_MAP_WORDS + KEPT_FROM * sizeof(uint64_t))

/* Have the kernel fault on the wheel's own pages, in the middle of the wheel's calls. */
static void use_window(void *context, uint64_t *random)
{
	struct window *window = context;
	char *place = window->base + random_below(random, EXPOSED_SIZE - PAGE);
	struct twheel_insertion insertion = { .request.id = random_below(random, KEPT_FROM) };
	int fd = window->victim.fd;

	ioctl(fd, TWHEEL_IOC_INSERT, &insertion);
	ioctl(fd, TWHEEL_IOC_INFO, place);
	ioctl(fd, TWHEEL_IOC_KICK, window->base + random_below(random, window->size));
	if (read(fd, place, PAGE) < 0 && errno != EAGAIN && errno != EFAULT)
		abort();
	if (!random_below(random, 8))
		sleep_ns(10 * USEC);
}

/* Any of these may be refused. None may harm the wheel. */
static void disturb_window(struct window *window, uint64_t *random)
{
	static const int advice[] = {
		MADV_DONTNEED, MADV_REMOVE,	    MADV_FREE,	   MADV_WILLNEED,
		MADV_COLD,     MADV_PAGEOUT,	    MADV_HUGEPAGE, MADV_POPULATE_READ,
		MADV_DODUMP,   MADV_POPULATE_WRITE,
	};
	size_t skipped = random_below(random, window->size / PAGE) * PAGE;
	size_t size = PAGE + random_below(random, (window->size - skipped) / PAGE) * PAGE;
	char *part = window->base + skipped;
	char *elsewhere = window->base + window->size;

	switch (random_below(random, 8)) {
	case 0:
		munmap(part, size);
		break;
	case 1:
		/* Move it, shrink it, grow it or, from a size of 0, copy it. */
		mremap(part, random_below(random, 4) ? size : 0,
		       size + random_below(random, 3) * PAGE - PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
		       elsewhere);
		madvise(elsewhere, size, MADV_POPULATE_WRITE);
		break;
	case 2:
		mprotect(part, size, random_below(random, 8));
		break;
	case 3:
		mlock(part, size);
		munlock(part, size);
		break;
	case 4 ... 5:
		madvise(part, size, advice[random_below(random, COUNT_OF(advice))]);
		break;
	default:
		assert_ptr_equal(mmap(window->base, window->size, PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_FIXED, window->victim.fd, 0),
				 window->base);
	}
}

void unmapping(void)
{
	uint64_t far_ns = (monotonic_ns() / SEC + 3600) * SEC;
	struct twheel_result timer;
	struct window window;
	uint64_t random = 0;
	struct load *load;

	victim_open(&window.victim, FINEST_TICK, CAPACITY);
	for (uint32_t index = KEPT_FROM; index < CAPACITY; index++)
		assert_int_equal(twheel_insert(window.victim.wheel, index, far_ns), 0);
	window.size = window.victim.map_size;
	window.base = mmap(NULL, 3 * window.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(window.base, MAP_FAILED);

	load = load_start(use_window, &window);
	for (int turn = 0; turn < 1500 || !victim_stats(&window.victim).counters.fired; turn++) {
		disturb_window(&window, &random);
		if (turn % 4 == 0)
			sleep_ns(10 * USEC);
	}
	load_stop(load);
	munmap(window.base, 3 * window.size);

	for (uint32_t index = KEPT_FROM; index < CAPACITY; index++) {
		assert_int_equal(twheel_peek(window.victim.wheel, index, &timer), 1);
		assert_int_equal(timer.deadline_ns, far_ns);
	}
	assert_wheel_recovers(window.victim.fd);
	victim_close(&window.victim);
}

/* The descriptor is some other wheel from one call to the next. */
static void use_descriptor(void *context, uint64_t *random)
{
	uint64_t count = random_below(random, 2 * CAPACITY);
	struct twheel_expiry records[16];
	int fd = *(int *)context;

	ioctl(fd, TWHEEL_IOC_RESERVE, &count);
	is_readable(fd, 1);
	if (read(fd, records, sizeof(records)) < 0 && errno != EAGAIN)
		abort();
}

static int open_wheels(void)
{
	FILE *file = fopen("/sys/module/twheel/refcnt", "r");
	int count;

	assert_non_null(file);
	assert_int_equal(fscanf(file, "%d", &count), 1);
	fclose(file);
	return count;
}

/* The last reference goes from a close, an unmapping or a call, as the hrtimer comes due. */
void closing(void)
{
	int before = open_wheels(), epoll = epoll_create1(0);
	int fd = open(TWHEEL_DEVICE, O_RDWR | O_NONBLOCK);
	struct load *load = load_start(use_descriptor, &fd);
	uint64_t random = 0;

	for (int turn = 0; turn < 200; turn++) {
		struct epoll_event event = { .events = EPOLLIN };
		struct victim victim;

		victim_open(&victim, FINEST_TICK, CAPACITY);
		/* It keeps a blocking reader from waiting for good. */
		victim_arm_periodic(&victim, 0, 200 * USEC);
		for (uint32_t index = 1; index < 32; index++)
			assert_int_equal(twheel_insert_after(victim.wheel, index,
							     random_below(&random, 2 * MSEC)),
					 0);
		assert_return_code(epoll_ctl(epoll, EPOLL_CTL_ADD, victim.fd, &event), errno);
		fcntl(victim.fd, F_SETFL, turn % 2 ? O_NONBLOCK : 0);
		if (turn % 4 < 3)
			assert_int_equal(dup2(victim.fd, fd), fd);
		twheel_close(victim.wheel);
		sleep_ns(random_below(&random, MSEC));
		munmap(victim.map, victim.map_size);
	}
	load_stop(load);
	close(fd);
	close(epoll);
	assert_int_equal(open_wheels(), before);
}
