// SPDX-License-Identifier: MIT
/* A handle's life: opening and closing. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bounds.h"
#include "call.h"
#include "debug-page.h"
#include "engine/device.h"
#include "engine/process.h"
#include "inherit.h"
#include "journal.h"

#define CONTAINER_ADVICE "and pass the device into any container"

/* So that a plain dispatch needs no memory. */
#define FIRST_RECORDS 128

const char *twheel_version(void)
{
	return TWHEEL_VERSION;
}

static bool device_is_absent(int error)
{
	return error == -ENOENT || error == -ENODEV || error == -ENXIO;
}

/*
 * EACCES is from the node's mode or a security module, and EPERM from a device cgroup. ENOTTY
 * means that a sandbox has masked the node with another, such as /dev/null.
 */
static bool device_is_barred(int error)
{
	return error == -EACCES || error == -EPERM || error == -ENOTTY || error == -EPROTONOSUPPORT;
}

static int open_engine(struct tw_engine *engine, const struct twheel_options *options)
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
		return tw_device_open(engine, &setup);
	case TWHEEL_ENGINE_PROCESS:
	case TWHEEL_ENGINE_MANUAL:
		return tw_process_open(engine, options->engine, &setup);
	case TWHEEL_ENGINE_DEVICE_IF_PRESENT:
	case TWHEEL_ENGINE_DEVICE_IF_PERMITTED:
		ret = tw_device_open(engine, &setup);
		if (device_is_absent(ret) ||
		    (options->engine == TWHEEL_ENGINE_DEVICE_IF_PERMITTED && device_is_barred(ret)))
			return tw_process_open(engine, TWHEEL_ENGINE_PROCESS, &setup);
		return ret;
	default:
		return -EINVAL;
	}
}

/* All of a handle but its engine. On failure it can still be closed. */
static int set_up(struct twheel *wheel)
{
	struct tw_local *local = mmap(NULL, sizeof(*local), PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (local == MAP_FAILED)
		return tw_mmap_error();
	wheel->local = local;
	if (madvise(local, sizeof(*local), MADV_WIPEONFORK))
		return -errno;
	wheel->engine.lock = &local->lock;
	wheel->pending.first_ns = TWHEEL_NEVER;
	wheel->family = tw_family_create();
	if (!wheel->family || !tw_pending_make_room(&wheel->pending, FIRST_RECORDS) ||
	    !tw_call_reserve(wheel))
		return -ENOMEM;
	return 0;
}

/* Open a wheel with @options, or if they are NULL, attach to @fd. */
static int make_handle(struct twheel **out, const struct twheel_options *options, int fd)
{
	struct twheel *wheel = calloc(1, sizeof(*wheel));
	int ret = wheel ? set_up(wheel) : -ENOMEM;

	*out = NULL;
	if (!ret)
		ret = options ? open_engine(&wheel->engine, options) :
				tw_device_attach(&wheel->engine, fd);
	if (ret) {
		twheel_close(wheel);
		return ret;
	}
	wheel->attached = !options;
	wheel->one_thread = wheel->engine.flags & TWHEEL_SETUP_ONE_THREAD;
	wheel->cancel_mask = wheel->engine.flags & TWHEEL_SETUP_ANY_ORDER ? TW_KEEP_PLACE : 0;
	wheel->destroy_mask = wheel->cancel_mask & ~TWHEEL_WORD_TAG_MASK;
	/* The module's interrupt may be letting go of a stopped word, which a store would miss. */
	wheel->move_mask = wheel->engine.process ? TW_WORD_PLACE : TW_WORD_ROUTE;
	wheel->local->ours = true;
	wheel->local->own_records = true;
	tw_notice_process(wheel);
	ret = tw_journal_open(wheel);
	if (wheel->one_thread)
		ret = ret ?: tw_handle_own(wheel, false);
	/* A wheel that has used up the memory needs its readers most. */
	else if (!options)
		ret = 0;
	if (ret)
		twheel_close(wheel);
	else
		*out = wheel;
	return ret;
}

int twheel_open(struct twheel **wheel, const struct twheel_options *options)
{
	return make_handle(wheel, options ? options : &(const struct twheel_options){ 0 }, -1);
}

int twheel_attach(struct twheel **wheel, int fd)
{
	return make_handle(wheel, NULL, fd);
}

void twheel_close(struct twheel *wheel)
{
	if (!wheel)
		return;
	if (wheel->engine.calls) {
		tw_calls_unmark(wheel);
		tw_calls_restart_journal(wheel);
		tw_journal_close(wheel);
		wheel->engine.calls->close(&wheel->engine);
		if (tw_handle_is_ours(wheel))
			WRITE_ONCE(wheel->family->pid, 0);
	}
	tw_calls_close(wheel);
	tw_debug_page_remove(wheel);
	tw_pending_free(&wheel->pending);
	tw_array_free(&wheel->owners);
	tw_array_free(&wheel->labels);
	for (u32 level = 0; wheel->bounds && level < TW_BOUND_LEVELS; level++)
		tw_array_free(&wheel->bounds->levels[level]);
	free(wheel->bounds);
	tw_bitmap_free(&wheel->in_use);
	tw_family_free(wheel->family);
	if (wheel->local)
		munmap(wheel->local, sizeof(*wheel->local));
	free(wheel->snapshot);
	free(wheel);
}

static const char missing_advice[] = TWHEEL_DEVICE
	" is missing: load the module (modprobe twheel, or insmod twheel.ko), " CONTAINER_ADVICE;
static const char forbidden_advice[] = TWHEEL_DEVICE
	" is forbidden: run as root, or join the twheel group and log in again, " CONTAINER_ADVICE;
static const char memory_advice[] =
	"no memory for a wheel: the cgroup or the machine is nearly full; "
	"or the user is at the module's user_max_bytes; "
	"or the process is at its limit of address space or locked memory";
static const char protocol_advice[] =
	"the twheel module that is loaded does not match this library; "
	"install both from one release, and then reboot or reload the module (modprobe -r twheel)";
static const char tick_advice[] = "the tick must be whole microseconds, from 10 us to 1 s; "
				  "on a wall clock, a multiple of 4 us from 40 us";
static const char child_advice[] = "the wheel is the parent process's; "
				   "call twheel_fork_child() to give the child one of its own";
static const char busy_advice[] =
	"another handle has this wheel's objects or allocated ids, or its one thread; "
	"or shared ids and objects would be mixed on one wheel";

const char *twheel_open_error(int error)
{
	if (device_is_absent(error))
		return missing_advice;
	switch (-error) {
	case EACCES:
	case EPERM:
		return forbidden_advice;
	case ENOMEM:
		return memory_advice;
	case EPROTONOSUPPORT:
		return protocol_advice;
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
	case ECHILD:
		return child_advice;
	case EBUSY:
		return busy_advice;
	case ESTALE:
		return "another handle has adopted this wheel's timers: close this one";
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
