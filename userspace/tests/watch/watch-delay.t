#!/bin/sh
# SPDX-License-Identifier: MIT
# How late a timer is while wheels are dumped. TWHEEL_WATCH_TIMERS=10000000 is the full size.

exec scripts/vm --counted --timeout 900 "$BUILD/tests/watch-delay"
