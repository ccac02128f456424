/* SPDX-License-Identifier: MIT */
/* Each test gets a fresh wheel on the engine under test, and a door to change it by. */
#ifndef TESTS_FIXTURE_H
#define TESTS_FIXTURE_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

#define TICK TWHEEL_TICK_DEFAULT_NS
#define HOUR (3600 * SEC)

/* How long to wait for what must happen, however busy the host is. */
#define PATIENCE_MS 30000

enum door {
	MAPPED,
	IOCTL,
};

struct group {
	const char *name;
	const struct CMUnitTest *tests;
	size_t count;
	bool both_doors;
};

extern const struct group arming_group, conditions_group, order_group, periods_group, loop_group,
	table_group, handle_group, threads_group, manual_group, ioctls_group, read_group,
	waiters_group, mapping_group, sharing_group, namespaces_group, lateness_group, scale_group,
	flags_group, porting_group, fork_group, hints_group, punctual_group, waits_group,
	batches_group, urgent_group, shared_ids_group, deaths_group;

extern enum twheel_engine engine;
/* Added to those of each wheel that reopen() opens. */
extern uint32_t wheel_flags;
extern enum door door;
extern struct twheel *wheel;
/* A blocking descriptor of another wheel, which no call has touched. Device only. */
extern int raw;

int fixture_setup(void **state);
int fixture_teardown(void **state);
void reopen(struct twheel_options options);

/* Through the door under test, with the return values of the library's mapped calls. */
int arm(struct twheel_request request, struct twheel_result *previous);
int insert(uint64_t id, uint64_t deadline_ns);
int insert_after(uint64_t id, uint64_t delay_ns);
int cancel(uint64_t id);
int claim(const struct twheel_expiry *record);
struct twheel_result query(uint64_t id);

#define ARM(...) arm((struct twheel_request){ __VA_ARGS__ }, NULL)

/* Arm indexes from @first on, none of which may hold a timer. */
void insert_many(uint64_t first, uint64_t count, uint64_t deadline_ns, uint8_t priority);

uint64_t now(void);
/* The first tick after now + @delay_ns. */
uint64_t tick_after(uint64_t delay_ns);
/* Have @fill arm timers from a tick that is still ahead when it ends. Return: that tick. */
uint64_t fill_in_time(void (*fill)(uint64_t first_tick));
void wait_until(uint64_t time_ns);
void await_readable(void);
/* Wait for a record, and check that it is not early. */
struct twheel_expiry next_unclaimed(void);
struct twheel_expiry next_record(void);
void assert_nothing_due(void);
struct twheel_stats stats(void);
/* In arming.c. Only a time namespace can give it an epoch that is not 0. */
void assert_any_deadline_is_rounded_up(void);

/* Return: 0 or a negative errno, from an ioctl on the raw descriptor. */
int raw_ioctl(unsigned long command, void *argument);
void raw_insert(uint64_t id, uint64_t deadline_ns);
struct twheel_info raw_info(void);
/* The id of the next record. */
uint64_t raw_read(void);
/* @bytes that can be used, up against a page that cannot. */
void *before_a_bad_page(size_t bytes);

/* Assertions in @body end the child. */
pid_t start_child(void (*body)(void));
int child_status(pid_t child);
/* @body must not assert. */
pthread_t start_thread(void *(*body)(void *), void *argument);
void *join_thread(pthread_t thread);

/* Where the program goes on after a test of the scale group has re-executed it. */
#define RESUME_ARGUMENT "--resume"
int resume_server(void);
/* With this, the program only stops itself. */
#define STOP_ARGUMENT "--stop"

#endif /* TESTS_FIXTURE_H */
