// SPDX-License-Identifier: MIT
/* Connect to a port on the loopback, backing off after each failure. */
#include "example.h"

#define MOST_RETRIES 6

struct dialler {
	struct twheel_timer timer;
	struct twheel_backoff backoff;
	struct sockaddr_in address;
	int fd;
};

static void dial(void *context, struct twheel_timer *timer, const struct twheel_expiry *expiry)
{
	struct dialler *dialler = twheel_container_of(timer, struct dialler, timer);
	uint64_t delay_ns;

	dialler->fd = connect_to(dialler->address);
	if (dialler->fd >= 0)
		return;
	if (dialler->backoff.attempts == MOST_RETRIES)
		err(1, "giving up");
	delay_ns = twheel_backoff_next(&dialler->backoff);
	printf("retrying in %llu ms\n", delay_ns / MSEC);
	twheel_timer_start_after(timer, delay_ns);
}

int main(int argc, char **argv)
{
	struct dialler dialler = {
		.backoff = { .first_ns = 100 * MSEC, .cap_ns = SEC, .jitter_percent = 25 },
		.fd = -1,
	};
	struct twheel *wheel;

	if (argc != 2)
		errx(2, "usage: retry PORT");
	dialler.address = loopback(argv[1]);
	wheel = open_wheel("retry");
	check(twheel_timer_init(wheel, &dialler.timer, dial), "twheel_timer_init");
	twheel_timer_start(&dialler.timer, 0);
	while (dialler.fd < 0)
		check(twheel_wait(wheel, TWHEEL_NEVER, NULL, NULL), "twheel_wait");
	puts("connected");
	twheel_timer_destroy(&dialler.timer);
	twheel_close(wheel);
	return 0;
}
