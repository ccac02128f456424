// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <twheel.h>

static void on_timeout(void *context, const struct twheel_expiry *expiry)
{
	printf("timer %llu fired\n", expiry->id);
}

int main(void)
{
	struct twheel *wheel;
	int error = twheel_open(&wheel, NULL);

	if (error) {
		fprintf(stderr, "hello: %s\n", twheel_open_error(error));
		return 1;
	}
	for (uint64_t id = 0; id < 3; id++)
		twheel_insert_after(wheel, id, 500000000); /* nanoseconds */
	twheel_insert_after(wheel, 0, 900000000);	   /* moves timer 0 */
	twheel_cancel(wheel, 1);

	/* A server polls twheel_fd() beside its sockets, and calls twheel_dispatch(). */
	for (int left = 2, fired; left > 0; left -= fired) {
		fired = twheel_wait(wheel, TWHEEL_NEVER, on_timeout, NULL);
		if (fired < 0)
			return 1;
	}
	twheel_close(wheel);
	return 0;
}
