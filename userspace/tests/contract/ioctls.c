// SPDX-License-Identifier: MIT
/* The ioctls on a bare descriptor, as a program without the library makes them. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "fixture.h"

static bool is_frozen(void)
{
	struct twheel_setup setup = raw_info().setup;

	setup.tick_ns += USEC;
	return raw_ioctl(TWHEEL_IOC_SETUP, &setup) == -EBUSY;
}

static struct twheel_stats raw_stats(void)
{
	struct twheel_stats figures;

	memset(&figures, 0xff, sizeof(figures));
	assert_int_equal(raw_ioctl(TWHEEL_IOC_STATS, &figures), 0);
	return figures;
}

/* A copy that the kernel can read but not write. */
static void *read_only(const void *data, size_t size)
{
	char *copy = before_a_bad_page(getpagesize());

	memcpy(copy, data, size);
	assert_int_equal(mprotect(copy, size, PROT_READ), 0);
	return copy;
}

/* A command's number holds the size of its struct, so these must hold for 32 bits too. */
static void the_commands_and_records_have_one_layout(void **state)
{
	assert_int_equal(TWHEEL_IOC_SETUP, 0x4040d700);
	assert_int_equal(TWHEEL_IOC_INFO, 0x8080d701);
	assert_int_equal(TWHEEL_IOC_INSERT, 0xc040d702);
	assert_int_equal(TWHEEL_IOC_CANCEL, 0xc020d703);
	assert_int_equal(TWHEEL_IOC_QUERY, 0xc020d704);
	assert_int_equal(TWHEEL_IOC_BATCH, 0x4018d705);
	assert_int_equal(TWHEEL_IOC_RESERVE, 0x4008d706);
	assert_int_equal(TWHEEL_IOC_KICK, 0x4008d707);
	assert_int_equal(TWHEEL_IOC_CANCEL_ALL, 0xc018d708);
	assert_int_equal(TWHEEL_IOC_REDELIVER, 0xc018d709);
	assert_int_equal(TWHEEL_IOC_STATS, 0x8180d70a);
	assert_int_equal(TWHEEL_IOC_CLAIM, 0x4020d70b);
	assert_int_equal(sizeof(struct twheel_expiry), 32);
	assert_int_equal(sizeof(struct twheel_map), TWHEEL_MAP_WORDS);
}

static void a_wheel_works_with_no_set_up(void **state)
{
	uint64_t deadline = monotonic_ns() + 2 * MSEC;

	raw_insert(3, deadline);
	assert_int_equal(raw_read(), 3);
	assert_true(monotonic_ns() >= deadline);
	assert_true(raw_stats().counters.wakeups > 0);
}

static void the_info_describes_a_new_wheel(void **state)
{
	uint64_t before = monotonic_ns();
	struct twheel_info info = raw_info(), other;

	assert_in_range(info.now_ns, before, monotonic_ns());
	assert_int_equal(info.setup.tick_ns, TWHEEL_TICK_DEFAULT_NS);
	assert_int_equal(info.setup.limit, TWHEEL_LIMIT_DEFAULT);
	assert_int_equal(info.setup.flags, 0);
	assert_true((info.features & TWHEEL_FEATURE_CORE) && (info.features & TWHEEL_FEATURE_MAP));
	assert_int_equal(info.clock_offset_ns, 0);
	assert_in_range(info.epoch_ns, 0, before);
	assert_int_equal(info.map_size, TWHEEL_MAP_WORDS + 8ULL * TWHEEL_LIMIT_DEFAULT);
	assert_int_equal(info.capacity, 0);
	assert_int_equal(info.protocol, TWHEEL_PROTOCOL);
	assert_int_equal(info.reserved | raw_stats().reserved[6], 0);
	assert_int_equal(twheel_get_info(wheel, &other), 0);
	assert_int_not_equal(info.wheel_id, other.wheel_id);
}

static void each_open_file_is_a_wheel_of_its_own(void **state)
{
	raw_insert(1, 0);
	assert_int_equal(cancel(1), 0);
	assert_nothing_due();
	assert_int_equal(raw_read(), 1);
}

