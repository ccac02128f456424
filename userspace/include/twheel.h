/* SPDX-License-Identifier: MIT */
/*
 * libtwheel: any number of timers behind one descriptor. See libtwheel(3).
 * <twheel.hpp> wraps it for C++.
 *
 * A plain server needs eight calls:
 *
 *   twheel_open(&wheel, NULL)                   once
 *   twheel_fd(wheel)                            poll this beside the sockets
 *   twheel_dispatch(wheel, NULL, context)       when it is readable: runs the callbacks
 *   twheel_now(wheel)                           the clock, once in each turn of the loop
 *   twheel_timer_init(wheel, timer, callback)   for each connection
 *   twheel_timer_start(timer, deadline_ns)      and again whenever the deadline moves
 *   twheel_timer_destroy(timer)                 before the connection is freed
 *   twheel_close(wheel)                         at the end
 *
 * Errors are negative errno values. Times are nanoseconds on the wheel's clock.
 * Any thread may make any call at any time, except those that begin or end the life
 * of a wheel or a timer object, and unless the wheel has TWHEEL_SETUP_ONE_THREAD.
 *
 * Some words that are used below. <linux/twheel.h> has the structs.
 *
 *   object   a struct twheel_timer in your own struct, with a callback of its own
 *   raw id   the other way to name a timer: a number, made of an index and a tag
 *   index    a timer's place in the wheel's table; it holds one timer at a time
 *   tag      eight bits that tell one use of an index from the next
 *   handler  the one function that a dispatch calls for all raw ids
 *   record   a struct twheel_expiry, which says that a timer came due
 *   claim    the check, just before a record is acted on, that its timer has not
 *            been cancelled or moved since. A dispatch does this itself.
 *   batch    the records that one dispatch delivers
 */
#ifndef TWHEEL_H
#define TWHEEL_H

#include <linux/twheel.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TWHEEL_VERSION "2.0.0"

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
	/*
	 * The device, or the process engine if the device is missing, forbidden, or of another
	 * protocol. Bad options and a lack of memory are still errors.
	 */
	TWHEEL_ENGINE_DEVICE_IF_PERMITTED = 4,
};

/* C++20 has designated initialisers, and GCC warns of each field left out that has no default. */
#if defined(__cplusplus) && __cplusplus >= 202002L
/* clang-format off */
#define TWHEEL_ZEROED_(field) field{}
/* clang-format on */
#else
#define TWHEEL_ZEROED_(field) field
#endif

/* Zero means the default in every field. */
struct twheel_options {
	/* enum twheel_engine */
	TWHEEL_ZEROED_(uint32_t engine);
	/* These four are as in struct twheel_setup. */
	TWHEEL_ZEROED_(uint32_t flags);
	TWHEEL_ZEROED_(uint64_t tick_ns);
	TWHEEL_ZEROED_(const char *name);
	TWHEEL_ZEROED_(uint32_t limit);
	/* Zero (else -E2BIG). Later options take these places, so the size never changes. */
	TWHEEL_ZEROED_(uint32_t reserved[17]);
};

#undef TWHEEL_ZEROED_

/*
 * A handler or callback need not return: it may jump out, throw, or end its thread. The
 * descriptor then signals again, and the next dispatch starts with the rest of the batch.
 * If its process ends, the wheel's next reader gets the rest. It gets this timer again too,
 * with TWHEEL_REPEATED(expiry) true, unless that has been armed anew.
 */
typedef void twheel_handler(void *context, const struct twheel_expiry *expiry);

/* The TWHEEL_VERSION of the library in use, which may be later than the program's. */
const char *twheel_version(void);

/* Opening and closing */

/* @options may be NULL. */
int twheel_open(struct twheel **wheel, const struct twheel_options *options);
/* Use a wheel whose descriptor was inherited or passed. @fd stays the caller's to close. */
int twheel_attach(struct twheel **wheel, int fd);
/*
 * Cancels nothing while the wheel is open elsewhere. From a handler or callback, it
 * ends that dispatch. NULL is ignored.
 */
void twheel_close(struct twheel *wheel);
/* Why twheel_open() or twheel_attach() gave @error, or any call -ECHILD, -EBUSY or -ESTALE. */
const char *twheel_open_error(int error);

