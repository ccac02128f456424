// SPDX-License-Identifier: MIT
/*
 * A wheel that meets a cgroup's limit, or the machine's, gets nobody killed. The
 * limit is on a parent of two cgroups: the server's, and its neighbour's.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "faults.h"

#define POD	  "/sys/fs/cgroup/pod"
#define SERVER	  POD "/server"
#define NEIGHBOUR POD "/neighbour"
#define TENANT	  NEIGHBOUR "/tenant"
#define V1_POD	  "/v1/pod"

#define LIMIT	       (64 * MIB)
#define CUSHION	       (LIMIT / 32)
#define SPARE	       (11 * MIB)
#define FAR_INDEX      16000000
#define GROWERS	       8
#define BALLOON_ROUNDS 4

/* It takes a millisecond to answer, so reclaim ends before its writes do. */
#define SLOW_DISK "gb=1 memory_backed=1 irqmode=2 completion_nsec=1000000"

/* Shared with the children. */
struct board {
	long rounds;
	bool go;
};

static volatile struct board *shared;

static int make_cgroups(void **state)
{
	shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE,
		      -1, 0);
	write_setting("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	if (mkdir(POD, 0755))
		return -1;
	write_setting(POD "/cgroup.subtree_control", "+memory");
	write_setting(POD "/memory.max", "64M");
	return mkdir(SERVER, 0755) || mkdir(NEIGHBOUR, 0755);
}

static int remove_cgroups(void **state)
{
	munmap((void *)shared, PAGE);
	unlink("/mnt/holes");
	rmdir(TENANT);
	return rmdir(SERVER) || rmdir(NEIGHBOUR) || rmdir(POD);
}

static void join(const char *procs)
{
	write_setting(procs, "0");
}

static void *touch(long bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	MUST(memory != MAP_FAILED);
	return memory;
}

static void fill_all_but(long spare)
{
	touch(LIMIT - spare - read_number(POD "/memory.current"));
}

static _Noreturn void *take_page_faults(void *bytes)
{
	for (;; shared->rounds++)
		munmap(touch(*(long *)bytes), *(long *)bytes);
}

static void wait_for_page_faults(void)
{
	uint64_t end_ns = monotonic_ns() + PATIENCE_MS * MSEC;

	for (long seen = shared->rounds; shared->rounds < seen + 2; sleep_ns(MSEC))
		MUST(monotonic_ns() < end_ns);
}

static long times_full(void)
{
	return sum_lines(POD "/memory.events", "max") + sum_lines(POD "/memory.events", "high");
}

static void assert_limit_was_never_met(void)
{
	assert_int_equal(times_full(), 0);
}

/* From now on the limit is one that puts to sleep, and not one that kills. */
static void limit_by_memory_high(void)
{
	write_setting(POD "/memory.max", "max");
	write_setting(POD "/memory.high", "64M");
}

/* The refusal has to come with the cushion left, and no sooner. */
static void grow_up_to_the_cushion(int fd)
{
	long left;

	alarm(PATIENCE_MS / 1000);
	grow_until_refused(fd);
	left = LIMIT - read_number(POD "/memory.current");
	print_message("# refused at %ld KiB, with %ld KiB left\n", memory_of(fd) >> 10, left >> 10);
	MUST(left > CUSHION / 2 && left < 2 * CUSHION);
	alarm(0);
}

static void keep_trying(void)
{
	static long bytes = CUSHION / 4;
	pthread_t thread;
	int fd;

	join(SERVER "/cgroup.procs");
	fd = open_wheel();
	fill_all_but(SPARE);
	MUST(!pthread_create(&thread, NULL, take_page_faults, &bytes));
	grow_up_to_the_cushion(fd);
	for (int i = 0; i < 200; i++) {
		MUST(try_insert(fd, capacity_of(fd) + 200000, 0) == ENOMEM);
		wait_for_page_faults();
	}
}

static void a_server_that_keeps_trying_lives(void **state)
{
	in_child(keep_trying);
	assert_limit_was_never_met();
}

static void memory_high_is_a_limit(void **state)
{
	limit_by_memory_high();
	a_server_that_keeps_trying_lives(state);
}

static void be_a_busy_neighbour(void)
{
	long bytes = SPARE / 2;

	join(NEIGHBOUR "/cgroup.procs");
	fill_all_but(SPARE);
	take_page_faults(&bytes);
}

