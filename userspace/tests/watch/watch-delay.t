#!/bin/sh
# SPDX-License-Identifier: MIT
# How late a timer is while wheels are dumped. TWHEEL_WATCH_TIMERS=10000000 is the full size.
# packages: ctl
# needs: tests/watch-delay module-6.12

exec scripts/vm --counted --timeout 900 "$BUILD/tests/watch-delay"
