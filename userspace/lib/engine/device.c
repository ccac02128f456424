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
#include "words.h"

#define STORE_WAIT_PAUSES   1000
#define STORE_WAIT_PAUSE_NS 1000000

static int plain_ioctl(struct tw_engine *engine, unsigned long command, void *argument)
{
	return ioctl(engine->fd, command, argument) ? -errno : 0;
}

/* Map first all that the module will grow to, as it cannot shrink again. */
static int reserve(struct tw_engine *engine, u64 count)
{
	const u64 capacity = tw_map_capacity(engine->map);
	struct tw_growth growth;
	int ret;

	if (count > engine->limit)
		return -ERANGE;
	ret = tw_growth_begin(engine, &engine->words,
			      count > capacity ?
				      min(max(count, capacity + capacity / 4), engine->limit) :
				      0,
			      &growth);
	return tw_growth_end(engine, &growth,
			     ret ?: plain_ioctl(engine, TWHEEL_IOC_RESERVE, &count));
}

static int device_ioctl(struct tw_engine *engine, unsigned long command, void *argument)
{
	return command == TWHEEL_IOC_RESERVE ? reserve(engine, *(u64 *)argument) :
					       plain_ioctl(engine, command, argument);
}

static void device_signal(struct tw_engine *engine)
{
	u64 no_change = TWHEEL_QUEUE_HINT | TWHEEL_QUEUE_IF_IDLE;
	__u32 *slot = tw_map_pending(engine->map, engine->pid);

	/* Several processes and handles may have the same slot, and the first keeps it. */
	if (engine->signal && !engine->has_slot) {
		engine->has_slot = __sync_bool_compare_and_swap(slot, 0, engine->pid);
	} else if (!engine->signal && engine->has_slot) {
		WRITE_ONCE(*slot, 0);
		engine->has_slot = false;
	}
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

static int device_map_words(struct tw_engine *engine, u64 *usable)
{
	/* Not the map's capacity: after a stray write to that, trusting it would mean SIGBUS. */
	struct twheel_info info;
	int ret = plain_ioctl(engine, TWHEEL_IOC_INFO, &info);

	ret = ret ?: tw_grow(engine, &engine->words, info.capacity);
	*usable = ret ? 0 : info.capacity;
	return ret;
}

static void device_close(struct tw_engine *engine)
{
	tw_words_unmap(engine);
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
	map = mmap(NULL, sizeof(*engine->map), PROT_READ | PROT_WRITE, MAP_SHARED, engine->fd, 0);
	if (map == MAP_FAILED) {
		ret = tw_mmap_error();
		/* It is not the device that is forbidden, which is what EACCES tells callers. */
		return (fcntl(engine->fd, F_GETFL) & O_ACCMODE) == O_RDWR ? ret : -EBADF;
	}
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

/*
 * The mapping has ended the opener's blind stores, but one may be under way. If it does not
 * end in a second, its thread has been killed or stopped, and will repair it if it goes on.
 */
static void await_blind_store(struct twheel_map *map)
{
	/* Pairs with tw_blind_end(). */
	for (u32 pauses = 0; smp_load_acquire(&map->storing); pauses++) {
		if (pauses == STORE_WAIT_PAUSES)
			break;
		tw_pause(STORE_WAIT_PAUSE_NS);
	}
	/* No store can begin any more, so the next to attach need not wait. */
	WRITE_ONCE(map->storing, 0);
}

int tw_device_attach(struct tw_engine *engine, int fd)
{
	int ret = take_descriptor(engine, fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL);

	if (!ret)
		await_blind_store(engine->map);
	return ret;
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
