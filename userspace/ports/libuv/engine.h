/* SPDX-License-Identifier: MIT */
#ifndef PORT_LIBUV_ENGINE_H
#define PORT_LIBUV_ENGINE_H

#include <twheel.h>

/* libuv's unit of time, and the wheel's tick: so every deadline lies on a tick. */
#define MSEC 1000000ULL

/* Open a loop's wheel, on the engine that TWHEEL_ENGINE names. Return: as twheel_open(). */
int engine_open(struct twheel **wheel);

#endif /* PORT_LIBUV_ENGINE_H */
