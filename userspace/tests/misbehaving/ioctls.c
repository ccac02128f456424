// SPDX-License-Identifier: MIT
/*
 * Random ioctls. Pure noise would be turned away at the first check, so most
 * arguments start out valid and then have a field or a pointer spoiled.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "misbehaving.h"

#define WHEELS		40
#define CALLS_PER_WHEEL 400
#define LIMIT		(1U << 15)
#define RESULTS_BYTES	(TWHEEL_BATCH_MAX * sizeof(struct twheel_result))
#define KERNEL_ADDRESS	0xffff888000000000UL

static const unsigned int commands[] = {
	TWHEEL_IOC_SETUP,      TWHEEL_IOC_INFO,	     TWHEEL_IOC_INSERT,	 TWHEEL_IOC_CANCEL,
	TWHEEL_IOC_QUERY,      TWHEEL_IOC_BATCH,     TWHEEL_IOC_RESERVE, TWHEEL_IOC_KICK,
	TWHEEL_IOC_CANCEL_ALL, TWHEEL_IOC_REDELIVER, TWHEEL_IOC_STATS,	 TWHEEL_IOC_CLAIM,
};

static const LargestIntegralType documented_errors[] = {
	EINVAL, EFAULT, ERANGE, EDOM, EOVERFLOW, ENAMETOOLONG, EBUSY, E2BIG, ESTALE,
};

union argument {
	struct twheel_setup setup;
	struct twheel_insertion insertion;
	struct twheel_batch batch;
	struct twheel_expiry record;
	struct twheel_stats largest;
	uint64_t number;
};

/* Whatever a spoiled pointer or count makes the kernel write stays in here. */
struct arena {
	union argument argument;
	struct twheel_request requests[TWHEEL_BATCH_MAX] __attribute__((aligned(PAGE)));
	struct twheel_result results[TWHEEL_BATCH_MAX];
	char read_only[PAGE];
	char forbidden[PAGE];
};

static struct arena arena;
static struct twheel_expiry last_record;
static uint64_t random_state = 1;

static uint64_t roll(uint64_t sides)
{
	return random_below(&random_state, sides);
}

/* Small, huge, or beside a power of two. */
static uint64_t awkward_number(void)
{
	if (roll(2))
		return (1ULL << roll(64)) + roll(3) - 1;
	return roll(4) ? random_next(&random_state) >> roll(64) : -roll(3);
}

static void spoil(void *bytes, size_t size)
{
	uint64_t number = awkward_number();
	size_t width = 1 << roll(4);

	memcpy((char *)bytes + roll(size / width) * width, &number, width);
}

static void *maybe_spoiled(void *pointer)
{
	void *const bad[] = {
		NULL,
		(void *)KERNEL_ADDRESS,
		(void *)-roll(64),
		arena.read_only - roll(64),
		arena.forbidden - roll(64),
		(char *)arena.requests + roll(64),
	};

	return roll(8) ? pointer : bad[roll(COUNT_OF(bad))];
}

static struct twheel_request random_request(bool insert)
{
	struct twheel_request request = { .id = TWHEEL_ID(roll(LIMIT >> roll(15)), roll(2)) };

	if (insert) {
		request.time_ns = awkward_number();
		request.period_ns = roll(4) ? 0 : awkward_number();
		request.slack_ns = roll(4) ? 0 : awkward_number();
		request.flags = roll(2) | (roll(2) ? 0 : 1U << roll(6));
		request.priority = roll(3);
		request.missed = request.period_ns ? roll(3) : 0;
	} else {
		request.op = TWHEEL_OP_CANCEL + roll(2);
	}
	return request;
}

static struct twheel_batch random_batch(void)
{
	uint32_t count = roll(64) ? roll(40) : TWHEEL_BATCH_MAX;

	for (uint32_t i = 0; i < count; i++) {
		arena.requests[i] = random_request(roll(3));
		if (!roll(4))
			spoil(&arena.requests[i], sizeof(*arena.requests));
	}
	return (struct twheel_batch){
		.requests = (uintptr_t)maybe_spoiled(arena.requests),
		.results = (uintptr_t)maybe_spoiled(arena.results),
		.count = count,
	};
}

