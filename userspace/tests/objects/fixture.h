/* SPDX-License-Identifier: MIT */
/* A fresh wheel for each test, on the engine that the command line names. */
#ifndef OBJECTS_FIXTURE_H
#define OBJECTS_FIXTURE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

#define FAR	   (3600 * SEC)
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_wheel, close_wheel)

extern struct twheel *wheel;
extern struct twheel_options options;

/* A timer that counts its calls, and then does what the test asks. */
struct probe {
	atomic_int calls;
	struct twheel_timer timer;
	struct twheel_expiry last;
	uint64_t periods;
	void (*then)(struct probe *probe);
	struct probe *other;
	int result;
};

int open_wheel(void **state);
int close_wheel(void **state);
twheel_callback on_probe;
struct probe *new_probe(void (*then)(struct probe *probe));
void free_probe(struct probe *probe);
int dispatch(void);
/* Wait for the next record, and leave it unclaimed. */
struct twheel_expiry read_record(void);

uint64_t new_id(void);
/* Run @body in a child of fork(), whose assertions end it, and check that it passed. */
void in_child(void (*body)(void));
/* Refuse this system call with EPERM, in this thread and for good. */
void refuse_system_call(int number);
bool on_device(void);
/* Wait until timers with deadlines up to @deadline_ns are due. */
void wait_past(uint64_t deadline_ns);

int run_timer_tests(void);
int run_id_tests(void);
int run_earliest_tests(void);
int run_leaving_tests(void);
int run_leaving_thread_tests(void);
int run_model_tests(void);
int run_fork_tests(void);
int run_refusal_tests(void);
int run_blind_tests(void);
int run_bias_tests(void);
int run_thread_tests(void);
int run_helper_tests(void);
int run_porting_tests(void);
int run_restart_tests(void);

#endif /* OBJECTS_FIXTURE_H */
