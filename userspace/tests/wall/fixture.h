/* SPDX-License-Identifier: MIT */
/* Each test gets a fresh wheel on the engine and the clock under test, which reads TODAY. */
#ifndef WALL_FIXTURE_H
#define WALL_FIXTURE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

#define TICK TWHEEL_TICK_DEFAULT_NS
#define HOUR (3600 * SEC)
#define DAY  (24 * HOUR)
#define YEAR (365 * DAY)
/* Noon on 1 July 2026. */
#define TODAY (1782907200 * SEC)
/* The kernel refuses a time before its boot. */
#define IN_1970	   DAY
#define TAI_OFFSET 37

struct group {
	const char *name;
	const struct CMUnitTest *tests;
	size_t count;
};

extern const struct group steps_group, settings_group, random_group, system_group, stalled_group,
	million_group, pending_group;

extern enum twheel_engine engine;
/* TWHEEL_SETUP_REALTIME or TWHEEL_SETUP_TAI, and any that give up a promise. */
extern uint32_t wheel_flags;
extern struct twheel *wheel;

int fixture_setup(void **state);
int fixture_teardown(void **state);
void reopen(uint64_t tick_ns);
/* After the wheel's descriptor has changed. */
void watch_wheel(void);

uint64_t clock_ns(clockid_t clock);
struct timespec timespec_of(uint64_t ns);
/* The CPU that sets the clock sees to its hrtimers, a timerfd's too, only at its next tick. */
uint64_t jiffy_ns(void);
void set_tai_offset(int seconds);
uint64_t now(void);
/* Step the clock, so that the wheel's reads @now_ns. */
void set_clock(uint64_t now_ns);
void let_pass(uint64_t delay_ns);

#define ARM(...) \
	assert_in_range(twheel_arm(wheel, &(struct twheel_request){ __VA_ARGS__ }, NULL), 0, 1)

/* Wait for the next record as a loop would. It must come at @time_ns, or within two ticks. */
struct twheel_expiry expect_at(uint64_t id, uint64_t time_ns);
void expect_nothing_for(uint64_t delay_ns);

#endif /* WALL_FIXTURE_H */
