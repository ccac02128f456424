/* SPDX-License-Identifier: MIT */
/* The engine that is the kernel module. */
#ifndef TW_DEVICE_H
#define TW_DEVICE_H

#include "engine.h"

/* Each fills in a zeroed @engine, and @info. On failure it leaves nothing to undo. */
int tw_device_open(struct tw_engine *engine, struct twheel_setup *setup, struct twheel_info *info);
int tw_device_attach(struct tw_engine *engine, int fd, struct twheel_info *info);
/* Put @other's wheel at @engine's address and descriptor. @other is still to be closed. */
int tw_device_switch(struct tw_engine *engine, const struct tw_engine *other);

#endif /* TW_DEVICE_H */
