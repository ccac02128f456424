// SPDX-License-Identifier: MIT
/* read() itself: whole records, faults, blocking and signals. */
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "fixture.h"

#define RECORD	      sizeof(struct twheel_expiry)
#define STREAM_TIMERS 500

/* Return: bytes, or a negative errno. */
static ssize_t read_bytes(void *buffer, size_t size)
{
	ssize_t bytes = read(twheel_fd(wheel), buffer, size);

	return bytes < 0 ? -errno : bytes;
}

static void make_blocking(void)
{
	assert_int_equal(fcntl(twheel_fd(wheel), F_SETFL, 0), 0);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals++;
}

/* A signal every @interval_us, or none for 0. */
static void send_signals(long interval_us, int flags)
{
	struct sigaction action = { .sa_handler = count_signal, .sa_flags = flags };
	struct itimerval timer = { .it_interval.tv_usec = interval_us,
				   .it_value.tv_usec = interval_us };

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
}

static void a_buffer_too_short_for_a_record_is_refused_and_the_record_stays(void **state)
{
	char buffer[RECORD];

	insert(1, 0);
	assert_int_equal(read_bytes(buffer, RECORD - 1), -EINVAL);
	assert_int_equal(read_bytes(buffer, 0), -EINVAL);
	assert_int_equal(next_record().id, 1);
}

static void only_whole_records_are_returned(void **state)
{
	struct twheel_expiry records[5];

	assert_int_equal(read_bytes(records, sizeof(records)), -EAGAIN);
	insert_many(0, 4, 0, TWHEEL_PRIORITY_NORMAL);
	assert_int_equal(read_bytes(records, 3 * RECORD - 1), 2 * RECORD);
	assert_int_equal(read_bytes(records, sizeof(records)), 2 * RECORD);
	assert_int_equal(records[1].id, 3);
}

static void a_record_may_span_the_parts_of_a_vector(void **state)
{
	struct twheel_expiry records[2];
	struct iovec parts[] = { { records, 5 }, { (char *)records + 5, sizeof(records) - 5 } };

	insert_many(7, 2, 0, TWHEEL_PRIORITY_NORMAL);
	assert_int_equal(readv(twheel_fd(wheel), parts, 2), sizeof(records));
	assert_int_equal(claim(&records[0]) + claim(&records[1]), 2);
}

static void the_descriptor_cannot_be_written_or_positioned(void **state)
{
	struct twheel_expiry record = { 0 };

	insert(1, 0);
	assert_true(write(twheel_fd(wheel), &record, RECORD) < 0 && errno == EINVAL);
	assert_true(lseek(twheel_fd(wheel), 0, SEEK_SET) < 0 && errno == ESPIPE);
	assert_true(pread(twheel_fd(wheel), &record, RECORD, 0) < 0 && errno == ESPIPE);
	assert_int_equal(next_record().id, 1);
}

static void a_bad_pointer_loses_nothing(void **state)
{
	uint64_t first = now() - 2 * TICK;

	insert(1, 0);
	ARM(.id = 2, .time_ns = first, .period_ns = HOUR);
	assert_int_equal(read_bytes(before_a_bad_page(0), 2 * RECORD), -EFAULT);
	assert_int_equal(read_bytes(before_a_bad_page(RECORD - 8), 2 * RECORD), -EFAULT);
	assert_int_equal(next_record().id, 1);
	assert_int_equal(next_record().deadline_ns, first);
}

static void a_fault_part_way_returns_the_whole_records_before_it(void **state)
{
	struct twheel_expiry *records = before_a_bad_page(40 * RECORD + 8);

	insert_many(0, 100, 0, TWHEEL_PRIORITY_NORMAL);
	assert_int_equal(read_bytes(records, 100 * RECORD), 40 * RECORD);
	for (uint64_t id = 0; id < 100; id++)
		assert_int_equal(id < 40 ? records[id].id : next_record().id, id);
	assert_nothing_due();
}

static void *cancel_timer_1(void *unused)
{
	return (void *)(intptr_t)cancel(1);
}

static void a_read_never_returns_0_when_the_ready_timer_was_cancelled(void **state)
{
	struct twheel_expiry record;

	insert(1, 0);
	await_readable();
	assert_non_null(join_thread(start_thread(cancel_timer_1, NULL)));
	assert_int_equal(read_bytes(&record, RECORD), -EAGAIN);

	make_blocking();
	insert(1, 0);
	insert_after(2, 20 * MSEC);
	assert_non_null(join_thread(start_thread(cancel_timer_1, NULL)));
	assert_int_equal(read_bytes(&record, RECORD), RECORD);
	assert_int_equal(record.id, 2);
}

static void the_library_does_not_block_on_a_blocking_descriptor(void **state)
{
	make_blocking();
	assert_nothing_due();
}

static void a_signal_interrupts_a_blocking_read(void **state)
{
	struct twheel_expiry record;
	ssize_t ret;

	make_blocking();
	insert_after(1, HOUR);
	send_signals(5000, 0);
	ret = read_bytes(&record, RECORD);
	send_signals(0, 0);
	assert_int_equal(ret, -EINTR);
	assert_int_equal(cancel(1), 1);
}

static void a_blocking_read_is_restarted_if_the_handler_asks(void **state)
{
	struct twheel_expiry record;
	ssize_t ret;

	make_blocking();
	signals = 0;
	send_signals(5000, SA_RESTART);
	insert_after(1, 30 * MSEC);
	ret = read_bytes(&record, RECORD);
	send_signals(0, 0);
	assert_int_equal(ret, RECORD);
	assert_true(signals > 0);
}

static void fill_a_stream(uint64_t first_tick)
{
	for (uint64_t id = 0; id < STREAM_TIMERS; id++)
		assert_int_equal(insert(id, first_tick + id * TICK / 5), 0);
}

static void a_stream_of_signals_loses_and_reorders_no_record(void **state)
{
	struct twheel_expiry records[STREAM_TIMERS];
	ssize_t ret = -EINTR;
	size_t total = 0;

	/* Timers armed in the past have no fixed order. */
	fill_in_time(fill_a_stream);
	make_blocking();
	send_signals(1000, 0);
	while (total < COUNT_OF(records) && (ret > 0 || ret == -EINTR)) {
		ret = read_bytes(records + total, MIN(COUNT_OF(records) - total, 7) * RECORD);
		total += MAX(ret, 0) / RECORD;
	}
	send_signals(0, 0);
	assert_true(ret > 0);
	for (size_t id = 0; id < COUNT_OF(records); id++)
		assert_int_equal(records[id].id, id);
	assert_nothing_due();
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_buffer_too_short_for_a_record_is_refused_and_the_record_stays),
	cmocka_unit_test(only_whole_records_are_returned),
	cmocka_unit_test(a_record_may_span_the_parts_of_a_vector),
	cmocka_unit_test(the_descriptor_cannot_be_written_or_positioned),
	cmocka_unit_test(a_bad_pointer_loses_nothing),
	cmocka_unit_test(a_fault_part_way_returns_the_whole_records_before_it),
	cmocka_unit_test(a_read_never_returns_0_when_the_ready_timer_was_cancelled),
	cmocka_unit_test(the_library_does_not_block_on_a_blocking_descriptor),
	cmocka_unit_test(a_signal_interrupts_a_blocking_read),
	cmocka_unit_test(a_blocking_read_is_restarted_if_the_handler_asks),
	cmocka_unit_test(a_stream_of_signals_loses_and_reorders_no_record),
};

const struct group read_group = { "read", tests, COUNT_OF(tests), .both_doors = true };
