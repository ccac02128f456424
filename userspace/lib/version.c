// SPDX-License-Identifier: MIT
#include <twheel.h>

const char *twheel_version(void)
{
	return TWHEEL_VERSION;
}
