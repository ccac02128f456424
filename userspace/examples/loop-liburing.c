// SPDX-License-Identifier: MIT
/* io_uring reads the device's records, and the library claims and delivers them. */
#include <fcntl.h>
#include <liburing.h>

#include "countdown.h"

int main(void)
{
	struct countdown countdown = countdown_start("liburing");
	int fd = twheel_fd(countdown.wheel);
	struct twheel_expiry records[64];
	struct io_uring ring;

	/* Some kernels fail a ring's read of a non-blocking file with EAGAIN. */
	must(fcntl(fd, F_SETFL, 0), "fcntl");
	check(io_uring_queue_init(8, &ring, 0), "io_uring_queue_init");
	while (countdown.left) {
		struct io_uring_cqe *done;
		size_t count;

		io_uring_prep_read(io_uring_get_sqe(&ring), fd, records, sizeof(records), 0);
		check(io_uring_submit(&ring), "io_uring_submit");
		check(io_uring_wait_cqe(&ring, &done), "io_uring_wait_cqe");
		count = check(done->res, "read") / sizeof(*records);
		io_uring_cqe_seen(&ring, done);
		check(twheel_deliver(countdown.wheel, records, count, countdown_step, &countdown),
		      "twheel_deliver");
	}
	io_uring_queue_exit(&ring);
	twheel_close(countdown.wheel);
	return 0;
}