static void the_settings_accept_their_extremes(void **state)
{
	struct twheel_setup finest = { .tick_ns = TWHEEL_TICK_MIN_NS, .limit = TWHEEL_LIMIT_MAX };
	struct twheel_setup coarsest = { .tick_ns = TWHEEL_TICK_MAX_NS, .limit = 1 };

	assert_int_equal(raw_ioctl(TWHEEL_IOC_SETUP, &finest), 0);
	assert_int_equal(raw_info().setup.limit, TWHEEL_LIMIT_MAX);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_SETUP, &coarsest), 0);
	assert_int_equal(raw_info().setup.tick_ns, TWHEEL_TICK_MAX_NS);
	raw_insert(0, 0);
	assert_int_equal(raw_read(), 0);
}

static void a_bad_set_up_is_refused_and_changes_nothing(void **state)
{
	struct {
		struct twheel_setup setup;
		int error;
	} cases[] = {
		{ { .tick_ns = TWHEEL_TICK_MIN_NS - USEC, .limit = 5 }, -EDOM },
		{ { .tick_ns = TWHEEL_TICK_MAX_NS + USEC, .name = "no" }, -EDOM },
		{ { .tick_ns = MSEC + 1 }, -EDOM },
		{ { .tick_ns = SEC, .limit = TWHEEL_LIMIT_MAX + 1 }, -EOVERFLOW },
		{ { .limit = 5, .flags = 1U << 31 }, -EINVAL },
		{ { .limit = 5, .reserved[0] = 1 }, -EINVAL },
		{ { .limit = 5, .reserved[1] = 1 }, -EINVAL },
		{ { .limit = 5, .name = "thirty-two bytes is one too many" }, -ENAMETOOLONG },
	};
	struct twheel_info before = raw_info();

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct twheel_info after;

		assert_int_equal(raw_ioctl(TWHEEL_IOC_SETUP, &cases[i].setup), cases[i].error);
		after = raw_info();
		assert_memory_equal(&after.setup, &before.setup, sizeof(before.setup));
	}
}

static void the_first_insert_freezes_all_but_the_name(void **state)
{
	struct twheel_setup setup = { .tick_ns = 2 * MSEC, .limit = 10, .name = "first" };
	struct twheel_setup changes[] = {
		{ .limit = 10 },
		{ .tick_ns = 2 * MSEC },
		{ .tick_ns = 2 * MSEC, .limit = 10, .flags = TWHEEL_SETUP_BOOTTIME },
	};

	assert_int_equal(raw_ioctl(TWHEEL_IOC_SETUP, &setup), 0);
	raw_insert(1, TWHEEL_NEVER);
	for (size_t i = 0; i < COUNT_OF(changes); i++)
		assert_int_equal(raw_ioctl(TWHEEL_IOC_SETUP, &changes[i]), -EBUSY);
	assert_string_equal(raw_info().setup.name, "first");
	strcpy(setup.name, "second");
	assert_int_equal(raw_ioctl(TWHEEL_IOC_SETUP, &setup), 0);
	assert_string_equal(raw_info().setup.name, "second");
}

static void a_reservation_freezes_the_settings(void **state)
{
	assert_int_equal(raw_ioctl(TWHEEL_IOC_RESERVE, &(uint64_t){ 0 }), 0);
	assert_true(is_frozen());
}

static void a_mapping_freezes_the_settings(void **state)
{
	assert_int_equal(munmap(mmap(NULL, 1, PROT_READ, MAP_SHARED, raw, 0), 1), 0);
	assert_true(is_frozen());
}

