/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * All that the core (word, wheel, table, request, period, delivery and sweep)
 * takes from its surroundings. libtwheel compiles the same sources.
 */
#ifndef TW_PORTABLE_H
#define TW_PORTABLE_H

#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/nospec.h>
#include <linux/overflow.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/types.h>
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
#endif

#endif /* TW_PORTABLE_H */
