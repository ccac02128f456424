/* SPDX-License-Identifier: MIT */
/* What happens when the machine, not the client, lets the module down. */
#ifndef FAULTS_H
#define FAULTS_H

#include "support.h"

#define PAGE	    4096L
#define PATIENCE_MS 60000

/* system.c: the guest's controls and gauges. */
void write_setting(const char *path, const char *value);
long read_number(const char *path);
long free_bytes(void);
int open_wheel(void);

/* Each runs a group, and returns how many of its tests failed. */
int test_allocation(void);
int test_cgroup(void);
int test_hotplug(void);
int test_unloading(void);
int test_reloading(void);

#endif /* FAULTS_H */
