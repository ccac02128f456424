// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "faults.h"

void write_setting(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, value, strlen(value)) < 0)
		fail_msg("writing %s to %s: %s", value, path, strerror(errno));
	close(fd);
}

/* The sum of the numbers on the lines of a file that start with @label. */
long sum_lines(const char *path, const char *label)
{
	FILE *file = fopen(path, "r");
	long sum = 0, number;
	char line[256];

	assert_non_null(file);
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line + strspn(line, " "), label, strlen(label)) &&
		    sscanf(line + strspn(line, " ") + strlen(label), "%ld", &number) == 1)
			sum += number;
	fclose(file);
	return sum;
}

long read_number(const char *path)
{
	return sum_lines(path, "");
}

/* Have the kernel give back what it only keeps in case it is wanted again. */
static void release_caches(void)
{
	glob_t caches;

	write_setting("/proc/sys/vm/drop_caches", "2");
	/* Frees that wait for RCU or a work queue. */
	sleep_ns(300 * MSEC);
	assert_int_equal(glob("/sys/kernel/slab/*/shrink", 0, NULL, &caches), 0);
	for (size_t i = 0; i < caches.gl_pathc; i++)
		write_setting(caches.gl_pathv[i], "1");
	globfree(&caches);
	write_setting("/proc/sys/vm/drop_caches", "2");
	sleep_ns(300 * MSEC);
	write_setting("/proc/sys/vm/stat_refresh", "1");
}

/* From the page allocator, CPUs' own lists included: no kind of kernel memory escapes it. */
long free_bytes(void)
{
	/* Lists of a fixed length. Otherwise the kernel may trim them between the two sums. */
	write_setting("/proc/sys/vm/percpu_pagelist_high_fraction", "1000");
	release_caches();
	return PAGE *
	       (sum_lines("/proc/zoneinfo", "pages free") + sum_lines("/proc/zoneinfo", "count:"));
}

int open_wheel(void)
{
	int fd = open(TWHEEL_DEVICE, O_RDWR | O_NONBLOCK);

	assert_return_code(fd, errno);
	return fd;
}
