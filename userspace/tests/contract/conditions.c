// SPDX-License-Identifier: MIT
/* Inserts that do not apply: unmet conditions, and refusals. */
#include "fixture.h"

#define LIMIT 1000

enum holding {
	NOTHING,
	ONE_SHOT,
	OTHER_TAG,
	PERIODIC,
	UNCLAIMED,
};

/* Return: the deadline of what index 1 now holds. */
static uint64_t hold(enum holding holding)
{
	uint64_t deadline = holding == UNCLAIMED ? tick_after(0) - TICK : tick_after(HOUR);

	twheel_cancel_all(wheel);
	if (holding != NOTHING)
		ARM(.id = TWHEEL_ID(1, holding == OTHER_TAG), .time_ns = deadline,
		    .period_ns = holding == PERIODIC ? SEC : 0);
	if (holding == UNCLAIMED)
		next_unclaimed();
	return deadline;
}

static void each_condition_applies_only_where_it_holds(void **state)
{
	static const struct {
		enum holding holding;
		uint32_t flags;
		int shift_us;
		int outcome;
	} cases[] = {
		{ NOTHING, TWHEEL_IF_ARMED, 0, -ECANCELED },
		{ NOTHING, TWHEEL_IF_IDLE, 0, 0 },
		{ NOTHING, TWHEEL_IF_EARLIER, 0, 0 },
		{ NOTHING, TWHEEL_IF_LATER, 0, 0 },
		{ NOTHING, TWHEEL_IF_ARMED | TWHEEL_IF_LATER, 0, -ECANCELED },
		{ ONE_SHOT, TWHEEL_IF_ARMED, 1, 1 },
		{ ONE_SHOT, TWHEEL_IF_IDLE, 1, -ECANCELED },
		{ ONE_SHOT, TWHEEL_IF_EARLIER, -1, 1 },
		{ ONE_SHOT, TWHEEL_IF_EARLIER, 0, -ECANCELED },
		{ ONE_SHOT, TWHEEL_IF_EARLIER, 1, -ECANCELED },
		{ ONE_SHOT, TWHEEL_IF_LATER, -1, -ECANCELED },
		{ ONE_SHOT, TWHEEL_IF_LATER, 0, -ECANCELED },
		{ ONE_SHOT, TWHEEL_IF_LATER, 1, 1 },
		{ OTHER_TAG, TWHEEL_IF_ARMED, 1, -ECANCELED },
		{ OTHER_TAG, TWHEEL_IF_IDLE, 1, -ECANCELED },
		{ OTHER_TAG, TWHEEL_IF_LATER, 1, 1 },
		{ PERIODIC, TWHEEL_IF_ARMED, 1, 1 },
		{ PERIODIC, TWHEEL_IF_EARLIER, -1, 1 },
		{ PERIODIC, TWHEEL_IF_LATER, -1, -ECANCELED },
		{ UNCLAIMED, TWHEEL_IF_ARMED, 1, 1 },
		{ UNCLAIMED, TWHEEL_IF_IDLE, 1, -ECANCELED },
		{ UNCLAIMED, TWHEEL_IF_ARMED | TWHEEL_FIRED_IS_IDLE, 1, -ECANCELED },
		{ UNCLAIMED, TWHEEL_IF_IDLE | TWHEEL_FIRED_IS_IDLE, 1, 0 },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct twheel_request request = {
			.id = 1,
			.time_ns = hold(cases[i].holding) + cases[i].shift_us * USEC,
			.flags = cases[i].flags,
		};
		struct twheel_result before = query(1), previous;
		bool applies = cases[i].outcome >= 0;

		assert_int_equal(arm(request, &previous), cases[i].outcome);
		assert_int_equal(previous.state, before.state);
		assert_int_equal(previous.deadline_ns, before.deadline_ns);
		assert_int_equal(previous.flags & TWHEEL_RESULT_APPLIED, applies);
		assert_int_equal(query(1).deadline_ns,
				 applies ? request.time_ns : before.deadline_ns);
	}
}

