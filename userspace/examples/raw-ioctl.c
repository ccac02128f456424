// SPDX-License-Identifier: MIT
/* The device with no library: insert by ioctl, and read what fires. */
#include <err.h>
#include <fcntl.h>
#include <linux/twheel.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MSEC 1000000ULL

static __u64 now_ns(int fd)
{
	struct twheel_info info;

	if (ioctl(fd, TWHEEL_IOC_INFO, &info))
		err(1, "TWHEEL_IOC_INFO");
	return info.now_ns;
}

int main(void)
{
	int fd = open(TWHEEL_DEVICE, O_RDWR | O_CLOEXEC);
	struct twheel_lookup unwanted = { .id = 0 };
	struct twheel_expiry expiry;
	__u64 start_ns;

	if (fd < 0)
		err(1, TWHEEL_DEVICE);
	start_ns = now_ns(fd);
	for (__u64 id = 0; id <= 3; id++) {
		struct twheel_insertion insertion = {
			.request = { .id = id, .time_ns = start_ns + id * 100 * MSEC },
		};

		if (ioctl(fd, TWHEEL_IOC_INSERT, &insertion))
			err(1, "TWHEEL_IOC_INSERT");
	}
	/* It is due already, but has not been read, so the cancel wins. */
	if (ioctl(fd, TWHEEL_IOC_CANCEL, &unwanted))
		err(1, "TWHEEL_IOC_CANCEL");

	do {
		if (read(fd, &expiry, sizeof(expiry)) < 0)
			err(1, "read");
		printf("timer %llu fired after %llu ms\n", expiry.id,
		       (now_ns(fd) - start_ns) / MSEC);
	} while (expiry.id != 3);
	return 0;
}
