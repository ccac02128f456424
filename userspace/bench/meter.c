// SPDX-License-Identifier: MIT
#include "meter.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

bool meter_counted;
bool meter_process_only;

#ifdef __x86_64__
/* Two loops of four instructions, which no real processor runs at the same speed. */
static bool takes_a_nanosecond_each(bool multiply)
{
	const uint64_t turns = 25000;
	uint64_t left = turns, value = 3;
	uint64_t start_ns = clock_now();

	if (multiply)
		asm volatile("1: imul %1, %1; imul %1, %1; dec %0; jnz 1b"
			     : "+r"(left), "+r"(value));
	else
		asm volatile("1: nop; nop; dec %0; jnz 1b" : "+r"(left));
	/* The margin is for reading the clock. */
	return clock_now() - start_ns - 4 * turns < 300;
}

static bool instructions_are_counted(void)
{
	int matches = 0;

	/* An interrupt or a page fault may spoil a few. */
	for (int i = 0; i < 10; i++)
		matches += takes_a_nanosecond_each(i % 2);
	return matches >= 7;
}
#else
static bool instructions_are_counted(void)
{
	return false;
}
#endif

void meter_init(bool process_only)
{
	meter_counted = instructions_are_counted();
	meter_process_only = process_only;
}

struct field {
	/* A line's first word, or words. */
	const char *label;
	uint64_t sum;
	unsigned int lines;
};

/* Add up the first number on each line that starts with a field's label. */
static void sum_fields(const char *path, const char *advice, struct field *fields, size_t count)
{
	FILE *file = fopen(path, "r");
	char line[256];

	if (!file)
		errx(EXIT_FAILURE, "%s: %s; %s", path, strerror(errno), advice);
	while (fgets(line, sizeof(line), file)) {
		const char *text = line + strspn(line, " ");

		for (struct field *field = fields; field < fields + count; field++) {
			if (strncmp(text, field->label, strlen(field->label)) != 0)
				continue;
			field->sum += strtoull(text + strcspn(text, "0123456789"), NULL, 10);
			field->lines++;
		}
	}
	fclose(file);
	if (!fields->lines)
		errx(EXIT_FAILURE, "%s has no '%s'; %s", path, fields->label, advice);
}

/* A CPU adds to its idle time only when it wakes. */
static void wake_every_cpu(void)
{
	cpu_set_t allowed, one;

	must(sched_getaffinity(0, sizeof(allowed), &allowed), "sched_getaffinity");
	for (int cpu = 0; cpu < get_nprocs_conf(); cpu++) {
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		/* One that is offline, or not ours, cannot be visited. */
		sched_setaffinity(0, sizeof(one), &one);
	}
	must(sched_setaffinity(0, sizeof(allowed), &allowed), "sched_setaffinity");
}

uint64_t meter_busy_ns(void)
{
	struct field fields[] = { { .label = ".idle_sleeptime" },
				  { .label = ".iowait_sleeptime" },
				  { .label = "now at" } };

	if (meter_process_only)
		return clock_read(CLOCK_PROCESS_CPUTIME_ID);
	wake_every_cpu();
	sum_fields("/proc/timer_list", "run as root on a tickless kernel, or use --process-time",
		   fields, ARRAY_SIZE(fields));
	return fields[0].lines * fields[2].sum - fields[0].sum - fields[1].sum;
}

uint64_t meter_running_ns(void)
{
	return clock_read(meter_process_only ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC);
}

static int open_system_call_counter(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(event) };
	struct field id = { .label = "" };

	sum_fields("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id",
		   "counting system calls needs root and tracefs", &id, 1);
	event.config = id.sum;
	return must((int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0), "perf_event_open");
}

uint64_t meter_system_calls(void)
{
	static int counter = -1;
	uint64_t count;

	if (counter < 0)
		counter = open_system_call_counter();
	must((int)read(counter, &count, sizeof(count)), "reading the count of system calls");
	return count;
}

uint64_t meter_wakeups(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage), "getrusage");
	return usage.ru_nvcsw;
}

/* MemFree would leave out the megabytes of free pages that each CPU keeps at hand. */
int64_t meter_free_bytes(void)
{
	struct field fields[] = { { .label = "pages free" }, { .label = "count:" } };

	sum_fields("/proc/zoneinfo", "measuring memory needs it", fields, ARRAY_SIZE(fields));
	return (int64_t)(fields[0].sum + fields[1].sum) * getpagesize();
}
