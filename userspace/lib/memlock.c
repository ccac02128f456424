// SPDX-License-Identifier: MIT
/*
 * After mlockall(MCL_FUTURE), the whole length of a new mapping counts against
 * RLIMIT_MEMLOCK, used or not. This finds a limit whose mappings would fit.
 */
#include <sys/mman.h>

#include "core/setup.h"
#include "memlock.h"

/* For malloc() to extend its heap by, when the handle is made. */
#define HEAP_ROOM (256 << 10)

#define CAUSE "after mlockall(), all of a wheel's address space counts against RLIMIT_MEMLOCK: "
#define CURE  "raise that (ulimit -l)"

#define ADVICE(limit)                                                       \
	{                                                                   \
		limit, CAUSE CURE ", or lower the wheel's limit to " #limit \
				  " (twice that on the device)"             \
	}

/* Ready-made, because the callers of twheel_open_error() may keep its result. */
static const struct {
	u32 limit;
	const char *text;
} advice[] = {
	ADVICE(33554432), ADVICE(16777216), ADVICE(8388608), ADVICE(4194304), ADVICE(2097152),
	ADVICE(1048576),  ADVICE(524288),   ADVICE(262144),  ADVICE(131072),  ADVICE(65536),
	ADVICE(32768),	  ADVICE(16384),    ADVICE(8192),    ADVICE(4096),
};

/* Only the kernel knows how much is locked, and whether the caller is exempt. */
static int try_limit(u32 limit)
{
	size_t size = tw_table_map_size(limit) + tw_wheel_size(limit) + HEAP_ROOM;
	void *space = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (space == MAP_FAILED)
		return -errno;
	munmap(space, size);
	return 0;
}

const char *tw_memlock_advice(void)
{
	bool locked = try_limit(TWHEEL_LIMIT_MAX) == -EAGAIN;

	for (size_t i = 0; i < sizeof(advice) / sizeof(*advice); i++) {
		int ret = try_limit(advice[i].limit);

		if (!ret)
			return locked ? advice[i].text : NULL;
		locked |= ret == -EAGAIN;
	}
	return locked ? CAUSE CURE : NULL;
}
