/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* All that the core takes from its surroundings: a few primitives, and the interface. */
#ifndef TW_PORTABLE_H
#define TW_PORTABLE_H

#ifdef __KERNEL__
#include "kernel.h"
#else
#include "user.h"
#endif

#include <linux/twheel.h>

#ifdef TW_TRACEPOINTS
#include "trace.h"
#else
#define trace_twheel_file(...)	  ((void)0)
#define trace_twheel_cascade(...) ((void)0)
#define trace_twheel_deliver(...) ((void)0)

#define trace_twheel_file_enabled()    false
#define trace_twheel_deliver_enabled() false
#endif

#endif /* TW_PORTABLE_H */
