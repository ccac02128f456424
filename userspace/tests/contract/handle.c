// SPDX-License-Identifier: MIT
/* Opening a wheel, and the calls that have only one door. */
#include <fcntl.h>
#include <sys/resource.h>

#include "fixture.h"

static struct twheel_info info(void)
{
	struct twheel_info result;

	assert_int_equal(twheel_get_info(wheel, &result), 0);
	return result;
}

static int try_open(const struct twheel_options *options)
{
	struct twheel *other = wheel;
	int ret = twheel_open(&other, options);

	assert_int_equal(!other, !!ret);
	twheel_close(other);
	return ret;
}

static void a_wheel_has_its_defaults_and_a_close_on_exec_descriptor(void **state)
{
	assert_int_equal(twheel_get_engine(wheel), engine);
	assert_int_equal(info().setup.tick_ns, TWHEEL_TICK_DEFAULT_NS);
	assert_int_equal(info().setup.limit, TWHEEL_LIMIT_DEFAULT);
	assert_int_equal(fcntl(twheel_fd(wheel), F_GETFD), FD_CLOEXEC);
	assert_int_equal(twheel_advance(wheel, 0),
			 engine == TWHEEL_ENGINE_MANUAL ? 0 : -EOPNOTSUPP);
}

static void closing_releases_the_descriptor(void **state)
{
	int fd = twheel_fd(wheel);

	twheel_close(wheel);
	wheel = NULL;
	assert_int_equal(fcntl(fd, F_GETFD), -1);
}

static void the_options_take_effect(void **state)
{
	const struct twheel_setup expected = {
		.tick_ns = 37 * USEC,
		.limit = 12,
		.flags = TWHEEL_SETUP_BOOTTIME,
		.name = "thirty-one bytes, and no more..",
	};
	struct twheel_info actual;

	reopen((struct twheel_options){
		.tick_ns = expected.tick_ns,
		.limit = expected.limit,
		.flags = expected.flags,
		.name = expected.name,
	});
	actual = info();
	assert_memory_equal(&actual.setup, &expected, sizeof(expected));
	insert_after(11, MSEC);
	assert_int_equal(next_record().id, 11);
}

