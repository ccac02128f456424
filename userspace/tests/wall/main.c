// SPDX-License-Identifier: MIT
/*
 * Wheels on wall clocks.
 * Usage: wall manual|real|stalled|million...
 *
 * All but the first set the machine's clock and assert on lateness: they need scripts/vm --counted.
 */
#include <err.h>

#include "fixture.h"

static int run(const struct group *group, enum twheel_engine on_engine, uint32_t flags)
{
	static const char *const engines[] = { "device", "process", "manual" };
	struct CMUnitTest *tests = calloc(group->count, sizeof(*tests));
	char(*names)[160] = calloc(group->count, sizeof(*names));
	int failed;

	for (size_t i = 0; i < group->count; i++) {
		snprintf(names[i], sizeof(*names), "%s (%s, %s%s)", group->tests[i].name,
			 engines[on_engine], flags & TWHEEL_SETUP_TAI ? "tai" : "realtime",
			 flags_suffix(flags & BOTH_FLAGS));
		tests[i] = (struct CMUnitTest){
			.name = names[i],
			.test_func = group->tests[i].test_func,
			.setup_func = fixture_setup,
			.teardown_func = fixture_teardown,
		};
	}
	engine = on_engine;
	wheel_flags = flags;
	failed = _cmocka_run_group_tests(group->name, tests, group->count, NULL, NULL);
	free(names);
	free(tests);
	return failed;
}

static int run_on_each_clock(const struct group *group, enum twheel_engine on_engine)
{
	return run(group, on_engine, TWHEEL_SETUP_REALTIME) +
	       run(group, on_engine, TWHEEL_SETUP_TAI);
}

static int run_common(enum twheel_engine on_engine)
{
	return run_on_each_clock(&settings_group, on_engine) +
	       run_on_each_clock(&steps_group, on_engine) +
	       run_on_each_clock(&pending_group, on_engine) +
	       run(&steps_group, on_engine, TWHEEL_SETUP_REALTIME | BOTH_FLAGS);
}

static int run_real(enum twheel_engine on_engine)
{
	return run_common(on_engine) + run_on_each_clock(&system_group, on_engine);
}

static int run_plan(const char *plan)
{
	if (!strcmp(plan, "manual"))
		return run_common(TWHEEL_ENGINE_MANUAL) +
		       run(&random_group, TWHEEL_ENGINE_MANUAL, TWHEEL_SETUP_REALTIME);
	if (access("/.vm/command", F_OK))
		errx(2, "only the manual plan runs outside scripts/vm: the others set the clock");
	if (!strcmp(plan, "real"))
		return run_real(TWHEEL_ENGINE_DEVICE) + run_real(TWHEEL_ENGINE_PROCESS);
	if (!strcmp(plan, "stalled"))
		return run_on_each_clock(&stalled_group, TWHEEL_ENGINE_DEVICE) +
		       run_on_each_clock(&stalled_group, TWHEEL_ENGINE_PROCESS);
	if (!strcmp(plan, "million"))
		return run(&million_group, TWHEEL_ENGINE_DEVICE, TWHEEL_SETUP_REALTIME);
	errx(2, "there is no plan %s", plan);
}

int main(int argc, char **argv)
{
	int failed = 0;

	if (argc < 2)
		errx(2, "usage: wall manual|real|stalled|million...");
	for (int i = 1; i < argc; i++)
		failed += run_plan(argv[i]);
	return !!failed;
}