/*
 * After fork(), raw ids on the device are shared. All else stays the parent's until that
 * exits or closes the handle. Meanwhile the child may stop, destroy, free and close, which
 * leaves the parent's timers alone, and its other calls fail with -ECHILD.
 *
 * These calls give the child a wheel of its own instead, with the same handle, descriptor
 * number and objects, and copies of the timers. Call the first just before the fork, and
 * then one of the others at once. libtwheel(3) has the details.
 */
int twheel_fork_prepare(struct twheel *wheel);
void twheel_fork_parent(struct twheel *wheel);
int twheel_fork_child(struct twheel *wheel);

/* Poll this for reading, and then call twheel_dispatch(). It is close-on-exec. */
int twheel_fd(const struct twheel *wheel);
/* The engine in use: the device, the process engine or the manual one. */
enum twheel_engine twheel_get_engine(const struct twheel *wheel);
uint64_t twheel_now(const struct twheel *wheel);
/* Move a manual clock on. -EOPNOTSUPP on the other engines. */
int twheel_advance(struct twheel *wheel, uint64_t delay_ns);
/* Step a manual wall clock to @now_ns, forward or back. -EOPNOTSUPP on any other clock. */
int twheel_set_clock(struct twheel *wheel, uint64_t now_ns);

/*
 * Changing timers, with no system call in the common case. Each insert returns
 * 1 if it replaced a timer, which is then never delivered, and 0 if it did not.
 *
 * A timer fires on the first tick at or after its deadline: a deadline of 0 is due
 * at once, and a delay of 0 may wait for the next tick. A call that fails has changed
 * nothing. "Cannot fail", below, leaves out a system call that is refused, as by seccomp.
 */

int twheel_insert(struct twheel *wheel, uint64_t id, uint64_t deadline_ns);
int twheel_insert_after(struct twheel *wheel, uint64_t id, uint64_t delay_ns);
int twheel_insert_priority(struct twheel *wheel, uint64_t id, uint64_t deadline_ns,
			   enum twheel_priority priority);
/*
 * Insert with any of priority, slack, period and conditions. -ECANCELED if a
 * condition was not met. @previous, unless NULL, gets what the index held, in
 * that case too. Periodic timers cost a system call. A fired timer that
 * TWHEEL_FIRED_IS_IDLE meets does not count as replaced.
 */
int twheel_arm(struct twheel *wheel, const struct twheel_request *request,
	       struct twheel_result *previous);
/* twheel_arm() of a plain one-shot timer, with @flags such as TWHEEL_IF_EARLIER. */
int twheel_update(struct twheel *wheel, uint64_t id, uint64_t deadline_ns, uint32_t flags,
		  struct twheel_result *previous);
/*
 * 1 if it stopped the timer, even one already in a batch; 0 if there was nothing to
 * stop. Even after 1, a periodic timer's handler may be running in another thread,
 * or in two that dispatch. Timer objects have answers to both.
 */
int twheel_cancel(struct twheel *wheel, uint64_t id);
/* Cancel every timer. Returns how many. */
int twheel_cancel_all(struct twheel *wheel);
/* After this, one-shot inserts at indexes below @count cannot fail. */
int twheel_reserve(struct twheel *wheel, uint64_t count);

/* Delivering */

/*
 * Call @handler for one bounded batch of due timers. Never blocks. Returns how
 * many it delivered; the descriptor signals again if more are due. A timer object
 * gets its own callback instead. With a NULL @handler, raw ids fire unheard.
 *
 * A timer that comes due meanwhile passes those of lower priority in the batch. A
 * dispatch, wait or read by a handler or callback starts with the rest of the batch. If
 * its @handler or @context is NULL, it uses that of the dispatch that it is in.
 */
int twheel_dispatch(struct twheel *wheel, twheel_handler *handler, void *context);
/*
 * The same for a loop whose cached clock says @now_ns. Due timers with later deadlines are
 * held back for a later call. If one of them has a higher priority than the rest of the batch,
 * the call returns early, so that the loop can read its clock. twheel_due_at() and
 * twheel_due() tell of what is held back. Returns 0 only if no timer up to @now_ns is due,
 * or if a thousand later ones stand before it.
 */