static void insert_far_off(void)
{
	join(SERVER "/cgroup.procs");
	/* The machine has room for this one. */
	MUST(try_insert(open_wheel(), LIMIT / INDEX_BYTES, 0) == ENOMEM);
	MUST(try_insert(open_wheel(), FAR_INDEX, 0) == ENOMEM);
	MUST(try_insert(open_wheel(), FAR_INDEX, SEC) == ENOMEM);
}

static void outlive(void (*neighbour_body)(void), void (*body)(void))
{
	pid_t neighbour = start_child(neighbour_body);
	int status;

	wait_for_page_faults();
	status = status_of(start_child(body));
	kill(neighbour, SIGTERM);
	assert_int_equal(status_of(neighbour), SIGTERM);
	assert_int_equal(status, 0);
}

static void a_far_insert_spares_the_neighbour(void **state)
{
	outlive(be_a_busy_neighbour, insert_far_off);
	assert_limit_was_never_met();
	assert_in_range(read_number(SERVER "/memory.peak"), 0, MIB);
}

static int insert_far_off_as_a_task(void *unused)
{
	insert_far_off();
	return 0;
}

/* As after vfork(): the address space is charged to one cgroup, and the wheel to another. */
static void insert_from_a_borrowed_address_space(void)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	pid_t task = clone(insert_far_off_as_a_task, stack + sizeof(stack),
			   CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);

	MUST(task > 0 && !status_of(task));
}

static void the_limit_is_that_of_the_calling_task(void **state)
{
	in_child(insert_from_a_borrowed_address_space);
	assert_limit_was_never_met();
}

static void be_a_bystander(void)
{
	long bytes = 4 * MIB;

	write_setting("/proc/self/oom_score_adj", "1000");
	take_page_faults(&bytes);
}

static long machine_bytes(const char *label)
{
	return sum_lines("/proc/meminfo", label) << 10;
}

static void fill_the_machine(void)
{
	long available = machine_bytes("MemFree:");
	int fd = open_largest_wheel();

	MUST(try_reserve(fd, TWHEEL_LIMIT_MAX) == ENOMEM);
	grow_until_refused(fd);
	wait_for_page_faults();
	MUST(memory_of(fd) > available - 32 * MIB);
}

static void filling_the_machine_spares_a_bystander(void **state)
{
	outlive(be_a_bystander, fill_the_machine);
}

static void fill_the_kernels_zones(void)
{
	int fd = open_largest_wheel();

	MUST(try_reserve(fd, machine_bytes("MemTotal:") / 2 / INDEX_BYTES) == ENOMEM);
	grow_until_refused(fd);
	print_message("# refused at %ld KiB\n", memory_of(fd) >> 10);
	MUST(memory_of(fd) > machine_bytes("MemTotal:") / 16);
	MUST(machine_bytes("MemFree:") > machine_bytes("MemTotal:") / 2);
	/* These come out of the same zones. */
	for (int i = 0; i < 4000; i++)
		MUST(socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
	wait_for_page_faults();
}

static void the_movable_zone_is_no_room(void **state)
{
	outlive(be_a_bystander, fill_the_kernels_zones);
}

/* A third of their memory passes for reclaimable. */
static void open_sockets(int count)
{
	MUST(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * count, 2 * count }));
	write_setting("/proc/sys/fs/file-max", "1000000");
	for (int i = 0; i < count; i++)
		MUST(socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
}

static void fill_the_machine_beside_sockets(void)
{
	open_sockets(16000);
	fill_the_machine();
}

static void the_machines_sockets_are_no_room(void **state)
{
	outlive(be_a_bystander, fill_the_machine_beside_sockets);
}

/* Any one of these fits, and no two. */
static void grow_on_the_word(void)
{
	int fd = open_wheel(), error;

	while (!shared->go)
		sleep_ns(MSEC);
	error = try_reserve(fd, 6 * MIB / INDEX_BYTES);
	MUST(!error || error == ENOMEM);
}

static void grow_side_by_side(void)
{
	pid_t growers[GROWERS];

	join(SERVER "/cgroup.procs");
	for (int i = 0; i < GROWERS; i++)
		growers[i] = start_child(grow_on_the_word);
	fill_all_but(SPARE);
	shared->go = true;
	for (int i = 0; i < GROWERS; i++)
		MUST(!status_of(growers[i]));
}

static void growers_that_race_stop_short_of_the_limit(void **state)
{
	in_child(grow_side_by_side);
	assert_limit_was_never_met();
}