static void prepare(unsigned int command, union argument *argument)
{
	memset(argument, 0, sizeof(*argument));
	if (command == TWHEEL_IOC_SETUP) {
		argument->setup.tick_ns = FINEST_TICK << roll(10);
		argument->setup.limit = 1 + roll(LIMIT);
		argument->setup.flags = roll(2 * TWHEEL_SETUP_ONE_THREAD);
		memset(argument->setup.name, '"', roll(TWHEEL_NAME_SIZE + 1));
	} else if (command == TWHEEL_IOC_INSERT) {
		argument->insertion.request = random_request(true);
	} else if (command == TWHEEL_IOC_CLAIM) {
		argument->record = last_record;
	} else if (command == TWHEEL_IOC_BATCH) {
		argument->batch = random_batch();
		/* Not its addresses, or the results might land on this program. */
		if (!roll(4))
			spoil(&argument->batch.count, 2 * sizeof(uint32_t));
		return;
	} else if (command != TWHEEL_IOC_CANCEL_ALL && command != TWHEEL_IOC_REDELIVER) {
		argument->number = roll(LIMIT >> roll(15));
	}
	while (!roll(3))
		spoil(argument, _IOC_SIZE(command));
}

/* A wheel of the largest limit is valid, but would take a gigabyte to fill. */
static void keep_small(int fd)
{
	struct twheel_info info;

	assert_return_code(ioctl(fd, TWHEEL_IOC_INFO, &info), errno);
	if (info.setup.limit <= LIMIT)
		return;
	info.setup.limit = LIMIT;
	assert_return_code(ioctl(fd, TWHEEL_IOC_SETUP, &info.setup), errno);
}

/* The type stays ours: the kernel answers some other types itself, for any file. */
static void call_unknown(int fd)
{
	unsigned int command = commands[roll(COUNT_OF(commands))];

	command ^= (roll(2) ? 1U << roll(32) : random_next(&random_state)) &
		   ~(_IOC_TYPEMASK << _IOC_TYPESHIFT);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (command == commands[i])
			return;
	assert_int_equal(ioctl(fd, command, maybe_spoiled(&arena.argument)), -1);
	assert_int_equal(errno, ENOTTY);
}

static bool call_known(int fd, unsigned int command)
{
	void *pointer = maybe_spoiled(&arena.argument);
	int ret;

	/* Stray bytes read as a batch would name any address for its results. */
	if (command == TWHEEL_IOC_BATCH && pointer != &arena.argument)
		pointer = arena.forbidden - roll(sizeof(struct twheel_batch));
	prepare(command, &arena.argument);
	ret = ioctl(fd, command, pointer);
	if (ret)
		assert_in_set(errno, documented_errors, COUNT_OF(documented_errors));
	else if (command == TWHEEL_IOC_SETUP)
		keep_small(fd);
	return !ret;
}

static void read_anywhere(int fd)
{
	ssize_t bytes = read(fd, maybe_spoiled(arena.results), roll(RESULTS_BYTES >> roll(16)));

	if (bytes < 0)
		assert_true(errno == EAGAIN || errno == EFAULT || errno == EINVAL);
	else
		assert_true(bytes && bytes % RECORD_BYTES == 0);
	if (bytes > 0)
		memcpy(&last_record, arena.results, RECORD_BYTES);
}

void random_ioctls(void)
{
	uint32_t outcomes[COUNT_OF(commands)][2] = {};

	assert_return_code(mprotect(arena.read_only, PAGE, PROT_READ), errno);
	assert_return_code(mprotect(arena.forbidden, PAGE, PROT_NONE), errno);
	for (int wheel = 0; wheel < WHEELS; wheel++) {
		int fd = open(TWHEEL_DEVICE, O_RDWR | O_NONBLOCK);

		keep_small(fd);
		for (int call = 0; call < CALLS_PER_WHEEL; call++) {
			/* Settings are only open to change at the start. */
			size_t which = call < 3 ? 0 : roll(COUNT_OF(commands) + 3);

			if (which < COUNT_OF(commands))
				outcomes[which][call_known(fd, commands[which])]++;
			else if (which == COUNT_OF(commands))
				call_unknown(fd);
			else
				read_anywhere(fd);
		}
		assert_wheel_recovers(fd);
		close(fd);
	}
	/* Otherwise this has tested less than it seems to. */
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		assert_true(outcomes[i][false] && outcomes[i][true]);
}