int twheel_dispatch_until(struct twheel *wheel, uint64_t now_ns, twheel_handler *handler,
			  void *context);
/* Whether twheel_dispatch() is worth calling. On the device this is a few loads. */
int twheel_due(const struct twheel *wheel);
/*
 * When to dispatch next, in constant time, for a loop that computes its poll timeout.
 * It is never too late, but may be early or past; or TWHEEL_NEVER. If other threads
 * use the wheel, or it is on a wall clock, poll its descriptor too.
 */
uint64_t twheel_due_at(struct twheel *wheel);
/* Read up to @count records, unclaimed, without blocking. Returns how many. */
int twheel_read(struct twheel *wheel, struct twheel_expiry *records, size_t count);
/*
 * For a record that did not come through twheel_dispatch(): 1 to act on it now,
 * or 0 to drop it because the timer has since been cancelled or replaced.
 * -EINVAL for a timer object's record, or on a wheel with shared ids: use twheel_deliver().
 */
int twheel_claim(struct twheel *wheel, const struct twheel_expiry *expiry);
/* twheel_dispatch() for records that were read some other way, as by io_uring. */
int twheel_deliver(struct twheel *wheel, const struct twheel_expiry *records, size_t count,
		   twheel_handler *handler, void *context);
/*
 * Have the records that were read but never claimed delivered again. Returns how many. Only
 * those of a reader that did not use this library, or that is stuck, can need it.
 */
int twheel_redeliver(struct twheel *wheel);

/* Looking */

/* 1 if a timer has this id, else 0. @timer, unless NULL, gets what the index holds. */
int twheel_peek(struct twheel *wheel, uint64_t id, struct twheel_result *timer);
/*
 * Walk the timers by index, starting with *@cursor at 0. Returns 1 with the next
 * one's id and, unless @timer is NULL, its details; 0 at the end.
 */
int twheel_next(struct twheel *wheel, uint64_t *cursor, uint64_t *id, struct twheel_result *timer);
/*
 * The earliest deadline of any timer, or TWHEEL_NEVER. It looks only near the timers that have
 * changed since its last call. But it looks at every index on a wheel that processes or handles
 * share, and after an insert by ioctl, such as that of a periodic timer.
 */
uint64_t twheel_earliest(struct twheel *wheel);
int twheel_get_info(struct twheel *wheel, struct twheel_info *info);
int twheel_get_stats(struct twheel *wheel, struct twheel_stats *stats);

/*
 * Shared ids, for timers that any process on the wheel may move, cancel or be given.
 *
 * This takes a free index, arms a one-shot timer there, and gives its new id. Indexes stay
 * dense, and below the wheel's limit (else -ENOSPC). The id lasts until its timer is
 * cancelled, or its handler returns without having armed it again. Once that handler has begun,
 * anyone else's insert of the id fails with -ENOENT, and a cancel finds nothing.
 * -EBUSY on a wheel that has objects or allocated ids.
 */
int twheel_insert_new(struct twheel *wheel, uint64_t deadline_ns, uint64_t *id);

/*
 * Allocated ids. The allocator and the timer objects live in the handle, so only one handle
 * of a wheel can have them (else -EBUSY). One that adopts or takes an id supersedes it: the old
 * one's stops, destroys and frees then leave the timers alone, and its other calls fail with
 * -ESTALE.
 *
 * Once a wheel has either, take all its raw ids from here: an insert of any
 * other id at an index that is in use fails with -EEXIST. An insert of an id that has been
 * freed fails with -ENOENT, and a cancel of it finds nothing. Keep all 64 bits of an id.
 */

/* The lowest free index, under an id that is new. One-shot inserts of it cannot fail. */
int twheel_id_alloc(struct twheel *wheel, uint64_t *id);
/* Allocate this very id, as after an exec. -EEXIST if its index is in use. */
int twheel_id_take(struct twheel *wheel, uint64_t id);
/* Cancel its timer, returning as twheel_cancel(), and give it back. -ENOENT if it is stale. */
int twheel_id_free(struct twheel *wheel, uint64_t id);

