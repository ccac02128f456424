// SPDX-License-Identifier: MIT
/* A handle's life: opening, growth and closing, and its clock. */
#include <stdio.h>
#include <stdlib.h>

#include "deadline.h"
#include "engine/device.h"
#include "engine/manual.h"
#include "handle.h"
#include "memlock.h"

#define CONTAINER_ADVICE "and pass the device into any container"

static bool device_is_absent(int error)
{
	return error == -ENOENT || error == -ENODEV || error == -ENXIO;
}

static int open_engine(struct tw_engine *engine, const struct twheel_options *options,
		       struct twheel_info *info)
{
	struct twheel_setup setup = {
		.tick_ns = options->tick_ns,
		.limit = options->limit,
		.flags = options->flags,
	};
	int ret;

	for (size_t i = 0; i < sizeof(options->reserved) / sizeof(*options->reserved); i++)
		if (options->reserved[i])
			return -E2BIG;
	/* A name that fills the field has no NUL, and the engine refuses it. */
	if (options->name)
		memcpy(setup.name, options->name, strnlen(options->name, sizeof(setup.name)));

	switch (options->engine) {
	case TWHEEL_ENGINE_DEVICE:
		return tw_device_open(engine, &setup, info);
	case TWHEEL_ENGINE_PROCESS:
		return tw_process_open(engine, &tw_timerfd_alarm, &setup, info);
	case TWHEEL_ENGINE_MANUAL:
		return tw_process_open(engine, &tw_manual_alarm, &setup, info);
	case TWHEEL_ENGINE_DEVICE_IF_PRESENT:
		ret = tw_device_open(engine, &setup, info);
		if (device_is_absent(ret))
			ret = tw_process_open(engine, &tw_timerfd_alarm, &setup, info);
		return ret;
	default:
		return -EINVAL;
	}
}

static void raise_to(__u64 *capacity, u64 value)
{
	u64 known = READ_ONCE(*capacity);

	while (known < value && !try_cmpxchg64(capacity, &known, value))
		;
}

static void note_capacity(struct twheel *wheel, u64 capacity)
{
	raise_to(&wheel->capacity, capacity);
	if (tw_handle_guarded(wheel))
		return;
	if (wheel->alone)
		wheel->alone_capacity = capacity;
	else if (!wheel->kept)
		raise_to(&wheel->plain_capacity, capacity);
	raise_to(&wheel->raw_capacity, capacity);
	/* Another thread may have made the first object meanwhile. */
	if (tw_handle_guarded(wheel))
		tw_handle_guard(wheel);
}

/* Finish a handle whose engine gave @error. A module may have recorded fewer @flags. */
static int hand_over(struct twheel **out, struct twheel *wheel, const struct twheel_info *info,
		     u32 flags, int error)
{
	*out = NULL;
	if (error) {
		free(wheel);
		return error;
	}
	wheel->words = tw_map_words(wheel->engine.map);
	wheel->scale = tw_scale_of(&info->setup, info->epoch_ns);
	wheel->kept = info->setup.flags & TWHEEL_SETUP_ANY_ORDER ? TW_KEEP_PLACE : 0;
	wheel->alone = (flags | info->setup.flags) & TWHEEL_SETUP_ONE_THREAD;
	wheel->alone_mask = wheel->engine.process ? TW_WORD_PLACE : TW_WORD_ROUTE;
	wheel->users = 1;
	tw_held_init(&wheel->held);
	note_capacity(wheel, info->capacity);
	*out = wheel;
	return 0;
}

int twheel_open(struct twheel **wheel, const struct twheel_options *options)
{
	static const struct twheel_options defaults;
	struct twheel *handle = calloc(1, sizeof(*handle));
	struct twheel_info info;

	if (!options)
		options = &defaults;
	return hand_over(wheel, handle, &info, options->flags,
			 handle ? open_engine(&handle->engine, options, &info) : -ENOMEM);
}

int twheel_attach(struct twheel **wheel, int fd)
{
	struct twheel *handle = calloc(1, sizeof(*handle));
	struct twheel_info info;

	return hand_over(wheel, handle, &info, 0,
			 handle ? tw_device_attach(&handle->engine, fd, &info) : -ENOMEM);
}

void tw_handle_put(struct twheel *wheel)
{
	if (!__atomic_sub_fetch(&wheel->users, 1, __ATOMIC_ACQ_REL))
		free(wheel);
}

