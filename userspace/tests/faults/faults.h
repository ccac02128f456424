/* SPDX-License-Identifier: MIT */
/* What happens when the machine, not the client, lets the module down. */
#ifndef FAULTS_H
#define FAULTS_H

#include <stdio.h>
#include <unistd.h>

#include "support.h"

#define PAGE	    4096L
#define MIB	    (1L << 20)
#define PATIENCE_MS 60000
/* A word and a link. */
#define INDEX_BYTES 20

/* In a child, where cmocka must not take over. */
#define MUST(condition)                     \
	do {                                \
		if (!(condition)) {         \
			perror(#condition); \
			_exit(99);          \
		}                           \
	} while (0)

/* system.c: the guest's controls and gauges. */
void write_setting(const char *path, const char *value);
long sum_lines(const char *path, const char *label);
long read_number(const char *path);
long free_bytes(void);
int open_wheel(void);

/* child.c */
pid_t start_child(void (*body)(void));
int status_of(pid_t child);
void in_child(void (*body)(void));
int open_largest_wheel(void);
/* These two return 0 or an errno. */
int try_insert(int fd, uint32_t index, uint64_t period_ns);
int try_reserve(int fd, uint64_t count);
uint32_t capacity_of(int fd);
long memory_of(int fd);
/* Insert just past the capacity until that gives ENOMEM. Returns how often it did not. */
int grow_until_refused(int fd);

/* Each runs a group, and returns how many of its tests failed. */
int test_allocation(void);
int test_cgroup(void);
int test_headroom(void);
int test_reclaim(void);
int test_refusal_time(void);
int test_balloon(void);
int test_movable(void);
int test_cgroup_v1(void);
int test_quota(void);
int test_rlimits(void);
int test_hotplug(void);
int test_unloading(void);
int test_reloading(void);

#endif /* FAULTS_H */
