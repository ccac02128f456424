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

int run_timer_tests(void);
int run_thread_tests(void);
int run_helper_tests(void);
int run_porting_tests(void);
int run_restart_tests(void);

#endif /* OBJECTS_FIXTURE_H */
