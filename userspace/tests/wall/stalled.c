// SPDX-License-Identifier: MIT
/* A step back in the middle of a read, which a page fault holds up in its copy. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "fixture.h"

#define RECORDS 64

/* On the device, the library would read into its journal, which never faults. */
static void *read_records(void *records)
{
	const ssize_t size = sizeof(struct twheel_expiry);

	if (twheel_get_engine(wheel) != TWHEEL_ENGINE_DEVICE)
		return (void *)(intptr_t)twheel_read(wheel, records, RECORDS);
	return (void *)(read(twheel_fd(wheel), records, RECORDS * size) / size);
}

static void a_read_that_began_before_a_step_back_delivers_nothing_early(void **state)
{
	const size_t size = getpagesize();
	struct twheel_expiry *records = mmap(NULL, size, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register page = { .range = { (uintptr_t)records, size },
					.mode = UFFDIO_REGISTER_MODE_MISSING };
	int faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
	pthread_t reader;
	void *count;

	assert_int_equal(ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }), 0);
	assert_int_equal(ioctl(faults, UFFDIO_REGISTER, &page), 0);
	ARM(.id = 0, .time_ns = TODAY - HOUR);
	ARM(.id = 2, .time_ns = TODAY - SEC);
	assert_int_equal(pthread_create(&reader, NULL, read_records, records), 0);
	assert_true(is_readable(faults, 1000));

	/* A record waits and this deadline is ahead, so the insert makes no call to the engine. */
	set_clock(TODAY - 3 * SEC);
	ARM(.id = 1, .time_ns = TODAY - 2 * SEC);
	close(faults);
	assert_int_equal(pthread_join(reader, &count), 0);
	assert_int_equal((intptr_t)count, 1);
	assert_int_equal(records[0].id, 0);
	expect_at(1, TODAY - 2 * SEC);
	expect_at(2, TODAY - SEC);
	munmap(records, size);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_read_that_began_before_a_step_back_delivers_nothing_early),
};

const struct group stalled_group = { "stalled", tests, COUNT_OF(tests) };
