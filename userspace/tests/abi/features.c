// SPDX-License-Identifier: MIT
/*
 * Usage: features [FLAGS]
 *
 * Print the loaded module's features, and what this library makes of that module, and of
 * a wheel with those flags. It uses nothing that release 1.0.0 lacks.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "support.h"

static void try_wheel(const char *way, int ret, struct twheel *wheel)
{
	struct twheel_expiry record;

	if (ret) {
		printf("%s: %s\n", way, twheel_open_error(ret));
		return;
	}
	if (twheel_get_engine(wheel) == TWHEEL_ENGINE_DEVICE &&
	    !twheel_insert_after(wheel, 7, MSEC) && is_readable(twheel_fd(wheel), 60000) &&
	    twheel_read(wheel, &record, 1) == 1)
		printf("%s: timer %llu fired\n", way, record.id);
	twheel_close(wheel);
}

int main(int argc, char **argv)
{
	struct twheel_options if_present = { .engine = TWHEEL_ENGINE_DEVICE_IF_PRESENT };
	int fd = open(TWHEEL_DEVICE, O_RDWR);
	struct twheel_setup setup = { 0 };
	struct twheel *wheel = NULL;
	struct twheel_info info;
	int ret;

	if (ioctl(fd, TWHEEL_IOC_INFO, &info)) {
		perror(TWHEEL_DEVICE);
		return 1;
	}
	printf("features: %#llx\n", info.features);
	ret = twheel_open(&wheel, NULL);
	try_wheel("open", ret, wheel);
	ret = twheel_open(&wheel, &if_present);
	try_wheel("open if present", ret, wheel);
	ret = twheel_attach(&wheel, fd);
	try_wheel("attach", ret, wheel);
	if (argc == 1)
		return 0;
	if_present.flags = strtoul(argv[1], NULL, 0);
	ret = twheel_open(&wheel, &if_present);
	try_wheel("open with flags", ret, wheel);
	fd = open(TWHEEL_DEVICE, O_RDWR);
	setup.flags = if_present.flags;
	if (!ioctl(fd, TWHEEL_IOC_SETUP, &setup)) {
		ret = twheel_attach(&wheel, fd);
		try_wheel("attach with flags", ret, wheel);
	}
	return 0;
}