static void grow_to_the_limit(void)
{
	int fd, steps;

	join(SERVER "/cgroup.procs");
	fd = open_wheel();
	steps = grow_until_refused(fd);
	print_message("# %d steps to %ld KiB\n", steps, memory_of(fd) >> 10);
	MUST(memory_of(fd) > LIMIT - CUSHION - 3 * MIB / 2);
	/* It takes 37 quarters to get there. */
	MUST(steps < 64);
}

static void the_steps_shrink_near_the_limit_and_stay_few(void **state)
{
	in_child(grow_to_the_limit);
	assert_limit_was_never_met();
}

static void open_small_wheels(void)
{
	int fd;

	join(SERVER "/cgroup.procs");
	fill_all_but(SPARE);
	do {
		fd = open(TWHEEL_DEVICE, O_RDWR);
	} while (fd >= 0 && !try_insert(fd, 0, SEC));
	MUST(errno == ENOMEM);
}

static void small_wheels_stop_short_of_the_limit(void **state)
{
	in_child(open_small_wheels);
	assert_limit_was_never_met();
}

static void read_a_file(const char *procs, long bytes)
{
	static char buffer[1 << 16];
	int fd = open("/mnt/holes", O_RDWR | O_CREAT, 0600);

	join(procs);
	MUST(fd >= 0 && !ftruncate(fd, bytes));
	while (read(fd, buffer, sizeof(buffer)) > 0)
		;
}

static void fill_with_page_cache(void)
{
	read_a_file(NEIGHBOUR "/cgroup.procs", 2 * LIMIT);
}

static void reserve_most(void)
{
	join(SERVER "/cgroup.procs");
	MUST(!try_reserve(open_wheel(), LIMIT * 3 / 4 / INDEX_BYTES));
}

static void assert_full(void)
{
	assert_in_range(read_number(POD "/memory.current"), LIMIT - CUSHION, LIMIT);
}

static void page_cache_gives_way(void **state)
{
	write_setting("/sys/kernel/mm/lru_gen/enabled", *state);
	in_child(fill_with_page_cache);
	assert_full();
	in_child(reserve_most);
}

static void page_cache_gives_way_under_memory_high(void **state)
{
	limit_by_memory_high();
	in_child(fill_with_page_cache);
	in_child(reserve_most);
}

static void cache_as_a_tenant(void)
{
	read_a_file(TENANT "/cgroup.procs", LIMIT / 2);
}

static void an_inherited_memory_min_is_no_room(void **state)
{
	assert_return_code(mount(NULL, "/sys/fs/cgroup", NULL, MS_REMOUNT, "memory_recursiveprot"),
			   errno);
	write_setting(NEIGHBOUR "/memory.min", "48M");
	write_setting(NEIGHBOUR "/cgroup.subtree_control", "+memory");
	assert_return_code(mkdir(TENANT, 0755), errno);
	in_child(cache_as_a_tenant);
	in_child(keep_trying);
}

static void cache_a_quarter(void)
{
	read_a_file(NEIGHBOUR "/cgroup.procs", LIMIT / 4);
}

static void cache_all_but_a_quarter(void)
{
	read_a_file(NEIGHBOUR "/cgroup.procs", LIMIT * 3 / 4);
}

static void fill_the_machine_and_use_the_cushion(void)
{
	fill_the_machine();
	touch(2 * MIB);
	wait_for_page_faults();
}

static void the_machines_memory_min_is_no_room(void **state)
{
	write_setting(POD "/memory.min", "max");
	write_setting(NEIGHBOUR "/memory.min", "max");
	in_child(cache_all_but_a_quarter);
	outlive(be_a_bystander, fill_the_machine_and_use_the_cushion);
}

static void reserve_all_that_is_free_beside_protected_memory(void)
{
	join(SERVER "/cgroup.procs");
	touch(LIMIT * 3 / 4);
	read_a_file("/sys/fs/cgroup/cgroup.procs", LIMIT / 2);
	MUST(!try_reserve(open_largest_wheel(), machine_bytes("MemFree:") / INDEX_BYTES));
}

static void memory_min_hides_none_of_the_machines_other_cache(void **state)
{
	write_setting(POD "/memory.min", "max");
	write_setting(SERVER "/memory.min", "max");
	in_child(reserve_all_that_is_free_beside_protected_memory);
}

static void reserve_beside_protected_memory(void)
{
	join(SERVER "/cgroup.procs");
	touch(LIMIT / 2);
	MUST(!try_reserve(open_wheel(), LIMIT * 3 / 8 / INDEX_BYTES));
}

