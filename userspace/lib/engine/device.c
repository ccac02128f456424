// SPDX-License-Identifier: MIT
/* The engine that is the kernel module. It uses syscall() to avoid cancellation points. */
#include <fcntl.h>
#include <linux/fs.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "device.h"

static_assert(TWHEEL_MAP_WORDS == sizeof(u64) << TW_FIRST_SEGMENT,
	      "each segment of words starts at a power of two in the file");

static int device_ioctl(struct tw_engine *engine, unsigned long command, void *argument)
{
	return ioctl(engine->fd, command, argument) ? -errno : 0;
}

static void device_signal(struct tw_engine *engine)
{
	u64 no_change = TWHEEL_QUEUE_HINT | TWHEEL_QUEUE_IF_IDLE;

	WRITE_ONCE(*tw_map_pending(engine->map, engine->pid), engine->signal ? engine->pid : 0);
	if (engine->signal == TW_SIGNAL_NOW)
		device_ioctl(engine, TWHEEL_IOC_KICK, &no_change);
}

static int device_read(struct tw_engine *engine, struct twheel_expiry *records, u32 count,
		       bool signal)
{
	struct iovec buffer = { .iov_base = records, .iov_len = count * sizeof(*records) };
	long bytes;

	if (signal)
		tw_engine_signal(engine, TW_SIGNAL_SOON);
	/* O_NONBLOCK belongs to all who share the file, so it cannot be relied on. */
	bytes = syscall(SYS_preadv2, engine->fd, &buffer, 1L, -1L, -1L, RWF_NOWAIT);
	if (bytes < 0)
		return errno == EAGAIN ? 0 : -errno;
	return (int)((size_t)bytes / sizeof(*records));
}

static void device_poll(struct tw_engine *engine)
{
	struct pollfd waiter = { .fd = engine->fd, .events = POLLIN };

	syscall(SYS_ppoll, &waiter, 1L, &(struct timespec){ 0 }, NULL, 0L);
}

static int map_part(struct tw_engine *engine, size_t offset, size_t size, void **part)
{
	*part = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, engine->fd, (off_t)offset);
	if (*part != MAP_FAILED)
		return 0;
	/* That is the limit on locked memory. */
	return errno == EAGAIN ? -ENOMEM : -errno;
}

/* Where pages are large, the first segments are in the page that has the map. */
static bool shares_map_page(size_t segment)
{
	return sizeof(u64) << segment < (size_t)getpagesize();
}

/* It takes no lock, as a signal handler's insert may need it. */
static int map_segment(struct tw_engine *engine, size_t segment)
{
	size_t offset = sizeof(u64) << segment, size = tw_engine_segment_size(engine, segment);
	void *start = (char *)engine->map + offset;
	int ret = shares_map_page(segment) ? 0 : map_part(engine, offset, size, &start);

	if (!ret && tw_segments_add(&engine->words, segment, start, sizeof(u64)) != start)
		munmap(start, size);
	return ret;
}

static int device_map_words(struct tw_engine *engine, u64 *usable)
{
	/* Not the map's capacity: after a stray write to that, trusting it would mean SIGBUS. */
	struct twheel_info info;
	int ret = device_ioctl(engine, TWHEEL_IOC_INFO, &info);

	for (*usable = 0; !ret && *usable < info.capacity;) {
		size_t segment = tw_segment_of(*usable);

		if (!tw_segments_find(&engine->words, *usable, sizeof(u64)))
			ret = map_segment(engine, segment);
		if (!ret)
			*usable = min(*usable + tw_segment_length(segment), info.capacity);
	}
	return ret;
}

static void device_close(struct tw_engine *engine)
{
	for (size_t segment = TW_FIRST_SEGMENT; segment < TW_SEGMENTS; segment++)
		if (engine->words.starts[segment] && !shares_map_page(segment))
			munmap(engine->words.starts[segment],
			       tw_engine_segment_size(engine, segment));
	munmap(engine->map, sizeof(*engine->map));
	syscall(SYS_close, engine->fd);
}

static const struct tw_engine_calls device_calls = {
	.ioctl = device_ioctl,
	.read = device_read,
	.poll = device_poll,
	.signal = device_signal,
	.map_words = device_map_words,
	.close = device_close,
};

static int map_wheel(struct tw_engine *engine, struct twheel_setup *setup)
{
	struct twheel_info info;
	int ret = device_ioctl(engine, TWHEEL_IOC_INFO, &info);
	void *map;

	if (!ret && info.protocol != TWHEEL_PROTOCOL)
		return -EPROTONOSUPPORT;
	if (!ret && setup)
		ret = device_ioctl(engine, TWHEEL_IOC_SETUP, setup);
	if (ret)
		return ret;
	ret = map_part(engine, 0, sizeof(*engine->map), &map);
	/* It is not the device that is forbidden, which is what EACCES tells our callers. */
	if (ret)
		return ret == -EACCES && (fcntl(engine->fd, F_GETFL) & O_ACCMODE) != O_RDWR ?
			       -EBADF :
			       ret;
	/* The mapping has frozen the settings, so only now are they sure. */
	ret = device_ioctl(engine, TWHEEL_IOC_INFO, &info);
	if (ret) {
		munmap(map, sizeof(*engine->map));
		return ret;
	}
	tw_engine_adopt(engine, &info);
	engine->map = map;
	engine->kind = TWHEEL_ENGINE_DEVICE;
	engine->calls = &device_calls;
	return 0;
}

/* @fd is the result of the call that made it, and errno is that call's. */
static int take_descriptor(struct tw_engine *engine, int fd, struct twheel_setup *setup)
{
	int ret;

	if (fd < 0)
		return -errno;
	engine->fd = fd;
	ret = map_wheel(engine, setup);
	if (ret)
		close(fd);
	return ret;
}

int tw_device_open(struct tw_engine *engine, struct twheel_setup *setup)
{
	return take_descriptor(engine, open(TWHEEL_DEVICE, O_RDWR | O_NONBLOCK | O_CLOEXEC), setup);
}

int tw_device_attach(struct tw_engine *engine, int fd)
{
	return take_descriptor(engine, fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL);
}

int tw_device_swap(struct tw_engine *engine, struct tw_engine *other)
{
	const struct tw_engine old = *engine;

	if (dup3(other->fd, engine->fd, O_CLOEXEC) < 0)
		return -errno;
	*engine = *other;
	*other = old;
	other->fd = engine->fd;
	engine->fd = old.fd;
	return 0;
}
