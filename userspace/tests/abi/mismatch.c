// SPDX-License-Identifier: MIT
/* Print what the library makes of the loaded module, for each way to get a wheel of it. */
#include <fcntl.h>
#include <stdio.h>
#include <twheel.h>

static void report(const char *way, int ret)
{
	printf("%s: %s\n", way, ret ? twheel_open_error(ret) : "accepted");
}

int main(void)
{
	const struct twheel_options if_present = { .engine = TWHEEL_ENGINE_DEVICE_IF_PRESENT };
	const struct twheel_options if_permitted = { .engine = TWHEEL_ENGINE_DEVICE_IF_PERMITTED };
	struct twheel *wheel;

	report("open", twheel_open(&wheel, NULL));
	report("open if present", twheel_open(&wheel, &if_present));
	report("attach", twheel_attach(&wheel, open(TWHEEL_DEVICE, O_RDWR)));
	if (twheel_open(&wheel, &if_permitted))
		return 1;
	printf("open if permitted: engine %d\n", twheel_get_engine(wheel));
	return 0;
}
