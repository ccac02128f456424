/* SPDX-License-Identifier: MIT */
/* The engine that is the kernel module. */
#ifndef TW_DEVICE_H
#define TW_DEVICE_H

#include "engine.h"

/* Each fills in @engine, which has only its lock and pid. A failure leaves nothing to undo. */
int tw_device_open(struct tw_engine *engine, struct twheel_setup *setup);
int tw_device_attach(struct tw_engine *engine, int fd);
/* Exchange the wheels of two engines. The descriptor of @engine keeps its number. */
int tw_device_swap(struct tw_engine *engine, struct tw_engine *other);

#endif /* TW_DEVICE_H */
