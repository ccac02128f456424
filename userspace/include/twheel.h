/* SPDX-License-Identifier: MIT */
/*
 * libtwheel: any number of timers behind one descriptor. See libtwheel(3).
 *
 * Errors are negative errno values. Times are nanoseconds on the wheel's clock.
 * Any thread may make any call at any time, except for twheel_close().
 * <linux/twheel.h> describes ids, records, requests and results.
 */
#ifndef TWHEEL_H
#define TWHEEL_H

#include <linux/twheel.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TWHEEL_VERSION "1.0.0"

struct twheel;

enum twheel_engine {
	/* The kernel module. */
	TWHEEL_ENGINE_DEVICE = 0,
	/* The same wheel inside this process, over one timerfd. */
	TWHEEL_ENGINE_PROCESS = 1,
	/* The same again, on a clock that starts at 0 and that twheel_advance() moves. */
	TWHEEL_ENGINE_MANUAL = 2,
	/* The device, or the process engine if there is none. A forbidden one is an error. */
	TWHEEL_ENGINE_DEVICE_IF_PRESENT = 3,
};

/* Zero means the default in every field. */
struct twheel_options {
	/* sizeof(struct twheel_options); 0 stands for the fields up to name. */
	uint32_t size;
	/* enum twheel_engine */
	uint32_t engine;
	/* These four are as in struct twheel_setup. */
	uint64_t tick_ns;
	uint32_t limit;
	uint32_t flags;
	const char *name;
};

typedef void twheel_handler(void *context, const struct twheel_expiry *expiry);

/* Opening and closing */

/* @options may be NULL. Fields that this library does not know must be zero (else -E2BIG). */
int twheel_open(struct twheel **wheel, const struct twheel_options *options);
/* Use a wheel whose descriptor was inherited or passed. @fd stays the caller's to close. */
int twheel_attach(struct twheel **wheel, int fd);
/* Cancels nothing while the wheel is open elsewhere. Not from a handler. NULL is ignored. */
void twheel_close(struct twheel *wheel);
/* Why twheel_open() or twheel_attach() gave @error, and what to do about it. */
const char *twheel_open_error(int error);

/* Poll this for reading, and then call twheel_dispatch(). It is close-on-exec. */
int twheel_fd(const struct twheel *wheel);
/* The engine in use: never TWHEEL_ENGINE_DEVICE_IF_PRESENT. */
enum twheel_engine twheel_engine(const struct twheel *wheel);
uint64_t twheel_now(const struct twheel *wheel);
/* Move a manual clock on. -EOPNOTSUPP on the other engines. */
int twheel_advance(struct twheel *wheel, uint64_t delay_ns);

/*
 * Changing timers, with no system call in the common case. Each insert returns
 * 1 if it replaced a timer, which is then never delivered, and 0 if it did not.
 */

int twheel_insert(struct twheel *wheel, uint64_t id, uint64_t deadline_ns);
int twheel_insert_after(struct twheel *wheel, uint64_t id, uint64_t delay_ns);
int twheel_insert_priority(struct twheel *wheel, uint64_t id, uint64_t deadline_ns,
			   enum twheel_priority priority);
/*
 * Insert with any of priority, slack, period and conditions. -ECANCELED if a
 * condition was not met. @previous, unless NULL, gets what the index held, in
 * that case too. Periodic timers cost a system call.
 */
int twheel_arm(struct twheel *wheel, const struct twheel_request *request,
	       struct twheel_result *previous);
/* twheel_arm() of a plain one-shot timer, with @flags such as TWHEEL_IF_EARLIER. */
int twheel_update(struct twheel *wheel, uint64_t id, uint64_t deadline_ns, uint32_t flags,
		  struct twheel_result *previous);
/* 1 if it stopped the timer, even one already in a batch; 0 if there was nothing to stop. */
int twheel_cancel(struct twheel *wheel, uint64_t id);
/* Cancel every timer. Returns how many. */
int twheel_cancel_all(struct twheel *wheel);
/* After this, one-shot inserts at indexes below @count cannot fail. */
int twheel_reserve(struct twheel *wheel, uint64_t count);

/* Delivering */

/*
 * Call @handler for one bounded batch of due timers. Never blocks. Returns how
 * many it delivered; the descriptor signals again if more are due.
 */
int twheel_dispatch(struct twheel *wheel, twheel_handler *handler, void *context);
/* Whether twheel_dispatch() is worth calling. On the device this is one load. */
int twheel_due(const struct twheel *wheel);
/* Read up to @count records, unclaimed, without blocking. Returns how many. */
int twheel_read(struct twheel *wheel, struct twheel_expiry *records, size_t count);
/*
 * For a record that did not come through twheel_dispatch(): 1 to act on it now,
 * or 0 to drop it because the timer has since been cancelled or replaced.
 */
int twheel_claim(struct twheel *wheel, const struct twheel_expiry *expiry);
/* Have the records that were read but never claimed delivered again. Returns how many. */
int twheel_redeliver(struct twheel *wheel);

/* Looking */

/* 1 if a timer has this id, else 0. @timer, unless NULL, gets what the index holds. */
int twheel_peek(struct twheel *wheel, uint64_t id, struct twheel_result *timer);
/*
 * Walk the timers by index, starting with *@cursor at 0. Returns 1 with the next
 * one's id and, unless @timer is NULL, its details; 0 at the end.
 */
int twheel_next(struct twheel *wheel, uint64_t *cursor, uint64_t *id, struct twheel_result *timer);
int twheel_get_info(struct twheel *wheel, struct twheel_info *info);
int twheel_get_stats(struct twheel *wheel, struct twheel_stats *stats);

/* The other ioctls, one call each, with nothing added. Each returns 0 on success. */

int twheel_ioctl_setup(struct twheel *wheel, const struct twheel_setup *setup);
int twheel_ioctl_insert(struct twheel *wheel, const struct twheel_request *request,
			struct twheel_result *result);
int twheel_ioctl_cancel(struct twheel *wheel, uint64_t id, struct twheel_result *result);
int twheel_ioctl_query(struct twheel *wheel, uint64_t id, struct twheel_result *result);
int twheel_ioctl_batch(struct twheel *wheel, const struct twheel_request *requests,
		       struct twheel_result *results, size_t count);
int twheel_ioctl_kick(struct twheel *wheel, uint64_t index);

#ifdef __cplusplus
}
#endif

#endif /* TWHEEL_H */
