// SPDX-License-Identifier: MIT
#include "machine.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "bench.h"

static struct utsname names;

const char *machine_kernel(void)
{
	must(uname(&names), "uname");
	return names.release;
}

/* Only some architectures name their model. The others get the architecture's name. */
const char *machine_cpu(void)
{
	static char model[64];
	FILE *file = fopen("/proc/cpuinfo", "r");
	char line[256];

	while (file && !*model && fgets(line, sizeof(line), file))
		sscanf(line, "model name : %63[ -~]", model);
	if (file)
		fclose(file);
	must(uname(&names), "uname");
	return *model ? model : names.machine;
}