static void an_update_reports_the_deadline_that_it_found(void **state)
{
	uint64_t deadline = hold(ONE_SHOT);
	struct twheel_result previous;

	assert_int_equal(twheel_update(wheel, 1, 0, TWHEEL_IF_LATER, &previous), -ECANCELED);
	assert_int_equal(previous.deadline_ns, deadline);
	assert_int_equal(twheel_update(wheel, 1, 0, TWHEEL_IF_EARLIER, NULL), 1);
	assert_int_equal(next_record().id, 1);
}

static void looking_for_a_timer_beyond_the_capacity_takes_no_memory(void **state)
{
	uint64_t memory = stats().memory_bytes;

	assert_int_equal(ARM(.id = 1000000, .flags = TWHEEL_IF_ARMED), -ECANCELED);
	assert_int_equal(cancel(1000000), 0);
	assert_int_equal(query(1000000).state, TWHEEL_IDLE);
	assert_int_equal(stats().memory_bytes, memory);
}

static void a_bad_request_is_refused_and_changes_nothing(void **state)
{
	static const struct twheel_request invalid[] = {
		{ .id = 1 | 1ULL << 40 },
		{ .id = 1 | 1ULL << 63 },
		{ .id = 1, .flags = TWHEEL_FIRED_IS_IDLE << 1 },
		{ .id = 1, .flags = 1U << 31 },
		{ .id = 1, .flags = TWHEEL_IF_ARMED | TWHEEL_IF_IDLE },
		{ .id = 1, .flags = TWHEEL_IF_EARLIER | TWHEEL_IF_LATER },
		{ .id = 1, .op = TWHEEL_OP_CANCEL },
		{ .id = 1, .op = 200 },
		{ .id = 1, .priority = 3 },
		{ .id = 1, .missed = TWHEEL_MISSED_BURST },
		{ .id = 1, .period_ns = SEC, .missed = 3 },
		{ .id = 1, .reserved = 1 },
		{ .id = 1000000, .reserved = 1 },
	};
	uint64_t deadline = hold(ONE_SHOT), memory = stats().memory_bytes;

	for (size_t i = 0; i < COUNT_OF(invalid); i++)
		assert_int_equal(arm(invalid[i], NULL), -EINVAL);
	assert_int_equal(insert(invalid[0].id, 0), -EINVAL);
	assert_int_equal(cancel(invalid[0].id), -EINVAL);
	assert_int_equal(twheel_insert_priority(wheel, 1, 0, 3), -EINVAL);
	assert_int_equal(query(1).deadline_ns, deadline);
	assert_int_equal(stats().memory_bytes, memory);
	assert_nothing_due();
}

static void the_last_index_works_and_the_next_is_out_of_range(void **state)
{
	reopen((struct twheel_options){ .limit = LIMIT });
	assert_int_equal(insert(LIMIT - 1, 0), 0);
	assert_int_equal(insert(LIMIT, 0), -ERANGE);
	assert_int_equal(insert(TWHEEL_ID(UINT32_MAX, 1), 0), -ERANGE);
	assert_int_equal(ARM(.id = LIMIT, .period_ns = SEC), -ERANGE);
	assert_int_equal(cancel(LIMIT), -ERANGE);
	assert_int_equal(twheel_peek(wheel, LIMIT, NULL), -ERANGE);
	assert_int_equal(twheel_ioctl_query(wheel, LIMIT, NULL), -ERANGE);
	assert_int_equal(twheel_reserve(wheel, LIMIT + 1), -ERANGE);
	assert_int_equal(twheel_reserve(wheel, 1ULL << 32), -ERANGE);
	assert_int_equal(next_record().id, LIMIT - 1);
	assert_nothing_due();
}

static const struct CMUnitTest tests[] = {
	cmocka_unit_test(each_condition_applies_only_where_it_holds),
	cmocka_unit_test(an_update_reports_the_deadline_that_it_found),
	cmocka_unit_test(looking_for_a_timer_beyond_the_capacity_takes_no_memory),
	cmocka_unit_test(a_bad_request_is_refused_and_changes_nothing),
	cmocka_unit_test(the_last_index_works_and_the_next_is_out_of_range),
};

const struct group conditions_group = { "conditions", tests, COUNT_OF(tests), .both_doors = true };