/*
 * Timer objects. Embed one. Between init and destroy, do not free it or initialise it
 * again, even if it has fired or been stopped. One that is zeroed or destroyed cannot be
 * started, and has nothing to stop. If you move one, as realloc() may, start or stop it at
 * its new address before any other call on the wheel, even if it is stopped already.
 *
 * As with a mutex, no other thread may be using an object while it is initialised
 * or destroyed. Its own callback may be: a destroy waits for that. So either the
 * callback destroys the object or another thread does, and never both.
 */

struct twheel_timer {
	__aligned_u64 opaque[4];
};

/* The tag in every object's id, and in none from twheel_id_alloc(). */
#define TWHEEL_TIMER_TAG 255

/* GCC and clang warn of a class that is not of standard layout, but give the right offset. */
#if defined(__cplusplus) && defined(__GNUC__)
/* clang-format off */
#define TWHEEL_OFFSET_(type, member) (__extension__({              \
	_Pragma("GCC diagnostic push")                             \
	_Pragma("GCC diagnostic ignored \"-Winvalid-offsetof\"")   \
	const size_t twheel_offset_ = offsetof(type, member);      \
	_Pragma("GCC diagnostic pop")                              \
	twheel_offset_;                                            \
}))
/* clang-format on */
#else
#define TWHEEL_OFFSET_(type, member) offsetof(type, member)
#endif

/* The struct that has @timer as its @member. */
#define twheel_container_of(timer, type, member) \
	((type *)(void *)(-(ptrdiff_t)TWHEEL_OFFSET_(type, member) + (char *)(timer)))

/*
 * Called by twheel_dispatch() with its @context, and never in two threads at once
 * for one timer. It may start, stop, destroy and free any timer.
 */
typedef void twheel_callback(void *context, struct twheel_timer *timer,
			     const struct twheel_expiry *expiry);

/* Called with the @context of the dispatch, for a timer that has been destroyed. */
typedef void twheel_release(void *context, struct twheel_timer *timer);

/* Make a stopped timer of normal priority. One-shot starts of it cannot fail. */
int twheel_timer_init(struct twheel *wheel, struct twheel_timer *timer, twheel_callback *callback);
/* The same, around the timer of an object from before an exec, which had this @id. */
int twheel_timer_adopt(struct twheel *wheel, struct twheel_timer *timer, twheel_callback *callback,
		       uint64_t id);
/* twheel_timer_stop_wait(), after which, unless that failed, the memory may be freed. */
int twheel_timer_destroy(struct twheel_timer *timer);
/*
 * The same for a caller that holds a lock which the callback takes. If that is running
 * in another thread, this returns -EINPROGRESS: the timer is then destroyed when it
 * returns, and that thread calls @release, unless it is NULL, to free the memory.
 */
int twheel_timer_destroy_nowait(struct twheel_timer *timer, twheel_release *release);
/* NULL and UINT64_MAX, for a timer that is zeroed or destroyed. */
struct twheel *twheel_timer_wheel(const struct twheel_timer *timer);
uint64_t twheel_timer_id(const struct twheel_timer *timer);
/* Walk the initialised objects, armed or not, starting with *@cursor at 0. NULL at the end. */
struct twheel_timer *twheel_timer_next(struct twheel *wheel, uint64_t *cursor);
/* Applies from the next start on. */
int twheel_timer_set_priority(struct twheel_timer *timer, enum twheel_priority priority);

/*
 * Each of these starts or restarts it, and returns as twheel_insert(). A start after a stop
 * counts as a move, and so has no promised place among the timers of its tick.
 */
int twheel_timer_start(struct twheel_timer *timer, uint64_t deadline_ns);
int twheel_timer_start_after(struct twheel_timer *timer, uint64_t delay_ns);
int twheel_timer_start_every(struct twheel_timer *timer, uint64_t period_ns);
/* As twheel_arm(). The id and priority are the timer's: leave them 0 in @request. */
int twheel_timer_arm(struct twheel_timer *timer, const struct twheel_request *request,
		     struct twheel_result *previous);

