// SPDX-License-Identifier: MIT
// twheel.h from C++, against the shared library. Exits with 0 if the timer fires.
#include <twheel.h>

int main()
{
	twheel_options options = {};
	twheel *wheel;
	uint64_t fired = 0;

	options.engine = TWHEEL_ENGINE_MANUAL;
	if (twheel_open(&wheel, &options))
		return 1;
	twheel_insert_after(wheel, TWHEEL_ID(7, 1), 1000);
	twheel_advance(wheel, TWHEEL_TICK_DEFAULT_NS);
	twheel_dispatch(
		wheel,
		[](void *context, const twheel_expiry *expiry) {
			*static_cast<uint64_t *>(context) = expiry->id;
		},
		&fired);
	twheel_close(wheel);
	return fired != TWHEEL_ID(7, 1);
}
