// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tests' own copy of the core, without tracepoints, so that twheel.ko need
 * export nothing. Kbuild cannot compile one source file into two modules.
 */
#include <linux/module.h>

#include "../module/delivery.c"
#include "../module/request.c"
#include "../module/sweep.c"
#include "../module/table.c"
#include "../module/wheel.c"

MODULE_DESCRIPTION("KUnit tests for the core of twheel");
MODULE_LICENSE("GPL");
