// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "fixture.h"

enum twheel_engine engine;
uint32_t wheel_flags;
enum door door;
struct twheel *wheel;
int raw = -1;

void reopen(struct twheel_options options)
{
	twheel_close(wheel);
	options.engine = engine;
	options.flags |= wheel_flags;
	assert_int_equal(twheel_open(&wheel, &options), 0);
}

int fixture_setup(void **state)
{
	reopen((struct twheel_options){ 0 });
	if (engine == TWHEEL_ENGINE_DEVICE)
		raw = open(TWHEEL_DEVICE, O_RDWR | O_CLOEXEC);
	/* So that a manual clock too has a past, and is between two ticks. */
	if (engine == TWHEEL_ENGINE_MANUAL)
		return twheel_advance(wheel, 10 * SEC + 123456);
	return 0;
}

int fixture_teardown(void **state)
{
	twheel_close(wheel);
	wheel = NULL;
	if (raw >= 0)
		close(raw);
	raw = -1;
	return 0;
}

int arm(struct twheel_request request, struct twheel_result *previous)
{
	struct twheel_result result;
	int ret;

	if (door == MAPPED)
		return twheel_arm(wheel, &request, previous);
	ret = twheel_ioctl_insert(wheel, &request, &result);
	if (ret)
		return ret;
	if (previous)
		*previous = result;
	if (!(result.flags & TWHEEL_RESULT_APPLIED))
		return -ECANCELED;
	if (result.state == TWHEEL_FIRED)
		return !(request.flags & TWHEEL_FIRED_IS_IDLE);
	return result.state != TWHEEL_IDLE;
}

int insert(uint64_t id, uint64_t deadline_ns)
{
	if (door == MAPPED)
		return twheel_insert(wheel, id, deadline_ns);
	return ARM(.id = id, .time_ns = deadline_ns);
}

int insert_after(uint64_t id, uint64_t delay_ns)
{
	if (door == MAPPED)
		return twheel_insert_after(wheel, id, delay_ns);
	return ARM(.id = id, .time_ns = delay_ns, .flags = TWHEEL_RELATIVE);
}

int cancel(uint64_t id)
{
	struct twheel_result result;
	int ret;

	if (door == MAPPED)
		return twheel_cancel(wheel, id);
	ret = twheel_ioctl_cancel(wheel, id, &result);
	return ret ? ret : !!(result.flags & TWHEEL_RESULT_APPLIED);
}

int claim(const struct twheel_expiry *record)
{
	int ret;

	if (door == MAPPED)
		return twheel_claim(wheel, record);
	ret = twheel_ioctl_claim(wheel, record);
	if (ret == -ESTALE)
		return 0;
	return ret ? ret : 1;
}

struct twheel_result query(uint64_t id)
{
	struct twheel_result result;

	if (door == MAPPED) {
		int found = twheel_peek(wheel, id, &result);

		assert_int_equal(found, result.flags & TWHEEL_RESULT_APPLIED);
	} else {
		assert_int_equal(twheel_ioctl_query(wheel, id, &result), 0);
	}
	return result;
}

void insert_many(uint64_t first, uint64_t count, uint64_t deadline_ns, uint8_t priority)
{
	for (uint64_t id = first; id < first + count; id++)
		assert_int_equal(ARM(.id = id, .time_ns = deadline_ns, .priority = priority), 0);
}

uint64_t now(void)
{
	return twheel_now(wheel);
}

uint64_t tick_after(uint64_t delay_ns)
{
	return ((now() + delay_ns) / TICK + 1) * TICK;
}

uint64_t fill_in_time(void (*fill)(uint64_t first_tick))
{
	for (uint64_t lead = 20 * MSEC;; lead *= 2) {
		uint64_t first_tick = tick_after(lead);

		fill(first_tick);
		if (now() < first_tick)
			return first_tick;
		twheel_cancel_all(wheel);
	}
}

void wait_until(uint64_t time_ns)
{
	uint64_t now_ns = now();

	if (now_ns >= time_ns)
		return;
	if (engine == TWHEEL_ENGINE_MANUAL)
		assert_int_equal(twheel_advance(wheel, time_ns - now_ns), 0);
	else
		sleep_ns(time_ns - now_ns);
}

void await_readable(void)
{
	bool manual = engine == TWHEEL_ENGINE_MANUAL;

	for (int ticks = 0; manual && ticks < PATIENCE_MS && !twheel_due(wheel); ticks++)
		wait_until(tick_after(0));
	assert_true(is_readable(twheel_fd(wheel), manual ? 0 : PATIENCE_MS));
}

struct twheel_expiry next_unclaimed(void)
{
	struct twheel_expiry record;
	int count;

	/* Only the device promises that a readable descriptor has a record. */
	do {
		await_readable();
		count = twheel_read(wheel, &record, 1);
	} while (!count && engine != TWHEEL_ENGINE_DEVICE);
	assert_int_equal(count, 1);
	assert_in_range(record.deadline_ns, 0, now());
	return record;
}

struct twheel_expiry next_record(void)
{
	struct twheel_expiry record = next_unclaimed();

	assert_int_equal(claim(&record), 1);
	return record;
}

void assert_nothing_due(void)
{
	struct twheel_expiry record;

	if (engine == TWHEEL_ENGINE_DEVICE)
		assert_false(is_readable(twheel_fd(wheel), 0));
	assert_int_equal(twheel_read(wheel, &record, 1), 0);
}

struct twheel_stats stats(void)
{
	struct twheel_stats figures;

	assert_int_equal(twheel_get_stats(wheel, &figures), 0);
	return figures;
}

int raw_ioctl(unsigned long command, void *argument)
{
	return ioctl(raw, command, argument) ? -errno : 0;
}

void raw_insert(uint64_t id, uint64_t deadline_ns)
{
	struct twheel_insertion insertion = { .request = { .id = id, .time_ns = deadline_ns } };

	assert_int_equal(raw_ioctl(TWHEEL_IOC_INSERT, &insertion), 0);
}

struct twheel_info raw_info(void)
{
	struct twheel_info info;

	memset(&info, 0xff, sizeof(info));
	assert_int_equal(raw_ioctl(TWHEEL_IOC_INFO, &info), 0);
	return info;
}

uint64_t raw_read(void)
{
	struct twheel_expiry record;

	assert_true(is_readable(raw, PATIENCE_MS));
	assert_int_equal(read(raw, &record, sizeof(record)), sizeof(record));
	return record.id;
}

void *before_a_bad_page(size_t bytes)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_int_equal(mprotect(pages, page, PROT_READ | PROT_WRITE), 0);
	return pages + page - bytes;
}

pid_t start_child(void (*body)(void))
{
	pid_t child;

	fflush(NULL);
	child = fork();
	assert_true(child >= 0);
	if (child)
		return child;
	/* Or a failed assertion would go on to the next test. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	body();
	exit(0);
}

int child_status(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, WUNTRACED), child);
	return status;
}

pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
	return thread;
}

void *join_thread(pthread_t thread)
{
	struct timespec limit = { .tv_sec = time(NULL) + 4 * PATIENCE_MS / 1000 };
	void *result;

	assert_int_equal(pthread_timedjoin_np(thread, &result, &limit), 0);
	return result;
}
