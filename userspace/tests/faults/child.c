// SPDX-License-Identifier: MIT
/* Children that take limits on themselves, and the calls that they try under them. */
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "faults.h"

pid_t start_child(void (*body)(void))
{
	pid_t child = fork();

	assert_return_code(child, errno);
	if (!child) {
		body();
		_exit(0);
	}
	return child;
}

int status_of(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	return status;
}

void in_child(void (*body)(void))
{
	assert_int_equal(status_of(start_child(body)), 0);
}

int try_insert(int fd, uint32_t index, uint64_t period_ns)
{
	struct twheel_insertion insertion = {
		.request = { .id = index, .time_ns = TWHEEL_NEVER, .period_ns = period_ns },
	};

	return ioctl(fd, TWHEEL_IOC_INSERT, &insertion) ? errno : 0;
}

int try_reserve(int fd, uint64_t count)
{
	return ioctl(fd, TWHEEL_IOC_RESERVE, &count) ? errno : 0;
}

uint32_t capacity_of(int fd)
{
	struct twheel_info info;

	MUST(!ioctl(fd, TWHEEL_IOC_INFO, &info));
	return info.capacity;
}

long memory_of(int fd)
{
	struct twheel_stats stats;

	MUST(!ioctl(fd, TWHEEL_IOC_STATS, &stats));
	return (long)stats.memory_bytes;
}

int grow_until_refused(int fd)
{
	int steps = 0, error;

	while (!(error = try_insert(fd, capacity_of(fd), 0)))
		steps++;
	MUST(error == ENOMEM);
	return steps;
}

int open_largest_wheel(void)
{
	const struct twheel_setup setup = { .limit = TWHEEL_LIMIT_MAX };
	int fd = open_wheel();

	MUST(!ioctl(fd, TWHEEL_IOC_SETUP, &setup));
	return fd;
}