/* As twheel_cancel(), so one call of a periodic timer may be under way. Never waits. */
int twheel_timer_stop(struct twheel_timer *timer);
/* Whether it is armed or being called. After 0 there is no call until the next start. */
int twheel_timer_active(const struct twheel_timer *timer);
/*
 * Stop it, wait for its callback to return, and undo any restart by that. It does
 * not wait for the calling thread. -EDEADLK if that callback is waiting for ours.
 */
int twheel_timer_stop_wait(struct twheel_timer *timer);

/*
 * Labels, by which "twheelctl timers ID --by label" groups timers. Only the pointer
 * is kept, so give a literal or text that lasts as long; NULL takes the label off.
 * A label outlasts starts and stops, and ends when its object is destroyed, its id
 * is freed, or another id at that index gets one.
 */

int twheel_timer_label(struct twheel_timer *timer, const char *text);
/* -EEXIST for a raw id at an object's index; -ENOENT for the objects' tag with no object. */
int twheel_label(struct twheel *wheel, uint64_t id, const char *text);
/* The label is the name of @function, which is never called. */
int twheel_label_function(struct twheel *wheel, uint64_t id, void (*function)(void));

/* Helpers. On a manual clock, those that would sleep advance it instead. */

/* twheel_timer_init() and twheel_timer_start_after(), for an operation that begins. */
int twheel_timeout_begin(struct twheel *wheel, struct twheel_timer *timer,
			 twheel_callback *callback, uint64_t delay_ns);
/*
 * Destroy the timer, whoever wins. 1: the operation won, and the callback is never
 * called. 0: the callback won and has returned, or the timeout had been ended before.
 */
int twheel_timeout_end(struct twheel_timer *timer);

/* Dispatch, blocking until some timer is delivered. Returns how many, or 0 at the deadline. */
int twheel_wait(struct twheel *wheel, uint64_t deadline_ns, twheel_handler *handler, void *context);
/* Sleep on the wheel's clock, and deliver nothing. After -EINTR, just call it again. */
int twheel_sleep_until(struct twheel *wheel, uint64_t deadline_ns);

/* Set the period, and zero the rest for the defaults. */
struct twheel_interval {
	uint64_t period_ns;
	/* The next deadline; 0 for one period after the first wait begins. */
	uint64_t next_ns;
	/* enum twheel_missed */
	uint32_t missed;
	uint32_t reserved;
};

/* Sleep until the next deadline, without drift. Returns how many periods that stands for. */
int64_t twheel_interval_wait(struct twheel *wheel, struct twheel_interval *interval);

/* Set the first three, and zero the rest. */
struct twheel_backoff {
	uint64_t first_ns;
	/* 0 for none. */
	uint64_t cap_ns;
	/* Each delay is shortened at random by up to this much of itself. */
	uint32_t jitter_percent;
	/* Delays given so far. Zero it after a success. */
	uint32_t attempts;
	/*
	 * Left at 0, the jitter differs in each copy and each process. Set it to make the
	 * jitter repeat: it is then the state, which each call changes.
	 */
	uint64_t seed;
};

/* The delay before the next attempt: the first one, doubled each time, up to the cap. */
uint64_t twheel_backoff_next(struct twheel_backoff *backoff);

/* The other ioctls, with nothing added but the checks of ids. Each returns 0 on success. */

int twheel_ioctl_setup(struct twheel *wheel, const struct twheel_setup *setup);
int twheel_ioctl_insert(struct twheel *wheel, const struct twheel_request *request,
			struct twheel_result *result);
int twheel_ioctl_cancel(struct twheel *wheel, uint64_t id, struct twheel_result *result);
int twheel_ioctl_query(struct twheel *wheel, uint64_t id, struct twheel_result *result);
int twheel_ioctl_batch(struct twheel *wheel, const struct twheel_request *requests,
		       struct twheel_result *results, size_t count);
/* -ESTALE to drop the record. For raw ids only. */
int twheel_ioctl_claim(struct twheel *wheel, const struct twheel_expiry *expiry);
int twheel_ioctl_kick(struct twheel *wheel, uint64_t index);

#ifdef __cplusplus
}
#endif

#endif /* TWHEEL_H */
