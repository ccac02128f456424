// SPDX-License-Identifier: MIT
/*
 * A child in a 32 MiB cgroup takes all that it can get. It shares our table of
 * descriptors, so its wheels outlive it, and we see what they hold by how much
 * free memory the whole machine has lost.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "faults.h"

#define CGROUP	    "/sys/fs/cgroup/greedy"
#define LIMIT_BYTES (32L << 20)
/* The page tables of vmalloc space are the whole machine's, and stay once made. */
#define SHARED_BYTES (768L << 10)
/* Where a child gives up that has met no limit. */
#define ENOUGH_BYTES (4 * LIMIT_BYTES)

struct greed {
	/* Take a little more. Returns -1 and sets errno if refused. */
	int (*take)(uint32_t step);
	uint32_t most_steps;
	/* What the kernel's own bookkeeping, which it charges to nobody, may add a step. */
	long uncharged_per_step;
};

static int wheel;

static int grow_one_wheel(uint32_t step)
{
	uint64_t count = (step + 1) * 4096ULL;

	return ioctl(wheel, TWHEEL_IOC_RESERVE, &count);
}

static int add_periodic_timer(uint32_t step)
{
	struct twheel_insertion insertion = {
		.request = { .id = step * 128ULL, .time_ns = TWHEEL_NEVER, .period_ns = SEC },
	};

	return ioctl(wheel, TWHEEL_IOC_INSERT, &insertion);
}

static int add_unused_wheel(uint32_t step)
{
	wheel = open(TWHEEL_DEVICE, O_RDWR);
	return wheel;
}

static int add_small_wheel(uint32_t step)
{
	return add_unused_wheel(step) < 0 ? -1 : add_periodic_timer(0);
}

static void take_everything(const struct greed *greed, volatile uint32_t *steps)
{
	uint64_t everything = TWHEEL_LIMIT_DEFAULT;

	write_setting(CGROUP "/cgroup.procs", "0");
	if (add_unused_wheel(0) < 0 || !ioctl(wheel, TWHEEL_IOC_RESERVE, &everything))
		_exit(0);
	while (*steps < greed->most_steps) {
		if (greed->take(*steps) < 0)
			_exit(errno);
		++*steps;
	}
	_exit(0);
}

/* Return: the steps that it took. */
static uint32_t run_child(const struct greed *greed)
{
	uint32_t *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	pid_t child = syscall(SYS_clone, CLONE_FILES | SIGCHLD, NULL, NULL, NULL, 0);
	uint32_t steps;
	int status;

	if (!child)
		take_everything(greed, shared);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	assert_int_equal(WEXITSTATUS(status), ENOMEM);
	steps = *shared;
	munmap(shared, PAGE);
	return steps;
}

static void holds_no_more_than_the_limit(void **state)
{
	const struct greed *greed = *state;
	long before = free_bytes(), held, charged;
	int first = dup(STDERR_FILENO);
	uint32_t steps = run_child(greed);

	held = before - free_bytes();
	charged = read_number(CGROUP "/memory.current");
	close_range(first, ~0U, 0);

	print_message("# %u steps: %ld KiB held, %ld KiB charged\n", steps, held >> 10,
		      charged >> 10);
	if (greed->uncharged_per_step)
		print_message("# uncharged: %ld bytes a wheel\n", (held - charged) / steps);
	assert_in_range(held, LIMIT_BYTES / 2,
			LIMIT_BYTES + SHARED_BYTES + steps * greed->uncharged_per_step);
	assert_true(held - charged <= SHARED_BYTES + steps * greed->uncharged_per_step);
}

static int make_cgroup(void **state)
{
	write_setting("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	if (mkdir(CGROUP, 0755))
		return -1;
	write_setting(CGROUP "/memory.max", "32M");
	return 0;
}

static int remove_cgroup(void **state)
{
	return rmdir(CGROUP);
}

#define GREED(what, ...)                                                                           \
	{                                                                                          \
		"a cgroup's limit holds against " what, holds_no_more_than_the_limit, make_cgroup, \
			remove_cgroup, &(struct greed)                                             \
		{                                                                                  \
			__VA_ARGS__                                                                \
		}                                                                                  \
	}

int test_cgroup(void)
{
	const struct CMUnitTest tests[] = {
		GREED("one large wheel", grow_one_wheel, ENOUGH_BYTES / (4096 * INDEX_BYTES), 0),
		GREED("periodic timers", add_periodic_timer, ENOUGH_BYTES / PAGE, 0),
		GREED("many small wheels", add_small_wheel, ENOUGH_BYTES / (4 * PAGE), 1024),
		GREED("many unused wheels", add_unused_wheel, ENOUGH_BYTES / 1024, 128),
	};

	return cmocka_run_group_tests_name("cgroup", tests, NULL, NULL);
}