static void memory_min_hides_no_other_cache(void **state)
{
	write_setting(SERVER "/memory.min", "max");
	in_child(cache_a_quarter);
	in_child(reserve_beside_protected_memory);
}

static int grow_in_a_full_cgroup(void)
{
	int fd;

	MUST(read_number(POD "/memory.current") > LIMIT - CUSHION);
	fd = open_wheel();
	while (memory_of(fd) < LIMIT / 4)
		MUST(!try_insert(fd, capacity_of(fd), 0));
	return fd;
}

/* Reclaim frees more than it has to, so meeting the limit once is not enough. */
static bool is_full_again(void)
{
	return times_full() && read_number(POD "/memory.current") > LIMIT - CUSHION / 2;
}

static void leave_dentries(int first, int count)
{
	char name[256];

	for (int i = first; i < first + count; i++) {
		snprintf(name, sizeof(name), "/mnt/%0200d", i);
		MUST(access(name, F_OK));
	}
}

static void grow_among_dentries(void)
{
	join(SERVER "/cgroup.procs");
	fill_all_but(LIMIT / 2);
	for (int i = 0; !is_full_again(); i += 256)
		leave_dentries(i, 256);
	grow_up_to_the_cushion(grow_in_a_full_cgroup());
}

static void dentries_give_way(void **state)
{
	in_child(grow_among_dentries);
}

static void reserve_among_dentries(void)
{
	join(SERVER "/cgroup.procs");
	fill_all_but(LIMIT / 4);
	for (int i = 0; read_number(POD "/memory.current") < LIMIT - 2 * CUSHION; i += 256)
		leave_dentries(i, 256);
	MUST(!times_full());
	MUST(!try_reserve(open_wheel(), LIMIT / 8 / INDEX_BYTES));
}

static void dentries_give_way_before_the_cgroup_is_full(void **state)
{
	in_child(reserve_among_dentries);
}

static void dentries_give_way_under_memory_high(void **state)
{
	limit_by_memory_high();
	in_child(reserve_among_dentries);
}

static void reserve_all_that_is_free(void)
{
	for (int i = 0; machine_bytes("SReclaimable:") < 48 * MIB; i += 4096)
		leave_dentries(i, 4096);
	MUST(!try_reserve(open_largest_wheel(), machine_bytes("MemFree:") / INDEX_BYTES));
}

static void the_machines_dentries_give_way(void **state)
{
	in_child(reserve_all_that_is_free);
}

static void grow_while_swapping(void)
{
	join(SERVER "/cgroup.procs");
	touch(LIMIT + 4 * MIB);
	while (!is_full_again())
		touch(CUSHION / 16);
	grow_in_a_full_cgroup();
}

static void grow_until_swap_is_full(void)
{
	int fd = open_wheel();

	join(SERVER "/cgroup.procs");
	fill_all_but(SPARE);
	grow_up_to_the_cushion(fd);
	MUST(memory_of(fd) > SPARE + 4 * MIB);
}

/* Where the program itself would be put to sleep, so would a wheel that grew. */
static void grow_above_swap_high(void)
{
	int fd = open_wheel();

	join(SERVER "/cgroup.procs");
	MUST(!madvise(touch(MIB), MIB, MADV_PAGEOUT));
	MUST(!try_insert(fd, 0, 0));
	write_setting(POD "/memory.swap.high", "512K");
	MUST(try_insert(fd, 100000, 0) == ENOMEM);
}

static void in_child_with_swap(void (*body)(void), const char *swappiness)
{
	int status;

	write_setting("/proc/sys/vm/swappiness", swappiness);
	assert_int_equal(system("mkswap /dev/nullb0 >/dev/null && swapon /dev/nullb0"), 0);
	status = status_of(start_child(body));
	assert_int_equal(system("swapoff /dev/nullb0"), 0);
	assert_int_equal(status, 0);
}

static void a_cgroup_that_swaps_goes_on_swapping(void **state)
{
	in_child_with_swap(grow_while_swapping, "60");
}

static void swap_is_room_until_it_is_full(void **state)
{
	write_setting(POD "/memory.swap.max", "8M");
	in_child_with_swap(grow_until_swap_is_full, "60");
}

static void swap_high_is_a_limit(void **state)
{
	in_child_with_swap(grow_above_swap_high, "60");
}

static void swap_that_is_never_used_is_no_room(void **state)
{
	in_child_with_swap(keep_trying, "0");
}

