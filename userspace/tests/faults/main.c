// SPDX-License-Identifier: MIT
/* Usage: faults GROUP... These change the whole machine, so run them only in a guest. */
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "faults.h"

static const struct {
	const char *name;
	int (*run)(void);
} groups[] = {
	{ "allocation", test_allocation }, { "cgroup", test_cgroup },
	{ "hotplug", test_hotplug },	   { "unloading", test_unloading },
	{ "reloading", test_reloading },   { "headroom", test_headroom },
	{ "reclaim", test_reclaim },	   { "refusal-time", test_refusal_time },
	{ "quota", test_quota },	   { "rlimits", test_rlimits },
	{ "balloon", test_balloon },	   { "movable", test_movable },
	{ "cgroup-v1", test_cgroup_v1 },
};

static int run_group(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		if (!strcmp(name, groups[i].name))
			return groups[i].run();
	errx(2, "there is no group \"%s\"", name);
}

int main(int argc, char **argv)
{
	int failed = 0;

	if (argc < 2 || access("/.vm", F_OK))
		errx(2, "usage: scripts/vm --cpus 4 [--take-turns] faults GROUP...");
	for (int i = 1; i < argc; i++)
		failed += run_group(argv[i]);
	return failed;
}
