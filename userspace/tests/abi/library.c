// SPDX-License-Identifier: MIT
/* The library's constants, and the structs that callers allocate. */
#include <twheel.h>

#include "pin.h"

VALUE(TWHEEL_ENGINE_DEVICE, 0);
VALUE(TWHEEL_ENGINE_PROCESS, 1);
VALUE(TWHEEL_ENGINE_MANUAL, 2);
VALUE(TWHEEL_ENGINE_DEVICE_IF_PRESENT, 3);
VALUE(TWHEEL_ENGINE_DEVICE_IF_PERMITTED, 4);

SIZE(twheel_options, 88 + sizeof(void *));
OFFSET(twheel_options, engine, 0);
OFFSET(twheel_options, flags, 4);
OFFSET(twheel_options, tick_ns, 8);
OFFSET(twheel_options, name, 16);
OFFSET(twheel_options, limit, 16 + sizeof(void *));
OFFSET(twheel_options, reserved, 20 + sizeof(void *));

SIZE(twheel_timer, 32);
VALUE(_Alignof(struct twheel_timer), 8);
OFFSET(twheel_timer, opaque, 0);

VALUE(TWHEEL_TIMER_TAG, 255);

SIZE(twheel_interval, 24);
OFFSET(twheel_interval, period_ns, 0);
OFFSET(twheel_interval, next_ns, 8);
OFFSET(twheel_interval, missed, 16);
OFFSET(twheel_interval, reserved, 20);

SIZE(twheel_backoff, 32);
OFFSET(twheel_backoff, first_ns, 0);
OFFSET(twheel_backoff, cap_ns, 8);
OFFSET(twheel_backoff, jitter_percent, 16);
OFFSET(twheel_backoff, attempts, 20);
OFFSET(twheel_backoff, seed, 24);