static void grow_under_memsw(void)
{
	int fd = open_wheel();
	long left;

	join(V1_POD "/cgroup.procs");
	touch(LIMIT / 4);
	for (int i = 0; read_number(V1_POD "/memory.usage_in_bytes") > LIMIT / 16; i++) {
		MUST(i < 100);
		write_setting(V1_POD "/memory.force_empty", "1");
	}
	touch(LIMIT / 2);
	grow_until_refused(fd);
	left = LIMIT - read_number(V1_POD "/memory.memsw.usage_in_bytes");
	print_message("# refused at %ld KiB, with %ld KiB left\n", memory_of(fd) >> 10, left >> 10);
	MUST(left > CUSHION / 2 && left < 2 * CUSHION);
	MUST(read_number(V1_POD "/memory.usage_in_bytes") < LIMIT - 2 * CUSHION);
}

static void memsw_is_a_limit(void **state)
{
	assert_int_equal(system("mkdir /v1 && mount -t cgroup -o memory v1 /v1 && mkdir " V1_POD),
			 0);
	write_setting(V1_POD "/memory.limit_in_bytes", "64M");
	write_setting(V1_POD "/memory.memsw.limit_in_bytes", "64M");
	in_child_with_swap(grow_under_memsw, "60");
}

static void fill_the_cgroup(void)
{
	join(SERVER "/cgroup.procs");
	touch(LIMIT);
}

/* Most cgroups have been: it takes no more than reading a large file. */
static void have_been_full(void)
{
	write_setting(POD "/memory.max", "max");
	in_child(fill_the_cgroup);
	write_setting(POD "/memory.max", "64M");
}

static void keep_trying_with_sockets(void)
{
	join(SERVER "/cgroup.procs");
	open_sockets(12000);
	keep_trying();
}

static void a_cgroups_sockets_are_no_room(void **state)
{
	have_been_full();
	/* No counter tells these, which are not the cgroup's, from its sockets. */
	for (int i = 0; machine_bytes("SReclaimable:") < 24 * MIB; i += 4096)
		leave_dentries(i, 4096);
	in_child(keep_trying_with_sockets);
}

static void sockets_are_no_room_under_memory_high(void **state)
{
	have_been_full();
	limit_by_memory_high();
	in_child(keep_trying_with_sockets);
}

static void be_a_small_neighbour(void)
{
	long bytes = CUSHION / 4;

	join(NEIGHBOUR "/cgroup.procs");
	take_page_faults(&bytes);
}

static void grow_beside_a_neighbour(void)
{
	int fd = open_wheel();

	join(SERVER "/cgroup.procs");
	open_sockets(4000);
	fill_all_but(SPARE);
	grow_up_to_the_cushion(fd);
	wait_for_page_faults();
}

/* A limit remembers that reclaim failed, so each round has a new one. */
static void a_neighbour_outlives_every_balloon(void **state)
{
	for (int round = 0; round < BALLOON_ROUNDS; round++) {
		assert_int_equal(remove_cgroups(state) || make_cgroups(state), 0);
		have_been_full();
		write_setting(SERVER "/memory.min", round % 2 ? "max" : "0");
		outlive(be_a_small_neighbour, grow_beside_a_neighbour);
		assert_true(times_full());
	}
}

static void time_refusals(void)
{
	uint64_t start, each_ns;
	int fd;

	join(SERVER "/cgroup.procs");
	fd = open_wheel();
	fill_all_but(SPARE);
	start = monotonic_ns();
	for (int i = 0; i < 100; i++)
		MUST(try_insert(fd, FAR_INDEX, i % 2 ? SEC : 0) == ENOMEM);
	each_ns = (monotonic_ns() - start) / 100;
	print_message("# a refusal takes %llu ns\n", (unsigned long long)each_ns);
	MUST(each_ns < 10 * USEC);
}

static void a_refusal_is_quick(void **state)
{
	in_child(time_refusals);
}

static void time_refusals_among_sockets(void)
{
	uint64_t start, longest_ns = 0, each_ns;
	int fd = open_wheel(), error;
	uint32_t index;

	join(SERVER "/cgroup.procs");
	open_sockets(4000);
	fill_all_but(SPARE);
	do {
		index = capacity_of(fd);
		start = monotonic_ns();
		error = try_insert(fd, index, 0);
		longest_ns = MAX(longest_ns, monotonic_ns() - start);
	} while (!error);
	MUST(error == ENOMEM && times_full());
	start = monotonic_ns();
	for (int i = 0; i < 100; i++)
		MUST(try_insert(fd, index + 100000, 0) == ENOMEM);
	each_ns = (monotonic_ns() - start) / 100;
	print_message("# the longest insert takes %llu ns, and a later refusal %llu ns\n",
		      (unsigned long long)longest_ns, (unsigned long long)each_ns);
	MUST(longest_ns < 100 * MSEC && each_ns < 10 * USEC);
}