static void bad_options_are_refused_with_a_reason(void **state)
{
	const struct {
		struct twheel_options options;
		int error;
		const char *reason;
	} cases[] = {
		{ { .engine = engine, .tick_ns = 9 * USEC }, -EDOM, "tick" },
		{ { .engine = engine, .tick_ns = MSEC + 1 }, -EDOM, "tick" },
		{ { .engine = engine, .tick_ns = SEC + USEC }, -EDOM, "tick" },
		{ { .engine = engine, .limit = TWHEEL_LIMIT_MAX + 1 }, -EOVERFLOW, "limit" },
		{ { .engine = engine, .name = "thirty-two bytes is one too many" },
		  -ENAMETOOLONG,
		  "name" },
		{ { .engine = engine, .flags = 1U << 31 }, -EINVAL, "flag" },
		{ { .engine = 99 }, -EINVAL, "engine" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(try_open(&cases[i].options), cases[i].error);
		assert_non_null(strstr(twheel_open_error(cases[i].error), cases[i].reason));
	}
}

static void options_of_a_newer_library_are_refused(void **state)
{
	const struct twheel_options known = { .engine = engine };

	assert_int_equal(try_open(&known), 0);
	for (size_t i = 0; i < COUNT_OF(known.reserved); i++) {
		struct twheel_options newer = known;

		newer.reserved[i] = 1;
		assert_int_equal(try_open(&newer), -E2BIG);
	}
	assert_non_null(strstr(twheel_open_error(-E2BIG), "upgrade the library"));
}

static void opening_fails_cleanly_with_no_descriptor_to_spare(void **state)
{
	struct rlimit usual, none;
	int ret;

	getrlimit(RLIMIT_NOFILE, &usual);
	none = (struct rlimit){ .rlim_max = usual.rlim_max };
	setrlimit(RLIMIT_NOFILE, &none);
	ret = try_open(&(struct twheel_options){ .engine = engine });
	setrlimit(RLIMIT_NOFILE, &usual);
	assert_int_equal(ret, -EMFILE);
	assert_string_equal(twheel_open_error(ret), strerror(EMFILE));
}

static void attaching_refuses_what_is_not_a_wheel(void **state)
{
	struct twheel *other;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(twheel_attach(&other, ends[0]), -ENOTTY);
	assert_non_null(strstr(twheel_open_error(-ENOTTY), "not a wheel"));
	assert_int_equal(close(ends[0]) | close(ends[1]), 0);
	assert_int_equal(twheel_attach(&other, ends[0]), -EBADF);
	assert_null(other);
}

static void an_open_wheel_can_change_only_its_name(void **state)
{
	assert_int_equal(twheel_ioctl_setup(wheel, &(struct twheel_setup){ .name = "new" }), 0);
	assert_int_equal(twheel_ioctl_setup(wheel, &(struct twheel_setup){ .limit = 5 }), -EBUSY);
	assert_int_equal(twheel_ioctl_setup(wheel, &(struct twheel_setup){ .tick_ns = 5 }), -EDOM);
	assert_string_equal(info().setup.name, "new");
}

static void a_batch_applies_in_order_and_reports_on_each_item(void **state)
{
	const uint64_t far = tick_after(HOUR);
	const struct twheel_request requests[] = {
		{ .id = 1, .time_ns = far },
		{ .id = 1, .op = TWHEEL_OP_QUERY },
		{ .id = 1, .priority = 3 },
		{ .id = 1, .op = TWHEEL_OP_CANCEL, .time_ns = 1 },
		{ .id = 1, .op = TWHEEL_OP_QUERY, .flags = TWHEEL_RELATIVE },
		{ .id = 1, .op = 3 },
		{ .id = TWHEEL_LIMIT_DEFAULT },
		{ .id = 1, .flags = TWHEEL_IF_IDLE },
		{ .id = 1, .op = TWHEEL_OP_CANCEL },
		{ .id = 1, .op = TWHEEL_OP_CANCEL },
		{ .id = 9000 },
	};
	const struct twheel_result expected[COUNT_OF(requests)] = {
		{ .flags = TWHEEL_RESULT_APPLIED },
		{ .deadline_ns = far, .state = TWHEEL_ARMED, .flags = TWHEEL_RESULT_APPLIED },
		{ .error = -EINVAL },
		{ .error = -EINVAL },
		{ .error = -EINVAL },
		{ .error = -EINVAL },
		{ .error = -ERANGE },
		{ .deadline_ns = far, .state = TWHEEL_ARMED },
		{ .deadline_ns = far, .state = TWHEEL_ARMED, .flags = TWHEEL_RESULT_APPLIED },
		{ .state = TWHEEL_IDLE },
		{ .flags = TWHEEL_RESULT_APPLIED },
	};
	struct twheel_result results[COUNT_OF(requests)];

	memset(results, 0xff, sizeof(results));
	assert_int_equal(twheel_ioctl_batch(wheel, requests, results, COUNT_OF(requests)), 0);
	assert_memory_equal(results, expected, sizeof(expected));
	assert_int_equal(next_record().id, 9000);
}

static void a_batch_may_be_empty_or_full_but_no_larger(void **state)
{
	static struct twheel_request requests[TWHEEL_BATCH_MAX + 1];
	static struct twheel_result results[TWHEEL_BATCH_MAX + 1];

	for (size_t i = 0; i < COUNT_OF(requests); i++)
		requests[i].id = i;
	assert_int_equal(twheel_ioctl_batch(wheel, NULL, NULL, 0), 0);
	assert_int_equal(twheel_ioctl_batch(wheel, requests, results, COUNT_OF(requests)), -E2BIG);
	assert_int_equal(twheel_ioctl_batch(wheel, requests, results, SIZE_MAX / 2 + 1), -E2BIG);
	assert_int_equal(stats().armed, 0);
	assert_int_equal(twheel_ioctl_batch(wheel, requests, results, TWHEEL_BATCH_MAX), 0);
	assert_int_equal(stats().due, TWHEEL_BATCH_MAX);
}

static void a_kick_is_counted_and_needs_an_index_with_memory(void **state)
{
	assert_int_equal(twheel_ioctl_kick(wheel, 0), -ERANGE);
	assert_int_equal(twheel_reserve(wheel, 1), 0);
	assert_int_equal(twheel_ioctl_kick(wheel, 0), 0);
	assert_int_equal(twheel_ioctl_kick(wheel, info().capacity), -ERANGE);
	assert_int_equal(twheel_ioctl_kick(wheel, 1ULL << 32), -ERANGE);
	assert_int_equal(stats().counters.kicks, 1);
	assert_nothing_due();
}

static void reading_nothing_and_claiming_a_made_up_record_are_refused(void **state)
{
	struct twheel_expiry record = { .id = 1 };

	insert(1, 0);
	assert_int_equal(twheel_read(wheel, &record, 0), -EINVAL);
	assert_int_equal(twheel_claim(wheel, &record), -EINVAL);
	assert_int_equal(twheel_ioctl_claim(wheel, &record), -EINVAL);
	record = (struct twheel_expiry){ .id = 1000000, .token = TWHEEL_FIRED };
	assert_int_equal(twheel_claim(wheel, &record), -EINVAL);
	assert_int_equal(twheel_ioctl_claim(wheel, &record), -ERANGE);
	assert_int_equal(next_record().id, 1);
}

static void the_library_tells_its_version(void **state)
{
	assert_string_equal(twheel_version(), TWHEEL_VERSION);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(a_wheel_has_its_defaults_and_a_close_on_exec_descriptor),
	cmocka_unit_test(closing_releases_the_descriptor),
	cmocka_unit_test(the_options_take_effect),
	cmocka_unit_test(bad_options_are_refused_with_a_reason),
	cmocka_unit_test(options_of_a_newer_library_are_refused),
	cmocka_unit_test(opening_fails_cleanly_with_no_descriptor_to_spare),
	cmocka_unit_test(attaching_refuses_what_is_not_a_wheel),
	cmocka_unit_test(an_open_wheel_can_change_only_its_name),
	cmocka_unit_test(a_batch_applies_in_order_and_reports_on_each_item),
	cmocka_unit_test(a_batch_may_be_empty_or_full_but_no_larger),
	cmocka_unit_test(a_kick_is_counted_and_needs_an_index_with_memory),
	cmocka_unit_test(reading_nothing_and_claiming_a_made_up_record_are_refused),
	cmocka_unit_test(the_library_tells_its_version),
};

const struct group handle_group = { "handle", tests, COUNT_OF(tests), .both_doors = false };
