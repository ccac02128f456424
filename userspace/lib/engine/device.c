// SPDX-License-Identifier: MIT
/* The engine that is the kernel module. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/setup.h"
#include "device.h"

static bool can_use(u64 features, u32 flags)
{
	return (features & TWHEEL_FEATURE_CORE) &&
	       (features & (flags & TW_WALL_CLOCKS ? TWHEEL_FEATURE_WALL : TWHEEL_FEATURE_MAP));
}

static int device_ioctl(struct tw_engine *engine, unsigned long command, void *argument)
{
	return ioctl(engine->fd, command, argument) ? -errno : 0;
}

static int device_read(struct tw_engine *engine, struct twheel_expiry *records, u32 count)
{
	struct iovec buffer = { .iov_base = records, .iov_len = count * sizeof(*records) };
	/* O_NONBLOCK belongs to all who share the file, so it cannot be relied on. */
	ssize_t bytes = preadv2(engine->fd, &buffer, 1, -1, RWF_NOWAIT);

	if (bytes < 0)
		return errno == EAGAIN ? 0 : -errno;
	return (int)((size_t)bytes / sizeof(*records));
}

static void device_close(struct tw_engine *engine)
{
	munmap(engine->map, tw_table_map_size(engine->limit));
	close(engine->fd);
}

static const struct tw_engine_calls device_calls = {
	.ioctl = device_ioctl,
	.read = device_read,
	.close = device_close,
};

static bool opened_for_both(int fd)
{
	return (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
}

static int set_up(struct tw_engine *engine, struct twheel_setup *setup)
{
	struct twheel_info info;
	int ret = device_ioctl(engine, TWHEEL_IOC_INFO, &info);

	if (ret)
		return ret;
	if (!can_use(info.features, setup->flags))
		return -EPROTONOSUPPORT;
	setup->flags = tw_flags_offered(setup->flags, info.features);
	return device_ioctl(engine, TWHEEL_IOC_SETUP, setup);
}

static int map_wheel(struct tw_engine *engine, struct twheel_setup *setup, struct twheel_info *info)
{
	u64 nothing = 0;
	void *map;
	int ret;

	ret = setup ? set_up(engine, setup) : 0;
	/* Freeze the settings before learning them. */
	if (!ret)
		ret = device_ioctl(engine, TWHEEL_IOC_RESERVE, &nothing);
	if (!ret)
		ret = device_ioctl(engine, TWHEEL_IOC_INFO, info);
	if (ret)
		return ret;
	if (!can_use(info->features, info->setup.flags))
		return -EPROTONOSUPPORT;

	map = mmap(NULL, tw_table_map_size(info->setup.limit), PROT_READ | PROT_WRITE, MAP_SHARED,
		   engine->fd, 0);
	/* It is not the device that is forbidden, which is what EACCES tells our callers. */
	if (map == MAP_FAILED)
		return errno == EACCES && !opened_for_both(engine->fd) ? -EBADF : -errno;
	tw_engine_adopt(engine, info, map);
	engine->kind = TWHEEL_ENGINE_DEVICE;
	engine->calls = &device_calls;
	return 0;
}

/* @fd is the result of the call that made it, and errno is that call's. */
static int take_descriptor(struct tw_engine *engine, int fd, struct twheel_setup *setup,
			   struct twheel_info *info)
{
	int ret;

	if (fd < 0)
		return -errno;
	engine->fd = fd;
	ret = map_wheel(engine, setup, info);
	if (ret)
		close(fd);
	return ret;
}

int tw_device_open(struct tw_engine *engine, struct twheel_setup *setup, struct twheel_info *info)
{
	return take_descriptor(engine, open(TWHEEL_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC), setup,
			       info);
}

int tw_device_attach(struct tw_engine *engine, int fd, struct twheel_info *info)
{
	return take_descriptor(engine, fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL, info);
}

int tw_device_switch(struct tw_engine *engine, const struct tw_engine *other)
{
	if (mmap(engine->map, tw_table_map_size(engine->limit), PROT_READ | PROT_WRITE,
		 MAP_SHARED | MAP_FIXED, other->fd, 0) == MAP_FAILED ||
	    dup3(other->fd, engine->fd, O_CLOEXEC) < 0)
		return -errno;
	engine->clock_offset_ns = other->clock_offset_ns;
	return 0;
}
