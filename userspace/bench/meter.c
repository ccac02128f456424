// SPDX-License-Identifier: MIT
#include "meter.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

bool meter_counted;
bool meter_process_only;
uint64_t meter_step_ns;

static uint64_t (*machine_busy_ns)(void);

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

struct field {
	/* A line's first word, or words. */
	const char *label;
	uint64_t sum;
	unsigned int lines;
};

/* Add up the first number on each line that starts with a field's label. */
static bool sum_fields(const char *path, struct field *fields, size_t count)
{
	FILE *file = fopen(path, "r");
	char line[256];

	if (!file)
		return false;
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
	return fields->lines;
}

/* Return: the number of CPUs, or 0 if there is no telling. */
static unsigned int read_idle_steps(uint64_t *steps)
{
	FILE *file = fopen("/proc/stat", "r");
	unsigned int cpus = 0;
	char line[256];

	*steps = 0;
	while (file && fgets(line, sizeof(line), file) && !strncmp(line, "cpu", 3)) {
		char *field = line + strcspn(line, " ");

		/* The total has no number. Its fourth and fifth fields are idle and iowait. */
		cpus += line[3] != ' ';
		for (int i = 1; line[3] == ' ' && i <= 5; i++) {
			uint64_t value = strtoull(field, &field, 10);

			*steps += i >= 4 ? value : 0;
		}
	}
	if (file)
		fclose(file);
	return *steps ? cpus : 0;
}

static uint64_t idle_step_ns(void)
{
	return SEC / sysconf(_SC_CLK_TCK);
}

static uint64_t busy_by_stat(void)
{
	uint64_t steps, cpus = read_idle_steps(&steps);

	return cpus * clock_now() - steps * idle_step_ns();
}

/* For one CPU, whose idle time is up to date as it is running this. 0 if it is not shown. */
static uint64_t busy_by_timer_list(void)
{
	struct field fields[] = { { .label = ".idle_sleeptime" },
				  { .label = ".iowait_sleeptime" },
				  { .label = "now at" } };

	if (!sum_fields("/proc/timer_list", fields, ARRAY_SIZE(fields)))
		return 0;
	return fields[2].sum - fields[0].sum - fields[1].sum;
}

/*
 * /proc/stat is a stable interface that anyone may read. Its steps would be ten million
 * instructions in the counted guest, so there a debugging file is preferred, on the
 * kernels that have the idle time in it.
 */
void meter_init(bool process_only)
{
	uint64_t steps;
	unsigned int cpus = read_idle_steps(&steps);

	meter_counted = instructions_are_counted();
	meter_process_only = process_only || !cpus;
	if (meter_process_only)
		return;
	machine_busy_ns = meter_counted && cpus == 1 && busy_by_timer_list() ? busy_by_timer_list :
									       busy_by_stat;
	if (machine_busy_ns == busy_by_stat)
		meter_step_ns = idle_step_ns();
}

uint64_t meter_busy_ns(void)
{
	return meter_process_only ? clock_read(CLOCK_PROCESS_CPUTIME_ID) : machine_busy_ns();
}

uint64_t meter_running_ns(void)
{
	return clock_read(meter_process_only ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC);
}

static int open_system_call_counter(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(event) };
	struct field id = { .label = "" };

	if (!sum_fields("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id", &id, 1))
		unable("cannot count system calls",
		       "run as root, with /sys/kernel/tracing mounted");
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

	if (!sum_fields("/proc/zoneinfo", fields, ARRAY_SIZE(fields)))
		unable("cannot read /proc/zoneinfo", "run where /proc is not restricted");
	return (int64_t)(fields[0].sum + fields[1].sum) * getpagesize();
}