static void refused_calls_and_mere_looks_freeze_nothing(void **state)
{
	struct twheel_insertion invalid = { .request = { .priority = 3 } };
	struct twheel_insertion beyond = { .request = { .id = TWHEEL_LIMIT_DEFAULT,
							.period_ns = 1 } };
	struct twheel_insertion valid = { 0 };

	assert_int_equal(raw_ioctl(TWHEEL_IOC_INSERT, &invalid), -EINVAL);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_INSERT, &beyond), -ERANGE);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_INSERT, read_only(&valid, sizeof(valid))), -EFAULT);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_RESERVE, &(uint64_t){ TWHEEL_LIMIT_DEFAULT + 1 }),
			 -ERANGE);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_KICK, &(uint64_t){ 0 }), -ERANGE);
	assert_ptr_equal(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, raw, 0), MAP_FAILED);

	assert_int_equal(raw_ioctl(TWHEEL_IOC_CANCEL, &(struct twheel_lookup){ 0 }), 0);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_QUERY, &(struct twheel_lookup){ 0 }), 0);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_CANCEL_ALL, &(struct twheel_sweep){ 0 }), 0);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_REDELIVER, &(struct twheel_sweep){ 0 }), 0);
	assert_int_equal(raw_stats().armed, 0);
	assert_false(is_readable(raw, 0));
	assert_false(is_frozen());
}

static void unknown_commands_are_refused(void **state)
{
	uint64_t room[64] = { 0 };

	assert_int_equal(raw_ioctl(_IO(TWHEEL_IOC_TYPE, 0xff), room), -ENOTTY);
	assert_int_equal(raw_ioctl(_IOWR(TWHEEL_IOC_TYPE, 0x02, room), room), -ENOTTY);
	assert_int_equal(raw_ioctl(TCGETS, room), -ENOTTY);
}

static void every_command_refuses_an_argument_that_is_cut_short(void **state)
{
	static const unsigned long commands[] = {
		TWHEEL_IOC_SETUP,      TWHEEL_IOC_INFO,	     TWHEEL_IOC_INSERT,	 TWHEEL_IOC_CANCEL,
		TWHEEL_IOC_QUERY,      TWHEEL_IOC_BATCH,     TWHEEL_IOC_RESERVE, TWHEEL_IOC_KICK,
		TWHEEL_IOC_CANCEL_ALL, TWHEEL_IOC_REDELIVER, TWHEEL_IOC_STATS,	 TWHEEL_IOC_CLAIM,
	};

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		assert_int_equal(raw_ioctl(commands[i], NULL), -EFAULT);
		assert_int_equal(raw_ioctl(commands[i],
					   before_a_bad_page(_IOC_SIZE(commands[i]) - 1)),
				 -EFAULT);
	}
	assert_false(is_frozen());
}

static void a_call_that_cannot_write_its_result_changes_nothing(void **state)
{
	struct twheel_insertion zeroes = { 0 };
	void *unwritable = read_only(&zeroes, sizeof(zeroes));

	raw_insert(1, 0);
	raw_read();
	raw_insert(0, TWHEEL_NEVER);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_INSERT, unwritable), -EFAULT);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_CANCEL, unwritable), -EFAULT);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_CANCEL_ALL, unwritable), -EFAULT);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_REDELIVER, unwritable), -EFAULT);
	assert_int_equal(raw_stats().armed, 1);
	assert_int_equal(raw_stats().unclaimed, 1);
	assert_false(is_readable(raw, 0));
}

static void a_batch_with_a_flag_or_a_bad_address_applies_no_item(void **state)
{
	struct twheel_request requests[100] = { 0 };
	struct twheel_result results[100];
	struct twheel_batch good = { .requests = (uintptr_t)requests,
				     .results = (uintptr_t)results,
				     .count = 100 };
	struct twheel_batch batch = good;

	batch.flags = 1;
	assert_int_equal(raw_ioctl(TWHEEL_IOC_BATCH, &batch), -EINVAL);
	batch = good;
	batch.requests = (uintptr_t)before_a_bad_page(sizeof(requests) - 8);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_BATCH, &batch), -EFAULT);
	batch = good;
	batch.results = (uintptr_t)before_a_bad_page(sizeof(results) - 8);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_BATCH, &batch), -EFAULT);
	assert_false(is_frozen());
	assert_int_equal(raw_ioctl(TWHEEL_IOC_BATCH, &good), 0);
	assert_int_equal(raw_stats().armed, 1);
}