void twheel_close(struct twheel *wheel)
{
	if (!wheel)
		return;
	if (wheel->objects)
		wheel->objects->close(wheel->objects);
	wheel->engine.calls->close(&wheel->engine);
	tw_held_destroy(&wheel->held);
	tw_rest_close(&wheel->rests);
	tw_deadline_close(&wheel->deadlines);
	free(wheel->snapshot);
	wheel->closed = true;
	wheel->generation++;
	tw_handle_put(wheel);
}

#ifdef TWHEEL_DEBUG
void tw_handle_check_thread(struct twheel *wheel)
{
	pthread_t owner;

	if (!wheel->alone)
		return;
	owner = __sync_val_compare_and_swap(&wheel->owner, 0, pthread_self());
	if (owner && !pthread_equal(owner, pthread_self())) {
		fputs("libtwheel: a second thread used a wheel with TWHEEL_SETUP_ONE_THREAD\n",
		      stderr);
		abort();
	}
}
#endif

static const char missing_advice[] = TWHEEL_DEVICE
	" is missing: load the module (modprobe twheel, or insmod twheel.ko), " CONTAINER_ADVICE;
static const char forbidden_advice[] = TWHEEL_DEVICE
	" is forbidden: run as root, or join the twheel group and log in again, " CONTAINER_ADVICE;
static const char memory_advice[] =
	"no memory for a wheel: the cgroup or the machine is nearly full; "
	"or the user is at the module's user_max_bytes; or the address space is limited";
static const char tick_advice[] = "the tick must be whole microseconds, from 10 us to 1 s; "
				  "on a wall clock, a multiple of 4 us from 40 us";

const char *twheel_open_error(int error)
{
	if (device_is_absent(error))
		return missing_advice;
	switch (-error) {
	case EACCES:
	case EPERM:
		return forbidden_advice;
	case EAGAIN:
		return tw_memlock_advice() ?: strerror(EAGAIN);
	case ENOMEM:
		return memory_advice;
	case EPROTONOSUPPORT:
		return "the twheel module is too old for this library: upgrade the module";
	case E2BIG:
		return "this libtwheel is too old for the program's options: upgrade the library";
	case EBADF:
		return "the descriptor must be open, for both reading and writing (O_RDWR)";
	case ENOTTY:
		return "the descriptor is not a wheel of " TWHEEL_DEVICE;
	case EDOM:
		return tick_advice;
	case EOVERFLOW:
		return "the limit must be at most 67108864 timers";
	case ENAMETOOLONG:
		return "the wheel's name must be at most 31 bytes";
	case EINVAL:
		return "the options have an unknown engine or flag, or two clocks";
	default:
		return strerror(-error);
	}
}

int twheel_fd(const struct twheel *wheel)
{
	return wheel->engine.fd;
}

enum twheel_engine twheel_get_engine(const struct twheel *wheel)
{
	return wheel->engine.kind;
}

uint64_t twheel_now(const struct twheel *wheel)
{
	return tw_engine_now(&wheel->engine);
}

int twheel_advance(struct twheel *wheel, uint64_t delay_ns)
{
	if (wheel->engine.kind != TWHEEL_ENGINE_MANUAL)
		return -EOPNOTSUPP;
	tw_handle_check_thread(wheel);
	tw_manual_advance(&wheel->engine, delay_ns, 0);
	return 0;
}

int twheel_set_clock(struct twheel *wheel, uint64_t now_ns)
{
	if (wheel->engine.kind != TWHEEL_ENGINE_MANUAL || !(wheel->engine.flags & TW_WALL_CLOCKS))
		return -EOPNOTSUPP;
	tw_handle_check_thread(wheel);
	tw_manual_set(&wheel->engine, now_ns);
	return 0;
}

/*
 * Catch up with growth, whoever caused it. The map's capacity is only a hint:
 * after a stray write to it, trusting it would mean SIGBUS. No barrier hands the
 * result to other threads, as the memory came from a system call.
 */
u64 tw_handle_refresh(struct twheel *wheel)
{
	u64 known = READ_ONCE(wheel->capacity);
	struct twheel_info info;

	if (tw_map_capacity(wheel->engine.map) == known || twheel_get_info(wheel, &info))
		return known;
	note_capacity(wheel, info.capacity);
	return info.capacity;
}

int tw_handle_grow(struct twheel *wheel, u64 count)
{
	int ret = tw_ioctl(wheel, TWHEEL_IOC_RESERVE, &count);

	tw_handle_refresh(wheel);
	return ret;
}

int twheel_reserve(struct twheel *wheel, uint64_t count)
{
	int ret = tw_handle_grow(wheel, count);

	if (!ret && wheel->engine.process)
		tw_process_populate(wheel->engine.process, (u32)count,
				    (u32)tw_handle_refresh(wheel));
	return ret;
}