static void only_the_first_refusal_waits_for_reclaim(void **state)
{
	have_been_full();
	in_child(time_refusals_among_sockets);
}

static void memory_high_puts_no_insert_to_sleep(void **state)
{
	have_been_full();
	limit_by_memory_high();
	in_child(time_refusals_among_sockets);
}

/* The guest's root is a tmpfs, which has neither page cache nor dentries to give back. */
static int make_disks(void **state)
{
	return system("cd $TWHEEL_DISKS && insmod configfs.ko* && insmod brd.ko* rd_size=65536") ||
	       system("cd $TWHEEL_DISKS && insmod null_blk.ko* " SLOW_DISK) ||
	       system("mke2fs /dev/ram0 >/dev/null") ||
	       system("mkdir -p /mnt && mount -t ext4 /dev/ram0 /mnt");
}

static int remove_disks(void **state)
{
	return system("umount /mnt && rmmod brd null_blk configfs");
}

#define IN_POD(test) cmocka_unit_test_setup_teardown(test, make_cgroups, remove_cgroups)

int test_headroom(void)
{
	const struct CMUnitTest tests[] = {
		IN_POD(a_server_that_keeps_trying_lives),
		IN_POD(memory_high_is_a_limit),
		IN_POD(a_far_insert_spares_the_neighbour),
		IN_POD(the_limit_is_that_of_the_calling_task),
		IN_POD(growers_that_race_stop_short_of_the_limit),
		IN_POD(the_steps_shrink_near_the_limit_and_stay_few),
		IN_POD(small_wheels_stop_short_of_the_limit),
		IN_POD(filling_the_machine_spares_a_bystander),
		IN_POD(the_machines_sockets_are_no_room),
	};

	return cmocka_run_group_tests_name("headroom", tests, NULL, NULL);
}

int test_reclaim(void)
{
	const struct CMUnitTest tests[] = {
		{ "page cache gives way", page_cache_gives_way, make_cgroups, remove_cgroups, "n" },
		{ "page cache gives way on the multi-generational LRU", page_cache_gives_way,
		  make_cgroups, remove_cgroups, "y" },
		IN_POD(page_cache_gives_way_under_memory_high),
		IN_POD(an_inherited_memory_min_is_no_room),
		IN_POD(the_machines_memory_min_is_no_room),
		IN_POD(memory_min_hides_none_of_the_machines_other_cache),
		IN_POD(memory_min_hides_no_other_cache),
		IN_POD(dentries_give_way),
		IN_POD(dentries_give_way_before_the_cgroup_is_full),
		IN_POD(dentries_give_way_under_memory_high),
		IN_POD(swap_is_room_until_it_is_full),
		IN_POD(swap_high_is_a_limit),
		IN_POD(a_cgroup_that_swaps_goes_on_swapping),
		IN_POD(swap_that_is_never_used_is_no_room),
		IN_POD(a_cgroups_sockets_are_no_room),
		IN_POD(sockets_are_no_room_under_memory_high),
		cmocka_unit_test(the_machines_dentries_give_way),
	};

	return cmocka_run_group_tests_name("reclaim", tests, make_disks, remove_disks);
}

/* This one needs no disks. */
int test_balloon(void)
{
	const struct CMUnitTest tests[] = { IN_POD(a_neighbour_outlives_every_balloon) };

	return cmocka_run_group_tests_name("balloon", tests, NULL, NULL);
}

/* For a guest with kernelcore=25%. */
int test_movable(void)
{
	const struct CMUnitTest tests[] = { IN_POD(the_movable_zone_is_no_room) };

	return cmocka_run_group_tests_name("movable", tests, NULL, NULL);
}

/* This takes the memory controller from cgroup v2, which must never have used it. */
int test_cgroup_v1(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(memsw_is_a_limit) };

	return cmocka_run_group_tests_name("cgroup-v1", tests, make_disks, remove_disks);
}

/* For the counted guest. */
int test_refusal_time(void)
{
	const struct CMUnitTest tests[] = {
		IN_POD(a_refusal_is_quick),
		IN_POD(only_the_first_refusal_waits_for_reclaim),
		IN_POD(memory_high_puts_no_insert_to_sleep),
	};

	return cmocka_run_group_tests_name("refusal-time", tests, NULL, NULL);
}
