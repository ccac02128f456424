// SPDX-License-Identifier: MIT
/*
 * The behaviour that twheel promises, tested from one source on every engine.
 * Usage: contract device|counted|process|manual [GROUP]
 *
 * "device" needs root and the module. "counted" needs scripts/vm --counted, as it
 * asserts on lateness.
 */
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
} schedule[] = {
	{ &arming_group, EVERY_ENGINE }, { &conditions_group, EVERY_ENGINE },
	{ &order_group, EVERY_ENGINE },	 { &periods_group, EVERY_ENGINE },
	{ &loop_group, EVERY_ENGINE },	 { &table_group, EVERY_ENGINE },
	{ &handle_group, EVERY_ENGINE }, { &threads_group, DEVICE | PROCESS },
	{ &manual_group, MANUAL },	 { &ioctls_group, DEVICE },
	{ &read_group, DEVICE },	 { &waiters_group, DEVICE },
	{ &mapping_group, DEVICE },	 { &sharing_group, DEVICE },
	{ &namespaces_group, DEVICE },	 { &lateness_group, COUNTED | MANUAL },
	{ &scale_group, COUNTED },
};

static int run_group(const struct group *group, enum door way_in)
{
	struct CMUnitTest *tests = calloc(group->count, sizeof(*tests));
	char(*names)[128] = calloc(group->count, sizeof(*names));
	const char *suffix = way_in == MAPPED ? " (mapped)" : " (ioctl)";
	int failed;

	for (size_t i = 0; i < group->count; i++) {
		snprintf(names[i], sizeof(*names), "%s%s", group->tests[i].name,
			 group->both_doors ? suffix : "");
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

		if (!(schedule[i].plans & plan->bit) || (only && strcmp(only, group->name)))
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

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], RESUME_ARGUMENT))
		return resume_server();
	for (size_t i = 0; argc > 1 && i < COUNT_OF(plans); i++)
		if (!strcmp(argv[1], plans[i].name))
			return run_plan(&plans[i], argv[2]);
	fputs("Usage: contract device|counted|process|manual [GROUP]\n", stderr);
	return 2;
}
