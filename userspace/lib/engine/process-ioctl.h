/* SPDX-License-Identifier: MIT */
/* The device's ioctls, as the process engine answers them. */
#ifndef TW_PROCESS_IOCTL_H
#define TW_PROCESS_IOCTL_H

#include "engine.h"

/* A call that looks at every index may drop the lock and take it again. */
int tw_process_ioctl(struct tw_engine *engine, unsigned long command, void *argument);

#endif /* TW_PROCESS_IOCTL_H */