static void sweeps_count_what_they_met_and_refuse_flags(void **state)
{
	struct twheel_sweep flagged = { .flags = 1 }, padded = { .reserved = 1 }, sweep = { 0 };

	raw_insert(0, 0);
	raw_insert(1, TWHEEL_NEVER);
	raw_insert(2, TWHEEL_NEVER);
	raw_read();
	assert_int_equal(raw_ioctl(TWHEEL_IOC_CANCEL_ALL, &flagged), -EINVAL);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_CANCEL_ALL, &padded), -EINVAL);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_REDELIVER, &flagged), -EINVAL);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_REDELIVER, &padded), -EINVAL);

	assert_int_equal(raw_ioctl(TWHEEL_IOC_REDELIVER, &sweep), 0);
	assert_true(sweep.armed == 0 && sweep.fired == 1);
	assert_int_equal(raw_read(), 0);
	assert_int_equal(raw_ioctl(TWHEEL_IOC_CANCEL_ALL, &sweep), 0);
	assert_true(sweep.armed == 2 && sweep.fired == 1);
}

static int insert_unchecked(struct twheel_request request)
{
	struct twheel_insertion insertion = { .request = request };

	return ioctl(twheel_fd(wheel), TWHEEL_IOC_INSERT, &insertion) ?
		       -errno :
		       !!(insertion.result.flags & TWHEEL_RESULT_APPLIED);
}

static void an_id_may_have_a_generation_only_where_there_is_one(void **state)
{
	uint64_t old, id;

	reopen((struct twheel_options){ .limit = 1 });
	assert_int_equal(twheel_reserve(wheel, 1), 0);
	assert_int_equal(insert_unchecked((struct twheel_request){ .id = 257ULL << 32 }), -EINVAL);
	assert_int_equal(twheel_insert_new(wheel, TWHEEL_NEVER, &old), 0);
	assert_int_equal(cancel(old), 1);
	assert_int_equal(twheel_insert_new(wheel, TWHEEL_NEVER, &id), 0);

	assert_int_equal(insert_unchecked((struct twheel_request){ .id = old }), 0);
	assert_int_equal(insert_unchecked((struct twheel_request){ .id = old, .reserved = 1 }),
			 -EINVAL);
	assert_int_equal(insert_unchecked((struct twheel_request){ .id = id + 1 }), -EINVAL);
	assert_int_equal(query(id).deadline_ns, TWHEEL_NEVER);
	assert_int_equal(insert_unchecked((struct twheel_request){ .id = id }), 1);
	assert_int_equal(next_unclaimed().id, id);
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(an_id_may_have_a_generation_only_where_there_is_one),
	cmocka_unit_test(the_commands_and_records_have_one_layout),
	cmocka_unit_test(a_wheel_works_with_no_set_up),
	cmocka_unit_test(the_info_describes_a_new_wheel),
	cmocka_unit_test(each_open_file_is_a_wheel_of_its_own),
	cmocka_unit_test(the_settings_accept_their_extremes),
	cmocka_unit_test(a_bad_set_up_is_refused_and_changes_nothing),
	cmocka_unit_test(the_first_insert_freezes_all_but_the_name),
	cmocka_unit_test(a_reservation_freezes_the_settings),
	cmocka_unit_test(a_mapping_freezes_the_settings),
	cmocka_unit_test(refused_calls_and_mere_looks_freeze_nothing),
	cmocka_unit_test(unknown_commands_are_refused),
	cmocka_unit_test(every_command_refuses_an_argument_that_is_cut_short),
	cmocka_unit_test(a_call_that_cannot_write_its_result_changes_nothing),
	cmocka_unit_test(a_batch_with_a_flag_or_a_bad_address_applies_no_item),
	cmocka_unit_test(sweeps_count_what_they_met_and_refuse_flags),
};

const struct group ioctls_group = { "ioctls", tests, COUNT_OF(tests), .both_doors = false };
