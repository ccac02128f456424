// SPDX-License-Identifier: MIT
/*
 * The behaviour that twheel promises, tested from one source on every engine.
 * Usage: contract [--flags] device|counted|process|manual [GROUP]
 *
 * "device" needs root and the module. "counted" needs scripts/vm --counted, as it
 * asserts on lateness. --flags runs the groups that still apply, with each setting of
 * the flags that give up a promise.
 */
#include <signal.h>
#include <stdio.h>

#include "fixture.h"

#define DEVICE	     (1U << 0)
#define COUNTED	     (1U << 1)
#define PROCESS	     (1U << 2)
#define MANUAL	     (1U << 3)
#define EVERY_ENGINE (DEVICE | PROCESS | MANUAL)

static const struct plan {
	const char *name;
	unsigned int bit;
	enum twheel_engine engine;
} plans[] = {
	{ "device", DEVICE, TWHEEL_ENGINE_DEVICE },
	{ "counted", COUNTED, TWHEEL_ENGINE_DEVICE },
	{ "process", PROCESS, TWHEEL_ENGINE_PROCESS },
	{ "manual", MANUAL, TWHEEL_ENGINE_MANUAL },
};

static const struct {
	const struct group *group;
	unsigned int plans;
	/* The flags that it holds with. */
	uint32_t flags;
} schedule[] = {
	{ &arming_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &conditions_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &order_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &periods_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &loop_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &batches_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &table_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &flags_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &porting_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &fork_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &shared_ids_group, EVERY_ENGINE, BOTH_FLAGS },
	{ &handle_group, EVERY_ENGINE, 0 },
	{ &threads_group, DEVICE | PROCESS, TWHEEL_SETUP_ANY_ORDER },
	{ &manual_group, MANUAL, BOTH_FLAGS },
	{ &ioctls_group, DEVICE, 0 },
	{ &read_group, DEVICE, 0 },
	{ &waiters_group, DEVICE, 0 },
	{ &mapping_group, DEVICE, 0 },
	{ &sharing_group, DEVICE, TWHEEL_SETUP_ANY_ORDER },
	{ &deaths_group, DEVICE, 0 },
	{ &namespaces_group, DEVICE, 0 },
	{ &lateness_group, COUNTED | MANUAL, BOTH_FLAGS },
	{ &hints_group, COUNTED | MANUAL, BOTH_FLAGS },
	{ &punctual_group, COUNTED | MANUAL, BOTH_FLAGS },
	{ &urgent_group, COUNTED | MANUAL, BOTH_FLAGS },
	{ &waits_group, COUNTED, 0 },
	{ &scale_group, COUNTED, 0 },
};

static int run_group(const struct group *group, enum door way_in)
{
	struct CMUnitTest *tests = calloc(group->count, sizeof(*tests));
	char(*names)[128] = calloc(group->count, sizeof(*names));
	const char *suffix = way_in == MAPPED ? " (mapped)" : " (ioctl)";
	int failed;

	for (size_t i = 0; i < group->count; i++) {
		snprintf(names[i], sizeof(*names), "%s%s%s", group->tests[i].name,
			 group->both_doors ? suffix : "", flags_suffix(wheel_flags));
		tests[i] = (struct CMUnitTest){
			.name = names[i],
			.test_func = group->tests[i].test_func,
			.setup_func = fixture_setup,
			.teardown_func = fixture_teardown,
		};
	}
	door = way_in;
	failed = _cmocka_run_group_tests(group->name, tests, group->count, NULL, NULL);
	free(names);
	free(tests);
	return failed;
}

static int run_plan(const struct plan *plan, const char *only)
{
	int failed = 0, ran = 0;

	engine = plan->engine;
	for (size_t i = 0; i < COUNT_OF(schedule); i++) {
		const struct group *group = schedule[i].group;

		if (!(schedule[i].plans & plan->bit) || (wheel_flags & ~schedule[i].flags) ||
		    (only && strcmp(only, group->name)))
			continue;
		failed += run_group(group, MAPPED);
		if (group->both_doors)
			failed += run_group(group, IOCTL);
		ran++;
	}
	if (!ran)
		fprintf(stderr, "contract: %s has no group %s\n", plan->name, only);
	return failed || !ran;
}

static int run_with_each_flag(const struct plan *plan, const char *only)
{
	int failed = 0;

	while ((wheel_flags = next_flags(wheel_flags)))
		failed |= run_plan(plan, only);
	return failed;
}

int main(int argc, char **argv)
{
	bool flagged = argc > 1 && !strcmp(argv[1], "--flags");

	if (argc == 2 && !strcmp(argv[1], RESUME_ARGUMENT))
		return resume_server();
	if (argc == 2 && !strcmp(argv[1], STOP_ARGUMENT))
		return raise(SIGSTOP);
	argv += flagged;
	for (size_t i = 0; argv[1] && i < COUNT_OF(plans); i++)
		if (!strcmp(argv[1], plans[i].name))
			return (flagged ? run_with_each_flag : run_plan)(&plans[i], argv[2]);
	fputs("Usage: contract [--flags] device|counted|process|manual [GROUP]\n", stderr);
	return 2;
}
